//! For how long items stayed in one queue, and who passed them to whom.

use super::statistics::{Moments, Statistics};
use super::summary::{Queue, QueueRoute};
use crate::model::contexts::ContextId;
use crate::model::rows::Message;
use crate::model::view::{ClosedRun, View};
use crate::trace::event::Nanos;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The most pairs of sender and receiver that are kept apart for one queue. The rest count together, with no name.
const MAX_ROUTES: usize = 64;

#[derive(Clone, Default)]
pub(super) struct MessageTally {
    waits: Statistics,
    spans_sleep: bool,
    routes: Vec<Route>,
}

#[derive(Clone, Copy, Default)]
struct Route {
    /// The sender and the receiver.
    ends: Option<[ContextId; 2]>,
    waits: Moments,
    /// When the item that waited longest was sent.
    longest_began: Nanos,
}

impl Route {
    fn absorb(&mut self, other: &Self) {
        if self.waits.count == 0 || other.waits.max > self.waits.max {
            self.longest_began = other.longest_began;
        }
        self.waits.absorb(&other.waits);
    }
}

impl MessageTally {
    #[inline]
    pub(super) fn add(&mut self, message: &Message) {
        let length = (message.end - message.begin) as u64;
        self.spans_sleep |= message.spans_sleep;
        let Some(receiver) = message.receiver.filter(|_| message.complete) else {
            return self.waits.add_unfinished(length);
        };
        self.waits.add(length);
        let route = self.route(Some([message.sender, receiver]));
        if route.waits.count == 0 || length > route.waits.max {
            route.longest_began = message.begin;
        }
        route.waits.add(length);
    }

    #[inline]
    fn route(&mut self, ends: Option<[ContextId; 2]>) -> &mut Route {
        let find = |ends| self.routes.iter().position(|own| own.ends == ends);
        let ends = ends.filter(|_| self.routes.len() < MAX_ROUTES || find(ends).is_some());
        let place = find(ends).unwrap_or(self.routes.len());
        if place == self.routes.len() {
            self.routes.push(Route { ends, ..Route::default() });
        }
        &mut self.routes[place]
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.waits.absorb(&other.waits);
        self.spans_sleep |= other.spans_sleep;
        other.routes.iter().for_each(|route| self.route(route.ends).absorb(route));
    }

    /// Returns `queue` with the waiting times and the routes filled in.
    pub(super) fn finish(self, view: &View, closed: &ClosedRun, queue: Queue) -> Queue {
        if self.spans_sleep && closed.stops_in_sleep {
            let mut bound = Statistics::default();
            bound.add_unfinished(self.waits.moments.max.max(self.waits.unfinished));
            return Queue { wait: bound.distribution(), ..queue };
        }
        let mut by_name = BTreeMap::<[String; 2], Route>::new();
        for route in &self.routes {
            let names = route.ends.map(|ends| ends.map(|own| view.label(own).into()));
            by_name.entry(names.unwrap_or_default()).or_default().absorb(route);
        }
        let route = |([sender, receiver], own): ([String; 2], Route)| {
            Some(QueueRoute {
                sender,
                receiver,
                wait: own.waits.spread()?,
                start_ns: own.longest_began,
            })
        };
        let mut routes: Vec<_> = by_name.into_iter().filter_map(route).collect();
        routes.sort_by_key(|route| Reverse(route.wait.max_ns));
        let uncertainty = if self.spans_sleep { closed.facts.sleep_uncertainty_ns } else { 0 };
        Queue {
            wait: self.waits.distribution(),
            routes,
            wait_uncertainty_ns: Some(uncertainty),
            ..queue
        }
    }
}
