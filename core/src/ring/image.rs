//! A copy of another machine's ring.

use super::head::Head;
use super::header::{Header, MAGIC, VERSION};
use super::names::NameEntry;
use super::slot::{STEP, Slot};
use super::{Ring, SLOTS_OFFSET, Shape};
use core::mem::offset_of;
use core::ops::Range;
use core::ptr::NonNull;
use std::vec::Vec;

/// The bytes that mark a ring of any version.
pub const SIGNATURE: [u8; 8] = bytemuck::must_cast(MAGIC);
/// Where they are in it.
pub const SIGNATURE_OFFSET: usize = offset_of!(Header, magic);
/// The slots begin here.
pub const HEADER_BYTES: usize = SLOTS_OFFSET;

/// The signature, the version and the sizes.
const SHAPE: Range<usize> = SIGNATURE_OFFSET..offset_of!(Header, core);
const SETUP_END: usize = offset_of!(Header, recorded);

/// A copy of one ring, to fill in as far as is needed.
pub struct Image {
    /// Slots, for their alignment. The header and the names lie in them too.
    memory: Vec<Slot>,
    slot_count: usize,
    name_count: usize,
    shape: Shape,
}

fn word(header: &[u8], offset: usize) -> Option<u32> {
    header.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
}

impl Image {
    /// An image that begins with `start`, if that is the start of a ring of this version.
    pub fn new(start: &[u8]) -> Option<Self> {
        let shape: Shape = bytemuck::must_cast(word(start, offset_of!(Header, shape))?);
        if Self::version(start)? != VERSION || !(6..=22).contains(&shape.slots_log2) {
            return None;
        }
        let (slot_count, name_count) = (1 << shape.slots_log2, usize::from(shape.names));
        let bytes = HEADER_BYTES
            + (slot_count + 1) * size_of::<Slot>()
            + name_count * size_of::<NameEntry>();
        let memory = core::iter::repeat_with(Slot::default)
            .take(bytes.div_ceil(size_of::<Slot>()))
            .collect();
        let mut image = Self { memory, slot_count, name_count, shape };
        // Two words of different laps, so that what is never filled in is no record.
        image.bytes()[HEADER_BYTES..][..slot_count * size_of::<Slot>()]
            .iter_mut()
            .step_by(size_of::<Slot>())
            .for_each(|byte| *byte = 1);
        let known = start.len().min(HEADER_BYTES);
        image.bytes()[..known].copy_from_slice(&start[..known]);
        Some(image)
    }

    /// The version of the ring that begins with `start`, if it is one.
    pub fn version(start: &[u8]) -> Option<u32> {
        let is_ring = start.get(SIGNATURE_OFFSET..)?.starts_with(&SIGNATURE);
        word(start, offset_of!(Header, version))
            .filter(|version| is_ring && (1..256).contains(version))
    }

    /// The same, if that version is later than this release's.
    pub fn later_version(start: &[u8]) -> Option<u32> {
        Self::version(start).filter(|&version| version > VERSION)
    }

    /// Whether it is a flight recorder, which can be copied but not drained.
    pub fn overwrites(&self) -> bool {
        self.ring().overwrites()
    }

    /// The ring as it lies in memory. The next core's follows it.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: a slot is two integers with no padding, and we have the only reference.
        unsafe {
            core::slice::from_raw_parts_mut(
                self.memory.as_mut_ptr().cast(),
                size_of_val(&self.memory[..]),
            )
        }
    }

    pub(crate) fn ring(&self) -> Ring<'_> {
        // SAFETY: `new` left room for a ring of this shape, which is made of the same atomic words
        // as slots are.
        unsafe { Ring::new(NonNull::from_ref(&self.memory[..]).cast(), self.shape) }
    }

    /// How many rings the run has.
    pub fn cores(&self) -> usize {
        self.ring().setup().cores.into()
    }

    /// Its core, its run and its program. Two places that agree in these hold one ring.
    pub fn identity(&self) -> [u8; SETUP_END - SHAPE.end] {
        // SAFETY: the header is plain words, and nothing else refers to this copy of it.
        unsafe {
            self.memory.as_ptr().byte_add(SHAPE.end).cast::<[u8; SETUP_END - SHAPE.end]>().read()
        }
    }

    /// Whether the firmware has a drain of its own.
    pub fn has_drain(&self) -> bool {
        self.ring().is_read_by(super::Reader::Drain)
    }

    /// Whether a header that was read later belongs to the same boot, and no one has drained since.
    pub fn is_same_run(earlier: &[u8; HEADER_BYTES], later: &[u8; HEADER_BYTES]) -> bool {
        let head = |header| Head(word(header, offset_of!(Header, head)).unwrap_or(0)).position();
        let same = |range: Range<usize>| earlier[range.clone()] == later[range];
        same(SHAPE)
            && Self::changed().into_iter().all(same)
            && head(later).wrapping_sub(head(earlier)) as i32 >= 0
    }

    /// Takes a newer header. Returns the bytes that a drain would read now: the unread slots and
    /// the names. `None` if it is no longer this ring's, or is nonsense.
    pub fn refresh(&mut self, header: &[u8; HEADER_BYTES]) -> Option<[Range<usize>; 3]> {
        if self.bytes()[SHAPE] != header[SHAPE] {
            return None;
        }
        self.bytes()[..HEADER_BYTES].copy_from_slice(header);
        let ring = self.ring();
        let unread = (ring.backlog() / STEP) as usize;
        if unread > self.slot_count {
            return None;
        }
        let at = |slot: usize| HEADER_BYTES + slot * size_of::<Slot>();
        let first = ring.index(ring.tail());
        let end = (first + unread).min(self.slot_count);
        let wrapped = (first + unread).saturating_sub(self.slot_count);
        let names = if unread == 0 { 0 } else { self.name_count * size_of::<NameEntry>() };
        Some([
            at(first)..at(end),
            at(0)..at(wrapped),
            at(self.slot_count + 1)..at(self.slot_count + 1) + names,
        ])
    }

    /// The bytes that draining changes, in the order in which to write them back.
    pub fn changed() -> [Range<usize>; 2] {
        let tail = offset_of!(Header, tail);
        [offset_of!(Header, cursor)..offset_of!(Header, clock_check), tail..tail + 4]
    }
}
