//! `tracehost record`: saves each device's bytes to a file, unchanged.

use super::feeds::{Feeds, Message, Settings};
use super::input::Connection;
use super::raw_file::RawFile;
use super::say;
use crate::error::{Result, fail};
use crate::input::Uri;
use crate::trace::units::{counted, grouped};
use crate::{Decoder, Options};
use indicatif::{HumanBytes, ProgressBar};
use std::path::PathBuf;
use std::time::Duration;

/// Save a device's raw bytes as they arrive, until Ctrl-C
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tracehost record --device 'serial:/dev/ttyUSB0?baud=921600' -o run.trace
  tracehost record --device 'probe:0?chip=nRF52840_xxAA' --elf firmware.elf --reset --duration 10s -o run.trace")]
pub(super) struct Arguments {
    #[command(flatten)]
    connection: Connection,
    /// The capture to write; one for each --device
    #[arg(long, short, value_name = "FILE", required = true)]
    output: Vec<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

/// One device's file, and what has gone into it.
struct Capture<'a> {
    file: RawFile<'a>,
    /// Used only to show counts of events. If it fails, it becomes `None`, and the bytes are still saved.
    decoder: Option<Decoder>,
}

pub(super) fn run(Arguments { connection, output, force }: Arguments) -> Result<u8> {
    let uris: Vec<_> = connection.device.iter().map(|device| Uri::parse(device)).collect();
    if uris.len() != output.len() {
        fail!("give one --device for each -o. `tracehost devices` lists them");
    }
    let files = output.iter().map(|path| RawFile::new(path, force, &connection.files(&uris)));
    let files = files.collect::<Result<Vec<_>>>()?;
    let mut feeds = Feeds::open(
        &uris,
        &Settings { reconnect: true, ..connection.settings(&connection.elves()?) },
    )?;
    let counter = || Some(Decoder::new(Options { is_live: true, ..Options::default() }));
    let mut captures: Vec<_> =
        files.into_iter().map(|file| Capture { file, decoder: counter() }).collect();
    let spinner = ProgressBar::new_spinner();
    while !feeds.have_ended() {
        match feeds.next(None) {
            Some((device, Message::Bytes(bytes, arrival))) => {
                captures[device].save(&bytes, arrival)?
            }
            Some((device, Message::Stopped(time))) => captures[device].file.note_stop(time)?,
            Some((_, Message::Notice(notice))) => spinner.suspend(|| say("note", &notice)),
            Some((_, Message::Ended(result))) => result?,
            Some((_, Message::Opened | Message::Report(_) | Message::Gone)) | None => {}
        }
        let states: Vec<_> =
            captures.iter().map(|capture| capture.state(feeds.elapsed())).collect();
        spinner.set_message(states.join(" | "));
    }
    spinner.finish_and_clear();
    for (capture, uri) in captures.iter_mut().zip(&uris) {
        if capture.file.bytes == 0 {
            fail!(
                "{uri} sent nothing, so no file was written. Check that the firmware runs and drains its trace"
            );
        }
        capture.file.check_is_still_ours()?;
        let state = capture.state(feeds.elapsed());
        say("saved", &format!("{}: {state}", capture.file.path.display()));
        if let Some(Err(error)) = capture.decoder.take().map(Decoder::finish) {
            say("warning", &error.to_string());
        }
    }
    Ok(0)
}

impl Capture<'_> {
    fn save(&mut self, bytes: &[u8], arrival: Option<Duration>) -> Result<()> {
        self.file.save(bytes, arrival)?;
        if let Some(decoder) = &mut self.decoder {
            let fed = decoder.reading.feed_device(0, bytes, arrival);
            if fed.and_then(|()| decoder.reading.stop_waiting_for_names()).is_err() {
                self.decoder = None;
            }
        }
        Ok(())
    }

    fn state(&self, elapsed: Duration) -> String {
        let rate = HumanBytes((self.file.bytes as f64 / elapsed.as_secs_f64().max(0.001)) as u64);
        let counts = self.decoder.as_ref().map(|decoder| decoder.reading.counts());
        let counts = counts.map_or(String::new(), |(events, lost)| {
            format!(", {}, {} lost", counted(events, "event"), grouped(lost))
        });
        format!("{} at {rate}/s{counts}", HumanBytes(self.file.bytes))
    }
}
