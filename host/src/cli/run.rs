//! `tracehost run`.

use super::destination::Destination;
use super::feeds::{Feeds, Message};
use super::input::{Connection, PATIENCE};
use super::raw_file::RawFile;
use super::{VIOLATED, print, say};
use crate::error::{Result, fail};
use crate::input::{self, Target, Uri};
use crate::output::logs::{self, Logs};
use crate::output::terminal;
use crate::read::native::LogStream;
use crate::trace::units::parse_duration;
use crate::{Decoder, Elf, Format, Options, Summary};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Flash a board, trace it from its first instruction, and report. It works as cargo's runner
#[derive(clap::Args)]
#[command(after_help = "\
It ends at Ctrl-C, or when the firmware exits or stops at a breakpoint or in a hard fault. It then leaves
FIRMWARE.trace and FIRMWARE.html, in place of those of the run before. It exits with 1 after a fault,
a panic or a failed exit.

Examples:
  tracehost run --chip nRF52840_xxAA firmware.elf
  tracehost run --chip RP2040 --duration 10s -o report.html firmware.elf")]
pub(super) struct Arguments {
    /// The ELF file to flash
    #[arg(value_name = "FIRMWARE")]
    firmware: PathBuf,
    /// The chip, as `probe-rs chip list` names it
    #[arg(long)]
    chip: String,
    /// One of several probes: its index, or VID:PID:SERIAL
    #[arg(long)]
    probe: Option<String>,
    /// The probe's speed
    #[arg(long, value_name = "KHZ")]
    speed: Option<u32>,
    /// Stop after this long, such as 10s
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    duration: Option<i64>,
    /// Write the report here instead
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(super) fn run(arguments: Arguments) -> Result<u8> {
    let firmware = &arguments.firmware;
    let saved = firmware.with_extension("trace");
    let report = arguments.output.clone().unwrap_or(firmware.with_extension("html"));
    let connection = Connection::with_elves(vec![firmware.clone()]);
    let elves = connection.elves()?;
    let (destination, writer) = Destination::open(Some(&report), &[firmware, &saved])?;
    let mut file = RawFile::new(&saved, true, &[firmware])?;

    let mut settings = connection.settings(&elves);
    settings.target.firmware = Some(firmware.clone());
    settings.duration = arguments.duration.map(|nanos| Duration::from_nanos(nanos as u64));
    say("flashing", &firmware.display().to_string());
    let feeds = Feeds::open(&[arguments.uri()], &settings)?;
    say("running", "Ctrl-C ends the trace");
    // What came before a probe failed is still worth a report.
    let captured = capture(feeds, &elves[0], &mut file);
    if file.bytes == 0 {
        if let Some(reason) = captured? {
            say("failed", &format!("{reason}. It had recorded nothing"));
            return Ok(VIOLATED);
        }
        fail!(
            "the firmware recorded nothing. Check that it calls `tracecore::start`, and takes no `Drain`"
        );
    }

    let options =
        Options { elves, devices: vec![saved.display().to_string()], ..Options::default() };
    let style = options.style();
    let summary = decode(&saved, Decoder::writing(options, Format::Html, writer))?;
    destination.commit()?;
    print(&format!("\n{}", terminal::summary(&summary, &style)))?;
    say("saved", &format!("{} and {}", saved.display(), report.display()));
    let failure = captured?;
    failure.iter().for_each(|reason| say("failed", reason));
    let has_fault = summary.runs.iter().any(|run| run.fault.is_some());
    Ok(if failure.is_some() || has_fault { VIOLATED } else { 0 })
}

impl Arguments {
    fn uri(&self) -> Uri {
        let probe = self.probe.as_deref().unwrap_or_default();
        let speed = self.speed.map_or(String::new(), |khz| format!("&khz={khz}"));
        Uri::parse(format!("probe:{probe}?chip={}{speed}", self.chip).as_ref())
    }
}

/// Saves the trace, and prints the logs that are in it and beside it. Returns why the firmware failed, if it did.
fn capture(mut feeds: Feeds, elf: &Elf, file: &mut RawFile) -> Result<Option<String>> {
    let options = Options { elves: vec![elf.clone()], is_live: true, ..Options::default() };
    let mut decoder =
        Some(Decoder::showing(options, Some(Box::new(Logs::new(Box::new(io::stdout()))))));
    let mut channel = LogStream::of(elf);
    let mut failure = None;
    while !feeds.have_ended() {
        match feeds.next(None) {
            Some((_, Message::Bytes(bytes, arrival))) => {
                file.save(&bytes, arrival)?;
                // The capture goes on all the same, and its decoding will name the cause.
                if let Some(live) = &mut decoder
                    && live.reading.feed_device(0, &bytes, arrival).is_err()
                {
                    decoder = None;
                }
            }
            Some((_, Message::Logs(frames))) => {
                for log in channel.iter_mut().flat_map(|channel| channel.read(&frames)) {
                    let _ = writeln!(
                        io::stdout(),
                        "{}",
                        logs::line(log.time.as_deref(), log.level, &log.text)
                    );
                }
            }
            Some((_, Message::Notice(notice))) => say("note", &notice),
            Some((_, Message::Failed(reason))) => failure = Some(reason),
            Some((_, Message::Ended(result))) => result?,
            Some((_, Message::Stopped(time))) => file.note_stop(time)?,
            Some((_, Message::Opened | Message::Gone)) | None => {}
        }
        if let Some(live) = &mut decoder
            && feeds.elapsed() > PATIENCE
            && live.reading.stop_waiting_for_names().is_err()
        {
            decoder = None;
        }
    }
    decoder.map(Decoder::finish);
    Ok(failure)
}

/// Reads the saved capture as `tracehost decode` would, with its times of arrival.
fn decode(capture: &Path, mut decoder: Decoder) -> Result<Summary> {
    let mut source = input::open(&Uri::parse(capture.as_ref()), &Target::default())?;
    loop {
        let mut bytes = Vec::new();
        let has_more = source.read(&mut bytes)?;
        match source.arrival() {
            Some(time) if bytes.is_empty() => decoder.reading.note_end_of_watch(0, time),
            arrival => decoder.reading.feed_device(0, &bytes, arrival)?,
        }
        if !has_more {
            return decoder.finish();
        }
    }
}
