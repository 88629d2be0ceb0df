//! Reads one core's packets, and adds up their ticks into times.
//!
//! Packets have no marker and no checksum, so only a *sync*, a run of ten zeros, shows where one begins. A recorder
//! sends a sync when it starts, and in post-mortem mode again and again. After damage, everything up to the next sync
//! is skipped.

use super::packet::{self, Packet, SYNC, TRACE_START};
use crate::error::Result;
use crate::read::temporary::cannot_spill;
use crate::trace::warning::{Code, Warnings};
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Take};
use std::ops::Range;
use tempfile::NamedTempFile;

/// How far to look ahead after a sync. It is enough for the packet `TRACE_START` and the id of the next.
const OPENING_BYTES: u64 = 24;

#[derive(Clone, Copy, PartialEq)]
enum End {
    Whole,
    CutShort,
}

pub(super) struct Stream {
    input: BufReader<Take<File>>,
    /// Whether the input is a dump of the recorder's buffer, which unlike a saved file may run on into other memory.
    is_dump: bool,
    packet: Packet,
    /// Whether bytes were skipped just before the present packet, because they made no sense.
    pub(super) follows_damage: bool,
    has_had_damage: bool,
    ticks: u64,
    end: Option<End>,
}

impl Stream {
    pub(super) fn open(file: &NamedTempFile, range: Range<u64>, is_dump: bool) -> Result<Self> {
        let mut file = file.reopen().map_err(cannot_spill)?;
        file.seek(SeekFrom::Start(range.start)).map_err(cannot_spill)?;
        let mut stream = Self {
            input: BufReader::new(file.take(range.end - range.start)),
            is_dump,
            packet: Packet::default(),
            follows_damage: false,
            has_had_damage: false,
            ticks: 0,
            end: None,
        };
        if is_dump {
            stream.skip_to_sync().map_err(cannot_spill)?;
        } else {
            stream.advance()?;
        }
        Ok(stream)
    }

    pub(super) fn advance(&mut self) -> Result<()> {
        self.follows_damage = false;
        match self.packet.read(&mut self.input) {
            // In a dump, a run of zeros with no `TRACE_START` after it is no sync. It is the unused part of the
            // buffer, and what follows is other memory.
            Ok(true) | Err(_)
                if self.is_dump && self.packet.follows_sync && self.packet.id != TRACE_START =>
            {
                self.follows_damage = true;
                self.skip_to_sync().map_err(cannot_spill)?;
            }
            Ok(true) => self.ticks = self.ticks.saturating_add(self.packet.ticks.into()),
            Ok(false) => self.end = Some(End::Whole),
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                self.end = Some(End::CutShort)
            }
            Err(cause) if cause.kind() == ErrorKind::InvalidData => {
                self.follows_damage = true;
                self.has_had_damage = true;
                self.skip_to_sync().map_err(cannot_spill)?;
            }
            Err(cause) => return Err(cannot_spill(cause)),
        }
        Ok(())
    }

    /// Makes the packet after the next sync the present one, or ends the stream.
    fn skip_to_sync(&mut self) -> io::Result<()> {
        let mut zeros = 0;
        while let Some(&byte) = self.input.fill_buf()?.first() {
            if u32::from(byte) == TRACE_START && zeros >= SYNC.len() && self.is_at_opening()? {
                return self.packet.read(&mut self.input).map(drop);
            }
            zeros = if byte == 0 { zeros + 1 } else { 0 };
            self.input.consume(1);
        }
        self.end = Some(End::Whole);
        Ok(())
    }

    /// Whether the next bytes are `TRACE_START` and `INIT`. It does not consume them.
    fn is_at_opening(&mut self) -> io::Result<bool> {
        let mut bytes = Vec::from(SYNC);
        let count = (&mut self.input).take(OPENING_BYTES).read_to_end(&mut bytes)?;
        self.input.seek_relative(-(count as i64))?;
        Ok(packet::opens_a_recording(&bytes))
    }

    pub(super) fn packet(&self) -> Option<&Packet> {
        self.end.is_none().then_some(&self.packet)
    }

    /// The time of the present packet, in ticks. `None` once the stream has ended.
    pub(super) fn time(&self) -> Option<u64> {
        self.end.is_none().then_some(self.ticks)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.end == Some(End::Whole) && !self.has_had_damage
    }

    pub(super) fn warn_of_damage(&self, warnings: &mut Warnings) {
        if self.end == Some(End::CutShort) {
            warnings.add(Code::TRUNCATED, || {
                "the recording is cut short inside a packet. Stop the recording before you save it".into()
            });
        }
        if self.has_had_damage {
            warnings.add(Code::UNREADABLE, || {
                "a packet makes no sense, and nothing after it was read up to the next sync. Check that the file was saved as raw bytes".into()
            });
        }
    }
}
