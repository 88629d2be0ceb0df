//! System calls, exceptions, masked interrupts, and what firmware took.

use serde::Serialize;

/// The system calls or the exceptions of one name. They are among the spans too. Only complete ones are in the times.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trap {
    /// A system call's handler or its number, or an exception's cause.
    pub name: String,
    /// Complete ones.
    pub count: u64,
    /// Those that a gap, their task's end, or the edge of the capture or the window cut.
    pub incomplete: u64,
    /// The system calls whose result was from -4095 to -1.
    pub failures: u64,
    /// The sum of their wall times.
    pub total_ns: u64,
    /// The part of that in which their tasks ran.
    pub net_ns: u64,
    /// The longest wall time.
    pub max_ns: u64,
    /// The beginning and the end of that one.
    pub worst_ns: Option<[i64; 2]>,
    /// For an exception: the address that the longest concerned.
    pub address: Option<u64>,
}

/// The stretches in which a core was awake with its interrupts off, because one function had masked them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct InterruptsOff {
    /// That function.
    pub name: String,
    /// Complete stretches. Only they are in the next two.
    pub count: u64,
    /// Their sum, on all cores.
    pub total_ns: u64,
    /// The longest.
    pub max_ns: u64,
    /// The most that an incomplete one is known to have lasted.
    pub unfinished_ns: u64,
    /// `file:line` of the call that began the longest stretch, complete or not.
    pub source: Option<String>,
    /// The core of that stretch.
    pub core: String,
    /// The beginning and the end of that stretch.
    pub worst_ns: [i64; 2],
}

impl InterruptsOff {
    /// The length of the longest stretch, complete or not.
    pub(crate) fn longest_ns(&self) -> u64 {
        self.max_ns.max(self.unfinished_ns)
    }
}

/// The traps of one cause that firmware beneath the kernel handled.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FirmwareTrap {
    /// An SBI call, an interrupt, an exception, or `emulated counter read`.
    pub name: String,
    /// On all cores.
    pub count: u64,
    /// The time that they took.
    pub total_ns: u64,
    /// The longest. `None` for the reads of a counter, which are only counted.
    pub max_ns: Option<u64>,
    /// The beginning and the end of that one.
    pub worst_ns: Option<[i64; 2]>,
}
