//! asciinema's recording of a terminal: a line of JSON for each piece of output, with its time.
//!
//! The output is read as if it were arriving from the board at those times.

use super::{Fit, Reader, Settings, search};
use crate::error::{Result, fail};
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Nanos, limited};
use crate::trace::subject::SubjectKind;
use crate::trace::warning::Code;
use serde::Deserialize;

const MAX_HEADER: usize = 1 << 14;
const MAX_LINE: usize = 16 << 20;

#[derive(Deserialize)]
struct Header {
    version: u8,
    /// A header of version 2 has `width`, and one of version 3 has `term`.
    width: Option<u32>,
    term: Option<serde::de::IgnoredAny>,
}

impl Header {
    fn parse(line: &[u8]) -> Option<Self> {
        let header: Self = serde_json::from_slice(line).ok()?;
        let has_terminal = header.width.is_some() || header.term.is_some();
        (has_terminal && header.version >= 2).then_some(header)
    }
}

pub(super) fn fits(text: &[u8]) -> Fit {
    match memchr::memchr2(b'\n', b'\r', &text[..text.len().min(MAX_HEADER)]) {
        Some(end) if Header::parse(&text[..end]).is_some() => Fit::Yes,
        None if text.starts_with(b"{") && text.len() < MAX_HEADER => Fit::TooEarlyToSay,
        _ => Fit::No,
    }
}

pub(super) fn open(settings: Settings) -> Box<dyn Reader> {
    let console = search::open(settings);
    Box::new(Asciinema { pending: Vec::new(), console, has_intervals: false, time: 0 })
}

struct Asciinema {
    /// The start of the next line. One piece of output may be far longer than a line of a log.
    pending: Vec<u8>,
    console: Box<dyn Reader>,
    /// From version 3 on, each time counts from the line before.
    has_intervals: bool,
    time: Nanos,
}

impl Asciinema {
    fn read(&mut self, line: &str, catalog: &mut Catalog) -> Result<()> {
        if let Ok((seconds, kind, data)) = serde_json::from_str::<(f64, String, String)>(line) {
            let since = if self.has_intervals { self.time } else { 0 };
            self.time = self
                .time
                .max(limited((seconds * 1e9).round() as i128).saturating_add(since))
                .min(1 << 60);
            // The other kinds are keys, marks and changes of size.
            if kind == "o" {
                self.console.note_arrival(Some(self.time));
                self.console.feed(data.as_bytes(), catalog)?;
            }
        } else if let Some(header) = Header::parse(line.as_bytes()) {
            self.has_intervals = header.version >= 3;
        } else if !line.starts_with('#') && !line.trim().is_empty() {
            catalog.warnings.add(Code::UNREADABLE, || {
                "a line of the recording is not asciinema's JSON, and was left out. Check that the file is whole".into()
            });
        }
        Ok(())
    }
}

impl Reader for Asciinema {
    fn feed(&mut self, bytes: &[u8], catalog: &mut Catalog) -> Result<()> {
        for piece in bytes.split_inclusive(|byte| b"\r\n".contains(byte)) {
            self.pending.extend(piece);
            if self.pending.len() > MAX_LINE {
                fail!("a line of it is longer than 16 MiB. Check that asciinema wrote it");
            } else if piece.ends_with(b"\n") || piece.ends_with(b"\r") {
                let line = std::mem::take(&mut self.pending);
                self.read(&String::from_utf8_lossy(&line), catalog)?;
            }
        }
        Ok(())
    }

    fn end(&mut self, catalog: &mut Catalog) -> Result<()> {
        self.feed(b"\n", catalog)?;
        self.console.end(catalog)
    }

    fn step(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool> {
        self.console.step(catalog, events)
    }

    fn declared(&self) -> Vec<(SubjectKind, String)> {
        self.console.declared()
    }
}
