//! The small timeline: a row for each name, however many tasks have it.

use super::{NAME_WIDTH, TIMELINE_WIDTH, is_hosted, write_rest};
use crate::analysis::strip::Strip;
use crate::analysis::summary::{ContextLoad, CoreLoad, Run};
use crate::output::{Sink, table};
use crate::trace::text::{shortened, with_id};
use crate::trace::units::{duration, grouped, percent};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// With more, a handler or idling has one row for all cores.
pub(super) const MAX_CORES_APART: usize = 4;

struct Row<'a> {
    name: String,
    kind: String,
    /// `None` if it is of several.
    core: Option<&'a str>,
    strips: Vec<&'a Strip>,
    nanos: u64,
}

/// What to call `count` tasks of one name, which all have `id` if there is one.
pub(super) fn label(name: &str, count: u32, id: Option<u64>) -> String {
    let name = shortened(name, NAME_WIDTH);
    let name = id.map_or(name.clone(), |id| with_id(&name, id));
    if count > 1 { format!("{name} ×{}", grouped(count.into())) } else { name }
}

pub(super) fn write(run: &Run, limit: usize, sink: &mut Sink) {
    let mut rows = context_rows(run, limit == usize::MAX);
    let hidden = rows.len().saturating_sub(limit);
    rows.truncate(limit);
    if !is_hosted(run) {
        rows.extend(idle_and_unknown_rows(run));
    }
    if rows.is_empty() {
        return;
    }
    let places: FxHashMap<_, _> =
        run.cores.iter().map(|core| core.name.as_str()).zip(0..).collect();
    rows.sort_by_key(|row| row.core.and_then(|core| places.get(core)));
    let time = if is_hosted(run) { "Wall time" } else { "Time" };
    let header = ["Context", "Kind", "Timeline", time, "Share"];
    table::write(sink, 3, &header, rows.iter().map(|row| cells(run, row)));
    write_rest(hidden, sink);
}

/// The longest-running first.
fn context_rows(run: &Run, shows_each_task: bool) -> Vec<Row<'_>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for context in &run.contexts {
        by_name.entry((&context.name, context.kind)).or_default().push(context);
    }
    let mut rows = Vec::new();
    for mut same in by_name.into_values() {
        same.sort_by_key(|context| context.index);
        let each: Vec<_> = same.chunk_by(|a, b| a.index == b.index).collect();
        let is_one_a_core = same[0].kind != "task" || same[0].id == Some(0);
        let stays = each.len() == same.len() && run.cores.len() <= MAX_CORES_APART;
        if is_one_a_core && !is_hosted(run) {
            match stays {
                true => rows.extend(each.iter().map(|own| row(own, 1, None))),
                false => rows.push(row(&same, 1, None)),
            }
        } else if shows_each_task && each.len() > 1 {
            rows.extend(each.iter().map(|own| row(own, own[0].tasks, own[0].id)));
        } else {
            rows.push(row(&same, each.iter().map(|own| own[0].tasks).sum(), None));
        }
    }
    rows.sort_by_key(|row| Reverse(row.nanos));
    rows
}

fn row<'a>(loads: &[&'a ContextLoad], tasks: u32, id: Option<u64>) -> Row<'a> {
    let first = loads[0];
    let priority =
        first.priority.filter(|_| loads.iter().all(|own| own.priority == first.priority));
    let times = loads.iter().map(|own| own.wall_ns.unwrap_or(own.run_ns));
    Row {
        name: label(&first.name, tasks, id),
        kind: priority
            .map_or(first.kind.into(), |priority| format!("{}, priority {priority}", first.kind)),
        core: loads.iter().all(|own| own.core == first.core).then_some(&first.core),
        strips: loads.iter().map(|own| &own.strip).collect(),
        nanos: times.fold(0, u64::saturating_add),
    }
}

fn idle_and_unknown_rows(run: &Run) -> Vec<Row<'_>> {
    type Part = fn(&CoreLoad) -> (&Strip, u64);
    let parts: [(&str, Part); 2] = [
        ("idle", |core| (&core.idle_strip, core.idle_ns)),
        ("unknown", |core| (&core.unknown_strip, core.unknown_ns)),
    ];
    let together = if run.cores.len() > MAX_CORES_APART { run.cores.len() } else { 1 };
    let least = if run.cores.len() == 1 { 0 } else { run.duration_ns / 100 };
    let mut rows = Vec::new();
    for cores in run.cores.chunks(together) {
        for (name, part) in parts {
            let (strips, times): (Vec<_>, Vec<_>) = cores.iter().map(part).unzip();
            let nanos = times.into_iter().fold(0, u64::saturating_add);
            let core = (together == 1).then_some(cores[0].name.as_str());
            if nanos > least {
                rows.push(Row { name: name.into(), kind: String::new(), core, strips, nanos });
            }
        }
    }
    rows
}

/// A row of several cores has its share of all cores' time.
fn cells(run: &Run, row: &Row) -> Vec<String> {
    let (name, cores) = match row.core {
        Some(core) if is_hosted(run) && run.imported.is_some() => {
            (shortened(core, 2 * NAME_WIDTH), 1)
        }
        _ if is_hosted(run) => (row.name.clone(), row.strips.len()),
        Some(_) if run.cores.len() == 1 => (row.name.clone(), 1),
        Some(core) => (format!("{}: {}", shortened(core, NAME_WIDTH), row.name), 1),
        None => (format!("all cores: {}", row.name), run.cores.len()),
    };
    let mut shares = [0.0; TIMELINE_WIDTH];
    for strip in &row.strips {
        let own = strip.shares(run.start_ns, run.start_ns + run.duration_ns as i64, TIMELINE_WIDTH);
        shares.iter_mut().zip(own).for_each(|(sum, own)| *sum += own / cores as f64);
    }
    let bars = format!("|{}|", shares.into_iter().map(bar).collect::<String>());
    let share = percent(row.nanos, run.duration_ns.saturating_mul(cores as u64));
    vec![name, row.kind.clone(), bars, duration(row.nanos), share]
}

/// Any activity at all shows.
fn bar(share: f64) -> char {
    const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    BARS[if share > 0.0 { ((share * 8.0).round() as usize).clamp(1, 8) } else { 0 }]
}
