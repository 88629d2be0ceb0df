//! `tracehost decode`.

use super::destination::Destination;
use super::input::{Input, read_elf};
use super::{INCONCLUSIVE, say};
use crate::error::{Result, fail};
use crate::trace::units::parse_duration;
use crate::{Decoder, Format, Options};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

/// Turn a capture into a load summary or a timeline
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tracehost decode capture.trace --elf firmware.elf
  tracehost decode capture.trace --elf firmware.elf -o timeline.pftrace
  tracehost decode capture.trace --format events --from 1.5ms --to 2ms")]
pub(super) struct Arguments {
    /// A capture file, or - for stdin
    input: PathBuf,
    /// The firmware, for its names; may be repeated
    #[arg(long, value_name = "FILE")]
    elf: Vec<PathBuf>,
    /// What to write [default: by the extension of -o, else summary]
    #[arg(long, short)]
    format: Option<Format>,
    /// Write here instead of to stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Leave out what happened before this time, such as 1.5ms, counted from the run's start
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    from: Option<i64>,
    /// Leave out what happened after this time
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    to: Option<i64>,
    /// Use this rate instead of the one in the capture
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    clock_hz: Option<u64>,
    /// Exit with 3 on loss, damage or a dead clock
    #[arg(long)]
    strict: bool,
    /// Show every row of the summary, not only what fits a screen
    #[arg(long)]
    all: bool,
}

pub(super) fn run(arguments: Arguments) -> Result<u8> {
    let Arguments { from, to, clock_hz, strict, .. } = arguments;
    if from.zip(to).is_some_and(|(from, to)| from >= to) {
        fail!("--from must be earlier than --to");
    }
    let output = arguments.output.as_deref();
    let format = arguments.format.map_or_else(|| format_for(output), Ok)?;
    let to_terminal = output.is_none() && io::stdout().is_terminal();
    if format == Format::Perfetto && to_terminal {
        fail!("a Perfetto trace is binary. Write it to a file: -o timeline.pftrace");
    }
    let input = Input::open(&arguments.input)?;
    let elves = arguments.elf.iter().map(|path| read_elf(path)).collect::<Result<_>>()?;
    let sources: Vec<_> =
        arguments.elf.iter().chain([&arguments.input]).map(PathBuf::as_path).collect();
    let (destination, writer) = Destination::open(output, &sources)?;

    let options = Options { elves, from_ns: from, to_ns: to, clock_hz, all_rows: arguments.all };
    let mut decoder = Decoder::writing(options, format, writer);
    let label = input.label.clone();
    let prints_meanwhile =
        to_terminal && matches!(format, Format::Events | Format::Jsonl | Format::Chrome);
    // With --strict, the exit code depends on the rest of the input.
    let is_wanted = || strict || !destination.reader_left();
    input.read(!prints_meanwhile, |chunk| decoder.feed(chunk).map(|()| is_wanted()))?;
    if !is_wanted() {
        return Ok(0);
    }
    let summary = decoder.finish().map_err(|error| error.about(label))?;
    if (format != Format::Summary || !to_terminal) && !destination.reader_left() {
        summary.warnings.iter().for_each(|warning| say("warning", &warning.message));
    }
    destination.commit()?;
    Ok(if strict && summary.inconclusive { INCONCLUSIVE } else { 0 })
}

fn format_for(output: Option<&Path>) -> Result<Format> {
    let extension = output
        .and_then(Path::extension)
        .map(|extension| extension.to_string_lossy().to_lowercase());
    Ok(match extension.as_deref() {
        None | Some("txt") => Format::Summary,
        Some("pftrace" | "perfetto-trace") => Format::Perfetto,
        Some("json") => Format::Chrome,
        Some("jsonl") => Format::Jsonl,
        Some("csv") => Format::Csv,
        Some("folded") => Format::Folded,
        Some(other) => fail!(
            "no format goes with `.{other}`. Add --format, or use .pftrace, .json, .jsonl, .csv or .folded"
        ),
    })
}
