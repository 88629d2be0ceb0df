//! A small riscv64 Linux, built once from Debian's source.

use super::{Tool, append, cached, lock, require};
use crate::{paths, process};
use anyhow::Result;
use std::path::PathBuf;
use std::process::Command;

const SOURCE: &str = "/usr/src/linux-source-6.12.tar.xz";
const ENABLED: &str = "64BIT MMU SMP FPU PRINTK TTY SERIAL_8250 SERIAL_8250_CONSOLE SERIAL_OF_PLATFORM \
    BLK_DEV_INITRD BINFMT_ELF PROC_FS PROC_SYSCTL SYSCTL SYSFS DEVTMPFS FUTEX POSIX_TIMERS HIGH_RES_TIMERS \
    PERF_EVENTS RISCV_PMU RISCV_PMU_SBI RISCV_SBI RISCV_ISA_C RISCV_ISA_FALLBACK MULTIUSER ARCH_VIRT \
    KALLSYMS PRINTK_TIME FTRACE FUNCTION_TRACER FUNCTION_GRAPH_TRACER";
const DISABLED: &str = "NONPORTABLE VT";

/// The kernel's image.
pub fn linux_image() -> Result<PathBuf> {
    let driver = std::fs::read(paths::firmware().join("riscv64-u-boot/slow_driver.c"))?;
    let image = cached("linux-6.12-riscv64", (ENABLED, DISABLED, &driver));
    let _lock = lock("linux")?;
    if image.exists() {
        return Ok(image);
    }
    let tools = ["make", "flex", "bison", "bc"].map(|name| Tool::debian(name, name));
    require(
        &[&tools[..], &[Tool::debian(SOURCE, "linux-source-6.12 xz-utils"), Tool::RISCV_LINUX_GCC]]
            .concat(),
    )?;
    eprintln!(
        "missing: a riscv64 Linux. Building it into {}, which takes a few minutes",
        image.display()
    );
    let tree = tempfile::tempdir_in(paths::cache())?;
    let step = |program: &str, arguments: &str| {
        let mut command = Command::new(program);
        command.current_dir(&tree).env("ARCH", "riscv").env("CROSS_COMPILE", "riscv64-linux-gnu-");
        process::output(command.args(arguments.split_whitespace()))
    };
    let each = |flag: &str, options: &str| {
        options.split_whitespace().map(|option| format!(" {flag} {option}")).collect::<String>()
    };
    step("tar", &format!("--extract --strip-components=1 --file {SOURCE}"))?;
    std::fs::write(tree.path().join("drivers/slow_driver.c"), driver)?;
    append(&tree.path().join("drivers/Makefile"), "obj-y += slow_driver.o")?;
    step("make", "tinyconfig")?;
    step(
        "bash",
        &format!("scripts/config{}{}", each("--enable", ENABLED), each("--disable", DISABLED)),
    )?;
    step("make", "olddefconfig")?;
    step("make", &format!("--jobs={} Image", std::thread::available_parallelism()?))?;
    std::fs::rename(tree.path().join("arch/riscv/boot/Image"), &image)?;
    Ok(image)
}
