//! The header that makes each packet decodable on its own.

use serde::{Deserialize, Serialize};

/// The first byte of every packet.
pub const VERSION: u8 = 1;

/// The state of one core just before the packet's first record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PacketHeader {
    pub version: u8,
    pub run: u32,
    pub core: u32,
    pub sequence: u32,
    /// Which [`Setup`](super::Setup) applies.
    pub generation: u32,
    /// Events in all earlier packets of this core.
    pub events: u64,
    /// Events dropped on this core so far, modulo 2^32.
    pub dropped: u32,
    pub ticks: u64,
    /// A [`Context`].
    pub context: u32,
    pub task: u64,
}

/// The bits of [`PacketHeader::context`].
pub struct Context;

impl Context {
    /// How many interrupts and nested tasks are running. Deeper nesting reads as the maximum.
    pub const DEPTH: u32 = 0x0F;
    /// Beneath those, the core is idle.
    pub const IDLE: u32 = 0x10;
    /// Events may be missing between the previous packet and this one.
    pub const AFTER_GAP: u32 = 0x20;
    /// Until a core has recorded something, its time and its context mean nothing.
    pub const KNOWN: u32 = 0x40;
    /// A schedule has stopped the recording.
    pub const PAUSED: u32 = 0x80;
    /// A schedule wants these records left out of every figure.
    pub const WARMING_UP: u32 = 0x100;
    pub const ALL: u32 = 0xFFF;
}
