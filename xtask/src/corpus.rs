//! The healthy and the buggy systems that the findings are measured on.
//!
//! All are in two programs, so that they build quickly. The board's jumper chooses a system and a
//! seed. `firmware-examples/corpus/systems.tsv` lists them, with model-written labels.

use crate::board::{self, Board};
use crate::examples::{Builder, Example};
use anyhow::Result;
use std::path::Path;

/// The program with the FreeRTOS systems, at about 31 million instructions a second.
pub const FREERTOS: Example = Example {
    binary: "corpus",
    builder: Builder::CMake,
    shift: Some(5),
    ..Example::new("corpus/freertos", Board::MPS2)
};

/// The program with the Embassy systems. QEMU spins where the executor sleeps, so the core is a
/// slow one, of about 8 million instructions a second.
pub const EMBASSY: Example =
    Example { shift: Some(7), ..Example::new("corpus-embassy", Board::MPS2) };

/// One row of `systems.tsv`.
pub struct System {
    /// What the firmware calls it.
    pub name: &'static str,
    /// [`FREERTOS`] or [`EMBASSY`].
    pub program: Example,
    /// `None` if it is healthy.
    pub bug: Option<Bug>,
}

/// What a finding must say to have named a bug.
pub struct Bug {
    /// Any one of these is a fair name for it.
    pub codes: Vec<&'static str>,
    /// The task, object or handler that the message must mention.
    pub mentions: &'static str,
    /// Nothing is wrong before this time.
    pub begins_ms: u64,
}

/// Every system.
pub fn systems() -> Vec<System> {
    let table = include_str!("../../firmware-examples/corpus/systems.tsv");
    table.lines().skip(1).map(System::parse).collect()
}

impl System {
    fn parse(row: &'static str) -> Self {
        let [name, kernel, codes, mentions, begins_ms] = row.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("the row `{row}` does not have five columns");
        };
        let program = match kernel {
            "freertos" => FREERTOS,
            "embassy" => EMBASSY,
            _ => panic!("the row `{row}` has an unknown kernel"),
        };
        let bug = (codes != "healthy").then(|| Bug {
            codes: codes.split(',').collect(),
            mentions,
            begins_ms: begins_ms.parse().expect(row),
        });
        Self { name, program, bug }
    }

    /// Runs it from `elf`, which is a build of its program, and saves its trace as `capture`.
    pub fn run(&self, elf: &Path, seed: u8, capture: &Path) -> Result<()> {
        // The firmware finds the system by this hash of its name, so no list has to keep an order.
        let step = |sum: u32, byte: u8| sum.wrapping_mul(31).wrapping_add(byte.into());
        let jumper = Some(self.name.bytes().fold(0, step) << 8 | u32::from(seed));
        board::capture(Example { jumper, ..self.program }.emulator(elf)?, capture)
    }
}
