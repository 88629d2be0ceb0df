//! The classes of event that firmware can switch off.

use serde::{Deserialize, Serialize};
use tracecore_wire::{Context, event_class};

/// Events of one kind that come from a kernel's hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[repr(u8)]
#[allow(missing_docs, reason = "each is what its name says")]
pub enum Class {
    Scheduler = event_class::SCHEDULER,
    Interrupts = event_class::INTERRUPTS,
    Queues = event_class::QUEUES,
    Locks = event_class::LOCKS,
    Spinlocks = event_class::SPINLOCKS,
    Heap = event_class::HEAP,
    Samples = event_class::SAMPLES,
    Traps = event_class::TRAPS,
    InterruptsOff = event_class::INTERRUPTS_OFF,
    Callers = event_class::CALLERS,
    Firmware = event_class::FIRMWARE,
}

impl Class {
    const ALL: [Self; event_class::COUNT] = {
        use Class::*;
        [
            Scheduler,
            Interrupts,
            Queues,
            Locks,
            Spinlocks,
            Heap,
            Samples,
            Traps,
            InterruptsOff,
            Callers,
            Firmware,
        ]
    };

    /// Whether the class's events tell which task or handler a core runs. Without them, time is charged to the wrong
    /// context.
    pub(crate) fn tells_what_runs(self) -> bool {
        matches!(self, Self::Scheduler | Self::Interrupts)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Scheduler => "scheduler",
            Self::Interrupts => "interrupts",
            Self::Queues => "queues",
            Self::Locks => "locks",
            Self::Spinlocks => "spinlocks",
            Self::Heap => "heap",
            Self::Samples => "samples",
            Self::Traps => "traps",
            Self::InterruptsOff => "interrupts_off",
            Self::Callers => "callers",
            Self::Firmware => "firmware",
        }
    }
}

/// A set of classes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Classes(u16);

impl Classes {
    /// The classes that a checkpoint's `context` word marks as switched off.
    pub(crate) fn off_in(context: u32) -> Self {
        Self((context >> Context::CLASSES_OFF_SHIFT) as u16 & ((1 << event_class::COUNT) - 1))
    }

    pub(crate) fn has(self, class: Class) -> bool {
        self.0 & (1 << class as u8) != 0
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    /// Those that only one of the two sets has.
    pub(crate) fn differences(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Class> {
        Class::ALL.into_iter().filter(move |&class| self.has(class))
    }
}
