//! The header that makes each packet decodable on its own.

use crate::code;
use serde::{Deserialize, Serialize};

/// The version of the stream, and the first byte of every packet.
pub const VERSION: u8 = 2;

/// The state of one core just before the packet's first record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PacketHeader {
    /// [`VERSION`].
    pub version: u8,
    /// It differs between boots, where the target can tell them apart.
    pub run: u32,
    /// The core's id.
    pub core: u32,
    /// It counts this core's packets from 0, modulo 2^32.
    pub sequence: u32,
    /// Which [`Setup`](crate::metadata::Setup) applies.
    pub generation: u32,
    /// Events in all earlier packets of this core.
    pub events: u64,
    /// Events dropped on this core so far.
    pub dropped: u64,
    /// Absolute time, counting up.
    pub ticks: u64,
    /// The bits of [`Context`].
    pub context: u32,
    /// The running task's id.
    pub task: u64,
}

/// The bits of [`PacketHeader::context`].
pub struct Context;

impl Context {
    /// How many handlers and polls are running. Deeper nesting reads as the maximum.
    pub const DEPTH: u32 = 0x0F;
    /// Beneath those, the core is idle.
    pub const IDLE: u32 = 0x10;
    /// Events may be missing between the previous packet and this one.
    pub const AFTER_GAP: u32 = 0x20;
    /// Until a core has recorded something, its time and its context mean nothing.
    pub const KNOWN: u32 = 0x40;
    /// A schedule, or the program, has stopped the recording.
    pub const PAUSED: u32 = 0x80;
    /// A schedule wants these records left out of every figure.
    pub const WARMING_UP: u32 = 0x100;
    /// The bits that are set aside for all of the above.
    pub const ALL: u32 = 0xFFF;
    /// From this bit on, there is one for each [class of event](crate::event_class) that is switched off.
    pub const CLASSES_OFF_SHIFT: u32 = 12;
    /// The nine bits from this one count how often the scheduler or interrupts were switched, and wrap.
    /// So a core tells of a class that went off and came back between two of its records.
    pub const SWITCHES_SHIFT: u32 = Self::CLASSES_OFF_SHIFT + crate::event_class::COUNT as u32;
}

/// The latest ids in a packet. A record gives its id as the difference from one of them.
///
/// Tasks have one and objects another, since each kind tends to lie together in memory.
#[derive(Clone, Copy, Debug)]
pub struct Ids([u64; 2]);

impl Ids {
    /// At the start of a packet, both are the header's `task`.
    #[inline(always)]
    pub fn new(task: u64) -> Self {
        Self([task; 2])
    }

    /// What the next record, of this `code`, holds for `id`.
    #[inline(always)]
    pub fn difference(&mut self, code: u32, id: u64) -> i64 {
        id.wrapping_sub(core::mem::replace(self.latest(code), id)) as i64
    }

    /// The id of the next record, which has this `code` and holds `difference`.
    #[inline(always)]
    pub fn resolve(&mut self, code: u32, difference: i64) -> u64 {
        let latest = self.latest(code);
        *latest = latest.wrapping_add_signed(difference);
        *latest
    }

    #[inline(always)]
    fn latest(&mut self, code: u32) -> &mut u64 {
        &mut self.0[usize::from(code & code::FIRST_OF_OBJECTS != 0)]
    }
}
