//! The table of periods, latencies and response times. Tasks of one name share a row, with their worst figures.

use super::contexts::{MAX_CORES_APART, label};
use super::{NAME_WIDTH, write_rest};
use crate::analysis::statistics::Statistics;
use crate::analysis::summary::{Distribution, Run, Spread, Timing};
use crate::output::{Sink, table};
use crate::trace::text::shortened;
use crate::trace::units::duration;
use rustc_hash::FxHashMap;

type Group<'a> = [&'a Timing];
type Column = (&'static str, fn(&Group) -> Option<String>);

const COLUMNS: [Column; 8] = [
    ("Period", |all| mean(all.iter().map(|own| &own.period))),
    ("Jitter", |all| all.iter().filter_map(|own| own.jitter_ns).max().map(duration)),
    ("Latency p50", |all| median(all.iter().map(|own| &own.latency))),
    ("max", |all| worst(all.iter().map(|own| &own.latency))),
    ("Execution mean", |all| mean(all.iter().map(|own| &own.execution))),
    ("max", |all| most(all.iter().map(|own| &own.execution))),
    ("Response max", |all| worst(all.iter().map(|own| &own.response))),
    ("Mutex max", |all| most(all.iter().map(|own| &own.mutex_wait))),
];

/// Of the spans, it shows those that are regular.
pub(super) fn write(run: &Run, limit: usize, sink: &mut Sink) {
    let shows_all = limit == usize::MAX;
    let is_wanted = |own: &&Timing| {
        let is_starved = own.latency.as_ref().is_some_and(|wait| wait.unfinished_ns > wait.max_ns);
        shows_all || own.is_regular || (own.kind != "span" && own.period.is_some()) || is_starved
    };
    let mut rows = rows(run, shows_all);
    rows.retain(|(_, group)| group.len() > 1 || group.iter().any(is_wanted));
    let shown = &rows[..rows.len().min(limit)];
    if shown.is_empty() {
        return;
    }
    let has_cells = |(_, cell): &&Column| shown.iter().any(|(_, group)| cell(group).is_some());
    let columns: Vec<_> = COLUMNS.iter().filter(has_cells).collect();
    let cells = |(name, group): &(String, Vec<&Timing>)| {
        let figures = columns.iter().map(|(_, cell)| cell(group).unwrap_or("-".into()));
        [name.clone(), group[0].kind.into()].into_iter().chain(figures).collect()
    };
    let header: Vec<_> =
        ["Timing", "Kind"].into_iter().chain(columns.iter().map(|(title, _)| *title)).collect();
    table::write(sink, 2, &header, shown.iter().map(cells));
    write_rest(rows.len() - shown.len(), sink);
}

fn rows(run: &Run, shows_each: bool) -> Vec<(String, Vec<&Timing>)> {
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    run.timing.iter().for_each(|own| by_name.entry((own.kind, &own.name)).or_default().push(own));
    let mut rows = Vec::new();
    for own in &run.timing {
        let same = &by_name[&(own.kind, &own.name)];
        let is_handler = own.kind == "interrupt" && run.cores.len() > 1;
        if is_handler && (shows_each || run.cores.len() <= MAX_CORES_APART) {
            let name = format!("{}: {}", own.core.as_deref().unwrap_or_default(), own.name);
            rows.push((shortened(&name, NAME_WIDTH), vec![own]));
        } else if shows_each && same.len() > 1 {
            rows.push((label(&own.name, own.tasks, own.id), vec![own]));
        } else if std::ptr::eq(same[0], own) {
            rows.push((
                label(&own.name, same.iter().map(|own| own.tasks).sum(), None),
                same.clone(),
            ));
        }
    }
    rows
}

fn mean<'a>(all: impl Iterator<Item = &'a Option<Spread>>) -> Option<String> {
    let (mut total, mut count) = (0, 0);
    for own in all.flatten() {
        total += u128::from(own.mean_ns) * u128::from(own.count);
        count += u128::from(own.count);
    }
    Some(duration(total.checked_div(count)? as u64))
}

fn most<'a>(all: impl Iterator<Item = &'a Option<Spread>>) -> Option<String> {
    all.flatten().map(|own| own.max_ns).max().map(duration)
}

fn median<'a>(all: impl Iterator<Item = &'a Option<Distribution>>) -> Option<String> {
    let mut together = Statistics::default();
    all.flatten().for_each(|own| together.absorb(&own.statistics));
    (together.moments.count > 0).then(|| duration(together.percentile(50.0)))
}

fn worst<'a>(all: impl Iterator<Item = &'a Option<Distribution>>) -> Option<String> {
    let with_mark =
        |own: &Distribution| (own.max_ns.max(own.unfinished_ns), own.unfinished_ns > own.max_ns);
    let (nanos, is_bound) = all.flatten().map(with_mark).max()?;
    Some(format!("{}{}", if is_bound { ">" } else { "" }, duration(nanos)))
}
