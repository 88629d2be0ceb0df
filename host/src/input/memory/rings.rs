//! Drains a target's rings from the host, so that the firmware needs no drain and no transport.
//!
//! The host acts as the rings' one reader and writes their tails back, so it must not drain rings that the firmware
//! drains itself. A flight recorder is only copied, and never written to.

use super::Memory;
use crate::error::{Result, fail};
use crate::input::ring::{Pages, Progress, version_of};
use crate::trace::event::limited;
use crate::trace::remark::Remark;
use std::collections::HashSet;
use std::time::Instant;
use tracecore_wire::ring::{HEADER_BYTES, header::SIGNATURE};

/// Each core's ring, with its address.
pub(super) struct Rings {
    images: Vec<(u64, Pages, Progress)>,
    /// When the host first read any records, and when it last did.
    heard: Option<(Instant, Instant)>,
}

fn header(memory: &mut impl Memory, address: u64) -> Result<[u8; HEADER_BYTES]> {
    let mut header = [0; HEADER_BYTES];
    memory.read(address, &mut header).map(|()| header)
}

impl Rings {
    /// Returns `None` until every core's ring has started, and also if the firmware drains the rings itself.
    pub(super) fn find(memory: &mut impl Memory, signatures: &[u64]) -> Result<Option<Self>> {
        let (mut rings, mut other_version) = (Vec::new(), None);
        for address in
            signatures.iter().filter_map(|signature| signature.checked_sub(SIGNATURE as u64))
        {
            let Ok(header) = header(memory, address) else { continue };
            match (Pages::new(&header), version_of(&header)) {
                (Some(image), _) => rings.push((address, image, Progress::default())),
                (None, version) => other_version = other_version.or(version),
            }
        }
        if let (None, Some(version)) = (rings.first(), other_version) {
            fail!(
                "the firmware's rings have version {version}, which this tracehost does not read from a running target. \
                 Use a tracehost and a tracecore of one release, or save the RAM to a file and decode that"
            );
        }
        // Some chips have their RAM at two addresses.
        let mut seen = HashSet::new();
        rings.retain(|(_, image, _)| seen.insert(image.identity()));
        let Some(cores) = rings.first().map(|(_, first, _)| first.cores()) else { return Ok(None) };
        if rings.len() > cores {
            let places: Vec<_> =
                rings.iter().map(|(address, ..)| format!("{address:#x}")).collect();
            fail!(
                "there are rings of several programs, at {}. Pass --elf, or narrow the search with ram=",
                places.join(" and ")
            );
        }
        Ok((rings.len() == cores && (rings[0].1.overwrites() || !rings[0].1.has_drain()))
            .then_some(Self { images: rings, heard: None }))
    }

    pub(super) fn are_flight_recorders(&self) -> bool {
        self.images[0].1.overwrites()
    }

    /// Copies flight recorders, and changes nothing on the target.
    pub(super) fn snapshot(
        &mut self,
        memory: &mut impl Memory,
        stream: &mut Vec<u8>,
    ) -> Result<()> {
        for (address, image, _) in &mut self.images {
            // Read the header last. Its head then excludes old pages that the target overwrote during the copy.
            memory.read(*address + HEADER_BYTES as u64, &mut image.bytes[HEADER_BYTES..])?;
            image.refresh(&header(memory, *address)?, true);
            image.snapshot(stream);
        }
        Ok(())
    }

    /// Drains the rings once. Returns false if the host must stop reading them, because the target was reset or the
    /// firmware has started a drain of its own.
    pub(super) fn read(&mut self, memory: &mut impl Memory, stream: &mut Vec<u8>) -> Result<bool> {
        let length = stream.len();
        let is_ours = self.drain(memory, false, stream)?;
        if stream.len() > length {
            let now = Instant::now();
            self.heard.get_or_insert((now, now)).1 = now;
        }
        Ok(is_ours)
    }

    /// Closes the run, and says for how long the target had recorded nothing.
    pub(super) fn close(&mut self, memory: &mut impl Memory, stream: &mut Vec<u8>) -> Result<()> {
        // Taken before the last read, so that the rings are known to have been empty until then.
        let until = Instant::now();
        if self.read(memory, stream)?
            && self.drain(memory, true, stream)?
            && let Some((first, latest)) = self.heard
        {
            let [heard_for, silent_for] = [latest - first, until.saturating_duration_since(latest)]
                .map(|time| limited(time.as_nanos() as i128));
            stream.extend(Remark::Watched { heard_for, silent_for }.to_string().bytes());
        }
        Ok(())
    }

    fn drain(
        &mut self,
        memory: &mut impl Memory,
        close: bool,
        stream: &mut Vec<u8>,
    ) -> Result<bool> {
        for (address, image, progress) in &mut self.images {
            let before = header(memory, *address)?;
            let Some(wanted) = image.refresh(&before, close).filter(|_| !image.has_drain()) else {
                return Ok(false);
            };
            for range in wanted.into_iter().filter(|range| !range.is_empty()) {
                memory.read(*address + range.start as u64, &mut image.bytes[range])?;
            }
            let mut frames = Vec::new();
            image.drain(progress, close, &mut frames);
            if frames.is_empty() && image.bytes[..HEADER_BYTES] == before {
                continue;
            }
            // Check the header again. If the target was reset during the read, the frames may mix two boots, and
            // writing the tail back would corrupt the new boot's ring.
            let after = header(memory, *address)?;
            if !Pages::is_same_run(&before, &after) {
                return Ok(false);
            }
            stream.extend(frames);
            for range in Pages::CHANGED {
                memory.write(*address + range.start as u64, &image.bytes[range])?;
            }
        }
        Ok(true)
    }
}
