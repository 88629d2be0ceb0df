//! The spinlocks that are held or waited for. They belong to a core and not to a task: a kernel may
//! take one in one task, switch, and give it back in the next.

use crate::model::contexts::{ContextId, Contexts};
use crate::model::machine::Machine;
use crate::model::rows::{Condition, Rows};
use crate::model::task::{Edge, OpenInterval};
use crate::trace::catalog::{CoreId, FrameId};
use crate::trace::event::{Event, Nanos, SpinStep};
use crate::trace::objects::Place;

/// The most holds and waits that are followed at once. Beyond that, the oldest is ended as incomplete.
const MAX_SPINS: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Spin {
    pub(super) lock: Place,
    core: CoreId,
    pub(super) context: ContextId,
    since: Nanos,
    /// True for a hold of the lock, and false for a wait for it.
    is_held: bool,
    /// Who held it when the wait began.
    behind: Option<ContextId>,
    caller: Option<FrameId>,
}

#[derive(Clone, Default)]
pub(in crate::model) struct Spins(Vec<Spin>);

impl Spins {
    /// `running` recorded `event`, which is this `step` of `lock`.
    pub(in crate::model) fn follow(
        &mut self,
        (step, lock): (SpinStep, Place),
        running: ContextId,
        event: &Event,
        contexts: &mut Contexts,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        let Event { core, time, .. } = *event;
        let behind = self.context_that_holds(lock);
        let ends = |own: &Spin| {
            (own.lock, own.core, own.is_held) == (lock, core, step == SpinStep::Unlock)
        };
        let caller = contexts[running].state.lock_caller.take().filter(|_| step == SpinStep::Lock);
        if let Some(ended) = self.take(ends) {
            // A wait learns its caller only when it gets the lock.
            let ended = Spin { caller: ended.caller.or(caller), ..ended };
            contexts[ended.context].state.is_deadlocked = false;
            ended.report(Edge { time, was_seen: step != SpinStep::Wait }, contexts, machine, rows);
        }
        if step != SpinStep::Unlock {
            let (context, is_held) = (contexts[running].row, step == SpinStep::Lock);
            self.0.push(Spin { lock, core, context, since: time, is_held, behind, caller });
        }
        if self.0.len() > MAX_SPINS {
            let oldest = self.0.remove(0);
            oldest.report(Edge::unseen(oldest.since), contexts, machine, rows);
        }
    }

    /// Ends what `core` holds or waits for, as incomplete.
    pub(in crate::model) fn cut(
        &mut self,
        core: CoreId,
        time: Nanos,
        contexts: &Contexts,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        while let Some(spin) = self.take(|own| own.core == core) {
            spin.report(Edge::unseen(time), contexts, machine, rows);
        }
    }

    /// Puts `new` in place of `old`, after a task has been renamed and so has a new context.
    pub(in crate::model) fn replace(&mut self, old: ContextId, new: ContextId) {
        self.0.iter_mut().filter(|spin| spin.context == old).for_each(|spin| spin.context = new);
    }

    pub(in crate::model) fn held_by(&self, context: ContextId) -> impl Iterator<Item = u64> {
        self.0.iter().filter(move |own| own.is_held && own.context == context).map(|own| own.lock.1)
    }

    /// The lock that `context` spins for, and since when.
    pub(in crate::model) fn wait_of(&self, context: ContextId) -> Option<(u64, Nanos)> {
        let wait = self.0.iter().rfind(|own| !own.is_held && own.context == context)?;
        Some((wait.lock.1, wait.since))
    }

    pub(in crate::model) fn context_that_holds(&self, lock: Place) -> Option<ContextId> {
        self.holder(lock).map(|holder| holder.context)
    }

    pub(super) fn latest(&self) -> Option<&Spin> {
        self.0.last()
    }

    /// The locks that `core` holds, the latest first.
    pub(super) fn held_on(&self, core: CoreId) -> impl Iterator<Item = u64> {
        self.0.iter().rev().filter(move |own| own.is_held && own.core == core).map(|own| own.lock.1)
    }

    /// The wait that keeps the holder of `lock` from going on: its own, or that of a handler on top of it.
    pub(super) fn wait_of_holder(&self, lock: Place, contexts: &Contexts) -> Option<&Spin> {
        let held = self.holder(lock)?;
        let is_above =
            |own: &Spin| own.context == held.context || contexts[own.context].is_handler();
        self.0.iter().rfind(|own| {
            !own.is_held && own.core == held.core && own.since >= held.since && is_above(own)
        })
    }

    fn holder(&self, lock: Place) -> Option<&Spin> {
        self.0.iter().rfind(|own| own.is_held && own.lock == lock)
    }

    /// Takes the latest for which `is_wanted` holds.
    fn take(&mut self, is_wanted: impl Fn(&Spin) -> bool) -> Option<Spin> {
        Some(self.0.remove(self.0.iter().rposition(is_wanted)?))
    }
}

impl Spin {
    fn report(self, end: Edge, contexts: &Contexts, machine: &Machine, rows: &mut Rows) {
        let (condition, behind) = match self.is_held {
            true => (Condition::HoldsSpinlock(self.lock.1), None),
            false => (Condition::SpinsFor(self.lock.1), self.behind),
        };
        contexts[self.context].report_interval(
            OpenInterval { condition, since: self.since, caller: self.caller },
            end,
            behind,
            machine,
            rows,
        );
    }
}
