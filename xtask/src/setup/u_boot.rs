//! Debian's U-Boot source, configured once and kept with its objects.

use super::{Tool, append, cached, require};
use crate::{paths, process};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) const BOARD: &str = "board/emulation/qemu-riscv";
/// What a port adds to its board's Makefile.
const RULES: &str = "obj-y += trace.o slow_sensor.o
CFLAGS_trace.o := -I$(TRACECORE)/include
CFLAGS_slow_sensor.o := -finstrument-functions";

/// Of its programs for the host, only this one is needed. The others would need OpenSSL.
const TOOLS: &str = "hostprogs-y := prelink-riscv\nalways := $(hostprogs-y)\nHOST_EXTRACFLAGS += -idirafter include -DUSE_HOSTCC\n";

/// `make` in the tree.
pub(crate) fn make(tree: &Path) -> Result<Command> {
    let mut make = Command::new("make");
    make.current_dir(tree).env("TRACECORE", paths::root().join("core"));
    make.arg("CROSS_COMPILE=riscv64-linux-gnu-")
        .arg(format!("--jobs={}", std::thread::available_parallelism()?));
    Ok(make)
}

/// The caller must hold a lock on it.
pub(crate) fn tree() -> Result<PathBuf> {
    let settings = fs::read_to_string(paths::firmware().join("riscv64-u-boot/u-boot.config"))?;
    let tree = cached("u-boot", (&settings, RULES, TOOLS));
    let tools = ["make", "flex", "bison", "bc"].map(|name| Tool::debian(name, name));
    require(&[&tools[..], &[Tool::debian("xz", "xz-utils"), Tool::RISCV_LINUX_GCC]].concat())?;
    if tree.exists() {
        return Ok(tree);
    }
    eprintln!("missing: U-Boot. Building it in {}, which takes a few minutes", tree.display());
    let scratch = tempfile::tempdir_in(paths::cache())?;
    let unpacked = scratch.path().join("tree");
    fs::create_dir(&unpacked)?;
    let mut tar = Command::new("tar");
    tar.current_dir(&unpacked).args(["--extract", "--strip-components=1", "--file"]);
    process::output(tar.arg(download(scratch.path())?))?;
    fs::write(unpacked.join("tools/Makefile"), TOOLS)?;
    append(&unpacked.join(BOARD).join("Makefile"), RULES)?;
    append(&unpacked.join("arch/riscv/config.mk"), "PLATFORM_LIBS += libtracecore_c.a")?;
    append(&unpacked.join("configs/qemu-riscv64_smode_defconfig"), &settings)?;
    process::output(make(&unpacked)?.arg("qemu-riscv64_smode_defconfig"))?;
    fs::rename(unpacked, &tree)?;
    Ok(tree)
}

/// With lists of its own, so that the system's apt is left as it is.
fn download(folder: &Path) -> Result<PathBuf> {
    let (parts, lists) = (folder.join("sources"), folder.join("lists"));
    fs::create_dir(&parts)?;
    fs::create_dir_all(lists.join("partial"))?;
    let others = fs::read_dir("/etc/apt/sources.list.d")
        .context("U-Boot's source comes by apt, which is missing")?;
    for path in others.flatten().map(|entry| entry.path()).chain(["/etc/apt/sources.list".into()]) {
        if let (Ok(text), Some(name)) = (fs::read_to_string(&path), path.file_name()) {
            let as_source = |line: &str| match line.split_whitespace().next() {
                Some("Types:") => "Types: deb-src\n".into(),
                Some("deb") => line.replacen("deb", "deb-src", 1) + "\n",
                _ => format!("{line}\n"),
            };
            fs::write(parts.join(name), text.lines().map(as_source).collect::<String>())?;
        }
    }
    for job in ["update", "source --download-only u-boot"] {
        let mut apt = Command::new("apt-get");
        for (key, path) in [
            ("Etc::sourceparts", &*parts),
            ("Etc::sourcelist", Path::new("/dev/null")),
            ("State::lists", &lists),
            ("Cache", folder),
        ] {
            apt.arg(format!("-oDir::{key}={}", path.display()));
        }
        process::output(apt.current_dir(folder).args(job.split(' ')))?;
    }
    let mut files = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    files
        .find(|path| path.to_string_lossy().ends_with(".orig.tar.xz"))
        .context("apt gave no source of U-Boot")
}
