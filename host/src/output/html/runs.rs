//! Each run as the report holds it: the terminal's sentences and tables, and a histogram for each timing.

use crate::analysis::summary::{Distribution, Instance, Run, Timing};
use crate::output::tables::{self, Fit, explanations, sentences};
use crate::trace::text::shortened;
use crate::trace::units::{exact, grouped};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// Of each table, over all runs.
const MAX_ROWS: usize = 800;
/// With more timings than this, each has only its longest instance.
const FEW_TIMINGS: usize = 200;
const MAX_PARTS: usize = 12;
const NAME_WIDTH: usize = 200;
const BINS: usize = 40;

/// Counts between the least and the most value.
#[derive(Serialize)]
struct Bins {
    logarithmic: bool,
    counts: Vec<u64>,
}

/// `runs` is how many the report has.
pub(super) fn describe(run: &Run, runs: usize, filter: &str) -> Value {
    let fit = Fit { rows: MAX_ROWS / runs, name_width: NAME_WIDTH, shows_each: false };
    let tables: Vec<_> = tables::of(run, fit).collect();
    let chosen: BTreeSet<_> =
        tables.iter().flat_map(|table| &table.rows).filter_map(|row| row.timing).collect();
    let instances = if chosen.len() * runs > FEW_TIMINGS { 1 } else { usize::MAX };
    let timings: BTreeMap<_, _> =
        chosen.into_iter().map(|place| (place, timing(&run.timing[place], instances))).collect();
    let cores =
        run.cores.iter().filter(|core| core.busy_ns > 0 || !tables::is_hosted(run)).take(fit.rows);
    let fault = run.fault.as_ref().map(|crash| {
        json!({"ts_ns": crash.ts_ns, "details": sentences::fault_details(crash, fit), "last_events": sentences::last_events(crash, fit)})
    });
    let flames = run
        .flames
        .iter()
        .map(|flame| (shortened(&flame.name, NAME_WIDTH), flame.depth, flame.samples));
    let lost = [run.loss.dropped, run.loss.ringless, run.loss.in_transit, run.loss.damaged_frames];
    json!({
        "start_ns": run.start_ns,
        "duration_ns": run.duration_ns,
        "heading": sentences::heading(run, filter, fit),
        "findings": run.findings.iter().take(fit.rows).collect::<Vec<_>>(),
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

fn timing(timing: &Timing, instances: usize) -> Value {
    let response = timing.response.as_ref().filter(|response| response.count > 0);
    json!({
        "name": shortened(&timing.name, NAME_WIDTH),
        "response": response,
        "bins": response.map(bins),
        "worst": timing.worst.iter().take(instances).map(instance).collect::<Vec<_>>(),
    })
}

fn instance(instance: &Instance) -> Value {
    let mut shown = instance.clone();
    shown.parts.sort_by_key(|part| std::cmp::Reverse(part.ns));
    let smaller = shown.parts.split_off(shown.parts.len().min(MAX_PARTS));
    let mut tables = explanations::of_instance(
        &shown,
        Fit { rows: MAX_PARTS, name_width: 48, shows_each: false },
    );
    if !smaller.is_empty() {
        let micros = exact(smaller.iter().map(|part| part.ns as i64).sum(), 3);
        tables[0]
            .notes
            .push(format!("{} smaller parts took {micros} us.", grouped(smaller.len() as u64)));
    }
    let place =
        format!("in {} on {}", shortened(&instance.context, 48), shortened(&instance.core, 48));
    json!({"start_ns": instance.start_ns, "duration_ns": instance.duration_ns, "complete": instance.complete, "place": place, "tables": tables})
}

fn bins(times: &Distribution) -> Bins {
    let logarithmic = times.max_ns / 20 > times.min_ns;
    let place = |nanos: u64| if logarithmic { (nanos as f64 + 1.0).ln() } else { nanos as f64 };
    let (least, width) = (place(times.min_ns), place(times.max_ns) - place(times.min_ns));
    let mut counts = vec![0; if width > 0.0 { BINS } else { 1 }];
    let buckets = times.statistics.buckets();
    for (index, &(lowest, count)) in buckets.iter().enumerate() {
        let value = if index + 1 == buckets.len() && index > 0 {
            times.max_ns
        } else {
            lowest.max(times.min_ns)
        };
        let bin = (((place(value) - least) / width * BINS as f64) as usize).min(counts.len() - 1);
        counts[bin] += count;
    }
    Bins { logarithmic, counts }
}
