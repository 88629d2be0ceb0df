//! The kinds of thing that a budget limits and a comparison names.

use crate::trace::subject::SubjectKind;
use serde::Serialize;
use std::fmt;

/// In the order of their names, in which a draft lists them.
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
    /// Whether there can be several, which names tell apart.
    pub(crate) fn has_names(self) -> bool {
        !matches!(self, Self::Boot | Self::Heap | Self::Run)
    }

    /// Whether the firmware names one only as it runs, so that no ELF lists them all.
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

    /// Whether every capture has it, whatever ran.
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
