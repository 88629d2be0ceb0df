//! The slices that only the report has: wake-ups, preemptions, and the holds of a semaphore that serves as a lock.

use super::Slicer;
use crate::model::contexts::ContextId;
use crate::model::rows::{Preemption, Running, WakeUp};
use crate::model::view::View;
use crate::output::timeline::{Category, Origin, Slice, Timeline, TrackKind};
use crate::trace::catalog::{CoreId, entry};
use crate::trace::event::{Event, Kind, Nanos, ObjectChange};
use std::collections::{BTreeMap, BTreeSet};

/// A semaphore's id, with the core under which its tracks are.
type Semaphore = (CoreId, u64);

#[derive(Default)]
pub(super) struct State {
    /// For each core, when the latest turn of any task on it ended.
    turn_ends: Vec<Nanos>,
    /// Who emptied each semaphore that has not been given since, and when.
    takers: BTreeMap<Semaphore, (ContextId, Nanos)>,
    /// The semaphores that have a track of holds.
    drawn_as_locks: BTreeSet<Semaphore>,
}

impl State {
    pub(super) fn note_turn(&mut self, turn: &Running) {
        *entry(&mut self.turn_ends, turn.core.0) = turn.end;
    }
}

impl<T: Timeline> Slicer<T> {
    /// A mark in the waker's row that names the task. If the waker is not traced, the mark is in the core's row.
    pub(super) fn wake_up(&mut self, view: &View, wake_up: &WakeUp) {
        let track = match wake_up.waker {
            Some(waker) => self.main_track(view, waker.core, waker.context),
            None => self.track(view, wake_up.core, TrackKind::Activity),
        };
        let origin = Origin {
            peer: Some(self.main_track(view, wake_up.core, wake_up.task)),
            latency: wake_up.started.map(|started| (started - wake_up.time).max(0)),
            ..Origin::default()
        };
        let (name, time) =
            (format!("wakes {}", view.label(wake_up.task)), self.place(wake_up.time));
        self.write(
            view,
            Slice { origin, ..Slice::plain(track, Category::WakeUp, &name, time, time) },
        );
    }

    /// Only where another task had the core meanwhile. A slice for each interrupt would double the report's size.
    pub(super) fn preemption(&mut self, view: &View, preemption: &Preemption) {
        let Preemption { context, core, was_ready, has_moved, proven_from, .. } = *preemption;
        let Some(since) = proven_from.filter(|_| !was_ready) else { return };
        let [begin, end] = [since, preemption.end].map(|time| view.window.clip(time));
        let has_lost_the_core = has_moved || *entry(&mut self.report.turn_ends, core.0) > begin;
        // A filter leaves all preemptions in, but a task that it has taken out has no track.
        let is_shown = entry(&mut self.contexts, context.0).main.is_some();
        if begin < end && has_lost_the_core && is_shown && view.contexts[context].is_task() {
            let home = self.home(view, core);
            let track = self.track(view, home, TrackKind::Waits(context));
            let (begin, end) = (self.place(begin), self.place(end));
            self.write(view, Slice::plain(track, Category::State, "preempted", begin, end));
        }
    }

    /// Whether a semaphore is a lock is known only at the end of the run. Until then, any that
    /// is given back by the task that emptied it gets a hold.
    pub(super) fn follow_semaphores(
        &mut self,
        view: &View,
        event: &Event,
        context: Option<ContextId>,
    ) {
        let home = self.home(view, event.core);
        match (&event.kind, context) {
            (&Kind::Queue { queue, is_send: false, level: Some(0) }, Some(taker)) => {
                self.report.takers.insert((home, queue), (taker, event.time));
            }
            (&Kind::Queue { queue, .. }, _) => {
                let taken = self.report.takers.remove(&(home, queue));
                if let Some((taker, since)) = taken.filter(|&(taker, _)| Some(taker) == context) {
                    self.hold(view, (home, queue), taker, [since, event.time]);
                }
            }
            (&Kind::Object(ObjectChange::Deleted, object), _) => {
                self.report.takers.remove(&(home, object));
            }
            // The give may be among the lost events.
            (Kind::Gap { cause, .. }, _) if !cause.is_end() => self.report.takers.clear(),
            _ => {}
        }
    }

    /// Leaves each of those semaphores one track: its holds if it has proved to be a lock, and otherwise its count.
    pub(super) fn settle_semaphores(&mut self, view: &View, end: Nanos) {
        let is_lock = |(home, id): Semaphore| view.holders.is_lock((view.catalog[home].device, id));
        for (semaphore, (taker, since)) in std::mem::take(&mut self.report.takers) {
            if is_lock(semaphore) {
                self.hold(view, semaphore, taker, [since, end]);
            }
        }
        for (home, id) in std::mem::take(&mut self.report).drawn_as_locks {
            let unfit =
                if is_lock((home, id)) { TrackKind::Queue(id) } else { TrackKind::Lock(id) };
            if let Some((track, _)) = self.tracks.remove(&(home, unfit)) {
                self.timeline.withdraw(track);
            }
        }
    }

    fn hold(&mut self, view: &View, (home, id): Semaphore, holder: ContextId, times: [Nanos; 2]) {
        self.report.drawn_as_locks.insert((home, id));
        let track = self.track(view, home, TrackKind::Lock(id));
        let peer = Some(self.main_track(view, view.contexts[holder].core, holder));
        let (name, [begin, end]) =
            (format!("held by {}", view.label(holder)), times.map(|time| self.place(time)));
        let slice = Slice::plain(track, Category::State, &name, begin, end);
        self.write(view, Slice { origin: Origin { peer, ..Origin::default() }, ..slice });
    }
}
