//! Runs the firmware once: saves its trace, and prints its logs, from the trace and from RTT and semihosting.

use crate::cli::destination::Destination;
use crate::cli::feeds::{Feeds, Message};
use crate::cli::input::{Connection, PATIENCE};
use crate::cli::raw_file::RawFile;
use crate::cli::say;
use crate::error::Result;
use crate::input::launch::{Ending, Launch, Report};
use crate::input::{self, Target, Uri};
use crate::output::Style;
use crate::output::logs::{self, Logs};
use crate::read::native::LogStream;
use crate::{Decoder, Elf, Format, Options, Summary};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

#[derive(Clone)]
pub(super) struct Runner {
    pub(super) elf: Elf,
    pub(super) launch: Launch,
    pub(super) duration: Option<Duration>,
    pub(super) shows_times: bool,
}

pub(super) struct Outcome {
    pub(super) has_trace: bool,
    pub(super) was_interrupted: bool,
    /// How the firmware ended, or `None` if it was still running. An error comes from the probe or from the trace's
    /// file.
    pub(super) ending: Result<Option<Ending>>,
}

type OpenReport = (Destination, Box<dyn Write>);

impl Runner {
    /// Launches the firmware, calls `on_start`, and saves to `trace` until the end.
    pub(super) fn capture(&self, trace: &Path, on_start: impl FnOnce()) -> Result<Outcome> {
        let mut file = RawFile::new(trace, true, &[&self.launch.firmware])?;
        let mut settings =
            Connection::with_elves(Vec::new()).settings(std::slice::from_ref(&self.elf));
        settings.target.launch = Some(self.launch.clone());
        settings.duration = self.duration;
        let mut feeds = Feeds::open(&[Uri::parse("probe".as_ref())], &settings)?;
        on_start();
        let ending = self.follow(&mut feeds, &mut file);
        file.check_is_still_ours()?;
        Ok(Outcome { has_trace: file.bytes > 0, was_interrupted: feeds.was_interrupted(), ending })
    }

    fn follow(&self, feeds: &mut Feeds, file: &mut RawFile) -> Result<Option<Ending>> {
        let options =
            Options { elves: vec![self.elf.clone()], is_live: true, ..Options::default() };
        let logs = Logs::new(Box::new(io::stdout()), self.shows_times);
        let mut decoder = Some(Decoder::showing(options, Some(Box::new(logs))));
        let (mut defmt, mut ending) = (LogStream::of(&self.elf), None);
        while !feeds.have_ended() {
            match feeds.next(None).map(|(_, message)| message) {
                Some(Message::Bytes(bytes, arrival)) => {
                    file.save(&bytes, arrival)?;
                    // If live decoding fails, only stop printing the trace's logs. `write_report` will meet the error
                    // again.
                    decoder.take_if(|live| live.reading.feed_device(0, &bytes, arrival).is_err());
                }
                Some(Message::Report(Report::Defmt(frames))) => {
                    for log in defmt.iter_mut().flat_map(|channel| channel.read(&frames)) {
                        let time = log.time.as_deref().filter(|_| self.shows_times);
                        let _ =
                            writeln!(io::stdout(), "{}", logs::line(time, log.level, &log.text));
                    }
                }
                Some(Message::Report(Report::Stdout(text))) => {
                    let _ = io::stdout().write_all(&text).and_then(|()| io::stdout().flush());
                }
                Some(Message::Report(Report::Stderr(text))) => _ = io::stderr().write_all(&text),
                Some(Message::Report(Report::Ended(own))) => ending = Some(own),
                Some(Message::Notice(notice)) => say("note", &notice),
                Some(Message::Ended(result)) => result?,
                Some(Message::Stopped(time)) => file.note_stop(time)?,
                Some(Message::Opened | Message::Gone) | None => {}
            }
            if feeds.elapsed() > PATIENCE {
                decoder.take_if(|live| live.reading.stop_waiting_for_names().is_err());
            }
        }
        decoder.map(Decoder::finish);
        Ok(ending)
    }

    pub(super) fn open_report(&self, report: &Path, trace: &Path) -> Result<OpenReport> {
        let (destination, writer) =
            Destination::open(Some(report), &[&self.launch.firmware, trace])?;
        Ok((destination, Box::new(writer)))
    }

    /// Reads the saved trace as `tracehost decode` would, with its times of arrival.
    pub(super) fn write_report(
        &self,
        trace: &Path,
        (destination, writer): OpenReport,
    ) -> Result<(Summary, Style)> {
        let (elves, devices) = (vec![self.elf.clone()], vec![trace.display().to_string()]);
        let options = Options { elves, devices, ..Options::default() };
        let style = options.style();
        let mut decoder = Decoder::writing(options, Format::Html, writer);
        let mut source = input::open(&Uri::parse(trace.as_ref()), &Target::default())?;
        let mut has_more = true;
        while has_more {
            let mut bytes = Vec::new();
            has_more = source.read(&mut bytes)?;
            match source.arrival() {
                Some(time) if bytes.is_empty() => decoder.reading.note_end_of_watch(0, time),
                arrival => decoder.reading.feed_device(0, &bytes, arrival)?,
            }
        }
        let summary = decoder.finish()?;
        destination.commit()?;
        Ok((summary, style))
    }
}
