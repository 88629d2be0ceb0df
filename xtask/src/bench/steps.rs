//! Follows a Cortex-M program one instruction at a time.

use crate::examples::Example;
use crate::{board, process};
use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};
use std::fs;
use std::path::Path;
use std::process::Command;

/// The state of the core before one instruction.
pub(super) struct Step {
    registers: [u32; 16],
    pub(super) is_in_handler: bool,
}

impl Step {
    pub(super) fn sp(&self) -> u32 {
        self.registers[13]
    }

    pub(super) fn lr(&self) -> u32 {
        self.registers[14]
    }

    pub(super) fn pc(&self) -> u32 {
        self.registers[15]
    }

    /// From one entry of QEMU's log, less its first four characters.
    fn parse(entry: &str) -> Option<Self> {
        let value = |word: &str| u32::from_str_radix(word.rsplit('=').next()?, 16).ok();
        let registers: Vec<_> = entry.split_whitespace().take(16).filter_map(value).collect();
        Some(Self {
            registers: registers.try_into().ok()?,
            is_in_handler: entry.contains("handler"),
        })
    }
}

/// Runs a program that is already built. Its log goes in `folder`.
pub(super) fn follow(example: &Example, elf: &Path, folder: &Path) -> Result<Vec<Step>> {
    let log = folder.join("steps.log");
    let mut qemu = example.emulator(elf)?;
    let help = process::output(Command::new(qemu.get_program()).arg("-help"))?;
    qemu.args(if help.contains("one-insn-per-tb") {
        &["-accel", "tcg,one-insn-per-tb=on"][..]
    } else {
        &["-singlestep"]
    });
    qemu.args(["-d", "cpu,nochain", "-D"]).arg(&log);
    board::capture(qemu, &folder.join("capture.trace"))?;
    let steps: Vec<_> = fs::read_to_string(&log)?.split("R00=").filter_map(Step::parse).collect();
    fs::remove_file(log)?;
    ensure!(!steps.is_empty(), "QEMU logged no instruction");
    Ok(steps)
}

/// The most instructions in a row that ran with interrupts masked.
pub(super) fn longest_masked(steps: &[Step], file: &object::File) -> Result<u32> {
    let text = file.section_by_name(".text").context("the program has no code")?;
    let (mut masks, mut stretch, mut longest) = ([0; 3], 0, 0);
    for step in steps {
        let code = text.data_range(step.pc().into(), 4)?.unwrap_or(&[0; 4]);
        follow_masks(
            [0, 2].map(|at| u16::from_le_bytes([code[at], code[at + 1]])),
            &step.registers,
            &mut masks,
        );
        stretch = if masks == [0; 3] { 0 } else { stretch + 1 };
        longest = longest.max(stretch);
    }
    Ok(longest)
}

/// QEMU does not log PRIMASK, BASEPRI and FAULTMASK, so this applies the instructions that set them.
fn follow_masks(code: [u16; 2], registers: &[u32; 16], masks: &mut [u32; 3]) {
    let source = registers[usize::from(code[0] & 15)];
    match (code[0], code[0] & 0xFFF0, code[1]) {
        (0xB662 | 0xB672, ..) => masks[0] = u32::from(code[0] & 0x10),
        (0xB661 | 0xB671, ..) => masks[2] = u32::from(code[0] & 0x10),
        (_, 0xF380, 0x8810) => masks[0] = source & 1,
        (_, 0xF380, 0x8811 | 0x8812) => masks[1] = source & 0xFF,
        (_, 0xF380, 0x8813) => masks[2] = source & 1,
        _ => {}
    }
}
