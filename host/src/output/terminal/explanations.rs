//! What `--explain` prints in place of the summary.

use super::{rendered, see_it, warnings};
use crate::analysis::summary::{Instance, Lock, Queue, Run, Stage, Summary, Timing};
use crate::output::Style;
use crate::output::tables::{Fit, Table, explanations, sentences, waits};
use crate::trace::subject::SubjectKind;
use crate::trace::text::{matches, shortened, with_id};
use crate::trace::units::{counted, duration, grouped, signed_duration};
use rustc_hash::FxHashMap;

const NAME_WIDTH: usize = 64;
/// The suggested `--from` and `--to` for a queue lie this many nanoseconds either side of its worst moment.
const MARGIN: i64 = 1_000_000;

pub(in crate::output) fn text(summary: &Summary, style: &Style) -> String {
    let mut text = String::new();
    for (index, run) in summary.runs.iter().enumerate() {
        if summary.runs.len() > 1 {
            text += &format!("Run {index}:\n");
        }
        let parts = of_run(run, style);
        text += &if parts.is_empty() {
            "No instance took any time, so none can be explained.\n".into()
        } else {
            parts.join("\n")
        };
        text += &format!("\n{}\n", sentences::loss(run));
    }
    text + &warnings(summary)
}

fn of_run(run: &Run, &Style { ref explain, fit, .. }: &Style) -> Vec<String> {
    let is_asked = |name: &str| explain.iter().any(|pattern| matches(pattern, name));
    let timings: Vec<_> = run.timing.iter().filter(|timing| !timing.worst.is_empty()).collect();
    let mut sharing = FxHashMap::<_, u32>::default();
    run.timing.iter().for_each(|own| *sharing.entry((own.kind, &own.name)).or_default() += 1);
    let mut parts: Vec<_> =
        timings.iter().map(|own| timing(own, sharing[&(own.kind, &own.name)] > 1, fit)).collect();
    parts.extend(run.stages.iter().filter(|own| is_asked(&own.name)).map(|own| stage(own, fit)));
    parts.extend(run.locks.iter().filter(|own| is_asked(&own.name)).map(|own| lock(own, fit)));
    parts.extend(run.queues.iter().filter(|own| is_asked(&own.name)).map(|own| queue(own, fit)));
    let has_idled = run.cores.iter().any(|core| core.idle_ns > 0);
    parts.extend((has_idled && is_asked("idle")).then(|| idle(run, fit)));
    parts
}

fn idle(run: &Run, fit: Fit) -> String {
    if run.cores.iter().all(|core| core.wake_ups.is_none()) {
        return "idle: the clock measures no sleep, so wake-ups cannot be told.\n".into();
    }
    let count: u64 = run.wake_ups.iter().map(|cause| cause.count).sum();
    let rate: f64 = run.wake_ups.iter().map(|cause| cause.per_second).sum();
    let longest = run.wake_ups.iter().max_by_key(|cause| cause.max_awake_ns);
    let view = |[begin, end]: [i64; 2]| {
        let margin = (end - begin) / 10 + 1;
        format!(
            "   The longest time awake: {}\n",
            see_it([begin - margin, end + margin]).to_lowercase()
        )
    };
    format!(
        "idle: {} in {}, or {rate:.1} a second\n{}{}",
        counted(count, "wake-up"),
        duration(run.known_ns()),
        indented(&waits::wake_ups(run, fit)),
        longest.map(|cause| view(cause.longest_ns)).unwrap_or_default()
    )
}

fn indented(table: &Table) -> String {
    if table.is_empty() {
        String::new()
    } else {
        textwrap::indent(&rendered(table, None), "   ") + "\n"
    }
}

fn timing(timing: &Timing, shares_name: bool, fit: Fit) -> String {
    let name = shortened(&timing.name, NAME_WIDTH);
    let name = timing
        .id
        .filter(|_| shares_name && timing.kind == SubjectKind::Task)
        .map_or(name.clone(), |id| with_id(&name, id));
    let instances = match timing.response.as_ref().filter(|own| own.count > 0) {
        Some(own) => format!("{}, median {}", counted(own.count, "instance"), duration(own.p50_ns)),
        None => "no instance is complete".into(),
    };
    let heading = format!("{name} ({}): {instances}. The longest:\n", timing.kind.as_str());
    heading
        + &(1..).zip(&timing.worst).map(|(rank, own)| instance(rank, own, fit)).collect::<String>()
}

fn instance(rank: u32, instance: &Instance, fit: Fit) -> String {
    let Instance { start_ns, duration_ns, from, to, .. } = instance;
    let [context, core] =
        [&instance.context, &instance.core].map(|name| shortened(name, fit.name_width));
    let tables: String = explanations::of_instance(instance, fit).iter().map(indented).collect();
    format!(
        "\n{rank}. {} at {}, in {context} on {core}{}\n{tables}   See it with --from {from} --to {to}\n",
        duration(*duration_ns),
        signed_duration(*start_ns),
        if instance.complete { "" } else { ", and it had not ended" },
    )
}

fn stage(stage: &Stage, fit: Fit) -> String {
    format!(
        "{} (stage): {} at {}\n{}   {}\n",
        shortened(&stage.name, NAME_WIDTH),
        explanations::bounded(stage.duration_ns, stage.certainty),
        signed_duration(stage.start_ns),
        indented(&explanations::of_stage(stage, fit)),
        see_it([stage.start_ns, stage.start_ns + stage.duration_ns as i64])
    )
}

fn lock(lock: &Lock, fit: Fit) -> String {
    let view = |[begin, end]: [i64; 2]| {
        let margin = (end - begin) / 10 + 1;
        format!("   {}\n", see_it([begin - margin, end + margin]))
    };
    format!(
        "{} ({}): taken {}, waited for {}, held for {}\n{}{}",
        shortened(&lock.name, NAME_WIDTH),
        lock.kind,
        counted(lock.count, "time"),
        counted(lock.contended, "time"),
        match lock.unfinished_hold_ns > lock.max_hold_ns {
            true => format!("more than {}", duration(lock.unfinished_hold_ns)),
            false => format!("at most {}", duration(lock.max_hold_ns)),
        },
        indented(&explanations::of_lock(lock, fit)),
        lock.worst_ns.map(view).unwrap_or_default()
    )
}

fn queue(queue: &Queue, fit: Fit) -> String {
    format!(
        "{} ({}): its peak is {}{}, and {} failed\n{}{}   {}\n",
        shortened(&queue.name, NAME_WIDTH),
        queue.kind,
        queue.peak.map_or("not known".into(), |peak| grouped(peak.into())),
        queue
            .capacity
            .map_or(String::new(), |capacity| format!(" of {}", grouped(capacity.into()))),
        counted(queue.failed_sends, "send"),
        indented(&explanations::of_queue(queue, fit)),
        indented(&explanations::of_routes(queue, fit)),
        see_it([queue.worst_ns - MARGIN, queue.worst_ns + MARGIN])
    )
}
