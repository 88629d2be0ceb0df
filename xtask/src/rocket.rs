//! Runs firmware on Rocket's RTL. `tests/rigs/rocket` has the board, and `firmware-examples/rocket` the programs.

use crate::board::Board;
use crate::examples::{Example, Traced};
use crate::setup::{self, Tool};
use crate::{paths, process};
use anyhow::{Context, Result};
use object::{Object, ObjectSegment};
use std::fs;
use std::path::Path;
use std::process::Command;

/// No simulation runs for longer. It is about two minutes of a processor's time.
const CYCLE_LIMIT: u64 = 12_000_000;

const RAM: u64 = 0x8000_0000;
/// Where the board tells OpenSBI to find the device tree.
const DEVICE_TREE: u64 = RAM + (1 << 20);
/// This build goes on to a program in supervisor mode, 2 MiB into RAM.
const OPENSBI: &str = "/usr/lib/riscv64-linux-gnu/opensbi/generic/fw_jump.bin";

/// The package with the programs of SystemView and barectf.
pub(crate) const PEERS: Example = Example { package: "peers", ..program("", "rocket") };

/// Each build of the firmware that has code of its own.
pub(crate) const FIRMWARE: [Example; 6] = [
    program("", "mcycle"),
    program("", "mtime"),
    program("", "paired"),
    program("", "time"),
    program("", "under-sbi"),
    PEERS,
];

/// A program of `firmware-examples/rocket`, with the clock that the feature `clock` chooses.
/// It is built as for QEMU's board, which has the same Rust target and RAM.
pub const fn program(binary: &'static str, clock: &'static str) -> Example {
    Example { binary, features: clock, ..Example::new("rocket", Board::RISCV64) }
}

/// Some work that the firmware put between two markers, as the simulator saw it.
#[derive(Debug)]
pub struct Marked {
    /// What the firmware calls it.
    pub name: String,
    /// The cycles from power-on to the marker before it.
    pub before: u64,
    /// The same to the marker after it.
    pub after: u64,
}

/// Builds `program` and runs it, into `folder`.
pub fn run_in(program: &Example, folder: &Path) -> Result<(Traced, Vec<Marked>)> {
    let (elf, capture) = (program.build(folder)?, folder.join("capture.trace"));
    let marked = simulate(&elf, &capture)?;
    Ok((Traced { folder: folder.into(), capture, elf }, marked))
}

/// Runs `elf` to its end, with its serial port saved in `capture`.
pub(crate) fn simulate(elf: &Path, capture: &Path) -> Result<Vec<Marked>> {
    let image = tempfile::NamedTempFile::new()?;
    fs::write(&image, ram_image(elf)?)?;
    let mut simulator = Command::new(setup::rocket_simulator()?);
    let log =
        process::output(simulator.arg(image.path()).arg(CYCLE_LIMIT.to_string()).arg(capture))?;
    parse_markers(&log).context("cannot read the simulator's log of markers")
}

/// A program that does not start at the beginning of RAM has OpenSBI before it.
fn ram_image(elf: &Path) -> Result<Vec<u8>> {
    let mut image = Vec::new();
    let mut load = |address: u64, bytes: &[u8]| {
        let start = (address - RAM) as usize;
        image.resize(image.len().max(start + bytes.len()), 0);
        image[start..][..bytes.len()].copy_from_slice(bytes);
    };
    let contents = fs::read(elf)?;
    let program = object::File::parse(&*contents)?;
    if program.entry() != RAM {
        setup::require(&[
            Tool::debian(OPENSBI, "opensbi"),
            Tool::debian("dtc", "device-tree-compiler"),
        ])?;
        load(RAM, &fs::read(OPENSBI)?);
        load(DEVICE_TREE, &device_tree()?);
    }
    for segment in program.segments().filter(|segment| segment.address() >= RAM) {
        load(segment.address(), segment.data()?);
    }
    Ok(image)
}

fn device_tree() -> Result<Vec<u8>> {
    let (source, tree) =
        (paths::root().join("tests/rigs/rocket/board.dts"), tempfile::NamedTempFile::new()?);
    process::output(Command::new("dtc").args(["-O", "dtb", "-o"]).arg(tree.path()).arg(source))?;
    Ok(fs::read(tree)?)
}

/// Each line has a cycle and a word. The word's bytes spell a name, and two lines in a row have the same one.
fn parse_markers(log: &str) -> Option<Vec<Marked>> {
    let numbers: Vec<u64> =
        log.split_whitespace().map(str::parse).collect::<Result<_, _>>().ok()?;
    let marked = |numbers: &[u64]| {
        let &[before, word, after, same_word] = numbers else { return None };
        let name = str::from_utf8(&word.to_le_bytes()).ok()?.trim_end_matches('\0').to_owned();
        (word == same_word).then_some(Marked { name, before, after })
    };
    numbers.chunks(4).map(marked).collect()
}
