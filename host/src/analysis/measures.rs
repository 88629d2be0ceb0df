//! Picks out the values that `windows.rs` adds up for each window, beside the load and the spans: counters, queue
//! levels, lock times and the like.

use super::counters::value_of;
use crate::model::contexts::ContextId;
use crate::model::rows::{Condition, Interval};
use crate::model::view::View;
use crate::trace::event::{Event, Kind, ObjectChange, Reason};

pub(super) struct Measure {
    pub(super) kind: &'static str,
    pub(super) name: String,
    pub(super) value: f64,
}

impl Measure {
    pub(super) fn of_event(view: &View, event: &Event, context: Option<ContextId>) -> Option<Self> {
        let (names, catalog) = (&view.contexts.names, view.catalog);
        let queue = |id| view.object(event.core, id, "queue");
        let (kind, name, value) = match event.kind {
            Kind::Queue { queue: id, level, .. } => ("queue_level", queue(id), level?.into()),
            Kind::Object(ObjectChange::FailedSend, id) => ("failed_sends", queue(id), 1.0),
            Kind::Allocate { address: 1.., size, .. } => {
                ("allocated_bytes", view.contexts.name(context?, catalog), size as f64)
            }
            Kind::StackLeft { task, left, .. } => {
                ("stack_left_bytes", names.task(event.core, task, catalog), left?.into())
            }
            _ => {
                let (name, value) = value_of(view, event)?;
                ("counter", catalog[name].into(), value.as_f64()?)
            }
        };
        Some(Self { kind, name: name.into(), value })
    }

    pub(super) fn of_interval(view: &View, interval: &Interval) -> Option<Self> {
        let (kind, lock, unnamed) = match interval.condition {
            _ if !interval.complete => return None,
            Condition::Blocked(Reason::Mutex, lock) => ("lock_wait_ns", lock, "mutex"),
            Condition::Holds(lock) => ("lock_hold_ns", lock, "mutex"),
            Condition::SpinsFor(lock) => ("lock_wait_ns", lock, "spinlock"),
            Condition::HoldsSpinlock(lock) => ("lock_hold_ns", lock, "spinlock"),
            _ => return None,
        };
        let name = view.object(interval.core, lock, unnamed);
        Some(Self { kind, name: name.into(), value: (interval.end - interval.begin) as f64 })
    }
}
