//! The records inside a packet.
//!
//! Each opens with a varint, `index << 2 | class`, and a varint of ticks since the last record.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The most bytes that follow a record's head: with a length byte, they fill 18 ring slots.
pub const MAX_PAYLOAD: usize = 107;

/// A site's index takes 18 bits of a ring slot.
pub const MAX_SITES: usize = 1 << 18;

/// The two low bits of a record's head.
pub mod class {
    pub const BEGIN: u32 = 0;
    pub const END: u32 = 1;
    /// Then a varint, `length << 2 | edge`, and the values.
    pub const SITE: u32 = 2;
    /// The index is a [`code`](super::code). Then a varint length and the payload.
    pub const SYSTEM: u32 = 3;
}

/// What happened at a site.
pub mod edge {
    pub const BEGIN: u32 = 0;
    pub const END: u32 = 1;
    pub const INSTANT: u32 = 2;
    pub const COUNTER: u32 = 3;
}

/// The kinds of system record.
pub mod code {
    /// In place of a length and a payload comes one varint: `operand << 6 | change << 4 | depth`.
    pub const CONTEXT: u32 = 0;
    pub const TASK_SWITCH: u32 = 1;
    pub const TASK_READY: u32 = 2;
    pub const STAGE_BEGIN: u32 = 3;
    pub const STAGE_END: u32 = 4;
    pub const LOG: u32 = 5;
    pub const FAULT: u32 = 6;
    pub const PANIC: u32 = 7;
    pub const TRIGGER: u32 = 8;
    // The payload of each of these is a byte and an id.
    pub const TASK_ENTER: u32 = 9;
    pub const TASK_WAIT: u32 = 10;
    pub const TASK_STOP: u32 = 11;
    pub const TASK_PRIORITY: u32 = 12;
    pub const TASK_INHERIT: u32 = 13;
    pub const QUEUE_SEND: u32 = 14;
    pub const QUEUE_RECEIVE: u32 = 15;
    pub const MUTEX: u32 = 32;

    /// Codes with this bit describe the trace. The rest are events, and count as such.
    pub const METADATA: u32 = 16;
    pub const SETUP: u32 = 16;
    pub const NAME: u32 = 17;
    pub const SITE_TEXT: u32 = 18;
    pub const CLOSE: u32 = 19;
    pub const CLOCK_PAIR: u32 = 20;
    pub const CLOCK_REASON: u32 = 21;
    /// Only in the ring: the drain turns it into a packet header.
    pub const CHECKPOINT: u32 = 31;
}

/// The ways in which the running context changes.
pub mod change {
    /// The operand is a site's index.
    pub const ENTER_SITE: u32 = 0;
    /// The operand is an interrupt's number, and in its two low bits a [`numbering`](super::numbering).
    pub const ENTER_NUMBER: u32 = 1;
    pub const EXIT: u32 = 2;
    /// The operand is 1 when idling begins and 0 when it ends.
    pub const IDLE: u32 = 3;
}

/// Who numbered an interrupt.
pub mod numbering {
    pub const APPLICATION: u32 = 0;
    /// It is the exception's index in the vector table.
    pub const CORTEX_M: u32 = 1;
    /// It is the code in `mcause` or `scause`.
    pub const RISCV: u32 = 2;
}

/// What a task waits for. The C header has the same numbers.
pub mod wait {
    pub const EVENT: u8 = 0;
    pub const DELAY: u8 = 1;
    pub const RECEIVE: u8 = 2;
    pub const SEND: u8 = 3;
    pub const MUTEX: u8 = 4;
}

/// What a name record names. Its payload is this byte, a 64-bit id and the text.
pub mod subject {
    pub const TASK: u8 = 1;
    pub const INTERRUPT: u8 = 2;
    pub const OBJECT: u8 = 3;
}

/// How to read a core's ticks and site indices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, packed(4))]
pub struct Setup {
    /// From 1. It grows whenever another field changes.
    pub generation: u32,
    /// The CRC-32 of the site words.
    pub identity: u32,
    /// At `since_ticks`, the run was `since_ns` old.
    pub since_ticks: u64,
    pub since_ns: u64,
    /// The clock counts `rate_ticks` in `rate_seconds`.
    pub rate_ticks: u64,
    pub rate_seconds: u32,
    /// After how many ticks the hardware counter wraps; 0 stands for 2^64.
    pub period: u64,
    pub flags: u16,
    /// How many cores the run has; 0 if that is not known in advance.
    pub cores: u16,
    /// The clock's name, padded with zeros.
    pub clock: [u8; 12],
    /// The low bits of the first site's address. Two builds with one identity seldom share it.
    pub anchor: u32,
}

impl Setup {
    pub const STOPS_IN_SLEEP: u16 = 1;
    pub const PER_CORE: u16 = 2;
    pub const NAMES_IN_STREAM: u16 = 4;
    /// There are more than [`MAX_SITES`], so indices are ambiguous.
    pub const TOO_MANY_SITES: u16 = 8;
    /// Clock pairs will place the core's counts.
    pub const PAIRED: u16 = 16;
    /// The counter has been seen to stand still.
    pub const STOPPED: u16 = 32;
    /// A core is a thread's ring, and an operating system may preempt it unseen.
    pub const HOSTED: u16 = 64;
}

/// The final counts of a core, beside those in the packet's header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, packed(4))]
pub struct Close {
    pub overwritten: u64,
    /// Ring slots that were still waiting behind an unfinished record.
    pub stalled_slots: u32,
}

/// A reading of the reference, made just after the core's own counter read `count`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClockPair {
    pub count: u64,
    /// How many ticks later the reading was over.
    pub width: u32,
    /// The reference's ticks since the run started, modulo its period.
    pub elapsed: u64,
    pub period: u64,
    pub rate_ticks: u64,
    pub rate_seconds: u32,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StageBegin<'a> {
    /// The count at which the stage began, if that was before this record.
    pub since: Option<u64>,
    pub name: &'a [u8],
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultRecord {
    pub architecture: u8,
    /// CFSR, or `mcause` with its interrupt bit at 63.
    pub cause: u64,
    pub pc: u64,
    pub address: Option<u64>,
    /// Where the table of sites was, which tells how far the program was moved.
    pub anchor: u64,
}

impl FaultRecord {
    pub const OTHER: u8 = 0;
    pub const CORTEX_M: u8 = 1;
    pub const RISCV: u8 = 2;
}

/// A piece of one site's [`SiteText`], for firmware that sends its names.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteChunk<'a> {
    pub identity: u32,
    pub site_count: u32,
    pub site: u32,
    pub offset: u32,
    pub bytes: &'a [u8],
}

/// What the source code says about a site. The macros write it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteText<'a> {
    pub kind: u8,
    pub name: &'a str,
    pub domain: &'a str,
    /// The names of the arguments, one a line. For an interrupt or a task, its priority.
    pub arguments: &'a str,
    pub file: &'a str,
    pub line: u32,
}

impl SiteText<'_> {
    pub const SPAN: u8 = 0;
    pub const INTERRUPT: u8 = 3;
    pub const TASK: u8 = 4;
    pub const BUS: u8 = 5;
    pub const PROBE: u8 = 6;
}
