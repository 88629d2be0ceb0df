//! The table of periods, latencies and response times. Tasks of one name share a row, with their worst figures.

use super::contexts::{MAX_CORES_APART, label};
use super::resources::unless_zero;
use super::table::{Fit, Row, Table, figure, longest, or_none, text};
use crate::analysis::statistics::Statistics;
use crate::analysis::summary::{Distribution, Run, Spread, Timing};
use crate::trace::subject::SubjectKind;
use crate::trace::units::duration;
use rustc_hash::FxHashMap;

/// A row's name, and the indices in `Run::timing` of the entries that share the row.
type Group = (String, Vec<usize>);

/// The timing table. Unless the reader asked for all rows, a span is listed only if it recurs at a regular period, or
/// shows trouble such as a wait for a mutex that never ended.
pub(super) fn timing(run: &Run, fit: Fit) -> Table {
    let is_wanted = |own: &Timing| {
        let is_starved = own.latency.as_ref().is_some_and(|wait| wait.unfinished_ns > wait.max_ns);
        let is_stuck = own.unfinished_mutex_wait_ns > 0 || own.missed_cycles > 0;
        fit.shows_each
            || own.is_regular
            || (own.kind != SubjectKind::Span && own.period.is_some())
            || is_starved
            || is_stuck
    };
    let mut groups = groups(run, fit);
    groups.retain(|(_, places)| places.len() > 1 || is_wanted(&run.timing[places[0]]));
    let row = |(name, places): &Group| {
        let all = || places.iter().map(|&place| &run.timing[place]);
        let mutex_waits = all().flat_map(|own| &own.mutex_wait).map(|wait| wait.max_ns).max();
        let cells = [
            name.clone(),
            run.timing[places[0]].kind.as_str().into(),
            or_none(mean(all().map(|own| &own.period))),
            or_none(all().filter_map(|own| own.jitter_ns).max().map(duration)),
            or_none(median(all().map(|own| &own.latency))),
            worst(all().map(|own| &own.latency)),
            or_none(mean(all().map(|own| &own.execution))),
            or_none(all().flat_map(|own| &own.execution).map(|own| own.max_ns).max().map(duration)),
            worst(all().map(|own| &own.response)),
            longest(mutex_waits, all().map(|own| own.unfinished_mutex_wait_ns).max().unwrap_or(0)),
            unless_zero(all().map(|own| own.missed_cycles).sum()),
        ];
        Row { timings: places.clone(), ..Row::of(cells) }
    };
    let columns = [
        text("Timing", "A task, an interrupt, or a span that is regular"),
        text("Kind", "Which of those"),
        figure("Period", "The mean time from one beginning or wake-up to the next").optional(),
        figure("Jitter", "The longest period less the shortest").optional(),
        figure("Latency p50", "The median time from being woken to running").optional(),
        figure("max", "The longest latency. > marks one whose end was not seen").optional(),
        figure("Execution mean", "The part of the response time in which it ran").optional(),
        figure("max", "The longest execution").optional(),
        figure(
            "Response max",
            "From the wake-up to the end. > marks one that was stuck for longer than this",
        )
        .optional(),
        figure("Mutex max", "The longest wait for a mutex. > marks one whose end was not seen")
            .optional(),
        figure("Missed", "Cycles that ended late").optional(),
    ];
    Table::new("timing", "Timing", columns).with_rows(&groups, fit.rows, row)
}

fn groups(run: &Run, fit: Fit) -> Vec<Group> {
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for (place, own) in run.timing.iter().enumerate() {
        by_name.entry((own.kind, &own.name)).or_default().push(place);
    }
    let mut groups = Vec::new();
    // Firmware has a table of its own.
    for (place, own) in
        run.timing.iter().enumerate().filter(|(_, own)| own.kind != SubjectKind::Firmware)
    {
        let same = &by_name[&(own.kind, &own.name)];
        let is_handler = own.kind == SubjectKind::Interrupt && run.cores.len() > 1;
        if is_handler && (fit.shows_each || run.cores.len() <= MAX_CORES_APART) {
            let name = format!("{}: {}", own.core.as_deref().unwrap_or_default(), own.name);
            groups.push((fit.name(&name), vec![place]));
        } else if fit.shows_each && same.len() > 1 {
            groups.push((label(&own.name, own.tasks, own.id, fit), vec![place]));
        } else if same[0] == place {
            let tasks = same.iter().map(|&other| run.timing[other].tasks).sum();
            groups.push((label(&own.name, tasks, None, fit), same.clone()));
        }
    }
    groups
}

fn mean<'a>(all: impl Iterator<Item = &'a Option<Spread>>) -> Option<String> {
    let (mut total, mut count) = (0, 0);
    for own in all.flatten() {
        total += u128::from(own.mean_ns) * u128::from(own.count);
        count += u128::from(own.count);
    }
    Some(duration(total.checked_div(count)? as u64))
}

fn median<'a>(all: impl Iterator<Item = &'a Option<Distribution>>) -> Option<String> {
    let mut together = Statistics::default();
    all.flatten().for_each(|own| together.absorb(&own.statistics));
    (together.moments.count > 0).then(|| duration(together.percentile(50.0)))
}

fn worst<'a>(all: impl Iterator<Item = &'a Option<Distribution>> + Clone) -> String {
    let complete = all.clone().flatten().map(|own| own.max_ns).max();
    longest(complete, all.flatten().map(|own| own.unfinished_ns).max().unwrap_or(0))
}
