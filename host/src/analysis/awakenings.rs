//! What wakes the cores from sleep, how often, and for how long.

use super::contract::Analysis;
use super::statistics::Statistics;
use super::summary::{Run, WakeUpCause};
use crate::model::contexts::ContextId;
use crate::model::rows::{Awakening, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::entry;
use crate::trace::event::Nanos;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct Awakenings {
    causes: BTreeMap<Option<ContextId>, Tally>,
    /// By core id.
    counts: Vec<u64>,
}

#[derive(Clone, Default)]
struct Tally {
    count: u64,
    awake: u64,
    /// The longest time awake, and when that began.
    longest: Option<(Nanos, Reverse<Nanos>)>,
    sleeps: Statistics,
}

impl Analysis for Awakenings {
    fn take(&mut self, view: &View, rows: &Rows) {
        let on_cpus = rows.awakenings.iter().filter(|own| !view.catalog[own.core].is_lane);
        for &Awakening { core, cause, slept, begin, end } in on_cpus {
            *entry(&mut self.counts, core.0) += 1;
            let tally = self.causes.entry(cause).or_default();
            tally.count += 1;
            tally.awake = tally.awake.saturating_add((end - begin) as u64);
            tally.longest = tally.longest.max(Some((end - begin, Reverse(begin))));
            slept.inspect(|&slept| tally.sleeps.add(slept as u64));
        }
    }

    fn finish(mut self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        // If the counter stops in sleep, a sleep looks like a moment of idling between two handlers.
        if closed.stops_in_sleep {
            return;
        }
        for (id, core) in closed.facts.cores.iter().zip(&mut run.cores) {
            let count = *entry(&mut self.counts, id.0);
            core.wake_ups = (core.idle_ns > 0 && !view.catalog[*id].is_lane).then_some(count);
        }
        // Each core has its own context for a handler. Merge those that have the same name.
        let mut by_name = BTreeMap::<_, Tally>::new();
        for (cause, own) in self.causes {
            let all = by_name.entry(cause.map(|handler| view.name(handler))).or_default();
            all.count += own.count;
            all.awake = all.awake.saturating_add(own.awake);
            all.longest = all.longest.max(own.longest);
            all.sleeps.absorb(&own.sleeps);
        }
        let known_ns = run.known_ns().max(1);
        for (name, Tally { count, awake, longest, sleeps }) in by_name {
            let (length, Reverse(begin)) = longest.unwrap_or_default();
            run.wake_ups.push(WakeUpCause {
                has_handler: name.is_some(),
                name: name.map_or("no handler".into(), String::from),
                count,
                per_second: count as f64 * 1e9 / known_ns as f64,
                awake_ns: awake,
                max_awake_ns: length as u64,
                sleep: sleeps.distribution(),
                longest_ns: [begin, begin + length],
            });
        }
        run.wake_ups.sort_by_key(|cause| Reverse(cause.count));
    }
}
