//! Makes the slices that only the HTML report has: wake-up marks, preemptions, and the holds of a semaphore that serves
//! as a lock.

use super::Slicer;
use crate::model::contexts::ContextId;
use crate::model::rows::{Preemption, Running, WakeUp};
use crate::model::view::View;
use crate::output::timeline::{Category, Origin, Slice, Timeline, TrackKind};
use crate::trace::catalog::{CoreId, entry};
use crate::trace::event::{Event, Kind, Nanos, ObjectChange};
use std::collections::{BTreeMap, BTreeSet};

/// The home core of a semaphore's device, under which the semaphore's tracks are listed, and the semaphore's id.
type Semaphore = (CoreId, u64);

#[derive(Default)]
pub(super) struct State {
    /// For each core, when a task last stopped running on it. Interrupt handlers do not count.
    turn_ends: Vec<Nanos>,
    /// For each semaphore that was emptied and has not been given since, the context that emptied it and the time.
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
    /// Writes an instant on the waker's track that names the woken task. If the waker is not traced, the instant goes
    /// on the core's track.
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

    /// Writes a "preempted" slice among a task's waits, but only if another task had the core meanwhile or the task
    /// moved to another core. A slice for each preemption by an interrupt would double the report's size.
    pub(super) fn preemption(&mut self, view: &View, preemption: &Preemption) {
        let Preemption { context, core, was_ready, has_moved, proven_from, .. } = *preemption;
        let Some(since) = proven_from.filter(|_| !was_ready) else { return };
        let [begin, end] = [since, preemption.end].map(|time| view.window.clip(time));
        let has_lost_the_core = has_moved || *entry(&mut self.report.turn_ends, core.0) > begin;
        // Preemptions are not filtered, so they also arrive for a task that the filter leaves out. Such a task has no
        // main track, and must not get a track of waits either.
        let is_shown = entry(&mut self.contexts, context.0).main.is_some();
        if begin < end && has_lost_the_core && is_shown && view.contexts[context].is_task() {
            let home = self.home(view, core);
            let track = self.track(view, home, TrackKind::Waits(context));
            let (begin, end) = (self.place(begin), self.place(end));
            self.write(view, Slice::plain(track, Category::State, "preempted", begin, end));
        }
    }

    /// Writes a hold whenever the context that emptied a semaphore or a queue is also the next to use it. Whether the
    /// object really serves as a lock is known only at the end of the run, when `settle_semaphores` withdraws the
    /// tracks of holds that were wrong guesses.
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
                if let Some((taker, since)) = taken.filter(|&(taker, _)| Some(taker) == context)
                    && view.holders.may_be_lock((view.catalog[home].device, queue))
                {
                    self.hold(view, (home, queue), taker, [since, event.time]);
                }
            }
            (&Kind::Object(ObjectChange::Deleted, object), _) => {
                self.report.takers.remove(&(home, object));
            }
            // The event that gave a semaphore back may be among those lost. If its taker were remembered, a later give
            // would make a hold that is far too long.
            (Kind::Gap { cause, .. }, _) if !cause.is_end() => self.report.takers.clear(),
            _ => {}
        }
    }

    /// Ends the holds that are still open at the end of the run. A semaphore with holds then has two tracks, and keeps
    /// only one: its holds if it has proved to be a lock, and otherwise its count.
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
