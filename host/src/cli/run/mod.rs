//! `tracehost run`, which takes the place of `probe-rs run` as cargo's runner.

mod other_flags;
mod runner;
mod tests;

use super::input::Connection;
use super::{VIOLATED, print, say};
use crate::error::{Result, fail};
use crate::input::launch::{Ending, Flags, Launch};
use crate::output::terminal;
use crate::trace::units::parse_duration;
use runner::Runner;
use std::path::PathBuf;
use std::time::Duration;

/// Flash a board, trace it from its first instruction, and report. It works as cargo's runner
#[derive(clap::Args)]
#[command(after_help = "\
It ends at Ctrl-C, or when the firmware exits or stops. It then leaves FIRMWARE.trace and FIRMWARE.html, in place
of those of the run before. It exits with 1 after a fault, a panic, a reset, a breakpoint or a failed exit.
Firmware with embedded-test runs test by test, and each that fails leaves its own trace.

Examples:
  tracehost run --chip nRF52840_xxAA firmware.elf
  tracehost run --chip RP2040 --duration 10s -o report.html firmware.elf")]
pub(super) struct Arguments {
    /// The ELF file to flash
    #[arg(value_name = "FIRMWARE")]
    firmware: PathBuf,
    /// Stop after this long, such as 10s
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    duration: Option<i64>,
    /// Write the report here instead
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print defmt's logs without their times
    #[arg(long)]
    no_timestamps: bool,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    _other_flags: other_flags::OtherFlags,
    #[command(flatten)]
    tests: tests::Choice,
}

pub(super) fn run(arguments: Arguments) -> Result<u8> {
    let firmware = &arguments.firmware;
    let elf = Connection::with_elves(vec![firmware.clone()]).elves()?.remove(0);
    let launch = Launch {
        firmware: firmware.clone(),
        flags: arguments.flags,
        is_flashed: false,
        command_line: None,
        has_recorder: elf.has_recorder(),
    };
    let duration = arguments.duration.map(|nanos| Duration::from_nanos(nanos as u64));
    let runner = Runner { elf, launch, duration, shows_times: !arguments.no_timestamps };
    if let Some(all) = tests::list(&runner)? {
        if arguments.output.is_some() || arguments.duration.is_some() {
            fail!(
                "each test has its own report and its own time limit. Leave out -o and --duration"
            );
        }
        return tests::run(runner, all, arguments.tests);
    } else if arguments.tests.is_given() {
        fail!(
            "{} has no embedded-test, so it takes no test's arguments. Leave them out",
            firmware.display()
        );
    }

    let trace = firmware.with_extension("trace");
    let report = arguments.output.unwrap_or(firmware.with_extension("html"));
    let destination = runner.open_report(&report, &trace)?;
    say("flashing", &firmware.display().to_string());
    let outcome = runner.capture(&trace, || say("running", "Ctrl-C ends the trace"))?;
    let mut has_fault = false;
    // If the probe failed, write the report for what had come before, and return the error afterwards.
    if outcome.has_trace {
        let (summary, style) = runner.write_report(&trace, destination)?;
        print(&format!("\n{}", terminal::summary(&summary, &style)))?;
        say("saved", &format!("{} and {}", trace.display(), report.display()));
        has_fault = summary.runs.iter().any(|run| run.fault.is_some());
    } else if outcome.ending.is_ok() {
        say(
            "note",
            "the firmware recorded nothing, so no file was replaced. For a trace, it must call `tracecore::start`, and take no `Drain`",
        );
    }
    match outcome.ending? {
        None | Some(Ending::Exit) => return Ok(if has_fault { VIOLATED } else { 0 }),
        Some(Ending::FailedExit(details)) => {
            say("failed", &format!("the firmware exited with a failure ({details})"))
        }
        Some(Ending::Stopped(reason)) => say("failed", &reason),
    }
    Ok(VIOLATED)
}
