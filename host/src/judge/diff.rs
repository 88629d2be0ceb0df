//! Compares two summaries by name. `docs/regressions.md` states the rule.
//!
//! A change is put where it arose: in the self time of a span, task or interrupt. Wall times and
//! loads that only follow from such a change are not flagged again.

use super::has_doubtful_clock;
use crate::analysis::statistics::Moments;
use crate::analysis::summary::Summary;
use crate::trace::warning::Warning;
use serde::Serialize;
use std::collections::BTreeMap;

/// A change must be so many standard errors.
const SIGNIFICANCE: f64 = 3.0;
/// A load must change by so much of the whole, since it moves with where a capture begins and ends.
const LEAST_LOAD_CHANGE: f64 = 0.01;

/// In the order of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Change {
    Slower,
    Faster,
    Added,
    Removed,
    /// It has changed, and something else is flagged as the cause.
    Follows,
    /// Past the threshold, but not past the noise.
    Uncertain,
    Same,
}

#[derive(Serialize)]
pub(crate) struct Diff {
    schema: u32,
    pub(crate) regression: bool,
    pub(crate) threshold: f64,
    pub(crate) items: Vec<Item>,
    pub(crate) cores: Vec<Load>,
    pub(crate) old_warnings: Vec<Warning>,
    pub(crate) new_warnings: Vec<Warning>,
}

#[derive(Serialize)]
pub(crate) struct Item {
    pub(crate) kind: &'static str,
    pub(crate) name: String,
    pub(crate) change: Change,
    /// What the verdict rests on: `self` or `wall`.
    pub(crate) basis: &'static str,
    /// The change in that mean, over the old mean time.
    pub(crate) ratio: Option<f64>,
    pub(crate) old: Option<Side>,
    pub(crate) new: Option<Side>,
}

#[derive(Serialize)]
pub(crate) struct Side {
    pub(crate) count: u64,
    pub(crate) per_second: f64,
    pub(crate) mean_ns: u64,
    pub(crate) mean_self_ns: u64,
    pub(crate) max_ns: u64,
}

#[derive(Serialize)]
pub(crate) struct Load {
    pub(crate) name: String,
    pub(crate) change: Change,
    pub(crate) old: Option<f64>,
    pub(crate) new: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Times {
    wall: Moments,
    net: Moments,
    own: Moments,
}

/// One capture, with its runs added up.
#[derive(Default)]
struct Totals<'a> {
    times: BTreeMap<(&'static str, &'a str), Times>,
    /// Busy and known.
    loads: BTreeMap<&'a str, (f64, f64)>,
    seconds: f64,
    tick_ns: f64,
}

impl<'a> Totals<'a> {
    fn of(summary: &'a Summary) -> Self {
        let mut totals = Self::default();
        for run in &summary.runs {
            let known = run
                .cores
                .iter()
                .map(|core| core.busy_ns + core.idle_ns)
                .max()
                .filter(|_| run.cores.iter().any(|core| core.busy_ns > 0));
            totals.seconds += known.unwrap_or(run.duration_ns) as f64 / 1e9;
            totals.tick_ns =
                totals.tick_ns.max(run.clock.as_ref().map_or(0.0, |clock| 1e9 / clock.hz));
            for timing in &run.timing {
                let times = totals.times.entry((timing.kind, &timing.name)).or_default();
                timing.response.iter().for_each(|wall| times.wall.absorb(&wall.statistics.moments));
                times.net.absorb(&timing.net);
                times.own.absorb(&timing.own);
            }
            for core in run.cores.iter().filter(|core| core.busy_ns > 0) {
                let (busy, known) = totals.loads.entry(&core.name).or_default();
                (*busy, *known) =
                    (*busy + core.busy_ns as f64, *known + (core.busy_ns + core.idle_ns) as f64);
            }
        }
        totals
    }

    fn side(&self, times: &Times) -> Side {
        Side {
            count: times.wall.count,
            per_second: times.wall.count as f64 / self.seconds.max(1e-9),
            mean_ns: times.wall.mean().round() as u64,
            mean_self_ns: times.own.mean().round() as u64,
            max_ns: times.wall.max,
        }
    }
}

struct Rule {
    threshold: f64,
    tick_ns: f64,
    is_doubtful: bool,
}

impl Rule {
    /// How `old` became `new`, as a share of `base`.
    fn compare(&self, old: &Moments, new: &Moments, base: f64) -> (Change, Option<f64>) {
        if old.count == 0 || new.count == 0 {
            return (if old.count == new.count { Change::Same } else { Change::Uncertain }, None);
        }
        let step = new.mean() - old.mean();
        let noise = SIGNIFICANCE * (old.variance_of_mean() + new.variance_of_mean()).sqrt();
        let change = match step {
            _ if step.abs() <= self.threshold * base => Change::Same,
            _ if self.is_doubtful
                || old.count.min(new.count) < 2
                || step.abs() <= noise.max(self.tick_ns) =>
            {
                Change::Uncertain
            }
            0.0.. => Change::Slower,
            _ => Change::Faster,
        };
        (change, Some(step / base).filter(|ratio| ratio.is_finite()))
    }
}

pub(crate) fn diff(old_summary: &Summary, new_summary: &Summary, threshold: f64) -> Diff {
    let (old, new) = (Totals::of(old_summary), Totals::of(new_summary));
    let is_doubtful = has_doubtful_clock(old_summary) || has_doubtful_clock(new_summary);
    let rule = Rule { threshold, tick_ns: old.tick_ns.max(new.tick_ns), is_doubtful };

    let by_self = |(before, after): (&Times, &Times)| {
        rule.compare(&before.own, &after.own, before.net.mean())
    };
    let pairs = old.times.iter().filter_map(|(key, before)| Some((before, new.times.get(key)?)));
    let causes: Vec<_> = pairs.map(|pair| by_self(pair).0).collect();
    let unless_caused = |change| match change {
        Change::Slower | Change::Faster if causes.contains(&change) => Change::Follows,
        change => change,
    };

    let item = |&key @ (kind, name): &(&'static str, &str)| {
        let (before, after) = (old.times.get(&key), new.times.get(&key));
        let (change, ratio, basis) = match before.zip(after).map(|pair| (pair, by_self(pair))) {
            Some((_, (change @ (Change::Slower | Change::Faster), ratio))) => {
                (change, ratio, "self")
            }
            Some(((before, after), _)) => {
                let (change, ratio) = rule.compare(&before.wall, &after.wall, before.wall.mean());
                (unless_caused(change), ratio, "wall")
            }
            None => (if after.is_some() { Change::Added } else { Change::Removed }, None, "wall"),
        };
        let (old, new) = (before.map(|times| old.side(times)), after.map(|times| new.side(times)));
        Item { kind, name: name.into(), change, basis, ratio, old, new }
    };
    let mut items: Vec<_> = old
        .times
        .keys()
        .chain(new.times.keys().filter(|key| !old.times.contains_key(*key)))
        .map(item)
        .collect();
    items.sort_by(|a, b| {
        a.change.cmp(&b.change).then(
            b.ratio.map(f64::abs).unwrap_or(0.0).total_cmp(&a.ratio.map(f64::abs).unwrap_or(0.0)),
        )
    });

    let load = |name: &&str| {
        let [before, after] =
            [&old, &new].map(|totals| totals.loads.get(name).map(|(busy, known)| busy / known));
        let change = match (before, after) {
            (None, _) => Change::Added,
            (_, None) => Change::Removed,
            (Some(before), Some(after))
                if (after - before).abs() <= (threshold * before).max(LEAST_LOAD_CHANGE) =>
            {
                Change::Same
            }
            _ if is_doubtful => Change::Uncertain,
            _ => unless_caused(if after > before { Change::Slower } else { Change::Faster }),
        };
        Load { name: (*name).into(), change, old: before, new: after }
    };
    let cores: Vec<_> = old
        .loads
        .keys()
        .chain(new.loads.keys().filter(|name| !old.loads.contains_key(*name)))
        .map(load)
        .collect();

    let mut changes =
        items.iter().map(|item| item.change).chain(cores.iter().map(|core| core.change));
    let regression = changes.any(|change| change == Change::Slower);
    let (old_warnings, new_warnings) = (old_summary.warnings.clone(), new_summary.warnings.clone());
    Diff { schema: 1, regression, threshold, items, cores, old_warnings, new_warnings }
}
