//! The summary as the report holds it: bounded, and with a histogram for each timing.

use crate::analysis::summary::{Distribution, Summary};
use crate::trace::text::shortened;
use crate::trace::units::grouped;
use serde::Serialize;

/// Of each table, over all runs.
const MAX_ROWS: usize = 800;
const MAX_PARTS: usize = 12;
const NAME_WIDTH: usize = 200;
const BINS: usize = 40;

/// Counts between the least and the most value.
#[derive(Serialize)]
pub(super) struct Bins {
    logarithmic: bool,
    counts: Vec<u64>,
}

/// With notes of what is left out.
pub(super) fn trimmed(summary: &Summary, max_runs: usize) -> (Summary, Vec<String>) {
    let runs = summary.runs[..summary.runs.len().min(max_runs)].to_vec();
    let mut trimmed =
        Summary { runs, warnings: summary.warnings.clone(), declared: Vec::new(), ..*summary };
    let (limit, mut is_cut) = (MAX_ROWS / trimmed.runs.len().max(1), false);
    for run in &mut trimmed.runs {
        is_cut |= [run.spans.len(), run.contexts.len(), run.cores.len(), run.stages.len()]
            .iter()
            .any(|&rows| rows > limit);
        run.spans.truncate(limit);
        run.contexts.truncate(limit);
        run.cores.truncate(limit);
        run.stages.truncate(limit);
        run.flows.truncate(limit);
        run.buses.truncate(limit);
        run.fault.iter_mut().for_each(|fault| fault.open_spans.truncate(MAX_PARTS));
        let (spans, contexts) = std::mem::take(&mut run.timing)
            .into_iter()
            .partition::<Vec<_>, _>(|own| own.kind == "span");
        run.timing =
            contexts.into_iter().take(limit).chain(spans.into_iter().take(limit)).collect();
        for timing in &mut run.timing {
            timing.worst.truncate(if limit.min(run.spans.len()) > 200 { 1 } else { usize::MAX });
            for instance in &mut timing.worst {
                instance.parts.sort_by_key(|part| std::cmp::Reverse(part.ns));
                instance.parts.truncate(MAX_PARTS);
                instance.parts.iter_mut().for_each(|part| part.name = shortened(&part.name, 48));
            }
        }
        let names = run
            .spans
            .iter_mut()
            .map(|own| &mut own.name)
            .chain(run.timing.iter_mut().map(|own| &mut own.name));
        names
            .chain(run.flows.iter_mut().map(|own| &mut own.name))
            .for_each(|name| *name = shortened(name, NAME_WIDTH));
    }
    let mut notes = Vec::new();
    let all = grouped(summary.runs.len() as u64);
    notes.extend(
        (summary.runs.len() > max_runs)
            .then(|| format!("The report has only the first {max_runs} of {all} runs.")),
    );
    notes.extend(
        is_cut.then(|| {
            format!("Each table has only its first {limit} rows. A filter chooses others.")
        }),
    );
    (trimmed, notes)
}

/// By run, and in the order of its timings.
pub(super) fn histograms(summary: &Summary) -> Vec<Vec<Option<Bins>>> {
    summary
        .runs
        .iter()
        .map(|run| run.timing.iter().map(|own| own.response.as_ref().map(bins)).collect())
        .collect()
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
