//! Ordinary projects for real chips. All are linked, and some run on Renode's models.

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

/// The README's project.
pub const NRF52840: Chip = Chip { package: "nrf52840", target: "thumbv7em-none-eabihf" };
/// Several programs that put the README's clock to harder tests.
pub const NRF52840_VARIANTS: Chip = Chip { package: "nrf52840-variants", ..NRF52840 };
/// A Cortex-M4.
pub const STM32F407: Chip = Chip { package: "stm32f407", target: "thumbv7em-none-eabihf" };
/// The same chip with RTIC.
pub const STM32F407_RTIC: Chip = Chip { package: "stm32f407-rtic", ..STM32F407 };
/// A Cortex-M0+.
pub const STM32L072: Chip = Chip { package: "stm32l072", target: "thumbv6m-none-eabi" };

/// Those that are built only for release, to run on a model. An STM32's HAL is too slow to build twice.
pub const ONLY_ON_MODELS: [Chip; 4] = [NRF52840_VARIANTS, STM32F407, STM32F407_RTIC, STM32L072];

/// Those that are linked for debugging, to see where our code and data land.
pub const LINKED: [Chip; 4] = [
    NRF52840,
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
