//! `tracehost decode`: turns captures into a summary, a timeline or tables.

use super::destination::Destination;
use super::folder::Folder;
use super::formats::Choice;
use super::input::{Connection, Inputs};
use super::selection::Selection;
use super::{INCONCLUSIVE, formats, say};
use crate::error::{Error, Result, fail};
use crate::output::parquet::{self, Tables};
use crate::trace::units::parse_duration;
use crate::{Format, output};
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

/// Turn a capture into a load summary or a timeline
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tracehost decode capture.trace --elf firmware.elf
  tracehost decode capture.trace --elf firmware.elf -o report.html
  tracehost decode capture.trace --elf firmware.elf -o timeline.pftrace
  tracehost decode capture.trace --format events --from 1.5ms --to 2ms
  tracehost decode capture.trace --elf firmware.elf --explain control
  tracehost decode capture.trace --elf firmware.elf --window 100ms -o load.csv
  tracehost decode capture.trace --elf firmware.elf --format parquet -o tables/today
  tracehost decode kineto.json.gz --domain kernel
  tracehost decode tcp://127.0.0.1:19021 --elf firmware.elf --format events")]
pub(super) struct Arguments {
    /// A capture, another tool's trace, a CTF folder, - for stdin, or a device's URI. Several make one timeline
    #[arg(value_name = "INPUT")]
    inputs: Vec<OsString>,
    #[command(flatten)]
    connection: Connection,
    /// What to write [default: by the extension of -o, else summary]
    #[arg(long, short, value_parser = formats::parser())]
    format: Option<Choice>,
    /// Write here instead of to stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// Exit with 3 on loss, damage or a dead clock
    #[arg(long)]
    strict: bool,
    /// Show every row of the summary, not only what fits a screen
    #[arg(long)]
    all: bool,
    /// Show where the time of this span, task, interrupt or stage went, who used this lock or queue, or for idle what wakes the chip; may be repeated
    #[arg(long, value_name = "NAME")]
    explain: Vec<String>,
    /// Also give the figures for each window of this length, and say from when the run is steady
    #[arg(long, value_name = "TIME", value_parser = positive_duration)]
    window: Option<u64>,
    /// What an event costs on the target, such as 160ns, if the firmware did not measure that
    #[arg(long, value_name = "TIME", value_parser = positive_duration)]
    event_cost: Option<u64>,
}

fn positive_duration(text: &str) -> std::result::Result<u64, String> {
    let nanos = parse_duration(text)?;
    if nanos > 0 { Ok(nanos as u64) } else { Err("it must be longer than zero".into()) }
}

pub(super) fn run(arguments: Arguments) -> Result<u8> {
    let strict = arguments.strict;
    let output = arguments.output.as_deref();
    let format = match arguments.format {
        Some(Choice::Parquet) => return write_tables(&arguments),
        Some(Choice::Stream(format)) => format,
        None => formats::by_extension(output)?,
    };
    let to_terminal = output.is_none() && io::stdout().is_terminal();
    if format == Format::Html && to_terminal {
        fail!("a report is for a browser. Write it to a file: -o report.html");
    } else if format == Format::Perfetto && to_terminal {
        fail!("a Perfetto trace is binary. Write it to a file: -o timeline.pftrace");
    }
    let shows_figures = matches!(format, Format::Summary | Format::Json);
    if !arguments.explain.is_empty() && !shows_figures {
        fail!(
            "--explain goes with the formats summary and json. Leave it out, or choose one of those"
        );
    } else if arguments.window.is_some() && !shows_figures && format != Format::Csv {
        fail!(
            "--window goes with the formats summary, json and csv. To cut a stretch out, use --from and --to"
        );
    }
    let mut inputs = Inputs::open(&arguments.inputs, &arguments.connection, &arguments.selection)?;
    let (destination, writer) =
        Destination::open(output, &arguments.connection.files(&inputs.uris))?;
    inputs.options.all_rows = arguments.all;
    inputs.options.explain = arguments.explain;
    inputs.options.window_ns = arguments.window;
    inputs.options.event_cost_ns = arguments.event_cost.map(|nanos| nanos as f64);
    let output = output::open(format, inputs.options.style(), Box::new(writer));
    let prints_meanwhile =
        to_terminal && matches!(format, Format::Events | Format::Jsonl | Format::Chrome);
    // Stop early if the output's pipe has closed. With `--strict` go on, since the exit code depends on all the
    // input.
    let is_wanted = || strict || !destination.reader_left();
    let Some(summary) = inputs.decode(Some(output), !prints_meanwhile, is_wanted)? else {
        return Ok(0);
    };
    if (format != Format::Summary || !to_terminal) && !destination.reader_left() {
        summary.warnings.iter().for_each(|warning| say("warning", &warning.message));
    }
    destination.commit()?;
    Ok(if strict && summary.inconclusive { INCONCLUSIVE } else { 0 })
}

fn write_tables(arguments: &Arguments) -> Result<u8> {
    let Some(path) = arguments.output.as_ref().filter(|path| path.as_os_str() != "-") else {
        fail!("Parquet tables are several files. Name a folder for them: -o tables/today");
    };
    if !arguments.explain.is_empty() || arguments.window.is_some() {
        fail!("--explain and --window do not go with the format parquet. Leave them out");
    }
    let inputs = Inputs::open(&arguments.inputs, &arguments.connection, &arguments.selection)?;
    let folder = Folder::begin(path, parquet::is_exported)?;
    let tables =
        Tables::create(&folder.unfinished(), folder.name()).map_err(Error::cannot_write)?;
    let Some(summary) = inputs.decode(Some(Box::new(tables)), true, || true)? else { return Ok(0) };
    summary.warnings.iter().for_each(|warning| say("warning", &warning.message));
    folder.commit()?;
    Ok(if arguments.strict && summary.inconclusive { INCONCLUSIVE } else { 0 })
}
