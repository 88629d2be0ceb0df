//! The flags that say what to read, and reading it into batches of events.

use super::feeds::{Feeds, Message, Settings};
use super::say;
use super::selection::Selection;
use crate::error::{Error, Result, fail};
use crate::input::{Target, Uri, cannot_read, folder};
use crate::output::Output;
use crate::pipeline::{BatchSink, Handover, Reading, decode_on_two_threads};
use crate::read::ctf::Metadata;
use crate::read::native::Elf;
use crate::read::systemview::Description;
use crate::trace::units::parse_duration;
use crate::{Options, Summary};
use indicatif::{ProgressBar, ProgressStyle};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const LONG_INPUT: u64 = 16 << 20;
/// How long a live capture waits for names to arrive, before it shows numbers in their place.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);

/// How to reach a device.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Connection {
    /// A device's URI, as `tracehost devices` lists them; may be repeated
    #[arg(long, short, value_name = "URI")]
    pub(super) device: Vec<OsString>,
    /// The firmware, for its names and its RAM; may be repeated
    #[arg(long, value_name = "FILE")]
    elf: Vec<PathBuf>,
    /// Stop capturing after this long, such as 10s
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    duration: Option<i64>,
    /// Reset the target, and capture from its first instruction (probe and gdb)
    #[arg(long)]
    reset: bool,
    /// Whether a live device that goes away is opened again.
    #[arg(skip)]
    pub(super) reconnect: bool,
}

impl Connection {
    pub(super) fn with_elves(elf: Vec<PathBuf>) -> Self {
        Self { device: Vec::new(), elf, duration: None, reset: false, reconnect: false }
    }

    pub(super) fn elves(&self) -> Result<Vec<Elf>> {
        let read = |path: &PathBuf| {
            Elf::parse(
                &path.display().to_string(),
                fs::read(path).map_err(|cause| cannot_read(cause).about(path.display()))?,
            )
        };
        self.elf.iter().map(read).collect()
    }

    pub(super) fn settings(&self, elves: &[Elf]) -> Settings {
        let target = Target {
            ram: elves.iter().flat_map(|elf| elf.ram.clone()).collect(),
            rings: elves.iter().flat_map(|elf| elf.rings.clone()).collect(),
            rtt_blocks: elves.iter().filter_map(|elf| elf.rtt_block).collect(),
            inspector: elves.iter().find_map(|elf| Some(elf.tasks.clone()? as _)),
            reset: self.reset,
            launch: None,
            // The load offset is searched for only with a single ELF. With several, all addresses are used as linked.
            movable_code: match elves {
                [only] => only.movable_code().map(Arc::new),
                _ => None,
            },
        };
        let duration = self.duration.map(|nanos| Duration::from_nanos(nanos as u64));
        Settings { target, duration, reconnect: self.reconnect }
    }

    /// Every file that is read, and so must not be written.
    pub(super) fn files<'a>(&'a self, uris: &'a [Uri]) -> Vec<&'a Path> {
        self.elf
            .iter()
            .chain(uris.iter().filter(|uri| !uri.is_live()).map(|uri| &uri.path))
            .map(PathBuf::as_path)
            .collect()
    }
}

/// Inputs that are open.
pub(super) struct Inputs {
    pub(super) uris: Vec<Uri>,
    pub(super) options: Options,
    pub(super) feeds: Feeds,
}

impl Inputs {
    pub(super) fn open(
        inputs: &[OsString],
        connection: &Connection,
        selection: &Selection,
    ) -> Result<Self> {
        let (mut uris, mut metadata) = (Vec::new(), Vec::new());
        for uri in inputs.iter().chain(&connection.device).map(|input| Uri::parse(input)) {
            let streams = folder::streams(uri)?;
            uris.extend(streams.uris);
            let own = streams.metadata.and_then(|(path, contents)| Metadata::new(&path, &contents));
            metadata.resize(uris.len(), own.map(Arc::new));
        }
        if uris.is_empty() {
            fail!(
                "there is no input. Give a capture file, - for stdin, or a URI from `tracehost devices`"
            );
        }
        let mut selected = selection.options(uris.len())?;
        if let Some(path) = &selection.metadata {
            let contents =
                folder::read_metadata(path).map_err(|error| error.about(path.display()))?;
            match (Metadata::new(path, &contents), Description::parse(&contents)) {
                (Some(own), _) => metadata.fill(Some(Arc::new(own))),
                (None, Some(description)) => selected.description = Arc::new(description),
                (None, None) => fail!(
                    "{}: this is neither CTF metadata nor a description file for SystemView. Pass Zephyr's \
                     subsys/tracing/ctf/tsdl/metadata, or a file such as SYSVIEW_FreeRTOS.txt",
                    path.display()
                ),
            }
        }
        let elves = connection.elves()?;
        let settings = connection.settings(&elves);
        let options = Options {
            elves,
            metadata,
            devices: uris.iter().map(Uri::to_string).collect(),
            is_live: uris.iter().all(Uri::is_live),
            ..selected
        };
        Ok(Self { feeds: Feeds::open(&uris, &settings)?, uris, options })
    }

    pub(super) fn summarize(self) -> Result<Summary> {
        let summary = self.decode(None, true, || true)?;
        summary.ok_or_else(|| Error::new("the decoding was stopped"))
    }

    /// Decodes the inputs until they end. `None` if `is_wanted` returned false before that.
    pub(super) fn decode(
        self,
        output: Option<Box<dyn Output>>,
        show_progress: bool,
        is_wanted: impl Fn() -> bool,
    ) -> Result<Option<Summary>> {
        let options = self.options.clone();
        decode_on_two_threads(&options, output, is_wanted, |reading| {
            self.read(reading, show_progress)
        })
    }

    fn read(mut self, reading: &mut Reading<Handover>, show_progress: bool) -> Result<()> {
        let length = |uri: &Uri| {
            fs::metadata(&uri.path)
                .ok()
                .filter(|file| file.is_file() && !uri.is_live())
                .map(|file| file.len())
        };
        let length: Option<u64> = self.uris.iter().map(length).sum();
        let (mut done, mut bar, mut has_hurried) = (0, None, !self.options.is_live);
        while !self.feeds.have_ended() {
            match self.feeds.next(reading.next_to_read()) {
                Some((device, Message::Bytes(bytes, arrival))) => {
                    done += bytes.len() as u64;
                    reading.feed_device(device, &bytes, arrival)?;
                }
                Some((device, Message::Ended(result))) => {
                    result.and_then(|()| reading.end_device(device))?
                }
                Some((_, Message::Notice(notice))) => say("note", &notice),
                Some((device, Message::Stopped(time))) => reading.note_end_of_watch(device, time),
                Some((device, Message::Gone)) => reading.note_link_lost(device),
                Some((_, Message::Opened | Message::Report(_))) => {}
                // A flush fails if the decoding thread has stopped. Without it, a silent input would keep this loop
                // going.
                None => reading.sink.flush()?,
            }
            // The result for part of a file must not be taken for that of all of it. For a stream, which has no
            // length, Ctrl-C is the normal end.
            if self.feeds.was_interrupted() && length.is_some() {
                fail!("interrupted, so no result was written");
            }
            if !has_hurried && self.feeds.elapsed() > PATIENCE {
                has_hurried = true;
                reading.stop_waiting_for_names()?;
            }
            if show_progress && (self.options.is_live || length.unwrap_or(done) > LONG_INPUT) {
                bar.get_or_insert_with(|| progress_bar(length)).set_position(done);
            }
        }
        Ok(())
    }
}

/// A progress bar that draws only on a terminal, and clears itself when it is dropped.
fn progress_bar(length: Option<u64>) -> ProgressBar {
    let template = if length.is_some() {
        "{wide_bar} {bytes}/{total_bytes} {eta}"
    } else {
        "{spinner} {bytes}; Ctrl-C ends the capture"
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    length.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style)
}
