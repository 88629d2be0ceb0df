//! The table of tasks and interrupts, with a small timeline of block characters in each row, and the table of the
//! cores' loads. Tasks of one name share a row, unless the reader asked for all rows.

use super::table::{Fit, NONE, Row, Table, figure, or_none, picture, text};
use crate::analysis::strip::Strip;
use crate::analysis::summary::{ContextLoad, CoreLoad, Run};
use crate::trace::subject::SubjectKind;
use crate::trace::text::with_id;
use crate::trace::units::{duration, grouped, percent, signed_duration};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub(super) const TIMELINE_WIDTH: usize = 48;
/// With more cores than this, each handler and the idle time get one row for all cores, and not a row for each core.
pub(super) const MAX_CORES_APART: usize = 4;

/// The contexts that share one row of the table, or else the idle or the unknown time of some cores.
struct Group<'a> {
    name: String,
    kind: String,
    /// The core's name, or `None` if the row covers several cores.
    core: Option<&'a str>,
    strips: Vec<&'a Strip>,
    nanos: u64,
    /// The part of `nanos` that was spent in user mode. `None` if the row is not about tasks.
    user_nanos: Option<u64>,
    /// The ids of the row's contexts, by which their timings are found.
    indices: Vec<u32>,
}

/// The name of a row for `count` tasks of one name, such as `worker ×3`. A given `id` is added, as in `worker#2`.
pub(super) fn label(name: &str, count: u32, id: Option<u64>, fit: Fit) -> String {
    let name = fit.name(name);
    let name = id.map_or(name.clone(), |id| with_id(&name, id));
    if count > 1 { format!("{name} ×{}", grouped(count.into())) } else { name }
}

/// Whether the run has only threads. An operating system preempts those without the trace showing it, so neither their
/// CPU time nor any load is known.
pub(in crate::output) fn is_hosted(run: &Run) -> bool {
    (!run.contexts.is_empty() || run.imported.is_some())
        && run.contexts.iter().all(|context| context.wall_ns.is_some())
}

/// Whether the run is only a boot log. Its threads exist only to hold its spans, so they get no rows.
fn is_boot_log(run: &Run) -> bool {
    run.boot.is_some() && is_hosted(run)
}

pub(super) fn contexts(run: &Run, fit: Fit) -> Table {
    let mut groups = if is_boot_log(run) { Vec::new() } else { context_groups(run, fit) };
    let hidden = groups.len().saturating_sub(fit.rows);
    groups.truncate(fit.rows);
    if !is_hosted(run) {
        groups.extend(idle_and_unknown(run));
    }
    if run.boot.is_some() {
        let is_lane =
            |core| run.contexts.iter().any(|own| own.wall_ns.is_some() && own.core == core);
        groups.retain(|group| !group.core.is_some_and(is_lane));
    }
    let places: FxHashMap<_, _> =
        run.cores.iter().map(|core| core.name.as_str()).zip(0..).collect();
    groups.sort_by_key(|group| group.core.and_then(|core| places.get(core)));
    let timings = run.timing.iter().enumerate().filter(|(_, own)| own.kind != SubjectKind::Span);
    let timings: FxHashMap<_, _> = timings.map(|(place, own)| (own.index, place)).collect();
    let row = |group: &Group| Row {
        timings: group.indices.iter().filter_map(|index| timings.get(index).copied()).collect(),
        ..Row::of(cells(run, group, fit))
    };
    let columns = [
        text("Context", "A task, an interrupt or a thread. ×N is how many have the name"),
        text("Kind", "With its own priority, if the firmware gave one"),
        picture("Timeline", "When it ran, over the whole run"),
        figure(
            if is_hosted(run) { "Wall time" } else { "Time" },
            "How long it ran. A thread's is how long it lived",
        ),
        figure("Share", "Of the run's time"),
        figure("User", "The part of its time that was in user mode").optional(),
        figure("Kernel", "The rest").optional(),
    ];
    Table {
        hidden,
        ..Table::new("contexts", "Tasks and interrupts", columns).with_rows(
            &groups,
            usize::MAX,
            row,
        )
    }
}

pub(super) fn cores(run: &Run, fit: Fit) -> Table {
    let columns = [
        text("Core", "Each is shown whole, whatever the filter"),
        figure("Busy", "In a task or an interrupt"),
        figure("User", "The part of that in user mode").optional(),
        figure("Kernel", "The part in the kernel and its handlers").optional(),
        figure("Firmware", "The part that firmware beneath the kernel took").optional(),
        figure("Idle", "Idle, with no interrupt running"),
        figure("Unknown", "In a gap, or outside what the capture holds of the core"),
        figure("Covers", "What the capture holds of the core").optional(),
    ];
    let mut table = Table::new("loads", "Cores", columns);
    if is_hosted(run) {
        let note = match run.imported {
            Some(_) if run.contexts.is_empty() => "The load is unknown.",
            Some(_) => "A thread's time is that in its spans. The load is unknown.",
            None => {
                "The OS preempts threads unseen: no time here is CPU time, and the load is unknown."
            }
        };
        table.notes.extend((!is_boot_log(run)).then(|| note.into()));
        return table;
    }
    let is_post_mortem = run.loss.overwritten > 0 || !run.found_at.is_empty();
    let row = |core: &&CoreLoad| {
        let [busy, idle, unknown] = [core.busy_ns, core.idle_ns, core.unknown_ns]
            .map(|nanos| percent(nanos, run.duration_ns));
        let has_firmware = run.cores.iter().any(|core| core.firmware_ns > 0);
        let [user, kernel, firmware] = [
            (core.user_ns, run.tells_modes()),
            (core.busy_ns - core.user_ns - core.firmware_ns, run.tells_modes()),
            (core.firmware_ns, has_firmware),
        ]
        .map(|(nanos, is_told)| or_none(is_told.then(|| percent(nanos, run.duration_ns))));
        let covers = core
            .covers_ns
            .map_or("nothing".into(), |times| times.map(signed_duration).join(" to "));
        Row::of([
            fit.name(&core.name),
            busy,
            user,
            kernel,
            firmware,
            idle,
            unknown,
            if is_post_mortem { covers } else { NONE.into() },
        ])
    };
    let threads: FxHashSet<_> =
        run.contexts.iter().filter(|own| own.wall_ns.is_some()).map(|own| &own.core).collect();
    let cpus: Vec<_> = run.cores.iter().filter(|core| !threads.contains(&core.name)).collect();
    table.with_rows(&cpus, fit.rows, row)
}

/// Groups the run's contexts into rows, the longest-running first.
fn context_groups(run: &Run, fit: Fit) -> Vec<Group<'_>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for context in &run.contexts {
        // Each cause of a trap into firmware is a context. The firmware table lists them, so here they share one row.
        let name = if context.kind == SubjectKind::Firmware { "firmware" } else { &context.name };
        by_name.entry((name, context.kind)).or_default().push(context);
    }
    let mut rows = Vec::new();
    for mut same in by_name.into_values() {
        same.sort_by_key(|context| context.index);
        let each: Vec<_> = same.chunk_by(|a, b| a.index == b.index).collect();
        let is_one_a_core = same[0].kind != SubjectKind::Task || same[0].id == Some(0);
        let stays = each.len() == same.len() && run.cores.len() <= MAX_CORES_APART;
        if same[0].kind == SubjectKind::Firmware {
            rows.push(Group {
                name: "firmware".into(),
                indices: Vec::new(),
                ..group(&same, 1, None, fit)
            });
        } else if is_one_a_core && !is_hosted(run) {
            match stays {
                true => rows.extend(each.iter().map(|own| group(own, 1, None, fit))),
                false => rows.push(group(&same, 1, None, fit)),
            }
        } else if fit.shows_each && each.len() > 1 {
            rows.extend(each.iter().map(|own| group(own, own[0].tasks, own[0].id, fit)));
        } else {
            rows.push(group(&same, each.iter().map(|own| own[0].tasks).sum(), None, fit));
        }
    }
    rows.sort_by_key(|row| Reverse(row.nanos));
    rows
}

fn group<'a>(loads: &[&'a ContextLoad], tasks: u32, id: Option<u64>, fit: Fit) -> Group<'a> {
    let first = loads[0];
    let priority =
        first.priority.filter(|_| loads.iter().all(|own| own.priority == first.priority));
    let times = loads.iter().map(|own| own.wall_ns.unwrap_or(own.run_ns));
    Group {
        indices: loads.chunk_by(|a, b| a.index == b.index).map(|own| own[0].index).collect(),
        name: label(&first.name, tasks, id, fit),
        kind: match priority {
            Some(priority) => format!("{}, priority {priority}", first.kind.as_str()),
            None => first.kind.as_str().into(),
        },
        core: loads.iter().all(|own| own.core == first.core).then_some(&first.core),
        strips: loads.iter().map(|own| &own.strip).collect(),
        nanos: times.fold(0, u64::saturating_add),
        user_nanos: (first.kind == SubjectKind::Task)
            .then(|| loads.iter().map(|own| own.user_ns).fold(0, u64::saturating_add)),
    }
}

fn idle_and_unknown(run: &Run) -> Vec<Group<'_>> {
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
                rows.push(Group {
                    name: name.into(),
                    kind: String::new(),
                    core,
                    strips,
                    nanos,
                    user_nanos: None,
                    indices: Vec::new(),
                });
            }
        }
    }
    rows
}

/// The cells of one row. If the row covers several cores, its share and its bars are relative to the time of all cores
/// together.
fn cells(run: &Run, row: &Group, fit: Fit) -> Vec<String> {
    let (name, cores) = match row.core {
        Some(core) if is_hosted(run) && run.imported.is_some() => (fit.long_name(core), 1),
        _ if is_hosted(run) => (row.name.clone(), row.strips.len()),
        Some(_) if run.cores.len() == 1 => (row.name.clone(), 1),
        Some(core) => (format!("{}: {}", fit.name(core), row.name), 1),
        None => (format!("all cores: {}", row.name), run.cores.len()),
    };
    let mut shares = [0.0; TIMELINE_WIDTH];
    for strip in &row.strips {
        let own = strip.shares(run.start_ns, run.start_ns + run.duration_ns as i64, TIMELINE_WIDTH);
        shares.iter_mut().zip(own).for_each(|(sum, own)| *sum += own / cores as f64);
    }
    let bars = format!("|{}|", shares.into_iter().map(bar).collect::<String>());
    let share = percent(row.nanos, run.duration_ns.saturating_mul(cores as u64));
    let user = row.user_nanos.filter(|_| run.tells_modes());
    let [user, kernel] = [user, user.map(|user| row.nanos.saturating_sub(user))]
        .map(|own| or_none(own.map(duration)));
    vec![name, row.kind.clone(), bars, duration(row.nanos), share, user, kernel]
}

/// The block character for a share from 0 to 1. Any share above zero gets at least the lowest block, so that brief
/// activity stays visible.
fn bar(share: f64) -> char {
    const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    BARS[if share > 0.0 { ((share * 8.0).round() as usize).clamp(1, 8) } else { 0 }]
}
