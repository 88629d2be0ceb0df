//! `tracehost top`: shows a live capture, or the replay of a file, in a full-screen terminal view.
//!
//! One thread decodes and draws in turns. The live tables come from a `Board`, which the decoder updates with each
//! event. The findings and the summary come from a `Digest`, which is costly and so is remade only now and then.

mod controls;
mod digest;
mod screen;

use super::feeds::{Feeds, Message};
use super::input::{Connection, Inputs, PATIENCE};
use super::raw_file::RawFile;
use super::selection::Selection;
use super::{print, say};
use crate::Decoder;
use crate::error::{Error, Result, fail};
use crate::output::live::Live;
use controls::{Action, Controls, Page};
use digest::Digest;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};
use screen::{Link, Shown};
use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const FRAME: Duration = Duration::from_millis(100);
const DIGEST_PERIOD: Duration = Duration::from_millis(500);
/// Making the findings and the summary copies every row, so `top` stops doing that past this many.
const MAX_DIGEST_ROWS: usize = 20_000;
/// A file is fed in pieces of this many bytes, so that the replay can keep to the pace of the recording.
const REPLAY_PIECE: usize = 256;

/// Watch a device's load, tasks, spans and logs as it runs, or replay a file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tracehost top --device 'serial:/dev/ttyUSB0?baud=921600' --elf firmware.elf -o run.trace
  tracehost top run.trace --elf firmware.elf")]
pub(super) struct Arguments {
    /// A device's URI, or a capture to replay at its own pace
    #[arg(value_name = "INPUT")]
    inputs: Vec<OsString>,
    /// Save the raw capture meanwhile; one for each input
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    selection: Selection,
}

struct Session<'a> {
    feeds: Feeds,
    /// `None` once the inputs have ended.
    decoder: Option<Decoder>,
    files: Vec<RawFile<'a>>,
    live: Live,
    link: Link,
    digest: Digest,
    /// When the digest is next made again.
    digest_due: Instant,
    is_replay: bool,
    /// The pieces of a file that have been read but are not due yet, each with the index of its input.
    unplayed: VecDeque<(usize, Vec<u8>)>,
    /// Samples of the total bytes received, over the last two seconds, from which the link's rate is computed.
    totals: VecDeque<(Instant, u64)>,
}

pub(super) fn run(mut arguments: Arguments) -> Result<u8> {
    let count = arguments.inputs.len() + arguments.connection.device.len();
    if !io::stdout().is_terminal() {
        fail!("top needs a terminal. For a script, use `tracehost decode --format json`");
    } else if ![0, count].contains(&arguments.output.len())
        || arguments.output.iter().any(|path| path == Path::new("-"))
    {
        fail!("give one file with -o for each input, or none");
    }
    arguments.connection.reconnect = true;
    let Inputs { uris, options, feeds } =
        Inputs::open(&arguments.inputs, &arguments.connection, &arguments.selection)?;
    let files = arguments
        .output
        .iter()
        .map(|path| RawFile::new(path, arguments.force, &arguments.connection.files(&uris)));
    let (live, is_replay) =
        (Live::default(), uris.iter().all(|uri| uri.path.is_file() && !uri.is_live()));
    let mut session = Session {
        feeds,
        digest: Digest::new(options.filter.describe()),
        digest_due: Instant::now(),
        link: Link { name: options.devices.join(", "), ..Link::default() },
        decoder: Some(Decoder::showing(options, Some(Box::new(live.clone())))),
        files: files.collect::<Result<_>>()?,
        live,
        is_replay,
        unplayed: VecDeque::new(),
        totals: VecDeque::new(),
    };
    // `try_init` also installs a panic hook that restores the terminal.
    let result = ratatui::try_init()
        .map_err(cannot_draw)
        .and_then(|mut terminal| session.watch(&mut terminal));
    let _ = ratatui::try_restore();
    let saved = session.take_the_rest();
    result.and(saved)?;
    let width = ratatui::crossterm::terminal::size().map_or(80, |(columns, _)| columns);
    print(session.digest.text(Page::Summary, width.into()))?;
    for file in session.files.iter().filter(|file| file.bytes > 0) {
        file.check_is_still_ours()?;
        say("saved", &format!("{}: {}", file.path.display(), indicatif::HumanBytes(file.bytes)));
    }
    Ok(0)
}

fn cannot_draw(cause: io::Error) -> Error {
    Error::new(format!("cannot use the terminal: {cause}. Try `tracehost record` instead"))
}

impl Session<'_> {
    fn watch(&mut self, terminal: &mut DefaultTerminal) -> Result<()> {
        let (mut controls, mut board, mut played) =
            (Controls::default(), Default::default(), Duration::ZERO);
        while !self.feeds.was_interrupted() {
            let began = Instant::now();
            while began.elapsed() < FRAME {
                let is_waiting = self.decoder.is_none()
                    || (self.is_replay && self.live.0.borrow().elapsed as u128 > played.as_nanos());
                if !is_waiting {
                    self.advance()?;
                }
                if event::poll(if is_waiting { FRAME / 4 } else { Duration::ZERO })
                    .map_err(cannot_draw)?
                {
                    match event::read().map_err(cannot_draw)? {
                        Event::Key(key) if key.is_press() => match controls.press(key) {
                            Action::Quit => return Ok(()),
                            Action::Reset => self.live.0.borrow_mut().reset(),
                            Action::None => {}
                        },
                        _ => {}
                    }
                    break;
                }
            }
            // A live device is still read and saved during a pause.
            if !controls.is_paused {
                board = self.live.0.borrow().clone();
                played += began.elapsed();
                self.refresh_digest();
            }
            self.measure_link();
            let width = terminal.size().map_err(cannot_draw)?.width.into();
            let (findings, text) =
                (&self.digest.findings(width), self.digest.text(controls.page, width));
            let shown =
                Shown { board: &board, link: &self.link, controls: &controls, findings, text };
            let mut furthest = 0;
            terminal.draw(|frame| furthest = shown.draw(frame)).map_err(cannot_draw)?;
            controls.scrolled = controls.scrolled.min(furthest.try_into().unwrap_or(u16::MAX));
        }
        Ok(())
    }

    fn advance(&mut self) -> Result<()> {
        let Some(decoder) = &mut self.decoder else { return Ok(()) };
        if let Some((device, piece)) = self.unplayed.pop_front() {
            self.link.bytes += piece.len() as u64;
            return decoder.reading.feed_device(device, &piece, None);
        }
        match self.feeds.next(decoder.reading.next_to_read()) {
            Some((device, Message::Bytes(bytes, arrival))) => {
                self.files.get_mut(device).map_or(Ok(()), |file| file.save(&bytes, arrival))?;
                self.link.notice = None;
                if self.is_replay {
                    self.unplayed
                        .extend(bytes.chunks(REPLAY_PIECE).map(|piece| (device, piece.to_vec())));
                } else {
                    self.link.bytes += bytes.len() as u64;
                    decoder.reading.feed_device(device, &bytes, arrival)?;
                }
            }
            Some((device, Message::Ended(result))) => {
                result.and_then(|()| decoder.reading.end_device(device))?
            }
            Some((device, Message::Stopped(time))) => {
                self.files.get_mut(device).map_or(Ok(()), |file| file.note_stop(time))?;
                decoder.reading.note_end_of_watch(device, time);
            }
            Some((_, Message::Notice(notice))) => self.link.notice = Some(notice),
            Some((_, Message::Opened | Message::Report(_) | Message::Gone)) | None => {}
        }
        if !self.is_replay && self.feeds.elapsed() > PATIENCE {
            decoder.reading.stop_waiting_for_names()?;
        }
        if self.feeds.have_ended() {
            self.measure_link();
            let summary = self.decoder.take().map(Decoder::finish).transpose()?;
            if let Some(run) = summary.and_then(|mut summary| summary.runs.pop()) {
                self.digest.replace(Some(run));
            }
            self.link.notice = Some("The input has ended".into());
        }
        Ok(())
    }

    /// Remakes the digest, if it is due. That copies the whole model, so the next one is put off for long enough that
    /// digests take at most a tenth of the time.
    fn refresh_digest(&mut self) {
        let began = Instant::now();
        let Some(decoder) = self.decoder.as_mut().filter(|_| began >= self.digest_due) else {
            return;
        };
        if decoder.reading.sink.rows() > MAX_DIGEST_ROWS {
            self.digest.replace(None);
        } else if let Some(run) = decoder.latest_run() {
            self.digest.replace(Some(run));
            self.digest_due = began + DIGEST_PERIOD.max(10 * began.elapsed());
        }
    }

    fn measure_link(&mut self) {
        let (link, now) = (&mut self.link, Instant::now());
        (link.events, link.lost) = self
            .decoder
            .as_ref()
            .map_or((link.events, link.lost), |decoder| decoder.reading.counts());
        self.totals.push_back((now, link.bytes));
        while self.totals.pop_front_if(|(then, _)| now - *then > Duration::from_secs(2)).is_some() {
        }
        let (then, bytes) = self.totals[0];
        link.rate = ((link.bytes - bytes) as f64 / (now - then).as_secs_f64().max(0.1)) as u64;
    }

    /// Saves and decodes a device's last bytes. A replay is summed up as far as it was played.
    fn take_the_rest(&mut self) -> Result<()> {
        self.feeds.stop();
        let mut decoder = self.decoder.take();
        if self.is_replay
            && let Some(run) = decoder.take().and_then(|own| own.latest_run())
        {
            self.digest.replace(Some(run));
        }
        while (decoder.is_some() || !self.files.is_empty()) && !self.feeds.have_ended() {
            match self.feeds.next(None) {
                Some((device, Message::Bytes(bytes, arrival))) => {
                    self.files.get_mut(device).map_or(Ok(()), |file| file.save(&bytes, arrival))?;
                    // A decoding error only ends the decoding here. The bytes are still saved, and `decode` will
                    // report it.
                    decoder
                        .take_if(|own| own.reading.feed_device(device, &bytes, arrival).is_err());
                }
                Some((device, Message::Stopped(time))) => {
                    self.files.get_mut(device).map_or(Ok(()), |file| file.note_stop(time))?;
                    decoder.iter_mut().for_each(|own| own.reading.note_end_of_watch(device, time));
                }
                _ => {}
            }
        }
        // To quit before any trace has come is no error.
        if let Some(run) = decoder.and_then(|own| own.finish().ok()?.runs.pop()) {
            self.digest.replace(Some(run));
        }
        Ok(())
    }
}
