//! The kinds of thing that take time.

use serde::Serialize;

/// What a row of a summary is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SubjectKind {
    /// A stretch of code between two tracepoints.
    Span,
    /// What a scheduler switches to, or the code before any switch.
    Task,
    /// An interrupt's handler.
    Interrupt,
    /// A trap that firmware beneath the kernel handles.
    Firmware,
    /// A thread of a hosted program, whose time on a CPU is not known.
    Thread,
    /// A context whose entry was not recorded.
    #[default]
    Unknown,
}

impl SubjectKind {
    /// As JSON and the tables spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Span => "span",
            Self::Task => "task",
            Self::Interrupt => "interrupt",
            Self::Firmware => "firmware",
            Self::Thread => "thread",
            Self::Unknown => "unknown",
        }
    }
}
