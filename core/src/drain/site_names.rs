//! Sends the text of every site, so that the host needs no ELF (feature `names-in-stream`).
//!
//! The whole table goes out at the start and at each flush. In between it is repeated a packet at a time, for a
//! host that attaches late.

use super::frame::Frame;
use crate::bind::sites;
use crate::ring::Ring;
use tracecore_wire::MAX_PAYLOAD;
use tracecore_wire::metadata::{self, SiteChunk};

/// Between the start and the close, one packet of names follows so many of records.
const PACKETS_BETWEEN: u8 = 32;
const CHUNK_BYTES: usize = 88;

#[derive(Clone, Copy)]
pub(super) struct SiteNames {
    site: usize,
    offset: usize,
    /// Whether to send the rest of the table without a pause.
    hurry: bool,
    packets_since: u8,
}

impl SiteNames {
    pub(super) fn new() -> Self {
        Self { site: 0, offset: 0, hurry: true, packets_since: 0 }
    }

    pub(super) fn count_packet(&mut self) {
        self.packets_since = self.packets_since.saturating_add(1);
    }

    /// Fills `frame` with names, if they are due.
    pub(super) fn refill(&mut self, frame: &mut Frame, ring: Ring) -> bool {
        let due = self.hurry || self.packets_since >= PACKETS_BETWEEN;
        if due {
            self.send(frame, ring);
        }
        due
    }

    /// As `refill`, but it returns false once the whole table has been sent.
    pub(super) fn refill_in_a_hurry(&mut self, frame: &mut Frame, ring: Ring) -> bool {
        self.hurry && self.refill(frame, ring)
    }

    fn send(&mut self, frame: &mut Frame, ring: Ring) {
        frame.begin(ring);
        let (texts, identity) = (sites::texts(), ring.setup().identity);
        while let Some(entry) = texts.get(self.site) {
            let rest = entry.text.get(self.offset..).unwrap_or_default();
            let chunk = SiteChunk {
                identity,
                site_count: texts.len() as u32,
                site: sites::tag(entry.site.tag(0)) / 4,
                offset: self.offset as u32,
                bytes: rest.get(..CHUNK_BYTES).unwrap_or(rest),
            };
            let mut buffer = [0; MAX_PAYLOAD];
            if !postcard::to_slice(&chunk, &mut buffer)
                .is_ok_and(|bytes| frame.add_metadata(metadata::SITE_TEXT, bytes))
            {
                break;
            }
            self.offset += chunk.bytes.len();
            if self.offset == entry.text.len() {
                self.site += 1;
                self.offset = 0;
            }
        }
        frame.seal(ring);
        self.packets_since = 0;
        if self.site == texts.len() {
            self.site = 0;
            self.hurry = false;
        }
    }
}
