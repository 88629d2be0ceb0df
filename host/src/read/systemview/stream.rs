//! One core's packets, with their times.

use super::packet::Packet;
use crate::error::Result;
use crate::read::temporary::cannot_spill;
use crate::trace::warning::{Code, Warnings};
use std::fs::File;
use std::io::{BufReader, ErrorKind, Read, Seek, SeekFrom, Take};
use std::ops::Range;
use tempfile::NamedTempFile;

#[derive(Clone, Copy, PartialEq)]
enum End {
    Whole,
    CutShort,
    /// Packets have no marker and no check, so nothing after a wrong one can be trusted.
    Damaged,
}

pub(super) struct Stream {
    input: BufReader<Take<File>>,
    packet: Packet,
    ticks: u64,
    end: Option<End>,
}

impl Stream {
    pub(super) fn open(file: &NamedTempFile, range: Range<u64>) -> Result<Self> {
        let mut file = file.reopen().map_err(cannot_spill)?;
        file.seek(SeekFrom::Start(range.start)).map_err(cannot_spill)?;
        let input = BufReader::new(file.take(range.end - range.start));
        let mut stream = Self { input, packet: Packet::default(), ticks: 0, end: None };
        stream.advance().map(|()| stream)
    }

    pub(super) fn advance(&mut self) -> Result<()> {
        match self.packet.read(&mut self.input) {
            Ok(true) => self.ticks = self.ticks.saturating_add(self.packet.ticks.into()),
            Ok(false) => self.end = Some(End::Whole),
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                self.end = Some(End::CutShort)
            }
            Err(cause) if cause.kind() == ErrorKind::InvalidData => self.end = Some(End::Damaged),
            Err(cause) => return Err(cannot_spill(cause)),
        }
        Ok(())
    }

    pub(super) fn packet(&self) -> Option<&Packet> {
        self.end.is_none().then_some(&self.packet)
    }

    /// Of that packet, in ticks.
    pub(super) fn time(&self) -> Option<u64> {
        self.end.is_none().then_some(self.ticks)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.end == Some(End::Whole)
    }

    pub(super) fn warn_of_damage(&self, warnings: &mut Warnings) {
        match self.end {
            Some(End::CutShort) => warnings.add(Code::TRUNCATED, || {
                "the recording is cut short inside a packet. Stop the recording before you save it".into()
            }),
            Some(End::Damaged) => warnings.add(Code::UNREADABLE, || {
                "a packet makes no sense, and nothing after it was read. Check that the file was saved as raw bytes".into()
            }),
            _ => {}
        }
    }
}
