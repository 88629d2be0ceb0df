//! `cargo xtask test`.

use crate::setup::{self, Tool};
use crate::{paths, process};
use anyhow::Result;

/// Sets up what is missing and runs every test but those of `tests/systems`.
pub fn run() -> Result<()> {
    setup::require(&[
        Tool::QEMU_ARM,
        Tool::QEMU_RISCV,
        Tool::ARM_GCC,
        Tool::RISCV_GCC,
        Tool::BABELTRACE,
        Tool::OPENOCD,
        Tool::CHROMIUM,
        Tool::GDB,
        Tool::HEXDUMP,
        Tool::XXD,
    ])?;
    process::run(process::cargo().args(["test", "--locked", "--workspace", "--no-fail-fast"]))?;
    // Apart, so that every other test has the hot path as it is by default.
    let mut callbacks = process::cargo();
    callbacks.args(["test", "--locked", "--package", "tracecore", "--features", "callbacks,hal"]);
    process::run(&mut callbacks)?;

    let mut loom = process::cargo();
    loom.args([
        "test",
        "--locked",
        "--release",
        "--package",
        "tracecore",
        "--features",
        "callbacks",
        "--lib",
    ]);
    process::run(
        loom.env("RUSTFLAGS", "--cfg loom").env("CARGO_TARGET_DIR", paths::target().join("loom")),
    )
}

/// Runs the simulation at its full length.
pub fn simulate() -> Result<()> {
    let mut cargo = process::cargo();
    cargo.args(["test", "--locked", "--workspace", "--test", "suite", "--", "--nocapture"]);
    process::run(cargo.arg("simulation::").env("SIMULATED_FAULTS", "1000000"))
}
