//! `cargo xtask systems`: the tests that need a whole system, which is slow to build or to run.

use crate::setup::{self, Tool};
use crate::{process, steps, test};
use anyhow::Result;

/// Sets up what is missing and runs the tests of `tests/systems`.
pub fn run() -> Result<()> {
    setup::require(&[Tool::QEMU_ARM, Tool::ARM_GCC, Tool::QEMU_RISCV, Tool::RISCV_LINUX_GCC])?;
    // A test would set these up by itself, but then the builds would slow the emulators of other
    // tests, which have time limits.
    steps::run(&[
        ("setting up Linux", || setup::linux_image().map(drop)),
        ("setting up U-Boot", || {
            let _lock = setup::lock("u-boot")?;
            setup::u_boot::tree().map(drop)
        }),
        ("setting up Rocket", || setup::rocket_simulator().map(drop)),
        ("setting up Renode", || setup::renode().map(drop)),
    ])?;
    steps::run(&[("building and running the tests of systems", || {
        process::run(test::workspace().args(["--test", "systems"]))
    })])
}
