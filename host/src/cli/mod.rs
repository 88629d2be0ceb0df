//! The `tracehost` command line. Each subcommand has a module, and the other modules are what they share.
//!
//! A subcommand returns its exit code: 0, `VIOLATED` or `INCONCLUSIVE`. Any error is printed by `main` and exits with
//! `UNUSABLE`, so a script can tell a failed gate from a failure to run it.

mod check;
mod clocks;
mod completions;
mod decode;
mod destination;
mod devices;
mod diff;
mod feeds;
mod folder;
pub(crate) mod formats;
mod input;
mod man;
mod raw_file;
mod record;
mod run;
mod selection;
mod top;

use crate::error::Result;
use crate::trace::limits::MEMORY_IN_USE;
use crate::trace::text::printable;
use clap::{Parser, Subcommand};
use std::io::Write;
use std::process::ExitCode;

const VIOLATED: u8 = 1;
const UNUSABLE: u8 = 2;
const INCONCLUSIVE: u8 = 3;

/// Decodes tracecore captures into timelines and load summaries
#[derive(Parser)]
#[command(
    name = "tracehost",
    version,
    after_help = "\
Examples:
  tracehost run --chip nRF52840_xxAA firmware.elf
  tracehost devices
  tracehost record --device 'serial:/dev/ttyUSB0?baud=115200' -o capture.trace
  tracehost decode capture.trace --elf firmware.elf
  tracehost decode capture.trace --elf firmware.elf -o report.html

Exit status:
  0  done, also with warnings
  1  check or diff found a violation
  2  bad usage, or an input or output that cannot be used
  3  inconclusive: check, or --strict, met loss, damage or a dead clock"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Arguments),
    Decode(decode::Arguments),
    Record(record::Arguments),
    Top(top::Arguments),
    Check(check::Arguments),
    Diff(diff::Arguments),
    Devices(devices::Arguments),
    Clocks(clocks::Arguments),
    Completions(completions::Arguments),
    Man(man::Arguments),
}

/// Runs the command in the process's arguments. `memory_in_use` counts the bytes that are allocated.
pub fn main(memory_in_use: fn() -> usize) -> ExitCode {
    MEMORY_IN_USE.get_or_init(|| memory_in_use);
    let result = match Cli::parse().command {
        Command::Run(arguments) => run::run(arguments),
        Command::Decode(arguments) => decode::run(arguments),
        Command::Record(arguments) => record::run(arguments),
        Command::Top(arguments) => top::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Devices(arguments) => devices::run(arguments),
        Command::Clocks(arguments) => clocks::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
        Command::Man(arguments) => man::run(arguments),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        say("error", &error.to_string());
        UNUSABLE
    }))
}

/// Writes a command's whole result to stdout.
fn print(text: &str) -> Result<u8> {
    let (destination, stdout) = destination::Destination::open(None, &[])?;
    destination.write_whole(stdout, text).map(|()| 0)
}

/// Prints `severity: message` to stderr. Unlike `eprintln!`, this does not panic when stderr is closed.
fn say(severity: &str, message: &str) {
    let _ = writeln!(std::io::stderr(), "{severity}: {}", printable(message));
}
