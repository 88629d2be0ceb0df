//! Builds `recorder/`, links it into one object, and writes that as an archive that exports only `tracecore_*`.

mod archive;

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    // There is no file called `always`, so cargo runs this script in every build. The cargo that `build_recorder`
    // starts then decides what is out of date.
    println!("cargo::rerun-if-changed=always");
    if let Err(error) = build() {
        format!("{error:#}").lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build() -> Result<()> {
    let scratch = PathBuf::from(env::var("OUT_DIR")?);
    // Up from `build/PACKAGE/out`, to where cargo would put a library.
    let usual = scratch.ancestors().nth(3).context("cargo's folder has no parent")?;
    let destination = setting("ARCHIVE").map_or(usual.join("libtracecore_c.a"), PathBuf::from);
    let object = link_alone(&build_recorder(&usual.join("recorder"))?, &scratch)?;
    let lacks_bss =
        setting("MEMORY").is_some_and(|memory| memory.eq_ignore_ascii_case("handed_over"));
    let archive = archive::of(&object, lacks_bss, &setting("SECTION").unwrap_or(".noinit".into()))?;
    // Write the archive only if it has changed. A new timestamp would make the C build link the program again.
    if fs::read(&destination).ok().as_ref() != Some(&archive) {
        fs::write(scratch.join("archive"), archive)?;
        fs::copy(scratch.join("archive"), &destination).context("cannot write the archive")?;
    }
    Ok(())
}

fn setting(name: &str) -> Option<String> {
    env::var(format!("TRACECORE_{name}")).ok().filter(|value| !value.is_empty())
}

/// Builds the crate in `recorder/`, with `folder` as its target directory, and returns the path of its `staticlib`.
fn build_recorder(folder: &Path) -> Result<PathBuf> {
    let target = env::var("TARGET")?;
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["rustc", "--quiet", "--release", "--locked", "--target", &target]);
    cargo
        .current_dir("recorder")
        .arg("--target-dir")
        .arg(folder)
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    if target.starts_with("thumb") {
        // Firmware may set UNALIGN_TRP, which makes unaligned accesses fault. Its C compiler's flag for avoiding
        // them does not reach this build, so always avoid them.
        let given = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
        let flags = given.split_terminator('\x1F').chain(["-Ctarget-feature=+strict-align"]);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", Vec::from_iter(flags).join("\x1F"));
    }
    if setting("MASKING").is_some() {
        cargo.arg("--features=masking");
    }
    if setting("PIC").is_some_and(|pic| pic != "0") {
        cargo.args(["--", "-Crelocation-model=pie"]);
    }
    run(&mut cargo)?;
    Ok(folder.join(target).join("release/librecorder.a"))
}

/// Partially links `library` into one object, which has the `tracecore_*` functions and the parts of Rust's runtime
/// that they need. Returns the object's bytes.
fn link_alone(library: &Path, scratch: &Path) -> Result<Vec<u8>> {
    let sysroot = run(Command::new(env::var("RUSTC")?).arg("--print=sysroot"))?;
    let linker =
        Path::new(sysroot.trim()).join("lib/rustlib").join(env::var("HOST")?).join("bin/rust-lld");
    let object = scratch.join("tracecore.o");
    let mut link = Command::new(linker);
    link.args(["-flavor", "gnu", "--relocatable", "--force-group-allocation", "--strip-debug"]);
    run(link.arg("--undefined-glob=tracecore_*").arg(library).arg("-o").arg(&object))?;
    Ok(fs::read(object)?)
}

fn run(command: &mut Command) -> Result<String> {
    let output =
        command.output().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
