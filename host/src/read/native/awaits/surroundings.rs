//! Picks the firmware's static data out of a dump of RAM as the dump streams by, and reads the async tasks from it.
//!
//! A raw dump has no addresses. But the ELF gives the ring's address, so the offset at which the ring is found gives
//! the address of every other byte. Some of the data lies before the ring, so the latest bytes are kept until the
//! ring has been found.

use super::Tasks;
use crate::read::native::Elf;
use crate::trace::awaits::{Inspector, Parked, Ram};
use std::ops::Range;
use std::sync::Arc;
use tracecore_wire::ring::HEADER_BYTES;

/// Data that lies further than this from the ring is taken to be in another bank of RAM, and so not in the same dump.
const FURTHEST: u64 = 8 << 20;

#[derive(Clone)]
pub(in crate::read::native) struct Surroundings {
    tasks: Arc<Tasks>,
    /// The address of the first ring.
    ring: u64,
    /// The range of addresses that covers the ring and all wanted data near it.
    addresses: Range<u64>,
    /// The latest bytes of the input, and the position after them.
    recent: Vec<u8>,
    next: u64,
    /// Where in the input the first ring was found. `None` before that, and again once the tasks have been read.
    ring_position: Option<u64>,
}

impl Surroundings {
    pub(in crate::read::native) fn new(elf: &Elf) -> Option<Self> {
        let (tasks, rings) = (elf.tasks.clone()?, elf.rings.first()?);
        let near = tasks.wanted().iter().chain([rings]);
        let near = near.filter(|own| {
            own.start.abs_diff(rings.start).max(own.end.abs_diff(rings.start)) < FURTHEST
        });
        let addresses = near.clone().map(|own| own.start).min()?..near.map(|own| own.end).max()?;
        let ring = rings.start;
        Some(Self { tasks, ring, addresses, recent: Vec::new(), next: 0, ring_position: None })
    }

    pub(in crate::read::native) fn note_ring(&mut self, position: u64) {
        self.ring_position.get_or_insert(position);
    }

    /// Takes the `bytes` at `position` in the input. Returns the tasks once the last of the wanted data has come, or
    /// once the dump skips to another position.
    pub(in crate::read::native) fn feed(
        &mut self,
        position: u64,
        bytes: &[u8],
    ) -> Option<Vec<Parked>> {
        let mut tasks = None;
        if position != self.next {
            tasks = self.finish();
            self.recent.clear();
        }
        let before_ring = self.ring.saturating_sub(self.addresses.start) as usize + HEADER_BYTES;
        if self.ring_position.is_none() && self.recent.len() > 2 * before_ring {
            self.recent.drain(..self.recent.len() - before_ring);
        }
        self.recent.extend(bytes);
        self.next = position.wrapping_add(bytes.len() as u64);
        let is_all_there = self.next_address() >= Some(self.addresses.end);
        tasks.or_else(|| is_all_there.then(|| self.finish())?)
    }

    /// Reads the tasks from the bytes that have come, even if some are missing.
    pub(in crate::read::native) fn finish(&mut self) -> Option<Vec<Parked>> {
        let end = self.next_address()?;
        self.ring_position = None;
        let length = self.recent.len().min(end.try_into().unwrap_or(usize::MAX));
        let bytes = self.recent[self.recent.len() - length..].to_vec();
        self.tasks.inspect(&Ram(vec![(end - length as u64, bytes)]))
    }

    fn next_address(&self) -> Option<u64> {
        Some(self.ring.wrapping_add(self.next.wrapping_sub(self.ring_position?)))
    }
}
