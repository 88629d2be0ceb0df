//! Queues, locks and timers: what each is called, and who holds or spins for it.

use super::contexts::ContextId;
use super::names::Object;
use super::observer::{Condition, Interval, Observer};
use super::run::Model;
use super::spins::Spin;
use super::task_state::Edge;
use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::{Event, Kind, Nanos, ObjectChange, SpinStep};

/// So many spinlocks can be held or waited for at once. The oldest of more is cut off.
const MAX_SPINS: usize = 1024;

impl<O: Observer> Model<O> {
    pub(super) fn name_object(
        &mut self,
        core: CoreId,
        object: u64,
        name: NameId,
        is_repeat: bool,
        catalog: &Catalog,
    ) {
        let known =
            self.run.contexts.names.objects.entry((catalog[core].device, object)).or_default();
        if !(is_repeat && known.follows_another) {
            known.name = Some(name).filter(|&name| !catalog[name].is_empty());
        }
    }

    /// Call it after the event has been shown, so that the object which goes is shown by its own name.
    pub(super) fn replace_object(
        &mut self,
        core: CoreId,
        object: u64,
        change: ObjectChange,
        catalog: &Catalog,
    ) {
        let (kind, capacity) = match change {
            ObjectChange::Made(kind, capacity) => {
                (Some(kind), Some(capacity).filter(|&own| own > 0))
            }
            ObjectChange::Deleted => (None, None),
            _ => return,
        };
        let key = (catalog[core].device, object);
        self.run.holders.replace(key, kind);
        self.run
            .contexts
            .names
            .objects
            .insert(key, Object { name: None, kind, capacity, follows_another: true });
    }

    /// The edge of the span that a timer's callback is.
    pub(super) fn timer_edge(
        &self,
        core: CoreId,
        timer: u64,
        is_begin: bool,
        catalog: &mut Catalog,
    ) -> Kind {
        let name = self.run.contexts.names.object(core, timer, "timer", catalog).into_owned();
        let site = catalog.site(&name, "timer");
        if is_begin { Kind::Begin(site) } else { Kind::End(site) }
    }

    pub(super) fn follow_spin(
        &mut self,
        event: &Event,
        step: SpinStep,
        lock: u64,
        running: ContextId,
        catalog: &Catalog,
    ) {
        let Event { core, time, .. } = *event;
        let device = catalog[core].device;
        let behind = self.run.spins.holder(device, lock).map(|holder| holder.context);
        let ends = |own: &Spin| {
            (own.device, own.lock, own.is_held) == (device, lock, step == SpinStep::Unlock)
                && own.core == core
        };
        if let Some(ended) = self.run.spins.take(ends) {
            self.run.contexts[ended.context].state.is_deadlocked = false;
            self.report_spin(ended, Edge { time, was_seen: step != SpinStep::Wait }, catalog);
        }
        if step == SpinStep::Unlock {
            return;
        }
        let context = self.run.contexts[running].row;
        self.run.spins.0.push(Spin {
            device,
            lock,
            core,
            context,
            since: time,
            is_held: step == SpinStep::Lock,
            behind,
        });
        if step == SpinStep::Wait {
            self.look_for_spinning_deadlock(time);
        }
        if self.run.spins.0.len() > MAX_SPINS {
            let oldest = self.run.spins.0.remove(0);
            self.report_spin(oldest, Edge::unseen(oldest.since), catalog);
        }
    }

    /// Ends what `core` holds or waits for, as incomplete.
    pub(super) fn cut_spins(&mut self, core: CoreId, time: Nanos, catalog: &Catalog) {
        while let Some(spin) = self.run.spins.take(|own| own.core == core) {
            self.report_spin(spin, Edge::unseen(time), catalog);
        }
    }

    fn report_spin(&mut self, spin: Spin, edge: Edge, catalog: &Catalog) {
        let Some((begin, end, is_whole)) = self.window.cut(spin.since, edge.time) else { return };
        let (condition, behind) = match spin.is_held {
            true => (Condition::HoldsSpinlock(spin.lock), None),
            false => (Condition::SpinsFor(spin.lock), spin.behind),
        };
        let complete = edge.was_seen && is_whole;
        let interval = Interval { context: spin.context, condition, begin, end, complete, behind };
        self.observer.interval(&self.run.view(catalog, self.window), interval);
    }
}
