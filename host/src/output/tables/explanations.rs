//! The tables that explain one subject: where the time of a boot stage, or of one instance of a span, a task or a
//! handler, went, and who used a lock or a queue.
//!
//! The time is split into *parts*, which must add up to the whole. A part that is a wait may have a *chain*: the parts
//! that the task which ended the wait spent its own time on meanwhile. A chain is shown indented under its wait.

pub(crate) use super::boot::bounded;
use super::table::{Fit, Row, Table, figure, or_none, picture, text};
use crate::analysis::summary::{
    Instance, Lock, LockWaiter, OwnFunction, Part, PartKind, Queue, QueueRoute, QueueUser, Stage,
    WakerKind,
};
use crate::trace::units::{duration, exact, grouped, percent, signed_duration};

const BAR_WIDTH: f64 = 24.0;
/// A part of a chain that is shorter than the whole time divided by this number counts as small. See `add_chain`.
const SMALLEST_SHARE: u64 = 100;

pub(crate) fn of_instance(instance: &Instance, fit: Fit) -> Vec<Table> {
    let all: u64 = instance.functions.iter().map(|own| own.samples).sum();
    let row = |own: &OwnFunction| {
        let source = or_none(own.source.as_deref().map(|source| fit.long_name(source)));
        Row::of([fit.long_name(&own.name), grouped(own.samples), percent(own.samples, all), source])
    };
    let columns = [
        text("Its own code", "By the samples that fell in this instance"),
        figure("Samples", "In that function"),
        figure("Share", "Of those in its own code"),
        text("Hottest line", "The line with the most samples").optional(),
    ];
    let functions = Table::new("own-code", "Its own code", columns).with_rows(
        &instance.functions,
        fit.rows,
        row,
    );
    let tables = [parts(&instance.parts, instance.duration_ns, fit), functions];
    tables.into_iter().filter(|table| !table.is_empty()).collect()
}

pub(crate) fn of_stage(stage: &Stage, fit: Fit) -> Table {
    let named: u64 = stage.longest_inside.iter().map(|part| part.ns).sum();
    let rest = [
        (PartKind::Rest, stage.duration_ns - stage.self_ns - named),
        (PartKind::Outside, stage.self_ns),
    ];
    let mut all = stage.longest_inside.clone();
    all.extend(
        rest.into_iter().filter(|(_, ns)| *ns > 0).map(|(kind, ns)| Part::new(kind, "", ns, 1)),
    );
    parts(&all, stage.duration_ns, fit)
}

fn parts(parts: &[Part], duration_ns: u64, fit: Fit) -> Table {
    let mut lines = Vec::new();
    for part in parts {
        lines.push(Line::of(part, 0, fit));
        add_chain(
            &mut lines,
            part,
            1,
            if fit.shows_each { 0 } else { duration_ns / SMALLEST_SHARE },
            fit,
        );
    }
    let row = |line: &Line| {
        let share = line.ns as f64 / duration_ns.max(1) as f64;
        let cells = [
            format!("{}{}", "│ ".repeat(line.depth), line.what),
            "█".repeat((share * BAR_WIDTH).round() as usize),
            line.times.map(grouped).unwrap_or_default(),
            if fit.rounds_parts { duration(line.ns) } else { exact(line.ns as i64, 3) },
            percent(line.ns, duration_ns),
        ];
        Row { bar: Some([0.0, share]), ..Row::of(cells) }
    };
    let columns = [
        text("Spent on", "These add up to the whole, and those under a wait add up to that wait"),
        picture("", "Its share"),
        figure("Times", "How many spans, stretches or waits it is made of"),
        if fit.rounds_parts { figure("Time", "In all") } else { figure("us", "In microseconds") },
        figure("Share", "Of the whole"),
    ];
    // The rows must add up to the whole, so `fit.rows` does not limit them.
    Table::new("parts", "Spent on", columns).with_rows(&lines, usize::MAX, row)
}

/// One row of a "Spent on" table. `depth` is the number of waits that it is nested under.
struct Line {
    what: String,
    depth: usize,
    times: Option<u64>,
    ns: u64,
}

impl Line {
    fn of(part: &Part, depth: usize, fit: Fit) -> Self {
        let name = fit.name(&part.name);
        let what = match part.kind {
            PartKind::Own if name.is_empty() => "its own code".into(),
            PartKind::Own => format!("{name} running"),
            PartKind::Child if name.is_empty() => "spans that cross its edge".into(),
            PartKind::Child => format!("span {name}"),
            PartKind::Stage => format!("stage {name}"),
            PartKind::Rest if depth > 0 => "not followed".into(),
            PartKind::Rest => "other spans and stages".into(),
            PartKind::Outside => "outside any span".into(),
            PartKind::Preempted => format!("preempted by {name}"),
            PartKind::Behind if name.is_empty() => "ready, and behind nothing".into(),
            PartKind::Behind => format!("behind {name}"),
            PartKind::Gap => "not known: events are missing".into(),
            PartKind::Waiting => wait(part, fit),
        };
        let is_counted = part.ended_by.is_some()
            || matches!(part.kind, PartKind::Child | PartKind::Preempted | PartKind::Behind);
        Self { what, depth, times: is_counted.then_some(part.count), ns: part.ns }
    }
}

fn wait(part: &Part, fit: Fit) -> String {
    let waker = fit.name(part.waker.as_deref().unwrap_or_default());
    let mut words = match part.ended_by {
        None => "waiting".into(),
        Some(WakerKind::Task) => format!("waiting for {waker}"),
        Some(WakerKind::Interrupt) => format!("waiting for the interrupt {waker}"),
        Some(WakerKind::Timeout) => "waiting for a timeout".into(),
    };
    words.extend((!part.name.is_empty()).then(|| format!(", {}", fit.long_name(&part.name))));
    words
}

/// Adds the lines for the chain of `wait`. Parts shorter than `least` come last, and their own chains are not shown. If
/// there are several such parts, they share one line.
fn add_chain(lines: &mut Vec<Line>, wait: &Part, depth: usize, least: u64, fit: Fit) {
    let (small, large): (Vec<_>, Vec<_>) = wait.chain.iter().partition(|part| part.ns < least);
    for part in large {
        lines.push(Line::of(part, depth, fit));
        add_chain(lines, part, depth + 1, least, fit);
    }
    match small[..] {
        _ if wait.ns < least => {}
        [] => {}
        [only] => lines.push(Line::of(only, depth, fit)),
        _ => {
            let (what, ns) =
                (format!("{} smaller parts", small.len()), small.iter().map(|part| part.ns).sum());
            lines.push(Line { what, depth, times: None, ns });
        }
    }
}

pub(crate) fn of_lock(lock: &Lock, fit: Fit) -> Table {
    let row = |waiter: &LockWaiter| {
        let time = |nanos| format!("{}{}", if waiter.complete { "" } else { ">" }, duration(nanos));
        let behind = or_none(waiter.behind.as_deref().map(|holder| fit.name(holder)));
        let cells = [
            fit.name(&waiter.name),
            behind,
            grouped(waiter.count),
            time(waiter.wait_ns),
            time(waiter.max_wait_ns),
            signed_duration(waiter.start_ns),
        ];
        Row::of(cells)
    };
    let columns = [
        text("Waiter", "The task or interrupt that waited"),
        text("Behind", "Who held the lock when the wait began"),
        figure("Waits", "How many"),
        figure("Total", "Their sum"),
        figure("Max", "The longest"),
        figure("At", "When that began"),
    ];
    Table::new("waiters", "Waiters", columns).with_rows(&lock.waiters, fit.rows, row)
}

pub(crate) fn of_queue(queue: &Queue, fit: Fit) -> Table {
    let row = |user: &QueueUser| {
        let [sends, receives, failed, timeouts] =
            [user.sends, user.receives, user.failed_sends, user.timeouts].map(grouped);
        Row::of([
            if user.name.is_empty() { "others".into() } else { fit.name(&user.name) },
            sends,
            receives,
            failed,
            timeouts,
        ])
    };
    let columns = [
        text("Used by", "The task or interrupt"),
        figure("Sends", "Those that succeeded"),
        figure("Receives", "How often it took something out"),
        figure("Failed sends", "Those that found no room"),
        figure("Timeouts", "Waits whose time ran out"),
    ];
    Table::new("users", "Users", columns).with_rows(&queue.users, fit.rows, row)
}

pub(crate) fn of_routes(queue: &Queue, fit: Fit) -> Table {
    let name = |name: &str| if name.is_empty() { "others".into() } else { fit.name(name) };
    let row = |QueueRoute { sender, receiver, wait, start_ns }: &QueueRoute| {
        let [mean, max] = [wait.mean_ns, wait.max_ns].map(duration);
        Row::of([
            name(sender),
            name(receiver),
            grouped(wait.count),
            mean,
            max,
            signed_duration(*start_ns),
        ])
    };
    let columns = [
        text("Sent by", "The task or interrupt"),
        text("Received by", "The task or interrupt"),
        figure("Items", "Those of which both ends were seen"),
        figure("Wait mean", "From the sending to the receiving"),
        figure("max", "The longest"),
        figure("At", "When that was sent"),
    ];
    Table::new("routes", "Messages", columns).with_rows(&queue.routes, fit.rows, row)
}
