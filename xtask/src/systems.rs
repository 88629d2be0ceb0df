//! `cargo xtask systems`: the tests that need a whole system, which is slow to build or to run.

use crate::process;
use crate::setup::{self, Tool};
use anyhow::Result;

/// Sets up what is missing and runs the tests of `tests/systems`.
pub fn run() -> Result<()> {
    setup::require(&[Tool::QEMU_RISCV])?;
    setup::linux_image()?;
    // With `--workspace`, the features are those of `cargo xtask test`, and so its build is reused.
    process::run(process::cargo().args(["test", "--locked", "--workspace", "--test", "systems"]))
}
