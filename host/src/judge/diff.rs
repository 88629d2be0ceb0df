//! Compares the captures of two builds by name. `docs/regressions.md` states the rule.
//!
//! A change is put where it arose: in the self time of a span, task or interrupt. Wall times and
//! loads that only follow from such a change are not flagged again.

use super::FEW;
use super::figures::{self, Unit};
use super::kind::BudgetKind;
use super::profiles::{self, Share};
use super::spread::Spread;
pub(crate) use super::totals::Totals;
use super::totals::{ByCapture, Subject, Times};
use crate::analysis::statistics::Moments;
use crate::analysis::summary::Finding;
use crate::trace::class::Class;
use crate::trace::text::{shortened, with_id};
use crate::trace::units::duration;
use crate::trace::warning::Warning;
use serde::Serialize;

/// A change of a single mean counts only if it is more than this many standard errors.
const SIGNIFICANCE: f64 = 3.0;
/// A load must change by more than this share of the core's time, since it also depends on where a capture begins and
/// ends.
const LEAST_LOAD_CHANGE: f64 = 0.01;

/// One very long instance makes the new mean so noisy that no change is significant. So that it does not pass unseen,
/// an instance that took this many times the old capture's longest leaves the result in doubt.
const OUTLIER: f64 = 3.0;
/// When the recorder opens a new page of its ring, the instance that is running takes longer, and a short one then
/// looks like an outlier. The allowance for that is the cost of this many events, but at most `PAGE_OPENING_NS`.
const PAGE_OPENING_EVENTS: u64 = 16;
const PAGE_OPENING_NS: u64 = 100_000;

/// In the order of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Change {
    Slower,
    Faster,
    Added,
    Removed,
    /// It has changed, but another item's self time has changed the same way, and is flagged as the cause.
    Follows,
    /// Past the threshold, but not past the noise.
    Uncertain,
    Same,
}

/// The mean that an item's verdict rests on.
#[derive(Clone, Copy, Serialize)]
pub(crate) enum Basis {
    #[serde(rename = "self")]
    SelfTime,
    #[serde(rename = "wall")]
    WallTime,
}

#[derive(Serialize)]
pub(crate) struct Diff {
    schema: u32,
    pub(crate) regression: bool,
    /// The cause of a fault that only the new side has, or else a note that only the new side restarted.
    pub(crate) new_fault: Option<String>,
    /// The messages of the new side's certain findings, for codes of which the old side has no certain finding.
    pub(crate) new_findings: Vec<String>,
    /// The messages of the new side's suspected findings, for codes that the old side lacks. They change no verdict.
    pub(crate) new_suspicions: Vec<String>,
    /// Why a regression may be hidden. If there is any, "no regression" is not proven.
    pub(crate) doubts: Vec<String>,
    pub(crate) threshold: f64,
    /// How many captures the old side and the new side have.
    pub(crate) captures: [usize; 2],
    /// `None` unless both captures have boot stages.
    pub(crate) boot: Option<BootTimes>,
    pub(crate) items: Vec<Item>,
    pub(crate) cores: Vec<Load>,
    pub(crate) figures: Vec<ChangedFigure>,
    pub(crate) profile: Vec<Share>,
    pub(crate) old_warnings: Vec<Warning>,
    pub(crate) new_warnings: Vec<Warning>,
}

/// The mean known time of a boot.
#[derive(Serialize)]
pub(crate) struct BootTimes {
    pub(crate) old_ns: u64,
    pub(crate) new_ns: u64,
    /// Whether the difference is within what the variation among each side's own boots would explain.
    #[serde(skip)]
    pub(crate) may_be_noise: bool,
}

#[derive(Serialize)]
pub(crate) struct Item {
    pub(crate) kind: BudgetKind,
    pub(crate) name: String,
    pub(crate) change: Change,
    pub(crate) basis: Basis,
    /// The change in the mean that `basis` names, as a share of the old mean: of net time for `SelfTime`, and of wall
    /// time for `WallTime`.
    pub(crate) ratio: Option<f64>,
    pub(crate) old: Option<Side>,
    pub(crate) new: Option<Side>,
}

impl Item {
    /// By how much the mean that `basis` names has risen.
    pub(crate) fn increase_ns(&self) -> i64 {
        let mean = |side: &Side| side.mean(self.basis);
        let [old, new] = [&self.old, &self.new].map(|side| side.as_ref().map_or(0, mean));
        (new as i64).saturating_sub(old as i64)
    }
}

#[derive(Serialize)]
pub(crate) struct Side {
    pub(crate) count: u64,
    pub(crate) per_second: f64,
    pub(crate) mean_ns: u64,
    pub(crate) mean_self_ns: u64,
    pub(crate) max_ns: u64,
}

impl Side {
    pub(crate) fn mean(&self, basis: Basis) -> u64 {
        match basis {
            Basis::SelfTime => self.mean_self_ns,
            Basis::WallTime => self.mean_ns,
        }
    }
}

/// An extreme or a count of a lock, a queue, a counter, a stack or the heap. A capture has only one such value, so
/// the change is listed, but never counts as a regression.
#[derive(Serialize)]
pub(crate) struct ChangedFigure {
    pub(crate) kind: BudgetKind,
    pub(crate) name: String,
    pub(crate) key: &'static str,
    pub(crate) unit: Unit,
    pub(crate) old: f64,
    pub(crate) new: f64,
}

#[derive(Serialize)]
pub(crate) struct Load {
    pub(crate) name: String,
    pub(crate) change: Change,
    pub(crate) old: Option<f64>,
    pub(crate) new: Option<f64>,
}

#[derive(Clone, Copy)]
struct Rule<'a> {
    threshold: f64,
    tick_ns: f64,
    /// How many standard errors a change must exceed.
    significance: f64,
    is_doubtful: bool,
    /// A part of a boot happens once, so there is no variance to judge its change by. Instead its time must change by
    /// more than this many nanoseconds. `None` unless both sides have a boot.
    least_in_boot: Option<f64>,
    stage_uncertainty_ns: f64,
    /// The longest wall time of any subject on the old side. Any other subject might have had to wait that long by
    /// chance, so a wall time is an outlier only if it is far above this.
    old_longest_ns: u64,
    page_opening_ns: u64,
    /// The old and the new figures of the subject that is being compared, if there are several captures.
    by_capture: Option<[&'a ByCapture; 2]>,
}

impl<'a> Rule<'a> {
    /// This rule, with the figures by capture of one subject's old and new side.
    fn between(&self, [old, new]: [&'a Subject; 2]) -> Self {
        Self {
            by_capture: old.by_capture.as_deref().zip(new.by_capture.as_deref()).map(Into::into),
            ..*self
        }
    }

    /// With several captures, a change must also stand out from the spread between them.
    fn unless_by_chance(
        &self,
        (change, ratio): (Change, Option<f64>),
        means: fn(&ByCapture) -> &Spread,
    ) -> (Change, Option<f64>) {
        let may_be_chance =
            self.by_capture.is_some_and(|[old, new]| means(old).may_equal(means(new)));
        let is_flagged = matches!(change, Change::Slower | Change::Faster);
        (if is_flagged && may_be_chance { Change::Uncertain } else { change }, ratio)
    }

    /// Classifies the change from the mean of `old` to the mean of `new`, and also returns it as a share of `base`.
    fn compare(&self, old: &Moments, new: &Moments, base: f64) -> (Change, Option<f64>) {
        if old.count == 0 || new.count == 0 {
            return (if old.count == new.count { Change::Same } else { Change::Uncertain }, None);
        }
        let step = new.mean() - old.mean();
        // Slow instances that come in bursts are not independent samples, so the noise is scaled up by the length of
        // a burst. That length is taken from the old side only: on the new side, a burst may be the regression.
        let burst = old.burst_length().min(old.count as f64 / FEW as f64).max(1.0);
        let noise =
            self.significance * (burst * (old.variance_of_mean() + new.variance_of_mean())).sqrt();
        // `least_in_boot` applies to a single boot, so compare it with the count of instances in one capture.
        let [old_captures, new_captures] =
            self.by_capture.map_or([1; 2], |sides| sides.map(|own| own.wall_mean.count().max(1)));
        let [old_count, new_count] =
            [old.count as f64 / old_captures as f64, new.count as f64 / new_captures as f64];
        let least = self.least_in_boot.filter(|_| old_count.min(new_count) < FEW as f64);
        let is_slight = least.is_some_and(|least| step.abs() * new_count <= least);
        // A fifty-fold rise is reported as uncertain, not as the same, if it is over a tenth of `least_in_boot`.
        let is_jump = least.is_some_and(|least| step > least / 10.0 && step > 50.0 * base);
        let change = match step {
            _ if step.abs() <= self.threshold * base || (is_slight && !is_jump) => Change::Same,
            _ if self.is_doubtful
                || is_slight
                || (old.count.min(new.count) < 2 && least.is_none())
                || step.abs() <= noise.max(self.tick_ns) =>
            {
                Change::Uncertain
            }
            0.0.. => Change::Slower,
            _ => Change::Faster,
        };
        (change, Some(step / base).filter(|ratio| ratio.is_finite()))
    }

    fn by_self(&self, old: &Times, new: &Times) -> (Change, Option<f64>) {
        let compared = self.with_uncertainty(old, new).compare(&old.own, &new.own, old.net.mean());
        self.unless_by_chance(compared, |own| &own.own_mean)
    }

    /// Like `by_self`, except that a boot stage is slower only if its wall time has grown too. A stage's self time
    /// also grows when the new log merely names fewer of its parts, and that is no regression.
    fn as_cause(&self, kind: BudgetKind, old: &Times, new: &Times) -> (Change, Option<f64>) {
        let has_grown = new.wall.mean() > old.wall.mean() + self.least_in_boot.unwrap_or(0.0);
        match self.by_self(old, new) {
            (Change::Slower, ratio) if kind == BudgetKind::Stage && !has_grown => {
                (Change::Same, ratio)
            }
            compared => compared,
        }
    }

    /// Compares wall times. A few long instances make the mean noisy, and could hide that nearly all the others have
    /// slowed down. So an uncertain rise counts as slower if the new lower quartile is above the old upper one.
    fn by_wall(&self, old: &Times, new: &Times) -> (Change, Option<f64>) {
        let rule = self.of_wall_time(old, new);
        let (change, ratio) = rule.compare(&old.wall, &new.wall, old.wall.mean());
        let has_shifted =
            old.quartiles.zip(new.quartiles).is_some_and(|([_, upper], [lower, _])| {
                lower as f64 > upper as f64 * (1.0 + self.threshold) + rule.tick_ns
            });
        let is_slower =
            change == Change::Uncertain && ratio > Some(0.0) && has_shifted && !self.is_doubtful;
        self.unless_by_chance((if is_slower { Change::Slower } else { change }, ratio), |own| {
            &own.wall_mean
        })
    }

    /// This rule, with `tick_ns` raised to the error of a stage's times, if they come from when log lines arrived.
    fn with_uncertainty(&self, old: &Times, new: &Times) -> Self {
        let off = if old.is_approximate || new.is_approximate {
            2.0 * self.stage_uncertainty_ns
        } else {
            0.0
        };
        Self { tick_ns: self.tick_ns.max(off), ..*self }
    }

    /// Like `with_uncertainty`, and with the error of measured sleeps too. Only wall time includes sleeps.
    fn of_wall_time(&self, old: &Times, new: &Times) -> Self {
        let rule = self.with_uncertainty(old, new);
        Self { tick_ns: rule.tick_ns.max((old.uncertainty_ns + new.uncertainty_ns) as f64), ..rule }
    }

    /// Why `item` may hide a regression.
    fn doubt(&self, item: &Item, old: &Times, new: &Times) -> Option<String> {
        let name = format!("{} {}", item.kind, shortened(&item.name, 48));
        let tick = self.of_wall_time(old, new).tick_ns;
        let is_past = |new: f64, old: u64, factor: f64| new > old as f64 * factor + tick;
        let old_worst = old.wall.max.max(old.unfinished);
        let is_uncertain = item.change == Change::Uncertain && !self.is_doubtful;
        // With several captures, take the least of the new side's values, since any one capture may have been
        // unlucky.
        let in_each = |figure: fn(&ByCapture) -> &Spread, of_one: u64| {
            self.by_capture.map_or(of_one, |[_, new]| figure(new).least() as u64)
        };
        let slower = 1.0 + 2.0 * self.threshold;
        let may_be_slower = match self.by_capture {
            Some([before, after]) if new.wall.count > 0 => {
                is_past(after.wall_mean.least(), before.wall_mean.most() as u64, slower)
            }
            _ => {
                old.wall.count.min(new.wall.count) < FEW
                    && (new.wall.count == 0 || is_past(new.wall.mean(), old.wall.max, slower))
            }
        };
        let own_longest =
            in_each(|own| &own.own_max, new.own.max).saturating_sub(self.page_opening_ns);
        let has_outlier = is_past(own_longest as f64, old.own.max, OUTLIER)
            || is_past(
                in_each(|own| &own.wall_max, new.wall.max) as f64,
                self.old_longest_ns,
                OUTLIER,
            );
        let unfinished = in_each(|own| &own.unfinished, new.unfinished);
        if old.wall.count > 0
            && unfinished > new.wall.max
            && is_past(unfinished as f64, old_worst, OUTLIER)
        {
            Some(format!("{name} had not ended after {}", duration(unfinished)))
        } else if is_uncertain && may_be_slower {
            let few = if self.by_capture.is_some() { "captures" } else { "instances" };
            Some(format!("{name} may be slower, and has too few {few} to tell"))
        } else if is_uncertain && has_outlier {
            Some(format!(
                "{name} once took {}, far longer than it did before",
                duration(new.wall.max)
            ))
        } else if old.unmeasured + new.unmeasured > 0 {
            Some(format!("{name} lasted through a sleep, in which the clock stood still"))
        } else {
            None
        }
    }
}

/// An upper bound on the time that the recorder takes to open a page. No instance is shorter than the cost of one
/// event, so the shortest instance stands in for that cost.
fn page_opening_ns(totals: &Totals) -> u64 {
    let walls = totals.subjects.values().map(|own| &own.all.wall).filter(|wall| wall.count > 0);
    let shortest = walls.map(|wall| wall.min).min().unwrap_or(0);
    shortest.saturating_mul(PAGE_OPENING_EVENTS).min(PAGE_OPENING_NS)
}

fn side(times: &Times, seconds: f64) -> Side {
    Side {
        count: times.wall.count,
        per_second: times.wall.count as f64 / seconds.max(1e-9),
        mean_ns: times.wall.mean().round() as u64,
        mean_self_ns: times.own.mean().round() as u64,
        max_ns: times.wall.max,
    }
}

/// How many standard errors a change must exceed. The more means are compared, the more likely it is that one differs
/// by chance, so the bar rises with their number. The chance of any false alarm then stays near that for one mean.
fn significance(means: usize) -> f64 {
    (SIGNIFICANCE.powi(2) + 2.0 * (means.max(1) as f64).ln()).sqrt()
}

/// Compares tasks that share a name one by one, since one slow task would be lost in the mean of many. Ids may differ
/// between builds, so tasks are paired in the order of their ids. Returns those whose self time has changed.
fn changed_tasks(old: &Totals, new: &Totals, rule: &Rule) -> Vec<Item> {
    let mut items = Vec::new();
    for ((kind, name), subject) in &old.subjects {
        let before = &subject.tasks;
        let after = new.subjects.get(&(*kind, name.clone())).map(|own| &own.tasks);
        let Some(after) = after.filter(|after| after.len() == before.len() && after.len() > 1)
        else {
            continue;
        };
        let rule = Rule { significance: significance(old.subjects.len() + after.len()), ..*rule };
        for (before, (&id, after)) in before.values().zip(after) {
            if let (change @ (Change::Slower | Change::Faster), ratio) = rule.by_self(before, after)
            {
                let (old, new) = (Some(side(before, old.seconds)), Some(side(after, new.seconds)));
                items.push(Item {
                    kind: *kind,
                    name: with_id(name, id),
                    change,
                    basis: Basis::SelfTime,
                    ratio,
                    old,
                    new,
                });
            }
        }
    }
    items
}

pub(crate) fn diff(old: &Totals, new: &Totals, threshold: f64) -> Diff {
    let has_doubtful_clock = old.has_doubtful_clock || new.has_doubtful_clock;
    let is_doubtful = has_doubtful_clock || class_that_distorts(old, new).is_some();
    let tick_ns = old.tick_ns.max(new.tick_ns);
    let boot = (old.boots.count.min(new.boots.count) > 0).then(|| BootTimes {
        old_ns: old.boots.mean().round() as u64,
        new_ns: new.boots.mean().round() as u64,
        may_be_noise: old.boots.count.min(new.boots.count) > 1
            && (new.boots.mean() - old.boots.mean()).powi(2)
                <= SIGNIFICANCE.powi(2)
                    * (old.boots.variance_of_mean() + new.boots.variance_of_mean()),
    });
    let rule = Rule {
        threshold,
        tick_ns,
        significance: significance(old.subjects.len()),
        is_doubtful,
        least_in_boot: boot.as_ref().map(|boot| boot.old_ns as f64 * threshold / 5.0),
        stage_uncertainty_ns: old.stage_uncertainty_ns.max(new.stage_uncertainty_ns) as f64,
        old_longest_ns: old.subjects.values().map(|own| own.all.wall.max).max().unwrap_or(0),
        page_opening_ns: page_opening_ns(old),
        by_capture: None,
    };
    let mut items = changed_tasks(old, new, &rule);

    let own_changes = old.subjects.iter().filter_map(|(key, before)| {
        let after = new.subjects.get(key)?;
        Some(rule.between([before, after]).as_cause(key.0, &before.all, &after.all).0)
    });
    let mut causes: Vec<_> = own_changes.chain(items.iter().map(|item| item.change)).collect();
    causes.sort_unstable();
    causes.dedup();
    let unless_caused = |change| match change {
        Change::Slower | Change::Faster if causes.contains(&change) => Change::Follows,
        change => change,
    };

    let with_user_space = |own: &Totals| own.boots.mean() + own.user_spaces.mean();
    let is_boot_slower =
        rule.least_in_boot.is_some_and(|least| with_user_space(new) > with_user_space(old) + least);
    let mut doubts = capture_doubts(old, new);
    for key in old
        .subjects
        .keys()
        .chain(new.subjects.keys().filter(|key| !old.subjects.contains_key(*key)))
    {
        let subjects = [old, new].map(|totals| totals.subjects.get(key).map(Box::as_ref));
        let rule = subjects[0].zip(subjects[1]).map_or(rule, |pair| rule.between(pair.into()));
        let [before, after] = subjects.map(|subject| subject.map(|own| &own.all));
        let (change, ratio, basis) = match before.zip(after) {
            Some((before, after)) => {
                let (by_wall, wall_ratio) = rule.by_wall(before, after);
                match rule.as_cause(key.0, before, after) {
                    (Change::Slower, ratio) => (Change::Slower, ratio, Basis::SelfTime),
                    // If the wall time has grown, there is a new wait, and quicker code must not hide that.
                    (Change::Faster, ratio) if by_wall != Change::Slower => {
                        (Change::Faster, ratio, Basis::SelfTime)
                    }
                    _ => (unless_caused(by_wall), wall_ratio, Basis::WallTime),
                }
            }
            // A span that only the new boot has counts as slower, not just as added, if it is long and the boot has
            // slowed. A new driver is the commonest way for a boot to slow down.
            None if after.zip(rule.least_in_boot).is_some_and(|(own, least)| {
                key.0 == BudgetKind::Span && own.own.mean() > least && is_boot_slower
            }) =>
            {
                (Change::Slower, None, Basis::SelfTime)
            }
            None => (
                if after.is_some() { Change::Added } else { Change::Removed },
                None,
                Basis::WallTime,
            ),
        };
        let (old, new) =
            (before.map(|own| side(own, old.seconds)), after.map(|own| side(own, new.seconds)));
        let item = Item { kind: key.0, name: key.1.clone(), change, basis, ratio, old, new };
        doubts
            .extend(before.zip(after).and_then(|(before, after)| rule.doubt(&item, before, after)));
        items.push(item);
    }
    if !old.subjects.keys().any(|key| new.subjects.contains_key(key)) && !old.subjects.is_empty() {
        doubts.push("nothing that ran in the old capture ran in the new one".into());
    }
    // What has cost the most time comes first. The parts of a boot, which happen once, go by their own change.
    let size = |item: &Item| match (&boot, &item.new) {
        (None, Some(new)) => (item.increase_ns() as f64 * new.per_second).abs(),
        _ => item.ratio.map_or(0.0, f64::abs),
    };
    items.sort_by(|a, b| a.change.cmp(&b.change).then(size(b).total_cmp(&size(a))));

    let mut cores = compare_loads(old, new, &rule);
    cores.iter_mut().for_each(|core| core.change = unless_caused(core.change));
    let new_fault = new_fault(old, new);
    let mut changes =
        items.iter().map(|item| item.change).chain(cores.iter().map(|core| core.change));
    let is_new = |own: &&Finding| {
        !old.findings
            .iter()
            .any(|earlier| earlier.code == own.code && earlier.certain >= own.certain)
    };
    let messages = |certain: bool| -> Vec<_> {
        let all = new.findings.iter().filter(|own| own.certain == certain).filter(is_new);
        all.map(|own| own.message.clone()).collect()
    };
    let (mut new_findings, new_suspicions) = (messages(true), messages(false));
    // A finding is not proven to be new if the clock is in doubt, or if the old capture lacks a class
    // of event that might have shown the same finding.
    if has_doubtful_clock || class_off_in_only(old, new).is_some() {
        doubts.append(&mut new_findings);
    }
    let regression = new_fault.is_some()
        || !new_findings.is_empty()
        || changes.any(|change| change == Change::Slower);
    let (old_warnings, new_warnings) = (old.warnings.clone(), new.warnings.clone());
    Diff {
        schema: 1,
        regression,
        new_fault,
        new_findings,
        new_suspicions,
        doubts,
        threshold,
        captures: [old, new].map(|side| side.captures.max(1)),
        boot,
        items,
        cores,
        figures: changed_figures(old, new, threshold),
        profile: profiles::compare(old, new, SIGNIFICANCE),
        old_warnings,
        new_warnings,
    }
}

/// Reasons why the captures as a whole may hide a regression. Loss is one, since it does not thin the samples at
/// random: the slow instances may be the very ones that overflow a ring.
fn capture_doubts(old: &Totals, new: &Totals) -> Vec<String> {
    let in_doubt = [("old", old), ("new", new)].into_iter().filter(|(_, own)| own.is_inconclusive);
    let doubts =
        in_doubt.map(|(side, _)| format!("the {side} capture is in doubt, as its warnings say"));
    let has_hung = new.unended_boots > 0 && old.unended_boots == 0 && old.boots.count > 0;
    let mut doubts: Vec<_> = doubts.collect();
    doubts.extend(has_hung.then(|| "the new boot does not come to its end".into()));
    let in_only_one = || class_off_in_only(old, new).or(class_off_in_only(new, old));
    let class = class_that_distorts(old, new).or_else(in_only_one);
    doubts.extend(class.map(|class| format!("the class `{}` was switched off", class.name())));
    doubts
}

fn class_off_in_only(one: &Totals, other: &Totals) -> Option<Class> {
    one.classes_off.iter().copied().find(|class| !other.classes_off.contains(class))
}

/// A class without which the two captures' times cannot be compared.
fn class_that_distorts(old: &Totals, new: &Totals) -> Option<Class> {
    old.classes_off.iter().chain(&new.classes_off).copied().find(|class| class.tells_what_runs())
}

fn changed_figures(old: &Totals, new: &Totals, threshold: f64) -> Vec<ChangedFigure> {
    let changed = |(subject @ &(kind, ref name, key), &before): (&(_, String, _), &f64)| {
        let after = *new.figures.get(subject)?;
        let unit = figures::unit(kind, key)?;
        let overlaps =
            |[old, new]: [&Spread; 2]| old.least() <= new.most() && new.least() <= old.most();
        let has_changed = (after - before).abs() > threshold * before.abs()
            && !both(|side| side.figures_by_capture.get(subject), [old, new]).is_some_and(overlaps);
        has_changed.then(|| ChangedFigure {
            kind,
            name: name.clone(),
            key,
            unit,
            old: before,
            new: after,
        })
    };
    let mut figures: Vec<_> = old.figures.iter().filter_map(changed).collect();
    let size = |own: &ChangedFigure| (own.new - own.old).abs() / own.old.abs().max(own.new.abs());
    figures.sort_by(|a, b| size(b).total_cmp(&size(a)));
    figures
}

/// A figure's spread on each side, if there are several captures and both sides have that figure.
fn both<'a>(
    spread: impl Fn(&'a Totals) -> Option<&'a Spread>,
    [old, new]: [&'a Totals; 2],
) -> Option<[&'a Spread; 2]> {
    Some([spread(old)?, spread(new)?])
}

fn new_fault(old: &Totals, new: &Totals) -> Option<String> {
    let fault = new.faults.iter().find(|cause| !old.faults.contains(cause)).cloned();
    fault.or((new.restarts > 0 && old.restarts == 0).then(|| "the target started again".into()))
}

fn compare_loads(old: &Totals, new: &Totals, rule: &Rule) -> Vec<Load> {
    let load = |name: &String| {
        let [before, after] =
            [old, new].map(|totals| totals.loads.get(name).map(|(busy, known)| busy / known));
        let least = |before: f64| (rule.threshold * before).max(LEAST_LOAD_CHANGE);
        // As for a mean, the old capture alone says how much the load moves by itself.
        let noise = old.partial_loads.get(name).map_or(0.0, super::load_noise);
        let spreads = both(|side| side.loads_by_capture.get(name), [old, new]);
        let change = match (before, after) {
            (None, _) => Change::Added,
            (_, None) => Change::Removed,
            (Some(before), Some(after)) if (after - before).abs() <= least(before) => Change::Same,
            _ if rule.is_doubtful || spreads.is_some_and(|[old, new]| old.may_equal(new)) => {
                Change::Uncertain
            }
            (Some(before), Some(after)) if (after - before).abs() <= noise => Change::Uncertain,
            _ if after > before => Change::Slower,
            _ => Change::Faster,
        };
        Load { name: name.clone(), change, old: before, new: after }
    };
    let added = new.loads.keys().filter(|name| !old.loads.contains_key(*name));
    old.loads.keys().chain(added).map(load).collect()
}
