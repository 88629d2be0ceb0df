//! Builds firmware that is written in C, and finds the C sources that packages carry.

use crate::examples::Example;
use crate::setup::{self, Tool};
use crate::{paths, process};
use anyhow::{Context, Result};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Builds the example's CMake project, and copies its program to `destination`.
pub(crate) fn build(example: &Example, destination: &Path) -> Result<PathBuf> {
    let compiler =
        if example.board.qemu == Tool::QEMU_RISCV { Tool::RISCV_GCC } else { Tool::ARM_GCC };
    setup::require(&[compiler, Tool::CMAKE, Tool::MAKE])?;
    let kernel = package_folder("freertos-next")?.join("FreeRTOS-Kernel");
    let (folder, environment) = (
        paths::target().join("cmake").join(example.package),
        setup::cross_environment(example.board.target)?,
    );
    let _lock = setup::lock("cmake")?;
    let mut configure = Command::new("cmake");
    configure.arg("-S").arg(paths::firmware().join(example.package)).arg("-B").arg(&folder);
    configure.arg(format!("-DTRACECORE_CARGO_FOLDER={}", paths::target().join("c").display()));
    process::output(configure.arg(format!("-DFREERTOS={}", kernel.display())))?;
    process::output(
        Command::new("cmake")
            .arg("--build")
            .arg(&folder)
            .args(["--target", example.binary])
            .envs(environment),
    )?;
    fs::create_dir_all(destination.parent().context("the destination has no folder")?)?;
    fs::copy(folder.join(example.binary), destination)?;
    Ok(destination.into())
}

/// Builds the archive as a Makefile would. Each option is a variable without its `TRACECORE_`.
pub fn build_library(target: &str, options: &[(&str, &str)], archive: &Path) -> Result<()> {
    let mut cargo = process::cargo();
    cargo
        .current_dir(paths::root().join("core/c"))
        .env("CARGO_TARGET_DIR", paths::target().join("c"));
    cargo
        .args(["build", "--release", "--locked", "--target", target])
        .envs(setup::cross_environment(target)?);
    cargo.envs(options.iter().map(|(name, value)| (format!("TRACECORE_{name}"), value)));
    process::output(cargo.env("TRACECORE_ARCHIVE", archive)).map(drop)
}

/// Where a package that `firmware-examples/c-sources` lists is unpacked.
pub fn package_folder(name: &str) -> Result<PathBuf> {
    let mut cargo = process::cargo();
    cargo.current_dir(paths::firmware().join("c-sources"));
    let metadata: Value = serde_json::from_str(&process::output(cargo.args([
        "metadata",
        "--locked",
        "--format-version=1",
    ]))?)?;
    let manifest = || {
        let package =
            metadata["packages"].as_array()?.iter().find(|package| package["name"] == name)?;
        Some(Path::new(package["manifest_path"].as_str()?).parent()?.to_owned())
    };
    manifest().with_context(|| format!("c-sources does not list {name}"))
}
