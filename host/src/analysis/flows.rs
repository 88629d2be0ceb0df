//! The latency from each cause to its effect.

use super::statistics::Statistics;
use super::summary::FlowStatistics;
use crate::trace::catalog::{Catalog, NameId};
use crate::trace::event::{Event, Kind, Nanos};
use rustc_hash::FxHashMap;

/// Past this many unanswered ends of flows, they are all forgotten.
const MAX_OPEN: usize = 100_000;

#[derive(Default)]
pub(super) struct Flows {
    causes: FxHashMap<u64, Nanos>,
    /// Effects that came first, as they do when cores disagree on the time.
    early_effects: FxHashMap<u64, (Nanos, NameId)>,
    /// By the effect's name: the latencies, and the most that an effect came early.
    latencies: FxHashMap<NameId, (Statistics, u64)>,
}

impl Flows {
    pub(super) fn follow(&mut self, event: &Event, catalog: &Catalog) {
        let (Kind::Begin(site) | Kind::Instant(site) | Kind::Counter(site)) = event.kind else {
            return;
        };
        if self.causes.len() + self.early_effects.len() > MAX_OPEN {
            self.forget();
        }
        for id in event.args.ids(NameId::FLOW_END) {
            match self.causes.remove(&id) {
                Some(cause) => self.add(catalog[site].name, event.time - cause),
                None => _ = self.early_effects.insert(id, (event.time, catalog[site].name)),
            }
        }
        for id in event.args.ids(NameId::FLOW_START) {
            match self.early_effects.remove(&id) {
                Some((effect, name)) => self.add(name, effect - event.time),
                None => _ = self.causes.insert(id, event.time),
            }
        }
    }

    /// After a gap, an open flow could be matched with another use of its id.
    pub(super) fn forget(&mut self) {
        self.causes.clear();
        self.early_effects.clear();
    }

    fn add(&mut self, name: NameId, latency: Nanos) {
        let (latencies, earliest) = self.latencies.entry(name).or_default();
        latencies.add(latency.max(0) as u64);
        *earliest = (*earliest).max((-latency).max(0) as u64);
    }

    pub(super) fn finish(self, catalog: &Catalog) -> Vec<FlowStatistics> {
        let statistics =
            |(name, (latencies, early_ns)): (NameId, (Statistics, u64))| FlowStatistics {
                name: catalog[name].into(),
                count: latencies.moments.count,
                min_ns: latencies.moments.min,
                p50_ns: latencies.percentile(50.0),
                max_ns: latencies.moments.max,
                early_ns,
            };
        let mut flows: Vec<_> = self.latencies.into_iter().map(statistics).collect();
        flows.sort_by(|a, b| a.name.cmp(&b.name));
        flows
    }
}
