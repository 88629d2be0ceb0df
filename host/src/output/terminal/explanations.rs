//! What `--explain` prints in place of the summary.

use super::{NAME_WIDTH, write_loss, write_warnings};
use crate::analysis::summary::{Instance, Part, Summary, Timing};
use crate::output::{Sink, table};
use crate::trace::text::{shortened, with_id};
use crate::trace::units::{counted, duration, exact, grouped, percent, signed_duration};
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
        if explained.is_empty() {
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
    let row = |part: &Part| {
        let name = shortened(&part.name, NAME_WIDTH);
        let what = match part.kind {
            "own" => "its own code".into(),
            "child" if name.is_empty() => "spans that cross its edge".into(),
            "child" => format!("span {name}"),
            "preempted" => format!("preempted by {name}"),
            _ if name.is_empty() => "waiting".into(),
            _ => format!("waiting, {name}"),
        };
        let bar =
            "█".repeat((part.ns as f64 * BAR_WIDTH as f64 / *duration_ns as f64).round() as usize);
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
            percent(part.ns, *duration_ns),
        ]
    };
    writeln!(
        sink,
        "{}",
        table::render(
            2,
            &["   Spent on", "", "Times", "us", "Share"],
            instance.parts.iter().map(row)
        )
    );
    writeln!(sink, "   See it with --from {from} --to {to}");
}
