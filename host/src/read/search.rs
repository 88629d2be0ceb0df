//! The reader for an input whose first bytes fit no format.
//!
//! The input goes to the native reader, which finds a tracecore stream, a ring or a boot log anywhere. Meanwhile it
//! is searched for the *sign* of another tool's recording, such as ftrace's text after a shell session. From a sign
//! onwards, the bytes are also copied to a temporary file. That file is decoded only if the native reader has found
//! no packet by the end, since one image of RAM may hold both tools' buffers.

use super::native::Elf;
use super::temporary::cannot_spill;
use super::{Reader, Settings, ftrace, native, refusals, systemview};
use crate::error::{Error, Result};
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Nanos};
use crate::trace::subject::SubjectKind;
use regex::bytes::{Regex, RegexBuilder};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::sync::LazyLock;

/// No match of `SIGNS` is longer, so this many bytes are kept to find a sign that straddles two chunks.
const LONGEST_SIGN: usize = 256;
const PIECE: u64 = 1 << 14;
/// After each block of this many bytes, the search ends if the block was binary data. A microcontroller's whole RAM
/// fits in the first block. Searching all of a large image would take five times as long as finding a ring in it.
const STRETCH: usize = 4 << 20;

type Open = fn(Settings) -> Box<dyn Reader>;

/// What kind of recording a sign belongs to.
#[derive(Clone, Copy)]
enum Find {
    Readable(Open),
    /// A format that tracehost does not read, with the message for the user.
    Unreadable(&'static str),
}

const SIGNS: [(&str, Find); 4] = [
    (ftrace::SIGN, Find::Readable(ftrace::open)),
    (systemview::SIGN, Find::Readable(systemview::open)),
    (refusals::TRACEX_SIGN, Find::Unreadable(refusals::TRACEX)),
    (refusals::TRACEALYZER_SIGN, Find::Unreadable(refusals::TRACEALYZER)),
];

static ANY_SIGN: LazyLock<Regex> = LazyLock::new(|| {
    let groups = SIGNS.map(|(sign, _)| format!("({sign})"));
    let regex = RegexBuilder::new(&groups.join("|")).unicode(false).build();
    regex.expect("each is a literal, and the tests use it")
});

enum Progress {
    /// No sign of a readable format has come yet. It holds the latest bytes, in which a sign may have begun.
    Searching(Vec<u8>),
    /// A sign has been found, and the input from there on is being copied to the file.
    Keeping(Open, File),
    /// The input has ended, and what was kept is going to its reader.
    Replaying(File),
    Over,
}

struct Search {
    settings: Settings,
    reader: Box<dyn Reader>,
    progress: Progress,
    /// The error to give if nothing can be read. It is set when the sign of an unreadable format has been seen.
    refusal: Option<&'static str>,
    has_ended: bool,
    /// How many bytes of the present block of `STRETCH` bytes have come, and how many of those are zeros.
    searched: usize,
    zeros: usize,
}

pub(super) fn open(settings: Settings) -> Box<dyn Reader> {
    let (reader, progress) = (native::open(settings.clone()), Progress::Searching(b"\n".into()));
    Box::new(Search {
        settings,
        reader,
        progress,
        refusal: None,
        has_ended: false,
        searched: 0,
        zeros: 0,
    })
}

impl Search {
    fn search_while_it_pays(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Progress::Searching(_) = self.progress
            && !bytes.is_empty()
        {
            let piece;
            (piece, bytes) = bytes.split_at(bytes.len().min(STRETCH - self.searched));
            self.search(piece)?;
            self.zeros += piece.iter().filter(|&&byte| byte == 0).count();
            self.searched = (self.searched + piece.len()) % STRETCH;
            // Even random data has one zero in 256 bytes, whereas a console sends a zero only now and then.
            let is_binary = self.searched == 0 && std::mem::take(&mut self.zeros) > STRETCH / 512;
            if is_binary && matches!(self.progress, Progress::Searching(_)) {
                self.progress = Progress::Over;
            }
        }
        self.search(bytes)
    }

    fn search(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.progress {
            Progress::Searching(latest) => {
                latest.extend(bytes);
                let readable = signs(latest).find_map(|(start, find)| match find {
                    Find::Readable(open) => Some((start, open)),
                    Find::Unreadable(message) => {
                        self.refusal.get_or_insert(message);
                        None
                    }
                });
                let Some((start, open)) = readable else {
                    latest.drain(..latest.len().saturating_sub(LONGEST_SIGN));
                    return Ok(());
                };
                let rest = latest.split_off(start);
                self.refusal = None;
                self.progress =
                    Progress::Keeping(open, tempfile::tempfile().map_err(cannot_spill)?);
                self.search(&rest)
            }
            Progress::Keeping(_, file) => file.write_all(bytes).map_err(cannot_spill),
            _ => Ok(()),
        }
    }

    /// Takes the next step in feeding the temporary file to the other tool's reader. Call it when the present reader
    /// has no more events. Returns false if there is nothing more to read.
    fn replay(&mut self, catalog: &mut Catalog) -> Result<bool> {
        match std::mem::replace(&mut self.progress, Progress::Over) {
            Progress::Keeping(open, mut file) => {
                file.rewind().map_err(cannot_spill)?;
                catalog.remarks.has_import = true;
                self.reader = open(self.settings.clone());
                self.progress = Progress::Replaying(file);
            }
            Progress::Replaying(file) => {
                let mut bytes = Vec::new();
                if (&file).take(PIECE).read_to_end(&mut bytes).map_err(cannot_spill)? == 0 {
                    self.reader.end(catalog)?;
                } else {
                    self.reader.feed(&bytes, catalog)?;
                    self.progress = Progress::Replaying(file);
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn stop_if_native(&mut self) {
        if self.reader.has_packets() {
            self.refusal = None;
            self.progress = Progress::Over;
        }
    }
}

/// Each sign in `bytes`, with the offset at which it begins.
fn signs(bytes: &[u8]) -> impl Iterator<Item = (usize, Find)> {
    ANY_SIGN.captures_iter(bytes).filter_map(|groups| {
        (1..).zip(SIGNS).find_map(|(group, (_, find))| Some((groups.get(group)?.start(), find)))
    })
}

impl Reader for Search {
    fn feed(&mut self, bytes: &[u8], catalog: &mut Catalog) -> Result<()> {
        self.reader.feed(bytes, catalog)?;
        self.stop_if_native();
        self.search_while_it_pays(bytes)
    }

    fn end(&mut self, catalog: &mut Catalog) -> Result<()> {
        self.has_ended = true;
        self.reader.end(catalog)?;
        self.stop_if_native();
        Ok(())
    }

    fn step(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool> {
        match (self.reader.step(catalog, events), &self.progress) {
            (result, _) if !self.has_ended => result,
            (Err(_), _) if let Some(message) = self.refusal => Err(Error::new(message)),
            // While a file is being kept, the native reader has had no packet. Its error then only says that it found
            // nothing, so the other tool's reader gets its turn.
            (Ok(false), _) | (Err(_), Progress::Keeping(..)) => self.replay(catalog),
            (result, _) => result,
        }
    }

    fn note_arrival(&mut self, time: Option<Nanos>) {
        self.reader.note_arrival(time);
    }

    fn note_end_of_watch(&mut self, time: Nanos) {
        self.reader.note_end_of_watch(time);
    }

    fn stop_waiting_for_names(&mut self) {
        self.reader.stop_waiting_for_names();
    }

    fn counts(&self) -> (u64, u64) {
        self.reader.counts()
    }

    fn uses(&self, elf: &Elf) -> bool {
        self.reader.uses(elf)
    }

    fn declared(&self) -> Vec<(SubjectKind, String)> {
        self.reader.declared()
    }
}
