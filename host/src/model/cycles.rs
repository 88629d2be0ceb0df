//! A task that records the cycles of its loop has one activation for each, whatever it waits for meanwhile.

use super::contexts::ContextId;
use super::observer::Observer;
use super::run::Model;
use super::task_state::{Cycle, Edge};
use crate::trace::catalog::Catalog;
use crate::trace::event::{CycleEdge, Event, Nanos};

impl<O: Observer> Model<O> {
    pub(super) fn follow_cycle(
        &mut self,
        event: &Event,
        edge: CycleEdge,
        id: ContextId,
        catalog: &Catalog,
    ) {
        let Event { core, time, .. } = *event;
        let state = &mut self.run.contexts[id].state;
        let end = Edge { time, was_seen: state.cycle != Cycle::Lost };
        match edge {
            CycleEdge::Begin(deadline) => {
                match state.cycle {
                    // What it has done since its wake-up was no part of the loop.
                    Cycle::Never | Cycle::Lost => {
                        state.activation = None;
                        state.last_release = None;
                    }
                    Cycle::Within(_) => self.end_activation(id, Edge::unseen(time), catalog),
                    Cycle::Between => {}
                }
                self.start(id, core, time, catalog);
                self.run.contexts[id].state.cycle = Cycle::Within(Some(deadline));
            }
            CycleEdge::End => {
                self.end_activation(id, end, catalog);
                self.run.contexts[id].state.cycle = Cycle::Between;
            }
            CycleEdge::Met => {
                self.forget_pause_between_loops(id, time);
                self.run.contexts[id].state.learn_usual_wait();
                self.end_activation(id, end, catalog);
                self.run.contexts[id].state.cycle = Cycle::Within(None);
            }
            CycleEdge::Missed(period) => {
                state.learn_usual_wait();
                let was_open = state.activation.is_some();
                self.start(id, core, time, catalog);
                let end = Edge { was_seen: end.was_seen && was_open, ..end };
                self.report_activation(id, end, Some(period), catalog);
                self.start(id, core, time, catalog);
                self.run.contexts[id].state.cycle = Cycle::Within(None);
            }
        }
    }

    /// What the kernel calls in time, and is far longer than the period, was no cycle: the task
    /// left its loop, and has begun it anew.
    fn forget_pause_between_loops(&mut self, id: ContextId, time: Nanos) {
        let state = &mut self.run.contexts[id].state;
        let Some(open) = &state.activation else { return };
        let period = open.period.map(|own| own.length);
        let longest = state.cycle_period.max(period);
        if state.cycle == Cycle::Within(None)
            && longest.is_some_and(|own| time - open.release.time > own.saturating_mul(4))
        {
            state.activation = None;
            state.last_release = None;
        }
        state.cycle_period = longest;
    }
}
