//! Who wakes whom, through which object, how often and how fast.

use super::contract::Analysis;
use super::statistics::Moments;
use super::summary::{Run, Waking};
use crate::model::contexts::ContextId;
use crate::model::describe::cause;
use crate::model::rows::{EventRow, Rows, WakeUp};
use crate::model::view::{ClosedRun, View};
use crate::trace::event::{Kind, ObjectChange, Reason, Topics};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The most routes that are kept apart. The wake-ups of any further ones are only counted, in `left_out`.
const MAX_ROUTES: usize = 4096;

/// The waker, the task that it woke, and what that task was waiting for.
type Route<Through> = (Option<ContextId>, ContextId, Option<Through>);

#[derive(Clone, Default)]
pub(super) struct Wakers {
    live: FxHashMap<Route<(Reason, u64)>, Tally>,
    /// The ids of the objects that occur in `live`.
    objects: FxHashSet<u64>,
    /// The routes through deleted objects, by the object's name, since a new object may reuse the id.
    by_name: BTreeMap<Route<String>, Tally>,
    left_out: u64,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    timeouts: u64,
    latency: Moments,
}

fn route(wake_up: &WakeUp) -> Route<(Reason, u64)> {
    (wake_up.waker.map(|waker| waker.context), wake_up.task, wake_up.awaited)
}

impl Tally {
    fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        self.timeouts += other.timeouts;
        self.latency.absorb(&other.latency);
    }

    #[inline]
    fn add(&mut self, wake_up: &WakeUp) {
        self.count += 1;
        self.timeouts += u64::from(matches!(wake_up.awaited, Some((Reason::Delay, _))));
        wake_up.started.inspect(|started| self.latency.add((started - wake_up.time).max(0) as u64));
    }
}

impl Wakers {
    #[cold]
    fn add_route(&mut self, wake_up: &WakeUp) {
        if self.live.len() + self.by_name.len() < MAX_ROUTES {
            self.objects.extend(wake_up.awaited.map(|(_, object)| object));
            self.live.entry(route(wake_up)).or_default().add(wake_up);
        } else {
            self.left_out += 1;
        }
    }

    /// Moves from `live` to `by_name` each route for whose object `is_over` is true.
    fn retire(&mut self, view: &View, is_over: impl Fn(Option<u64>) -> bool) {
        let over = self.live.extract_if(|(.., awaited), _| is_over(awaited.map(|own| own.1)));
        for ((waker, task, awaited), own) in over {
            let through = awaited.map(|(reason, object)| match reason {
                Reason::Suspended => "a resume".into(),
                _ => cause(view, view.contexts[task].core, reason, object).into(),
            });
            self.by_name.entry((waker, task, through)).or_default().absorb(&own);
        }
    }
}

impl Analysis for Wakers {
    fn take(&mut self, view: &View, rows: &Rows) {
        for wake_up in rows.wake_ups.iter() {
            match self.live.get_mut(&route(wake_up)) {
                Some(tally) => tally.add(wake_up),
                None => self.add_route(wake_up),
            }
        }
        for wake_up in rows.timeouts.iter() {
            self.live.entry(route(wake_up)).and_modify(|tally| tally.timeouts += 1);
        }
        // Making or deleting an object ends the batch, so all wake-ups above came before these events.
        for EventRow { event, .. } in rows.events_of(Topics::OBJECT) {
            if let Kind::Object(ObjectChange::Made(..) | ObjectChange::Deleted, object) = event.kind
                && self.objects.remove(&object)
            {
                self.retire(view, |own| own == Some(object));
            }
        }
    }

    fn finish(mut self: Box<Self>, view: &View, _: &ClosedRun, run: &mut Run) {
        self.retire(view, |_| true);
        // Each core has its own context for a handler, and for `main`. Merge the wakers that have the same name and
        // id.
        let mut routes = BTreeMap::new();
        for ((waker, task, through), own) in self.by_name {
            let name = waker.map(|own| (view.label(own), view.contexts[own].own_id()));
            let (_, all) = routes.entry((name, task, through)).or_insert((waker, Tally::default()));
            all.absorb(&own);
        }
        let waking = |((waker, task, through), tally): (Route<String>, Tally)| Waking {
            waker: waker.map(|own| view.label(own).into()),
            waker_id: waker.and_then(|own| view.contexts[own].own_id()),
            task: view.label(task).into(),
            task_id: view.contexts[task].own_id(),
            through,
            count: tally.count,
            timeouts: tally.timeouts,
            latency: tally.latency.spread(),
            indices: (waker.map(|own| own.0), task.0),
        };
        let routes = routes.into_iter();
        let routes = routes.map(|((_, task, through), (waker, own))| ((waker, task, through), own));
        run.wakers = routes.map(waking).collect();
        run.wakers.sort_by_key(|own| Reverse(own.count));
        run.wakings_left_out = self.left_out;
    }
}
