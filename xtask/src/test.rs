//! `cargo xtask test`.

use crate::setup::{self, Tool};
use crate::{paths, process, steps};
use anyhow::Result;
use std::env;
use std::process::Command;

/// Sets up what is missing and runs every test but those of `tests/systems`.
pub fn run() -> Result<()> {
    setup::require(&[
        Tool::QEMU_ARM,
        Tool::QEMU_RISCV,
        Tool::ARM_GCC,
        Tool::RISCV_GCC,
        Tool::RISCV_LINUX_GCC,
        Tool::BABELTRACE,
        Tool::OPENOCD,
        Tool::CHROMIUM,
        Tool::GDB,
        Tool::HEXDUMP,
        Tool::XXD,
    ])?;
    steps::run(&[
        ("building and running the workspace's tests", || process::run(&mut workspace())),
        ("loom", loom),
        ("callbacks", callbacks),
    ])
}

/// `cargo test` for the whole workspace. Every job that starts from this has the same features, and
/// so reuses the same build.
pub(crate) fn workspace() -> Command {
    let mut cargo = process::cargo();
    cargo.args(["test", "--locked", "--workspace", "--no-fail-fast"]);
    // Tests often wait for an emulator or for another test's build. With only a thread for each
    // core, a core would be idle meanwhile.
    if env::var_os("RUST_TEST_THREADS").is_none() {
        cargo.env("RUST_TEST_THREADS", (2 * steps::cores()).to_string());
    }
    cargo
}

/// These have a build of their own, so that every other test has the hot path as it is by default.
fn callbacks() -> Result<()> {
    let mut cargo = process::cargo();
    cargo.args(["test", "--locked", "--package", "tracecore", "--features", "callbacks,hal"]);
    process::quietly(&mut cargo)
}

fn loom() -> Result<()> {
    for features in ["callbacks", "masking"] {
        let mut cargo = process::cargo();
        cargo.args(["test", "--locked", "--release", "--package", "tracecore", "--lib"]);
        cargo.args(["--features", features]).env("RUSTFLAGS", "--cfg loom");
        process::quietly(cargo.env("CARGO_TARGET_DIR", paths::target().join("loom")))?;
    }
    Ok(())
}

/// Runs the simulation at its full length.
pub fn simulate() -> Result<()> {
    let mut cargo = process::cargo();
    cargo.args(["test", "--locked", "--workspace", "--test", "suite", "--", "--nocapture"]);
    process::run(cargo.arg("simulation::").env("SIMULATED_FAULTS", "1000000"))
}
