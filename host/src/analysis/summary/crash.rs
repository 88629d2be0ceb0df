//! The first fault of a run.

use serde::Serialize;

/// A fault or a panic, and what was going on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Crash {
    /// Counted from the start of the run.
    pub ts_ns: i64,
    /// False for a fault in a log whose lines have no times. It came at `ts_ns` or later.
    pub is_timed: bool,
    /// The name of the core.
    pub core: String,
    /// The task or interrupt that was running.
    pub context: String,
    /// In words. For a panic, `panic: ` and its message.
    pub cause: String,
    /// The program counter; `None` for a panic.
    pub pc: Option<u64>,
    /// The address that was accessed, or RISC-V's `mtval`.
    pub address: Option<u64>,
    /// From the ELF.
    pub function: Option<String>,
    /// From the ELF's debug information, or from the panic.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
    /// What the console printed of it, if it comes from a boot log.
    pub lines: Vec<String>,
    /// The spans whose beginning is in the capture.
    pub open_spans: Vec<OpenSpans>,
    /// The oldest first.
    pub last_events: Vec<LastEvent>,
}

/// The spans that were open in one context.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OpenSpans {
    /// The name of the core on which it last ran.
    pub core: String,
    /// The name of the task or interrupt.
    pub context: String,
    /// The outermost first.
    pub spans: Vec<String>,
}

/// One of the events just before a fault.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LastEvent {
    /// Counted from the start of the run.
    pub ts_ns: i64,
    /// The name of the core.
    pub core: String,
    /// The name of the task or interrupt.
    pub context: String,
    /// As in `jsonl`.
    pub kind: &'static str,
    /// Its name and its values.
    pub text: String,
}
