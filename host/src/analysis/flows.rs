//! The latency from each cause to its effect.

use super::contract::Analysis;
use super::statistics::Statistics;
use super::summary::{FlowStatistics, Run};
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, Observer, View};
use crate::trace::catalog::{CoreId, NameId};
use crate::trace::event::{Event, Kind, Nanos};
use rustc_hash::FxHashMap;

/// Past this many unanswered ends of flows, the older half is given up.
pub(super) const MAX_OPEN: usize = 1_000_000;

/// A cause or an effect.
#[derive(Clone, Copy)]
struct End {
    time: Nanos,
    core: CoreId,
    name: NameId,
}

impl End {
    /// Whether a gap since then may hide its partner, and another use of its id.
    fn is_stale(self, view: &View) -> bool {
        view.gaps.hides_task_since(self.core, self.time)
    }
}

#[derive(Default)]
pub(super) struct Flows {
    causes: FxHashMap<u64, End>,
    /// Effects that came first, as they do when cores disagree on the time.
    early_effects: FxHashMap<u64, End>,
    /// By the effect's name: the latencies, and the most that an effect came early.
    latencies: FxHashMap<NameId, (Statistics, u64)>,
    has_overflowed: bool,
}

impl Observer for Flows {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, _: Option<ContextId>) {
        if !event.args.is_empty() {
            self.follow(view, event);
        }
    }
}

impl Flows {
    fn follow(&mut self, view: &View, event: &Event) {
        let (Kind::Begin(site) | Kind::Instant(site) | Kind::Counter(site)) = event.kind else {
            return;
        };
        let own = End { time: event.time, core: event.core, name: view.catalog[site].name };
        let is_whole = |other: &End| {
            !other.is_stale(view) && !view.gaps.is_on_core_since(own.core, other.time)
        };
        for id in event.args.ids(NameId::FLOW_END) {
            match self.causes.remove(&id) {
                Some(cause) if is_whole(&cause) => self.add(cause, own),
                // After any gap, its cause is more likely to be lost than late.
                None if !view.gaps.is_anywhere_since(Nanos::MIN) => {
                    _ = self.early_effects.insert(id, own)
                }
                _ => {}
            }
        }
        for id in event.args.ids(NameId::FLOW_START) {
            match self.early_effects.remove(&id).filter(is_whole) {
                Some(effect) => self.add(own, effect),
                None => _ = self.causes.insert(id, own),
            }
        }
        if self.causes.len() + self.early_effects.len() > MAX_OPEN {
            self.give_up_older_half(view);
        }
    }

    #[cold]
    fn give_up_older_half(&mut self, view: &View) {
        let ends = self.causes.values().chain(self.early_effects.values());
        let mut times: Vec<_> = ends.map(|end| end.time).collect();
        let (_, &mut median, _) = times.select_nth_unstable(MAX_OPEN / 2);
        for ends in [&mut self.causes, &mut self.early_effects] {
            let older = ends.extract_if(|_, end| end.time <= median);
            self.has_overflowed |= older.filter(|(_, end)| !end.is_stale(view)).count() > 0;
        }
    }

    fn add(&mut self, cause: End, effect: End) {
        let (latencies, earliest) = self.latencies.entry(effect.name).or_default();
        latencies.add((effect.time - cause.time).max(0) as u64);
        *earliest = (*earliest).max((cause.time - effect.time).max(0) as u64);
    }
}

impl Analysis for Flows {
    fn finish(self, view: &View, _: &ClosedRun, run: &mut Run) {
        let statistics =
            |(name, (latencies, early_ns)): (NameId, (Statistics, u64))| FlowStatistics {
                name: view.catalog[name].into(),
                count: latencies.moments.count,
                min_ns: latencies.moments.min,
                p50_ns: latencies.percentile(50.0),
                max_ns: latencies.moments.max,
                early_ns,
            };
        run.flows = self.latencies.into_iter().map(statistics).collect();
        run.flows.sort_by(|a, b| a.name.cmp(&b.name));
        run.has_too_many_flows = self.has_overflowed;
    }
}
