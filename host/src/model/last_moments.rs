//! What may have gone on after a run's last event.
//!
//! A core that hangs records nothing, so its trace simply stops. Only something outside the trace
//! can say for how long: a freeze, which marks the time, or the clock of a host that was watching.

use super::contexts::ContextId;
use super::cores::CoreState;
use super::observer::OpenEnd;
use super::run::RunState;
use crate::trace::event::{Nanos, limited};
use crate::trace::facts::RunFacts;

/// A drain that is polled sends something twice a second, even with nothing to tell.
const LONGEST_QUIET_DRAIN: Nanos = 1_000_000_000;

impl RunState {
    /// A host that found the rings empty for a time knows that each core went on as it was.
    pub(super) fn extend_by_silence(&mut self, facts: &RunFacts) {
        if self.has_fault || !facts.watch.is_some_and(|watch| watch.reads_rings) {
            return;
        }
        for state in &mut self.cores {
            // If the counter stops in sleep, no other sleep of the run has a length either.
            if !(facts.clock_faults.stops_in_sleep && state.is_asleep()) {
                let later = |latest| limited(i128::from(latest) + i128::from(facts.silent_ns));
                state.latest = state.latest.map(later);
            }
        }
    }

    pub(super) fn open_end(&self, facts: &RunFacts) -> Option<OpenEnd> {
        if self.has_fault {
            return None;
        } else if facts.was_still_recording {
            return self.cores.iter().find_map(|state| self.at_work(state)).map(OpenEnd::InWork);
        }
        let longest_sleep = self.cores.iter().map(|state| state.sleeps.longest).max()?;
        let is_unusual = facts.silent_ns > LONGEST_QUIET_DRAIN.max(2 * longest_sleep);
        (is_unusual && !facts.closed).then_some(OpenEnd::FellSilent(facts.silent_ns))
    }

    /// A main loop that never idles is always running, so that alone is no work.
    fn at_work(&self, state: &CoreState) -> Option<ContextId> {
        let id = state.present_activity().context()?;
        let is_at_work = !state.handlers.is_empty()
            || state.sleeps.count > 0
            || self.contexts[id].is_task()
            || !self.contexts[id].open_spans().is_empty();
        is_at_work.then_some(self.contexts[id].row)
    }
}
