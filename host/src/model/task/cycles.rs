//! A task that records the cycles of its loop has one activation for each, whatever it waits for meanwhile.

use super::{Cycle, Edge};
use crate::model::contexts::Context;
use crate::model::machine::Machine;
use crate::model::rows::Rows;
use crate::trace::event::{CycleEdge, Event, Nanos};

impl Context {
    pub(in crate::model) fn follow_cycle(
        &mut self,
        edge: CycleEdge,
        event: &Event,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        let Event { core, time, .. } = *event;
        let end = Edge { time, was_seen: self.state.cycle != Cycle::Lost };
        self.state.cycle = match edge {
            CycleEdge::Begin(deadline) => {
                match self.state.cycle {
                    // What the task has done since its wake-up was no part of the loop.
                    Cycle::Never | Cycle::Lost => self.forget_activation(),
                    Cycle::Within(_) => self.end_activation(Edge::unseen(time), machine, rows),
                    Cycle::Between => {}
                }
                self.start(core, time, machine, rows);
                Cycle::Within(Some(deadline))
            }
            CycleEdge::End => {
                self.end_activation(end, machine, rows);
                Cycle::Between
            }
            CycleEdge::Met => {
                self.forget_pause_between_loops(time);
                self.state.learn_usual_wait();
                self.end_activation(end, machine, rows);
                Cycle::Within(None)
            }
            CycleEdge::Missed(period) => {
                self.state.learn_usual_wait();
                let end = Edge { was_seen: end.was_seen && self.state.activation.is_some(), ..end };
                self.start(core, time, machine, rows);
                self.report_activation(end, Some(period), machine, rows);
                self.start(core, time, machine, rows);
                Cycle::Within(None)
            }
        };
    }

    /// Drops a cycle that the kernel reports as on time, yet that lasted over four times the longest period. The task
    /// must have left its loop and started it again later, and the pause would show as one huge response time.
    fn forget_pause_between_loops(&mut self, time: Nanos) {
        let Some(open) = &self.state.activation else { return };
        let longest = self.state.cycle_period.max(open.period.map(|own| own.length));
        if self.state.cycle == Cycle::Within(None)
            && longest.is_some_and(|own| time - open.release.time > own.saturating_mul(4))
        {
            self.forget_activation();
        }
        self.state.cycle_period = longest;
    }

    fn forget_activation(&mut self) {
        self.state.activation = None;
        self.state.releases.last_release = None;
    }
}
