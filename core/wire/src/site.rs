//! What is known of a tracepoint when the program is built.

use serde::{Deserialize, Serialize};

/// A record has 18 bits for a site's index.
pub const MAX_SITES: usize = 1 << 18;

/// What the source code says about a site. The macros write it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteText<'a> {
    /// One of the constants here.
    pub kind: u8,
    /// As in the source.
    pub name: &'a str,
    /// In lower case.
    pub domain: &'a str,
    /// The names of the arguments, one a line. For an interrupt or a task, its priority.
    pub arguments: &'a str,
    /// As the compiler names it.
    pub file: &'a str,
    /// From 1.
    pub line: u32,
}

impl SiteText<'_> {
    /// From `span!`.
    pub const SPAN: u8 = 0;
    /// From `instant!`.
    pub const INSTANT: u8 = 1;
    /// From `counter!`.
    pub const COUNTER: u8 = 2;
    /// From `interrupt!`.
    pub const INTERRUPT: u8 = 3;
    /// A task that is named by this site, and not by an id, as in RTIC.
    pub const TASK: u8 = 4;
    /// A span whose first value is a length.
    pub const BUS: u8 = 5;
    /// A span that measures the tracer itself.
    pub const PROBE: u8 = 6;
}
