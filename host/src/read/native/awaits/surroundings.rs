//! Picks the static data out of a dump of RAM as it streams by.
//!
//! A raw dump has no addresses. But the ELF says where the ring is, so the ring's place in the dump
//! gives that of all else. Some of it comes before the ring, so the latest bytes are kept.

use super::Tasks;
use crate::read::native::Elf;
use crate::trace::awaits::{Inspector, Parked, Ram};
use std::ops::Range;
use std::sync::Arc;
use tracecore_wire::ring::HEADER_BYTES;

/// Data that lies further from the ring is in another bank of RAM, and in no dump with it.
const FURTHEST: u64 = 8 << 20;

#[derive(Clone)]
pub(in crate::read::native) struct Surroundings {
    tasks: Arc<Tasks>,
    /// The address of the first ring, and those of all that is wanted round it.
    ring: u64,
    addresses: Range<u64>,
    /// The latest bytes of the input, and the position after them.
    recent: Vec<u8>,
    next: u64,
    /// The position of the first ring, until all that is wanted after it has come.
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

    /// Returns the tasks, once the last of the data has come or the dump has skipped some.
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
