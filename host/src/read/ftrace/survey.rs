//! Finds out from the first lines of a trace which tracepoints were enabled. The converter needs to know that before
//! it can read any line.

use super::{graph, line, syscalls};
use crate::trace::facts::Untold;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

#[derive(Default)]
pub(super) struct Survey {
    pub(super) has_switches: bool,
    pub(super) has_wake_ups: bool,
    /// Whether there is `sched_waking`. It comes a little before `sched_wakeup`, and is used instead if that is not
    /// enabled.
    pub(super) has_waking: bool,
    pub(super) has_idling: bool,
    /// System calls become spans only if both entries and exits are traced. Otherwise each line is an instant.
    has_syscall_entries: bool,
    has_syscall_exits: bool,
    pub(super) cpus: BTreeSet<u32>,
    /// The task that each CPU began with in a function graph. Only the CPU's first switch names that task.
    pub(super) first_tasks: FxHashMap<u32, String>,
}

impl Survey {
    /// Returns false if `text` is no event.
    pub(super) fn note(&mut self, text: &str) -> bool {
        let Some(line) = line::parse(text) else {
            let Some(line) = graph::parse(text) else { return false };
            if let Some(task) = line.previous_task {
                self.first_tasks.entry(line.cpu).or_insert_with(|| task.into());
            }
            return true;
        };
        self.cpus.insert(line.cpu);
        match (line.name, syscalls::Edge::parse(&line)) {
            ("sched_switch", _) => self.has_switches = true,
            ("sched_wakeup", _) => self.has_wake_ups = true,
            ("sched_waking", _) => self.has_waking = true,
            ("cpu_idle", _) => self.has_idling = true,
            (_, Some(edge)) if edge.is_entry => self.has_syscall_entries = true,
            (_, Some(_)) => self.has_syscall_exits = true,
            _ => {}
        }
        true
    }

    pub(super) fn has_whole_syscalls(&self) -> bool {
        self.has_syscall_entries && self.has_syscall_exits
    }

    pub(super) fn untold(&self) -> Untold {
        let lacks_wake_ups = self.has_switches && !self.has_wake_ups && !self.has_waking;
        Untold {
            wake_ups: lacks_wake_ups.then_some("Enable events/sched/sched_wakeup"),
            ..Untold::default()
        }
    }
}
