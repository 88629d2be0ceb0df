//! Drains a copy of another machine's ring, with the same code as on the target.
//!
//! Not part of the API: `tracehost` reads rings through a probe with it.

use crate::drain::closing::closing_packet;
use crate::drain::frame::Frame;
use crate::drain::packet::Packet;
use crate::drain::salvage::Salvage;
use crate::ring::Ring;
use crate::ring::header::{DRAINED, Header, MAGIC, Shape};
use crate::ring::names::NameEntry;
use crate::ring::slot::{STEP, Slot};
use crate::wire::{Close, VERSION};
use core::mem::offset_of;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use std::vec::Vec;

/// The bytes that mark a ring, and where they are in it.
pub const SIGNATURE: [u8; 8] = bytemuck::must_cast(MAGIC);
/// See [`SIGNATURE`].
pub const SIGNATURE_OFFSET: usize = offset_of!(Header, magic);
/// The slots begin here.
pub const HEADER_BYTES: usize = size_of::<Header>().next_multiple_of(8);

/// The signature, the version and the sizes.
const SHAPE: Range<usize> = SIGNATURE_OFFSET..offset_of!(Header, core);

/// A copy of one ring, to fill in as far as is needed.
pub struct Image {
    /// Slots, for their alignment. The header and the names lie in them too.
    memory: Vec<Slot>,
    slot_count: usize,
    name_count: usize,
    overwrites: bool,
}

impl Image {
    /// An image that begins with `header`, if that is a ring's.
    pub fn new(header: &[u8]) -> Option<Self> {
        let word = |offset: usize| header.get(offset..HEADER_BYTES)?.first_chunk::<4>().copied();
        let shape: Shape = bytemuck::must_cast(word(offset_of!(Header, shape))?);
        let is_ring = header[SIGNATURE_OFFSET..].starts_with(&SIGNATURE)
            && u32::from_le_bytes(word(offset_of!(Header, version))?) == VERSION.into();
        if !is_ring || !(6..=22).contains(&shape.slots_log2) {
            return None;
        }
        let (slot_count, name_count) = (1 << shape.slots_log2, usize::from(shape.names));
        let bytes =
            HEADER_BYTES + slot_count * size_of::<Slot>() + name_count * size_of::<NameEntry>();
        let memory = core::iter::repeat_with(Slot::default)
            .take(bytes.div_ceil(size_of::<Slot>()))
            .collect();
        let mut image = Self { memory, slot_count, name_count, overwrites: shape.overwrites != 0 };
        // Two words of different laps, so that what is never filled in is no record.
        image.bytes()[HEADER_BYTES..][..slot_count * size_of::<Slot>()]
            .iter_mut()
            .step_by(size_of::<Slot>())
            .for_each(|byte| *byte = 1);
        image.bytes()[..HEADER_BYTES].copy_from_slice(&header[..HEADER_BYTES]);
        Some(image)
    }

    /// The version of `header`, if it is a ring's in a format that this release does not read.
    pub fn other_version(header: &[u8]) -> Option<u32> {
        let version =
            u32::from_le_bytes(*header.get(offset_of!(Header, version)..)?.first_chunk()?);
        Some(version).filter(|version| (u32::from(VERSION) + 1..256).contains(version))
    }

    /// Adds the frames for all that can be trusted in a ring whose writers have stopped.
    pub fn salvage(&mut self, stream: &mut Vec<u8>) {
        let (mut salvage, mut frame) = (Salvage::new(self.ring()), Frame::new());
        while salvage.refill(&mut frame) {
            stream.extend(frame.unsent());
        }
    }

    /// Whether it is a flight recorder, which can be copied but not drained.
    pub fn overwrites(&self) -> bool {
        self.overwrites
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

    fn ring(&self) -> Ring<'_> {
        let (header, rest) = self.memory.split_at(HEADER_BYTES / size_of::<Slot>());
        let (slots, names) = rest.split_at(self.slot_count);
        // SAFETY: `new` left room for both, and they are made of the same atomic words as slots are.
        let (header, names): (&Header, _) = unsafe {
            (
                &*header.as_ptr().cast(),
                core::slice::from_raw_parts(names.as_ptr().cast(), self.name_count),
            )
        };
        Ring { header, slots, names, overwrites: self.overwrites }
    }

    /// How many rings the run has.
    pub fn cores(&self) -> usize {
        self.ring().setup().cores.into()
    }

    /// Whether the firmware has a drain of its own.
    pub fn has_drain(&self) -> bool {
        self.ring().header.reader.load(Relaxed) == DRAINED
    }

    /// Whether a header that was read later belongs to the same boot, and no one has drained since.
    pub fn is_same_run(earlier: &[u8; HEADER_BYTES], later: &[u8; HEADER_BYTES]) -> bool {
        let head = |header: &[u8; HEADER_BYTES]| {
            u32::from_le_bytes([header[0], header[1], header[2], header[3]]) & !(STEP - 1)
        };
        let same = |range: Range<usize>| earlier[range.clone()] == later[range];
        same(SHAPE)
            && Self::changed().into_iter().all(same)
            && head(later).wrapping_sub(head(earlier)) as i32 >= 0
    }

    /// Takes a newer header. Returns the bytes that a drain would read now: the unread slots and
    /// the names. `None` if it is no longer this ring's, or is nonsense.
    pub fn refresh(&mut self, header: &[u8; HEADER_BYTES]) -> Option<[Range<usize>; 3]> {
        (self.bytes()[SHAPE] == header[SHAPE])
            .then(|| self.bytes()[..HEADER_BYTES].copy_from_slice(header))?;
        let (ring, at) = (self.ring(), |slot: usize| HEADER_BYTES + slot * size_of::<Slot>());
        let unread = Some((ring.head().wrapping_sub(ring.tail()) / STEP) as usize)
            .filter(|&unread| unread <= self.slot_count)?;
        let first = ring.index(ring.tail());
        let (end, wrapped) = (
            (first + unread).min(self.slot_count),
            (first + unread).saturating_sub(self.slot_count),
        );
        let names = if unread == 0 { 0 } else { self.name_count * size_of::<NameEntry>() };
        Some([
            at(first)..at(end),
            at(0)..at(wrapped),
            at(self.slot_count)..at(self.slot_count) + names,
        ])
    }

    /// The bytes that draining changes, in the order in which to write them back.
    pub fn changed() -> [Range<usize>; 2] {
        let (cursor, limit) = (offset_of!(Header, cursor), offset_of!(Header, limit));
        [cursor..cursor + size_of::<crate::ring::read::Cursor>(), limit..limit + 4]
    }

    /// Adds frames to `stream` for the finished records.
    pub fn drain(&mut self, stream: &mut Vec<u8>) {
        let (ring, mut frame) = (self.ring(), Frame::new());
        let mut tail = ring.tail();
        // Nonsense in a slot could keep the tail from moving, or take it past the head.
        while ring.head().wrapping_sub(tail) as i32 > 0 && Packet::send_records(&mut frame, ring) {
            stream.extend(frame.unsent());
            if core::mem::replace(&mut tail, ring.tail()) == ring.tail() {
                break;
            }
        }
    }

    /// Adds the frames that close this core's run.
    pub fn close(&mut self, stream: &mut Vec<u8>) {
        let (mut frame, mut next_name, mut is_closed) = (Frame::new(), 0, false);
        while !is_closed {
            is_closed = closing_packet(&mut frame, self.ring(), &mut next_name, Close::default());
            stream.extend(frame.unsent());
        }
    }
}
