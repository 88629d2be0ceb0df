//! Where the time of an instance or a stage went, and who used a lock or a queue.

pub(crate) use super::boot::bounded;
use super::table::{Fit, Row, Table, figure, or_none, picture, text};
use crate::analysis::summary::{
    Instance, Lock, LockWaiter, OwnFunction, Part, PartKind, Queue, QueueUser, Stage,
};
use crate::trace::units::{duration, exact, grouped, percent, signed_duration};

const BAR_WIDTH: f64 = 24.0;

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
    all.extend(rest.into_iter().filter(|(_, ns)| *ns > 0).map(|(kind, ns)| Part {
        kind,
        name: String::new(),
        ns,
        count: 1,
    }));
    parts(&all, stage.duration_ns, fit)
}

fn parts(parts: &[Part], duration_ns: u64, fit: Fit) -> Table {
    let row = |part: &Part| {
        let name = fit.name(&part.name);
        let what = match part.kind {
            PartKind::Own => "its own code".into(),
            PartKind::Child if name.is_empty() => "spans that cross its edge".into(),
            PartKind::Child => format!("span {name}"),
            PartKind::Stage => format!("stage {name}"),
            PartKind::Rest => "other spans and stages".into(),
            PartKind::Outside => "outside any span".into(),
            PartKind::Preempted => format!("preempted by {name}"),
            PartKind::Waiting if name.is_empty() => "waiting".into(),
            PartKind::Waiting => format!("waiting, {name}"),
        };
        let share = part.ns as f64 / duration_ns.max(1) as f64;
        let times = if matches!(part.kind, PartKind::Child | PartKind::Preempted) {
            grouped(part.count)
        } else {
            String::new()
        };
        let bar = "█".repeat((share * BAR_WIDTH).round() as usize);
        Row {
            bar: Some([0.0, share]),
            ..Row::of([what, bar, times, exact(part.ns as i64, 3), percent(part.ns, duration_ns)])
        }
    };
    let columns = [
        text("Spent on", "These add up to the whole"),
        picture("", "Its share"),
        figure("Times", "How many spans or stretches it is made of"),
        figure("us", "In microseconds"),
        figure("Share", "Of the whole"),
    ];
    // They must add up, so the terminal leaves none out.
    Table::new("parts", "Spent on", columns).with_rows(parts, usize::MAX, row)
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
