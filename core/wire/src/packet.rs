//! A packet's header, which says which run and core its records are from, and the checkpoint, which gives the time
//! and the state that the records after it build on.

use serde::{Deserialize, Serialize};

/// The version of the stream, which each frame gives.
pub const VERSION: u8 = 3;

/// Which run and core a packet is from, and where it belongs among that core's packets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PacketHeader {
    /// The run's id. It differs between boots, where the target can tell them apart.
    pub run: u32,
    /// The core's id.
    pub core: u32,
    /// It counts this core's packets from 0, modulo 2^32.
    pub sequence: u32,
    /// Events in all earlier packets of this core.
    pub events: u64,
}

impl PacketHeader {
    /// A byte of padding. Up to three follow the header: one if that makes its length even, and two more if that
    /// aligns the records in the stream as they are in memory, so that a sink can copy whole words.
    pub const PADDING: u8 = 0xFF;

    /// The header that `packet` begins with, and the records that follow its padding.
    pub fn split(packet: &[u8]) -> Option<(Self, &[u8])> {
        let (header, rest) = postcard::take_from_bytes(packet).ok()?;
        let records = rest.get((packet.len() - rest.len()) % 2..)?;
        Some((header, records.strip_prefix(&[Self::PADDING; 2]).unwrap_or(records)))
    }
}

/// The state of one core, with which a reader can start. Every page begins with one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Checkpoint {
    /// Absolute time, counting up.
    pub ticks: u64,
    /// The running task's id.
    pub task: u64,
    /// Events dropped on this core so far.
    pub dropped: u64,
    /// Which [`Setup`](crate::metadata::Setup) applies.
    pub generation: u32,
    /// The bits of [`Context`].
    pub context: u32,
}

impl Checkpoint {
    /// The last of a checkpoint's four numbers: `generation - 1` in the high half, and `context` in the low.
    /// Generations start at 1, so the high half is 0, and takes no room, for as long as the first setup applies.
    #[inline(always)]
    pub const fn state(generation: u32, context: u32) -> u64 {
        (generation.wrapping_sub(1) as u64) << 32 | context as u64
    }

    pub(crate) fn numbers(&self) -> [u64; 4] {
        [self.ticks, self.task, self.dropped, Self::state(self.generation, self.context)]
    }

    pub(crate) fn of_numbers([ticks, task, dropped, state]: [u64; 4]) -> Self {
        let generation = ((state >> 32) as u32).wrapping_add(1);
        Self { ticks, task, dropped, generation, context: state as u32 }
    }
}

/// The bits of [`Checkpoint::context`].
pub struct Context;

impl Context {
    /// How many handlers and polls are running. Deeper nesting reads as the maximum.
    pub const DEPTH: u32 = 0x0F;
    /// The core is idle, apart from any handlers and polls that `DEPTH` counts.
    pub const IDLE: u32 = 0x10;
    /// Events may be missing before this, even if no more have been counted as dropped.
    pub const AFTER_GAP: u32 = 0x20;
    /// A schedule, or the program, has stopped the recording.
    pub const PAUSED: u32 = 0x80;
    /// A schedule wants these records left out of every figure.
    pub const WARMING_UP: u32 = 0x100;
    /// The task is a hosted program's thread. No record switches to a thread: only checkpoints name it.
    pub const IS_THREAD: u32 = 0x200;
    /// The core's pointers have 32 bits. So an id's upper 32 bits are 0 unless its record gives all 64, and are not
    /// taken from the id before.
    pub const HAS_SHORT_IDS: u32 = 0x400;
    /// The vector table that traces every handler is no longer in use.
    pub const VECTORS_REPLACED: u32 = 0x800;
    /// From this bit on, there is one for each [class of event](crate::event_class) that is switched off.
    pub const CLASSES_OFF_SHIFT: u32 = 12;
    /// The nine bits from this one count how often the classes `SCHEDULER` and `INTERRUPTS` were switched on or
    /// off, and wrap. From a change in them, a reader learns of a class that went off and came back between two of
    /// a core's records.
    pub const SWITCHES_SHIFT: u32 = 23;
}
