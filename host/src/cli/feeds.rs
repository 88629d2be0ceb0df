//! Reads the inputs, each on a thread of its own, until they end or the user stops them.

use crate::error::{Error, Result};
use crate::input::launch::Report;
use crate::input::{self, Source, Target, Uri};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_millis(200);
/// How many messages a live source may queue, at up to 64 KiB each. The queue is long because such a source has no
/// flow control, and loses data if its thread blocks.
const QUEUE: usize = 256;

#[cfg(unix)]
const SIGNALS: &[i32] = &[SIGINT, SIGTERM, signal_hook::consts::SIGHUP];
#[cfg(not(unix))]
const SIGNALS: &[i32] = &[SIGINT, SIGTERM];

/// What an input's thread sends to the main thread.
pub(super) enum Message {
    Opened,
    /// The next bytes, and when they reached the host, if that is known.
    Bytes(Vec<u8>, Option<Duration>),
    Report(Report),
    Notice(String),
    /// The user stopped the capture at this time, on the same clock as the arrival times.
    Stopped(Duration),
    /// A device went away before the user stopped the capture.
    Gone,
    Ended(Result<()>),
}

#[derive(Clone, Default)]
pub(super) struct Settings {
    pub(super) target: Target,
    pub(super) duration: Option<Duration>,
    /// Whether a live device that goes away is opened again.
    pub(super) reconnect: bool,
}

struct Feed {
    messages: Receiver<Message>,
    /// Only a live feed's thread is waited for at the end. A read of stdin or a pipe may block for ever.
    is_live: bool,
    has_ended: bool,
}

pub(super) struct Feeds {
    feeds: Vec<Feed>,
    stop: Arc<AtomicBool>,
    interrupted: Arc<AtomicBool>,
    started: Instant,
    duration: Option<Duration>,
    turn: usize,
}

impl Feeds {
    /// Returns once every input is open.
    pub(super) fn open(uris: &[Uri], settings: &Settings) -> Result<Self> {
        let (stop, interrupted, started) =
            (Arc::<AtomicBool>::default(), Arc::<AtomicBool>::default(), Instant::now());
        for &signal in SIGNALS {
            // The first signal sets `interrupted`, and a second ends the program at once. If the handlers cannot be
            // registered, the first signal ends it.
            let _ = signal_hook::flag::register_conditional_default(signal, interrupted.clone());
            let _ = signal_hook::flag::register(signal, interrupted.clone());
        }
        let spawn = |uri: &Uri| {
            let (sender, messages) = sync_channel(if uri.is_live() { QUEUE } else { 4 });
            let pump = Pump {
                uri: uri.clone(),
                settings: settings.clone(),
                sender,
                stop: stop.clone(),
                started,
            };
            thread::spawn(move || pump.sender.send(Message::Ended(pump.run())));
            Feed { messages, is_live: uri.is_live(), has_ended: false }
        };
        let feeds = uris.iter().map(spawn).collect();
        let mut feeds =
            Self { feeds, stop, interrupted, started, duration: settings.duration, turn: 0 };
        for index in 0..uris.len() {
            loop {
                match feeds.receive(index, TICK) {
                    Some(Message::Ended(Err(error))) => return Err(error),
                    None if !feeds.was_interrupted() => {}
                    _ => break,
                }
            }
        }
        feeds.started = Instant::now();
        Ok(feeds)
    }

    pub(super) fn was_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    /// Asks each input for its last bytes.
    pub(super) fn stop(&self) {
        self.stop.store(true, Relaxed);
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub(super) fn have_ended(&self) -> bool {
        self.feeds.iter().all(|feed| feed.has_ended)
    }

    /// The next message and the index of its input, or `None` if none comes within a moment. If no input is live, it
    /// waits only for the `preferred` one, when there is one. Otherwise the inputs take turns.
    pub(super) fn next(&mut self, preferred: Option<usize>) -> Option<(usize, Message)> {
        if self.was_interrupted()
            || self.duration.is_some_and(|duration| self.elapsed() >= duration)
        {
            self.stop.store(true, Relaxed);
        }
        let count = self.feeds.len();
        let open: Vec<_> = (1..=count)
            .map(|step| (self.turn + step) % count)
            .filter(|&index| !self.feeds[index].has_ended)
            .collect();
        let only = preferred
            .filter(|_| self.feeds.iter().all(|feed| !feed.is_live))
            .or((open.len() == 1).then(|| open[0]));
        let waits = [Duration::ZERO, Duration::from_millis(1)]
            .into_iter()
            .flat_map(|wait| open.iter().map(move |&index| (index, wait)));
        let attempts: Vec<_> = only.map_or_else(|| waits.collect(), |index| vec![(index, TICK)]);
        let (index, message) = attempts
            .into_iter()
            .find_map(|(index, wait)| Some((index, self.receive(index, wait)?)))?;
        self.turn = index;
        Some((index, message))
    }

    fn receive(&mut self, index: usize, wait: Duration) -> Option<Message> {
        let feed = &mut self.feeds[index];
        let message = match feed.messages.recv_timeout(wait) {
            Ok(message) => message,
            Err(RecvTimeoutError::Timeout) if self.stop.load(Relaxed) && !feed.is_live => {
                Message::Ended(Ok(()))
            }
            Err(RecvTimeoutError::Timeout) => return None,
            Err(RecvTimeoutError::Disconnected) => {
                Message::Ended(Err(Error::new("a driver failed unexpectedly")))
            }
        };
        feed.has_ended |= matches!(message, Message::Ended(_));
        Some(message)
    }
}

impl Drop for Feeds {
    /// Waits until each live source has released its device, so that the program does not exit with a core halted.
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        for feed in self.feeds.iter().filter(|feed| feed.is_live) {
            feed.messages.iter().for_each(drop);
        }
    }
}

struct Pump {
    uri: Uri,
    settings: Settings,
    sender: SyncSender<Message>,
    stop: Arc<AtomicBool>,
    started: Instant,
}

impl Pump {
    fn run(&self) -> Result<()> {
        let mut source = input::open(&self.uri, &self.settings.target)?;
        self.send(Message::Opened);
        loop {
            let result = self.copy(&mut *source).map_err(|error| error.about(&self.uri));
            let is_complete = source.is_complete();
            drop(source);
            if self.uri.is_live() && !is_complete && !self.stop.load(Relaxed) {
                self.send(Message::Gone);
            }
            if is_complete
                || self.stop.load(Relaxed)
                || !self.settings.reconnect
                || !self.uri.is_live()
            {
                return result;
            }
            let cause = result
                .map_or_else(|error| error.to_string(), |()| format!("{} has gone", self.uri));
            self.send(Message::Notice(format!(
                "{cause}. Waiting for it to come back; Ctrl-C ends the capture"
            )));
            let Some(reopened) = self.reopen() else { return Ok(()) };
            self.send(Message::Notice(format!("{} is back", self.uri)));
            source = reopened;
        }
    }

    fn copy(&self, source: &mut dyn Source) -> Result<()> {
        loop {
            let (mut bytes, is_stopping) = (Vec::new(), self.stop.load(Relaxed));
            let result = if is_stopping {
                source.finish(&mut bytes);
                Ok(false)
            } else {
                source.read(&mut bytes)
            };
            source
                .take_notice()
                .into_iter()
                .for_each(|notice| self.send(Message::Notice(format!("{}: {notice}", self.uri))));
            let arrival = self.uri.is_live().then(|| self.started.elapsed()).or(source.arrival());
            // In a saved capture, the stop is marked by a last row in the times file that has a time and no bytes.
            let is_end = if self.uri.is_live() { is_stopping } else { bytes.is_empty() };
            if !bytes.is_empty() {
                self.send(Message::Bytes(bytes, arrival));
            }
            if let Some(time) = arrival.filter(|_| is_end) {
                self.send(Message::Stopped(time));
            }
            source.take_reports().into_iter().for_each(|own| self.send(Message::Report(own)));
            if !result? {
                return Ok(());
            }
        }
    }

    fn reopen(&self) -> Option<Box<dyn Source>> {
        let target = Target { reset: false, launch: None, ..self.settings.target.clone() };
        while !self.stop.load(Relaxed) {
            thread::sleep(RETRY);
            if let Ok(source) = input::open(&self.uri, &target) {
                return Some(source);
            }
        }
        None
    }

    /// A failure is ignored: it means that `Feeds` was dropped, which has also set `stop`.
    fn send(&self, message: Message) {
        let _ = self.sender.send(message);
    }
}
