//! Builds the JSON for one run of the report: the same sentences and tables as the terminal shows, and the *timings*. A
//! timing is what the page shows when a table's row for a span, a task or a handler is chosen: a histogram, a scatter
//! plot and the longest instances.
//!
//! Findings and table rows name their tasks and locks. Those names are turned into track ids here, so that the page
//! finds the rows of its timeline by the id of a track or a context, and never by a name.

use super::dots::MOST_OF_A_SUBJECT;
use super::{Html, TEXT_WIDTH};
use crate::analysis::statistics::Statistics;
use crate::analysis::summary::{Finding, Instance, Run, Timing, Waking};
use crate::model::contexts::ContextId;
use crate::output::tables::{self, Fit, explanations, sentences};
use crate::output::timeline::Moment;
use crate::trace::catalog::NameId;
use crate::trace::subject::SubjectKind;
use crate::trace::text::shortened;
use crate::trace::units::{duration, grouped};
use serde::Serialize;
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The limit on the rows of one table, which is divided equally among the runs.
const MAX_ROWS: usize = 800;
/// If the report has more timings than this, each explains only its longest instance, to keep the file small.
const FEW_TIMINGS: usize = 200;
const LONGEST_SHOWN: usize = 3;
/// The budget of scatter-plot dots, which is divided among the timings of all runs.
const MAX_DOTS: usize = 12_000;
const MAX_PARTS: usize = 12;
const BINS: usize = 40;

/// A histogram whose bins divide the range from the shortest to the longest time equally, on a linear or a log scale.
#[derive(Serialize)]
struct Bins {
    logarithmic: bool,
    counts: Vec<u64>,
}

/// The JSON for `runs[number]`, which is `Run` in `page/types.d.ts`. `runs` are all the runs that the report shows.
pub(super) fn describe(html: &Html, runs: &[Run], number: usize) -> Value {
    let run = &runs[number];
    let fit = Fit { rows: MAX_ROWS / runs.len(), name_width: TEXT_WIDTH, ..Fit::SCREEN };
    let mut by_name = BTreeMap::<&str, Vec<u32>>::new();
    for track in html.tracks.values().filter(|track| track.run == number) {
        by_name.entry(&track.name).or_default().push(track.id);
    }
    let tracks_of = |names: &[String]| {
        let named = names.iter().filter_map(|name| by_name.get(&*shortened(name, TEXT_WIDTH)));
        Vec::from_iter(named.flatten().copied())
    };

    // A task can have a row in several tables. Rows that stand for the same entries of `run.timing` share one timing,
    // so that it is stored only once. `groups` maps those entries to the timing's id and to its name, which is the
    // first cell of the first such row.
    let mut groups = BTreeMap::<Vec<usize>, (usize, String)>::new();
    let mut tables = Vec::new();
    for table in tables::of(run, fit) {
        let mut shown = json!(table);
        for (place, row) in table.rows.iter().enumerate() {
            if !row.timings.is_empty() {
                let (mut places, next) = (row.timings.clone(), groups.len());
                places.sort_unstable();
                let group = groups.entry(places).or_insert_with(|| (next, row.cells[0].clone()));
                shown["rows"][place]["timing"] = group.0.into();
            }
            if !row.subjects.is_empty() {
                shown["rows"][place]["tracks"] = tracks_of(&row.subjects).into();
            }
        }
        tables.push(shown);
    }
    let count = (groups.len() * runs.len()).max(1);
    let describe_group = |(places, (id, name)): (Vec<usize>, (usize, String))| {
        let members = Vec::from_iter(places.iter().map(|&place| &run.timing[place]));
        let keys = members.iter().map(|own| (subject_of(own), number));
        let dots = html.dots.of(keys, (MAX_DOTS / count).min(MOST_OF_A_SUBJECT));
        let dots = dots
            .into_iter()
            .map(|(begin, length, context)| (begin - html.offsets[number], length, context));
        let mut shown =
            timing(&name, &members, if count > FEW_TIMINGS { 1 } else { LONGEST_SHOWN });
        shown["dots"] = json!(dots.collect::<Vec<_>>());
        (id, shown)
    };
    let timings: BTreeMap<_, _> = groups.into_iter().map(describe_group).collect();

    let finding = |own: &Finding| {
        let mut shown = json!(own);
        shown["ts_ns"] = own.ts_ns.into();
        shown["tracks"] = [tracks_of(&own.subjects), tracks_of(&own.others)].concat().into();
        shown
    };
    let waking = |own: &Waking| {
        let waker =
            own.waker.as_deref().map_or("not traced".into(), |name| shortened(name, TEXT_WIDTH));
        json!([
            [waker, own.indices.0],
            [shortened(&own.task, TEXT_WIDTH), own.indices.1],
            own.count
        ])
    };
    let cores =
        run.cores.iter().filter(|core| core.busy_ns > 0 || !tables::is_hosted(run)).take(fit.rows);
    let fault = run.fault.as_ref().map(|crash| {
        json!({"ts_ns": crash.ts_ns, "details": sentences::fault_details(crash, fit), "last_events": sentences::last_events(crash, fit)})
    });
    let flames = run
        .flames
        .iter()
        .map(|flame| (shortened(&flame.name, TEXT_WIDTH), flame.depth, flame.samples));
    let lost = [run.loss.dropped, run.loss.ringless, run.loss.in_transit, run.loss.damaged_frames];
    json!({
        "start_ns": run.start_ns,
        "duration_ns": run.duration_ns,
        "heading": sentences::heading(run, &html.style.filter, fit),
        "findings": run.findings.iter().take(fit.rows).map(finding).collect::<Vec<_>>(),
        "wakings": run.wakers.iter().take(fit.rows).map(waking).collect::<Vec<_>>(),
        "fault": fault,
        "loss": sentences::loss(run),
        "has_loss": lost.iter().any(|&count| count > 0),
        "overhead": sentences::overhead(run),
        "cores": cores.collect::<Vec<_>>(),
        "tables": tables,
        "timings": timings,
        "flames": flames.collect::<Vec<_>>(),
        "samples": run.samples,
    })
}

fn subject_of(timing: &Timing) -> Moment {
    match timing.kind {
        SubjectKind::Span => Moment::Span(NameId(timing.index)),
        _ => Moment::Activation(ContextId(timing.index)),
    }
}

/// One timing for all `members` together, such as forty tasks of one name, or the same handler on each core. It
/// explains the longest `instances` among them.
fn timing(name: &str, members: &[&Timing], instances: usize) -> Value {
    let mut times = Statistics::default();
    members.iter().flat_map(|own| &own.response).for_each(|own| times.absorb(&own.statistics));
    let response = (times.moments.count > 0).then(|| {
        let all = &times.moments;
        json!({"count": all.count, "min_ns": all.min, "p50_ns": times.percentile(50.0), "max_ns": all.max, "bins": bins(&times)})
    });
    let mut worst = Vec::from_iter(members.iter().flat_map(|own| &own.worst));
    worst.sort_by_key(|own| Reverse(own.duration_ns));
    let is_span = members[0].kind == SubjectKind::Span;
    json!({
        "name": name,
        "isSpan": is_span,
        "response": response,
        "worst": worst.into_iter().take(instances).map(instance).collect::<Vec<_>>(),
    })
}

fn instance(instance: &Instance) -> Value {
    let mut shown = instance.clone();
    shown.parts.sort_by_key(|part| Reverse(part.ns));
    let smaller = shown.parts.split_off(shown.parts.len().min(MAX_PARTS));
    let mut tables = explanations::of_instance(
        &shown,
        Fit { rows: MAX_PARTS, name_width: 48, shows_each: false, rounds_parts: true },
    );
    if !smaller.is_empty() {
        let time = duration(smaller.iter().map(|part| part.ns).sum());
        tables[0]
            .notes
            .push(format!("{} smaller parts took {time}.", grouped(smaller.len() as u64)));
    }
    let place =
        format!("in {} on {}", shortened(&instance.context, 48), shortened(&instance.core, 48));
    json!({"start_ns": instance.start_ns, "duration_ns": instance.duration_ns, "complete": instance.complete, "context": instance.context_index, "place": place, "tables": tables})
}

fn bins(times: &Statistics) -> Bins {
    let (min_ns, max_ns) = (times.moments.min, times.moments.max);
    let logarithmic = max_ns / 20 > min_ns;
    let place = |nanos: u64| if logarithmic { (nanos as f64 + 1.0).ln() } else { nanos as f64 };
    let (least, width) = (place(min_ns), place(max_ns) - place(min_ns));
    let mut counts = vec![0; if width > 0.0 { BINS } else { 1 }];
    let buckets = times.buckets();
    for (index, &(lowest, count)) in buckets.iter().enumerate() {
        let value =
            if index + 1 == buckets.len() && index > 0 { max_ns } else { lowest.max(min_ns) };
        let bin = (((place(value) - least) / width * BINS as f64) as usize).min(counts.len() - 1);
        counts[bin] += count;
    }
    Bins { logarithmic, counts }
}
