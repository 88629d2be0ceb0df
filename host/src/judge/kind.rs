//! The kinds of thing that a budget limits and a comparison names.

use crate::trace::subject::SubjectKind;
use serde::Serialize;
use std::fmt;

/// The variants are in alphabetical order, since a draft lists its tables in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BudgetKind {
    Boot,
    Bus,
    Core,
    Counter,
    Finding,
    Firmware,
    Flow,
    Heap,
    Interrupt,
    #[serde(rename = "interrupts_off")]
    InterruptsOff,
    Lock,
    Queue,
    Run,
    Span,
    Stack,
    Stage,
    Task,
    Thread,
    Unknown,
}

impl BudgetKind {
    /// Whether a budget's table for this kind takes a name, as `[span.control]` does and `[heap]` does not.
    pub(crate) fn has_names(self) -> bool {
        !matches!(self, Self::Boot | Self::Heap | Self::Run)
    }

    /// Whether the firmware gives such names only as it runs, so that the ELF cannot list them all.
    pub(super) fn is_named_at_run_time(self) -> bool {
        matches!(
            self,
            Self::Firmware
                | Self::Interrupt
                | Self::InterruptsOff
                | Self::Lock
                | Self::Queue
                | Self::Stack
                | Self::Stage
                | Self::Task
        )
    }

    /// Whether a rule of this kind can be judged on any capture, whatever ran in it.
    pub(super) fn is_always_there(self) -> bool {
        matches!(self, Self::Finding | Self::Run)
    }
}

impl From<SubjectKind> for BudgetKind {
    fn from(kind: SubjectKind) -> Self {
        match kind {
            SubjectKind::Span => Self::Span,
            SubjectKind::Task => Self::Task,
            SubjectKind::Interrupt => Self::Interrupt,
            SubjectKind::Firmware => Self::Firmware,
            SubjectKind::Thread => Self::Thread,
            SubjectKind::Unknown => Self::Unknown,
        }
    }
}

impl fmt::Display for BudgetKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Boot => "boot",
            Self::Bus => "bus",
            Self::Core => "core",
            Self::Counter => "counter",
            Self::Finding => "finding",
            Self::Firmware => "firmware",
            Self::InterruptsOff => "interrupts_off",
            Self::Flow => "flow",
            Self::Heap => "heap",
            Self::Interrupt => "interrupt",
            Self::Lock => "lock",
            Self::Queue => "queue",
            Self::Run => "run",
            Self::Span => "span",
            Self::Stack => "stack",
            Self::Stage => "stage",
            Self::Task => "task",
            Self::Thread => "thread",
            Self::Unknown => "unknown",
        })
    }
}
