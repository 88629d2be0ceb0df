//! Ordinary projects for real chips. They are built and linked, and cannot be run here.

use crate::{paths, setup};
use anyhow::Result;
use std::process::Command;

/// One project of `tests/chips`.
#[derive(Clone, Copy)]
pub struct Chip {
    /// Its package.
    pub package: &'static str,
    target: &'static str,
}

/// Every one.
pub const ALL: [Chip; 4] = [
    Chip { package: "nrf52840", target: "thumbv7em-none-eabihf" },
    Chip { package: "rp2040", target: "thumbv6m-none-eabi" },
    Chip { package: "rp2350", target: "thumbv8m.main-none-eabihf" },
    Chip { package: "esp32c3", target: "riscv32imc-unknown-none-elf" },
];

impl Chip {
    /// `cargo SUBCOMMAND` in its own folder, whose settings are then in force.
    pub fn cargo(&self, subcommand: &str) -> Result<Command> {
        let mut cargo = setup::cross_cargo(subcommand, self.target)?;
        cargo.current_dir(paths::root().join("tests/chips").join(self.package));
        cargo.env("CARGO_TARGET_DIR", paths::target().join("chips")).arg("--locked");
        Ok(cargo)
    }
}
