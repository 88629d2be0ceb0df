//! A simulator of the Rocket core, which Verilator compiles once from the core's Verilog.

use super::{Tool, cached, lock, require};
use crate::{paths, process};
use anyhow::Result;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// The LiteX project generates the Verilog from Rocket's Chisel, and publishes it in this package.
const PACKAGE: &str = "pythondata-cpu-rocket==0.0.post7146";
/// `LitexFullConfig` is one RV64GC core with supervisor mode.
const VERILOG: [&str; 5] = [
    "generated-src/freechips.rocketchip.system.LitexFullConfig.v",
    "generated-src/freechips.rocketchip.system.LitexFullConfig.behav_srams.v",
    "vsrc/AsyncResetReg.v",
    "vsrc/EICG_wrapper.v",
    "vsrc/plusarg_reader.v",
];
/// The RTL's own assertions and log of instructions are left out, for speed.
const FLAGS: &str = "--cc --exe --build --top-module ExampleRocketSystem -O3 --x-assign fast \
    --x-initial fast --noassert -DSYNTHESIS -DPRINTF_COND=0 -Wno-fatal -Wno-lint -Wno-style \
    --output-split 30000 -MAKEFLAGS OPT_FAST=-O1";

/// The program that `tests/rigs/rocket/board.cpp` describes.
pub fn rocket_simulator() -> Result<PathBuf> {
    let board = paths::root().join("tests/rigs/rocket/board.cpp");
    let simulator = cached("rocket", (PACKAGE, VERILOG, FLAGS, fs::read(&board)?));
    let _lock = lock("rocket")?;
    if simulator.exists() {
        return Ok(simulator);
    }
    require(&[Tool::VERILATOR, Tool::debian("g++", "g++"), Tool::MAKE, Tool::PIP])?;
    eprintln!(
        "missing: a simulator of Rocket. Building it into {}, which takes a minute or two",
        simulator.display()
    );
    let scratch = tempfile::tempdir_in(paths::cache())?;
    let (package, objects) = (scratch.path().join("package"), scratch.path().join("objects"));
    process::output(
        Command::new("pip3").args(["install", "--no-deps", PACKAGE, "--target"]).arg(&package),
    )?;
    let mut verilator = Command::new("verilator");
    verilator.current_dir(package.join("pythondata_cpu_rocket/verilog"));
    verilator.args(FLAGS.split_whitespace()).args(VERILOG).arg(board);
    verilator.args(["-j", &std::thread::available_parallelism()?.to_string()]);
    process::output(verilator.args(["-o", "board", "--Mdir"]).arg(&objects))?;
    fs::rename(objects.join("board"), &simulator)?;
    Ok(simulator)
}
