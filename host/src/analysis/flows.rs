//! The latency from each cause to its effect.

use super::statistics::Statistics;
use super::summary::FlowStatistics;
use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::{Event, GapCause, Kind, Nanos};
use rustc_hash::{FxHashMap, FxHashSet};

/// Past this many unanswered ends of flows, the older half is given up.
pub(super) const MAX_OPEN: usize = 1_000_000;

#[derive(Default)]
pub(super) struct Flows {
    causes: FxHashMap<u64, Nanos>,
    /// Effects that came first, as they do when cores disagree on the time.
    early_effects: FxHashMap<u64, (Nanos, NameId)>,
    /// By the effect's name: the latencies, and the most that an effect came early.
    latencies: FxHashMap<NameId, (Statistics, u64)>,
    /// Those that have started or ended any.
    cores: FxHashSet<CoreId>,
    pub(super) has_overflowed: bool,
}

impl Flows {
    pub(super) fn follow(&mut self, event: &Event, catalog: &Catalog) {
        let (Kind::Begin(site) | Kind::Instant(site) | Kind::Counter(site)) = event.kind else {
            return;
        };
        if self.causes.len() + self.early_effects.len() > MAX_OPEN {
            self.give_up_older_half();
        }
        if event
            .args
            .ids(NameId::FLOW_END)
            .chain(event.args.ids(NameId::FLOW_START))
            .next()
            .is_some()
        {
            self.cores.insert(event.core);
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
    /// A schedule hides only the flows of a core that has any.
    pub(super) fn note_gap(&mut self, core: CoreId, cause: GapCause) {
        if cause.is_loss() || self.cores.contains(&core) {
            // Not `clear`, which takes as long as the most that there ever were.
            self.causes = FxHashMap::default();
            self.early_effects = FxHashMap::default();
        }
    }

    #[cold]
    fn give_up_older_half(&mut self) {
        let effects = self.early_effects.values().map(|&(time, _)| time);
        let mut times: Vec<_> = self.causes.values().copied().chain(effects).collect();
        let (_, &mut median, _) = times.select_nth_unstable(MAX_OPEN / 2);
        self.causes.retain(|_, time| *time > median);
        self.early_effects.retain(|_, (time, _)| *time > median);
        self.has_overflowed = true;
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
