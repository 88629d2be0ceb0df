//! Follows a Cortex-M program one instruction at a time.

use crate::examples::Example;
use crate::{board, paths, process};
use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};
use std::fs;
use std::path::Path;
use std::process::Command;

/// The most instructions in a row that `binary` runs with interrupts masked.
pub(super) fn longest_masked(example: &Example) -> Result<u32> {
    let folder = paths::target().join("bench").join(example.binary);
    longest_masked_in(example, &example.build(&folder)?, &folder)
}

/// The same for a program that is already built. Its log goes in `folder`.
pub(super) fn longest_masked_in(example: &Example, elf: &Path, folder: &Path) -> Result<u32> {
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

    let contents = fs::read(elf)?;
    let file = object::File::parse(&*contents)?;
    let text = file.section_by_name(".text").context("the program has no code")?;
    let steps = registers(&fs::read_to_string(log)?);
    ensure!(!steps.is_empty(), "QEMU logged no instruction");
    let (mut masks, mut stretch, mut longest) = ([0; 3], 0, 0);
    for registers in steps {
        let code = text.data_range(registers[15].into(), 4)?.unwrap_or(&[0; 4]);
        follow_masks(
            [0, 2].map(|at| u16::from_le_bytes([code[at], code[at + 1]])),
            &registers,
            &mut masks,
        );
        stretch = if masks == [0; 3] { 0 } else { stretch + 1 };
        longest = longest.max(stretch);
    }
    Ok(longest)
}

/// The sixteen registers before each instruction.
fn registers(log: &str) -> Vec<[u32; 16]> {
    let value =
        |word: &str| u32::from_str_radix(word.strip_prefix('R')?.split_once('=')?.1, 16).ok();
    log.split_whitespace().filter_map(value).collect::<Vec<_>>().as_chunks().0.to_vec()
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
