//! Measures the latency of *flows*. A flow is two tracepoints that carry the same id: a cause, and its effect.

use super::contract::Analysis;
use super::statistics::Statistics;
use super::summary::{FlowStatistics, Run};
use crate::model::rows::{EventRow, Moment, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::NameId;
use crate::trace::event::{Kind, Nanos, Topics};
use rustc_hash::{FxHashMap, FxHashSet};

/// When more causes and effects than this are waiting for their partners, the older half is given up.
pub(super) const MAX_OPEN: usize = 1_000_000;

/// Two devices' crystals differ by no more than this share.
const MAX_DRIFT: f64 = 100e-6;

/// A cause or an effect.
#[derive(Clone, Copy)]
struct End {
    time: Nanos,
    moment: Moment,
    name: NameId,
}

impl End {
    /// Whether a gap since this event may hide its partner. A later event with the same id may then be of another
    /// flow.
    fn is_stale(self, view: &View) -> bool {
        view.gaps.hides_task_since(self.moment.core, self.time)
    }
}

/// Which counters saw the two ends of a flow.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    OneCore,
    OneCoreThatSlept,
    TwoCores,
    TwoDevices,
}

const ROUTES: [Route; 4] =
    [Route::OneCore, Route::OneCoreThatSlept, Route::TwoCores, Route::TwoDevices];

#[derive(Clone, Default)]
struct Tally {
    /// The latencies, by `Route`. Only at the end of the run is it known for which routes the clocks can be trusted.
    latencies: [Statistics; ROUTES.len()],
    /// The most by which an effect seemed to come before its cause.
    early: u64,
    /// The beginning and the end of the longest.
    worst: Option<[Nanos; 2]>,
}

#[derive(Clone, Default)]
pub(super) struct Flows {
    causes: FxHashMap<u64, End>,
    /// Effects that came first, as they do when cores disagree on the time.
    early_effects: FxHashMap<u64, End>,
    /// By the effect's name.
    tallies: FxHashMap<NameId, Tally>,
    /// By the name of a cause: the name of its latest effect, and the longest that such a cause went unanswered.
    by_cause: FxHashMap<NameId, (Option<NameId>, Nanos)>,
    has_overflowed: bool,
}

impl Flows {
    fn follow(&mut self, view: &View, row: EventRow) {
        let event = row.event;
        let (Kind::Begin(site) | Kind::Instant(site) | Kind::Counter(site)) = event.kind else {
            return;
        };
        let own = End { time: event.time, moment: row.moment(), name: view.catalog[site].name };
        let is_whole = |other: &End| {
            !other.is_stale(view) && !view.gaps.is_on_core_since(event.core, other.time)
        };
        for id in event.args.ids(NameId::FLOW_END) {
            match self.causes.remove(&id) {
                Some(cause) if is_whole(&cause) => self.add(view, cause, own, row),
                // An effect with no cause is kept in case the cause comes late. After any gap it is dropped, since
                // the cause has more likely been lost.
                None if !view.gaps.is_anywhere_since(Nanos::MIN) => {
                    _ = self.early_effects.insert(id, own)
                }
                _ => {}
            }
        }
        for id in event.args.ids(NameId::FLOW_START) {
            match self.early_effects.remove(&id).filter(is_whole) {
                Some(effect) => self.add(view, own, effect, row),
                None => {
                    // The id is in use again, so the earlier cause will never be answered.
                    if let Some(earlier) = self.causes.insert(id, own).filter(is_whole) {
                        self.note_unanswered(earlier, own.time - earlier.time);
                    }
                }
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

    /// Records one flow. `latest` is the row of whichever of the two events came last.
    fn add(&mut self, view: &View, cause: End, effect: End, latest: EventRow) {
        let [from, to] = [cause, effect].map(|end| end.moment.core);
        let route = if view.catalog[from].device != view.catalog[to].device {
            Route::TwoDevices
        } else if from != to {
            Route::TwoCores
        } else if latest.has_slept_since(cause.moment) {
            Route::OneCoreThatSlept
        } else {
            Route::OneCore
        };
        let tally = self.tallies.entry(effect.name).or_default();
        tally.latencies[route as usize].add((effect.time - cause.time).max(0) as u64);
        if tally.worst.is_none_or(|[begin, end]| effect.time - cause.time > end - begin) {
            tally.worst = Some([cause.time, effect.time.max(cause.time)]);
        }
        tally.early = tally.early.max((cause.time - effect.time).max(0) as u64);
        self.by_cause.entry(cause.name).or_default().0 = Some(effect.name);
    }

    fn note_unanswered(&mut self, cause: End, time: Nanos) {
        let (_, longest) = self.by_cause.entry(cause.name).or_default();
        *longest = time.max(*longest);
    }
}

impl Route {
    /// How far a latency may be off. `None` if there is no bound to that.
    fn uncertainty(self, closed: &ClosedRun) -> Option<u64> {
        let facts = closed.facts;
        let between_cores = facts.uncertainty_ns.unwrap_or(0);
        let drift = ((closed.end - closed.begin.min(0)) as f64 * MAX_DRIFT) as u64;
        match self {
            Self::OneCore => Some(0),
            _ if closed.stops_in_sleep => None,
            Self::OneCoreThatSlept => Some(facts.sleep_uncertainty_ns),
            _ if facts.clock_faults.cores_disagree => None,
            Self::TwoCores => Some(between_cores),
            Self::TwoDevices if facts.devices_disagree => None,
            Self::TwoDevices => {
                Some(between_cores + facts.device_uncertainty_ns.unwrap_or(0) + drift)
            }
        }
    }
}

impl Analysis for Flows {
    fn take(&mut self, view: &View, rows: &Rows) {
        rows.events_of(Topics::FLOW).for_each(|row| self.follow(view, row));
    }

    fn finish(mut self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        let is_clock_partial = closed.stops_in_sleep || closed.facts.clock_faults.cores_disagree;
        let effect_of = |cause: &End| self.by_cause.get(&cause.name)?.0;
        let unbounded: FxHashSet<_> =
            self.causes.values().filter(|_| is_clock_partial).filter_map(effect_of).collect();
        // The effect may come on any core, so a cause counts as unanswered only if no core has had a gap since, and
        // the cores agree on the time.
        let is_watched = |cause: &End| {
            !view.gaps.is_anywhere_since(cause.time) && !closed.facts.clock_faults.cores_disagree
        };
        for cause in std::mem::take(&mut self.causes).into_values().filter(is_watched) {
            self.note_unanswered(cause, view.silence_since(cause.time, cause.moment.core));
        }
        let mut unanswered = FxHashMap::<_, Nanos>::default();
        for (effect, time) in self.by_cause.into_values() {
            let longest = unanswered.entry(effect).or_default();
            *longest = time.max(*longest);
        }
        let statistics = |(name, tally): (NameId, Tally)| {
            let (mut measured, mut unmeasured, mut uncertainty_ns) = (Statistics::default(), 0, 0);
            // If flows cross between cores whose counters disagree, events may be out of order and wrongly paired.
            // Then none of this name's latencies can be trusted, not even those within one core.
            let is_scrambled = closed.facts.clock_faults.cores_disagree
                && tally.latencies[Route::TwoCores as usize].moments.count > 0;
            for (route, own) in
                ROUTES.iter().zip(&tally.latencies).filter(|(_, own)| own.moments.count > 0)
            {
                match route.uncertainty(closed).filter(|_| !is_scrambled) {
                    Some(uncertainty) => {
                        measured.absorb(own);
                        uncertainty_ns = uncertainty.max(uncertainty_ns);
                    }
                    None => unmeasured += own.moments.count,
                }
            }
            FlowStatistics {
                name: view.catalog[name].into(),
                count: measured.moments.count,
                min_ns: measured.moments.min,
                p50_ns: measured.percentile(50.0),
                max_ns: measured.moments.max,
                early_ns: tally.early,
                worst_ns: tally.worst.filter(|_| unmeasured == 0),
                unanswered_ns: unanswered
                    .get(&Some(name))
                    .filter(|_| !is_scrambled)
                    .map_or(0, |&own| own as u64),
                unmeasured,
                uncertainty_ns,
                is_unbounded: unbounded.contains(&name),
            }
        };
        run.flows = self.tallies.into_iter().map(statistics).collect();
        run.flows.sort_by(|a, b| a.name.cmp(&b.name));
        run.has_too_many_flows = self.has_overflowed;
    }
}
