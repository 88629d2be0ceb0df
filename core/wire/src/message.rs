//! The events that carry bytes: their kinds, and what those bytes encode.
//!
//! A later release may add fields at the end of each payload, except of one whose fields are followed by text.

use serde::{Deserialize, Serialize};

/// A [`StageBegin`].
pub const STAGE_BEGIN: u32 = 0;
/// The core leaves its boot stage. It carries nothing.
pub const STAGE_END: u32 = 1;
/// A defmt frame with no encoding.
pub const LOG: u32 = 2;
/// A [`Fault`].
pub const FAULT: u32 = 3;
/// A [`Panic`].
pub const PANIC: u32 = 4;
/// A flight recorder was triggered. It carries nothing.
pub const TRIGGER: u32 = 5;
/// An [`ObjectMade`].
pub const OBJECT_MADE: u32 = 6;
/// A [`Cycle`].
pub const CYCLE: u32 = 7;
/// A [`StackLeft`].
pub const STACK_LEFT: u32 = 8;
/// A [`Block`] was allocated.
pub const ALLOCATE: u32 = 9;
/// A [`Block`] was freed.
pub const FREE: u32 = 10;
/// A [`CallStack`].
pub const CALL_STACK: u32 = 11;
/// A [`HighLevel`].
pub const HIGH_LEVEL: u32 = 12;
/// A span begins, and the bytes are its name.
pub const NAMED_BEGIN: u32 = 13;
/// The span of that name ends.
pub const NAMED_END: u32 = 14;

/// The core begins a boot stage.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StageBegin<'a> {
    /// The count at which the stage began, if that was before this record.
    pub since: Option<u64>,
    /// It may be cut inside a character.
    pub name: &'a [u8],
}

/// The core took a fault.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// One of the constants here.
    pub architecture: u8,
    /// CFSR, or `mcause` with its interrupt bit at 63.
    pub cause: u64,
    /// The instruction that faulted.
    pub pc: u64,
    /// The address that it used.
    pub address: Option<u64>,
    /// Where the table of sites was, which tells how far the program was moved.
    pub anchor: u64,
}

impl Fault {
    /// The cause is the application's own number.
    pub const OTHER: u8 = 0;
    /// The cause is CFSR.
    pub const CORTEX_M: u8 = 1;
    /// The cause is `mcause` or `scause`.
    pub const RISCV: u8 = 2;
}

/// The program panicked. Text follows: the file, a line feed and the message.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Panic {
    /// In that file.
    #[serde(with = "postcard::fixint::le")]
    pub line: u32,
}

/// A kernel has created an object, such as a queue or a mutex.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ObjectMade {
    /// Its id, until it is deleted.
    pub object: u64,
    /// One of the constants here.
    pub kind: u8,
    /// How many items or bytes it holds when it is full; 0 if that does not apply.
    pub capacity: u32,
}

#[allow(missing_docs, reason = "each names a kind of object")]
impl ObjectMade {
    pub const QUEUE: u8 = 0;
    pub const MUTEX: u8 = 1;
    pub const SEMAPHORE: u8 = 2;
    pub const SPINLOCK: u8 = 3;
    pub const EVENT_GROUP: u8 = 4;
    pub const STREAM_BUFFER: u8 = 5;
    pub const TIMER: u8 = 6;
}

/// An edge of a cycle of the running task's loop.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Cycle {
    /// One of the constants here.
    pub edge: u8,
    /// How long the cycle may take from its wake-up; 0 if this edge does not say.
    pub deadline_ns: u64,
}

impl Cycle {
    /// A cycle begins.
    pub const BEGIN: u8 = 0;
    /// It ends.
    pub const END: u8 = 1;
    /// By the kernel's clock it has ended in time, and the next begins at the task's wake-up.
    pub const MET: u8 = 2;
    /// By the kernel's clock it has ended late, and the next begins at once.
    pub const MISSED: u8 = 3;
}

/// How much of a task's stack has never been used.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StackLeft {
    /// The task's id.
    pub task: u64,
    /// In bytes. `None` if the stack cannot be watched.
    pub left: Option<u32>,
    /// The whole stack, in bytes; 0 if that is not known.
    pub size: u32,
}

/// A block of a heap.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// 0 for an allocation that failed.
    pub address: u64,
    /// In bytes; 0 if a free does not know.
    pub size: u64,
    /// The address that the call returns to; 0 if that is not known.
    pub caller: u64,
}

/// A sample with its callers. For each, innermost first, an `i64` follows: its difference from
/// the address before.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct CallStack {
    /// Where the program counter was.
    pub pc: u64,
    /// A [`sampled`](crate::sampled).
    pub whose: u8,
}

/// A queue gains or loses an item, and its level is then too high for the one byte of a label's detail.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct HighLevel {
    /// Its id.
    pub queue: u64,
    /// In items or bytes.
    pub level: u32,
    /// True if the queue has gained an item, and false if it has lost one.
    pub is_send: bool,
}
