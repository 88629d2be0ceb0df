//! What `--explain` prints in place of the summary.

use super::boot::bounded;
use super::{NAME_WIDTH, write_loss, write_warnings};
use crate::analysis::summary::{Instance, Part, Stage, Summary, Timing};
use crate::output::{Sink, table};
use crate::trace::text::{shortened, with_id};
use crate::trace::units::{counted, duration, exact, grouped, percent, signed_duration, typed};
use rustc_hash::FxHashMap;

const BAR_WIDTH: u64 = 24;

pub(crate) fn write(summary: &Summary, sink: &mut Sink) {
    for (index, run) in summary.runs.iter().enumerate() {
        if summary.runs.len() > 1 {
            writeln!(sink, "Run {index}:");
        }
        let explained: Vec<_> =
            run.timing.iter().filter(|timing| !timing.worst.is_empty()).collect();
        let mut sharing = FxHashMap::<_, u32>::default();
        explained.iter().for_each(|own| *sharing.entry((own.kind, &own.name)).or_default() += 1);
        for (index, timing) in explained.iter().enumerate() {
            write!(sink, "{}", if index == 0 { "" } else { "\n" });
            write_heading(timing, sharing[&(timing.kind, &timing.name)] > 1, sink);
            (1..)
                .zip(&timing.worst)
                .for_each(|(rank, instance)| write_instance(rank, instance, sink));
        }
        run.explained_stages.iter().for_each(|&place| write_stage(&run.stages[place], sink));
        if explained.is_empty() && run.explained_stages.is_empty() {
            writeln!(sink, "No instance is complete, so none can be explained.");
        }
        write_loss(run, sink);
    }
    write_warnings(summary, sink);
}

fn write_heading(timing: &Timing, shares_name: bool, sink: &mut Sink) {
    let Some(response) = &timing.response else { return };
    let (name, count) =
        (shortened(&timing.name, 2 * NAME_WIDTH), counted(response.count, "instance"));
    let id = timing.id.filter(|_| shares_name && timing.kind == "task");
    let name = id.map_or(name.clone(), |id| with_id(&name, id));
    writeln!(
        sink,
        "{name} ({}): {count}, median {}. The longest:",
        timing.kind,
        duration(response.p50_ns)
    );
}

fn write_instance(rank: u32, instance: &Instance, sink: &mut Sink) {
    let Instance { start_ns, duration_ns, from, to, .. } = instance;
    let (context, core) =
        (shortened(&instance.context, NAME_WIDTH), shortened(&instance.core, NAME_WIDTH));
    writeln!(
        sink,
        "\n{rank}. {} at {}, in {context} on {core}",
        duration(*duration_ns),
        signed_duration(*start_ns)
    );
    write_parts(&instance.parts, *duration_ns, sink);
    writeln!(sink, "   See it with --from {from} --to {to}");
}

fn write_stage(stage: &Stage, sink: &mut Sink) {
    let (name, length) =
        (shortened(&stage.name, NAME_WIDTH), bounded(stage.duration_ns, stage.certainty));
    writeln!(sink, "{name} (stage): {length} at {}", signed_duration(stage.start_ns));
    let named: u64 = stage.longest_inside.iter().map(|part| part.ns).sum();
    let rest = [("rest", stage.duration_ns - stage.self_ns - named), ("outside", stage.self_ns)];
    let rest = rest.into_iter().filter(|(_, ns)| *ns > 0);
    let mut parts = stage.longest_inside.clone();
    parts.extend(rest.map(|(kind, ns)| Part { kind, name: String::new(), ns, count: 1 }));
    write_parts(&parts, stage.duration_ns, sink);
    let end = stage.start_ns + stage.duration_ns as i64;
    writeln!(sink, "   See it with --from {} --to {}\n", typed(stage.start_ns.max(0)), typed(end));
}

fn write_parts(parts: &[Part], duration_ns: u64, sink: &mut Sink) {
    let row = |part: &Part| {
        let name = shortened(&part.name, NAME_WIDTH);
        let what = match part.kind {
            "own" => "its own code".into(),
            "child" if name.is_empty() => "spans that cross its edge".into(),
            "child" => format!("span {name}"),
            "stage" => format!("stage {name}"),
            "rest" => "other spans and stages".into(),
            "outside" => "outside any span".into(),
            "preempted" => format!("preempted by {name}"),
            _ if name.is_empty() => "waiting".into(),
            _ => format!("waiting, {name}"),
        };
        let bar =
            "█".repeat((part.ns as f64 * BAR_WIDTH as f64 / duration_ns as f64).round() as usize);
        let times = if ["child", "preempted"].contains(&part.kind) {
            grouped(part.count)
        } else {
            String::new()
        };
        vec![
            format!("   {what}"),
            bar,
            times,
            exact(part.ns as i64, 3),
            percent(part.ns, duration_ns),
        ]
    };
    writeln!(
        sink,
        "{}",
        table::render(2, &["   Spent on", "", "Times", "us", "Share"], parts.iter().map(row))
    );
}
