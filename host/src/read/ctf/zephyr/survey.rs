//! Finds out from a stream's first events which of Zephyr's hooks it records, and whether it mixes several cores.
//!
//! The metadata cannot say: the hooks differ between releases and ports, and it also lists events whose hooks are
//! empty.

use super::classes::{Class, Meaning, is_idle_thread};
use crate::read::ctf::fields::Datum;
use crate::trace::event::Reason;
use crate::trace::facts::Untold;
use rustc_hash::{FxHashMap, FxHashSet};

/// This many `overlaps` show that the stream mixes several cores, provided that there are no `repeats`. Lost events
/// cause overlaps too, but they also cause repeats, which several cores never do.
const ENOUGH_OVERLAPS: u32 = 3;

const SCHEDULER_HOOKS: &str =
    "Zephyr's hooks sys_port_trace_k_thread_sched_pend and _sched_ready would tell";
const HANDLER_HOOK: &str = "This port would have to call sys_trace_isr_exit";

#[derive(Default)]
pub(super) struct Survey {
    has_switches: bool,
    has_pends: bool,
    has_wake_ups: bool,
    has_entries: bool,
    has_exits: bool,
    /// Whether any event says which core it is of.
    has_cores: bool,
    idle_threads: FxHashSet<u64>,
    /// For each thread: true if it was last switched in, and false if out.
    is_in: FxHashMap<u64, bool>,
    latest_in: Option<u64>,
    /// How often a thread was switched out although another had been switched in after it, as in: A in, B in, A out.
    overlaps: u32,
    /// How often a thread was switched in twice in a row, or out twice in a row.
    repeats: u32,
}

impl Survey {
    pub(super) fn note(&mut self, class: &Class, has_core: bool, data: &[Datum]) {
        self.note_hook(class.meaning);
        self.has_cores |= has_core || class.cpu.is_some();
        let (Meaning::SwitchedIn | Meaning::SwitchedOut, Some(thread)) =
            (class.meaning, class.thread(data))
        else {
            return;
        };
        let comes_in = class.meaning == Meaning::SwitchedIn;
        let was_in = self.is_in.insert(thread, comes_in);
        self.repeats += u32::from(was_in == Some(comes_in));
        if comes_in {
            self.latest_in = Some(thread);
        } else if was_in == Some(true) && self.latest_in != Some(thread) {
            self.overlaps += 1;
        }
        if class.name(data).is_some_and(is_idle_thread) {
            self.idle_threads.insert(thread);
        }
    }

    /// Notes that the stream has events with this `meaning`, and returns true for the first such event. Call it for
    /// the events after the preview too, since a hook may have had nothing to record at first.
    #[inline(always)]
    pub(super) fn note_hook(&mut self, meaning: Meaning) -> bool {
        let has_come = match meaning {
            Meaning::SwitchedIn => &mut self.has_switches,
            Meaning::Stops(Reason::Event) => &mut self.has_pends,
            Meaning::Ready => &mut self.has_wake_ups,
            Meaning::InterruptEnter => &mut self.has_entries,
            Meaning::InterruptExit => &mut self.has_exits,
            _ => return false,
        };
        !std::mem::replace(has_come, true)
    }

    /// Whether the stream holds several cores' events without saying which is whose. Two idle threads prove several
    /// cores, since each core has its own.
    pub(super) fn mixes_cores(&self) -> bool {
        let has_threads_side_by_side = self.overlaps >= ENOUGH_OVERLAPS && self.repeats == 0;
        !self.has_cores && (self.idle_threads.len() > 1 || has_threads_side_by_side)
    }

    pub(super) fn untold(&self) -> Untold {
        Untold {
            blocking: (self.has_switches && !self.has_pends).then_some(SCHEDULER_HOOKS),
            wake_ups: (self.has_switches && !self.has_wake_ups).then_some(SCHEDULER_HOOKS),
            handlers: (self.has_entries && !self.has_exits).then_some(HANDLER_HOOK),
        }
    }
}
