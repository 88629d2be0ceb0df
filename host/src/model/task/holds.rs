//! The mutexes that a task holds, and the priority that it has inherited.

use super::{Edge, OpenInterval};
use crate::model::contexts::Context;
use crate::model::machine::Machine;
use crate::model::rows::{Condition, Rows};
use crate::trace::catalog::FrameId;
use crate::trace::event::Nanos;

/// The most holds that are followed for one task. Beyond that, the oldest is ended as incomplete.
const MAX_HELD: usize = 64;

impl Context {
    pub(in crate::model) fn lock(
        &mut self,
        mutex: u64,
        caller: Option<FrameId>,
        time: Nanos,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        let condition = Condition::Holds(mutex);
        self.state.may_have_timed_out = false;
        self.state.forget_earlier_wait();
        self.end_holds(|own| own == condition, Edge::unseen(time), machine, rows);
        self.state.held.push(OpenInterval { condition, since: time, caller });
        if self.state.held.len() > MAX_HELD {
            let oldest = self.state.held.remove(0);
            self.report_interval(oldest, Edge::unseen(time), None, machine, rows);
        }
    }

    pub(in crate::model) fn set_priority(
        &mut self,
        priority: u8,
        is_inherited: bool,
        time: Nanos,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        self.end_holds(
            |own| matches!(own, Condition::Inherits(_)),
            Edge::seen(time),
            machine,
            rows,
        );
        if is_inherited {
            self.state.held.push(OpenInterval::new(Condition::Inherits(priority), time));
        } else {
            self.state.priority = Some(priority);
        }
    }

    pub(in crate::model) fn end_holds(
        &mut self,
        ends: impl Fn(Condition) -> bool,
        end: Edge,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        while let Some(position) = self.state.held.iter().position(|own| ends(own.condition)) {
            let hold = self.state.held.remove(position);
            self.report_interval(hold, end, None, machine, rows);
        }
    }
}
