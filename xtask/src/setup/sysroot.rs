//! The standard library for a cross target: from rustup, else built once from source.

use crate::{paths, process};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// `cargo SUBCOMMAND --target TARGET`, with that target's libraries in place.
pub fn cross_cargo(subcommand: &str, target: &str) -> Result<Command> {
    if target == "riscv64gc-unknown-linux-gnu" {
        super::require(&[super::Tool::RISCV_LINUX_GCC])?;
    }
    let mut cargo = process::cargo();
    cargo.args([subcommand, "--target", target]);
    if let Some(sysroot) = private_sysroot(target)? {
        // Unlike RUSTFLAGS, this adds to the flags in `.cargo/config.toml`.
        let flags = format!("target.{target}.rustflags=['--sysroot', '{}']", sysroot.display());
        cargo.args(["--config", &flags]);
    }
    Ok(cargo)
}

/// The same for a cargo that another program starts: the variable that it needs, if any.
pub fn cross_environment(target: &str) -> Result<Option<(String, String)>> {
    let name = format!("CARGO_TARGET_{}_RUSTFLAGS", target.to_uppercase().replace('-', "_"));
    Ok(private_sysroot(target)?.map(|sysroot| (name, format!("--sysroot {}", sysroot.display()))))
}

/// `None` if the toolchain itself has `target`.
fn private_sysroot(target: &str) -> Result<Option<PathBuf>> {
    let toolchain = PathBuf::from(rustc(&["--print", "sysroot"])?);
    // The lock comes first, since rustup makes a target's folder before it has filled it.
    let _lock = super::lock("sysroot")?;
    if libraries(&toolchain, target).exists() {
        return Ok(None);
    }
    let version = rustc(&["-V"])?;
    let version = version.split(' ').nth(1).context("rustc printed no version")?;
    let sysroot = paths::cache().join(format!("sysroot-{version}"));
    if !libraries(&sysroot, target).exists() {
        eprintln!("missing: the Rust target {target}");
        if process::output(Command::new("rustup").args(["target", "add", target])).is_ok() {
            return Ok(None);
        }
        eprintln!("rustup cannot add it: building its libraries into {}", sysroot.display());
        let source = library_source(&toolchain, version)?;
        build(&source, target, &libraries(&sysroot, target))?;
    }
    Ok(Some(sysroot))
}

fn rustc(arguments: &[&str]) -> Result<String> {
    Ok(process::output(Command::new("rustc").args(arguments))?.trim().to_owned())
}

fn libraries(sysroot: &Path, target: &str) -> PathBuf {
    sysroot.join("lib/rustlib").join(target).join("lib")
}

fn library_source(toolchain: &Path, version: &str) -> Result<PathBuf> {
    const LIBRARY: &str = "lib/rustlib/src/rust/library";
    if toolchain.join(LIBRARY).exists() {
        return Ok(toolchain.join(LIBRARY));
    }
    let prefix = paths::cache().join(format!("rust-src-{version}"));
    if !prefix.join(LIBRARY).exists() {
        let mut fetch = Command::new("micromamba");
        fetch.args(["create", "-y", "-c", "conda-forge", "--no-deps", "-p"]).arg(&prefix);
        process::output(fetch.arg(format!("rust-src={version}"))).context(
            "the source of the standard library is missing. \
             Run `rustup component add rust-src`, or install micromamba",
        )?;
    }
    Ok(prefix.join(LIBRARY))
}

fn build(source: &Path, target: &str, destination: &Path) -> Result<()> {
    let scratch = tempfile::tempdir_in(paths::cache())?;
    let package = scratch.path();
    let manifest =
        "[package]\nname = 'empty'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]";
    fs::write(package.join("Cargo.toml"), manifest)?;
    fs::write(package.join("lib.rs"), "#![no_std]")?;
    let crates: &[&str] = if target.contains("-none") {
        &["-Zbuild-std=core,alloc", "-Zbuild-std-features=compiler-builtins-mem"]
    } else {
        &["-Zbuild-std=std,panic_abort,panic_unwind"]
    };
    process::output(
        process::cargo()
            .current_dir(package)
            .args(["build", "--release", "--target", target])
            .args(crates)
            .env("RUSTC_BOOTSTRAP", "1")
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", source)
            .env("RUSTFLAGS", "-Zforce-unstable-if-unmarked -Cembed-bitcode=yes"),
    )?;

    // Gathered aside and renamed, so that an interrupted build leaves no half sysroot.
    let gathered = package.join("lib");
    fs::create_dir(&gathered)?;
    for entry in fs::read_dir(package.join("target").join(target).join("release/deps"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if (name.ends_with(".rlib") || name.ends_with(".rmeta")) && !name.starts_with("libempty") {
            fs::rename(entry.path(), gathered.join(name))?;
        }
    }
    fs::create_dir_all(destination.parent().context("the sysroot has no parent")?)?;
    Ok(fs::rename(gathered, destination)?)
}
