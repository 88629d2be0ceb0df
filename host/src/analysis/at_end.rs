//! What each task is doing at the end of the window, by the trace and by the target's memory.

use super::contract::Analysis;
use super::summary::{Run, State, TaskAtEnd};
use crate::model::LONG;
use crate::model::describe::cause;
use crate::model::rows::{LockSort, Rows};
use crate::model::standings::{Stance, Standing};
use crate::model::view::{ClosedRun, View};
use crate::trace::awaits::{AwaitsLack, Parked};
use crate::trace::event::Reason;
use crate::trace::text::shortened;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Each task is listed with at most this many of its innermost spans. Their names are cut to `NAME_WIDTH`.
const MAX_SPANS: usize = 32;
const NAME_WIDTH: usize = 256;

/// This analysis needs no rows, since the model takes a snapshot of each task's state at the end of the window.
#[derive(Clone, Default)]
pub(super) struct AtEnd;

impl Analysis for AtEnd {
    fn take(&mut self, _: &View, _: &Rows) {}

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        let view = &View { objects: closed.objects_at_end, ..*view };
        let last_event = view.cores.iter().filter_map(|core| core.latest).max();
        // The target's memory was read at the very end of the run, so it says nothing of a window that ends earlier.
        let ends_early = last_event > Some(view.window.to);
        let all_parked = if ends_early { &[] } else { &closed.facts.parked[..] };
        let mut parked: BTreeMap<_, _> =
            all_parked.iter().map(|own| ((own.device, own.task), own)).collect();
        let mut holders = Holders::new();
        for task in all_parked {
            for lock in &task.holds {
                holders.entry((task.device, lock)).or_default().push(&task.name);
            }
        }

        run.at_end.reserve_exact(closed.standings.len());
        for standing in closed.standings {
            let mut task = from_trace(view, standing);
            let key = standing.id.map(|id| (view.catalog[standing.core].device, id));
            if let Some(own) = key.and_then(|key| parked.remove(&key)) {
                add_memory(&mut task, own, &holders);
            }
            run.at_end.push(task);
        }
        for own in parked.into_values() {
            let mut task = unknown(&own.name, &own.name, Some(own.task));
            add_memory(&mut task, own, &holders);
            run.at_end.push(task);
        }
        run.at_end.sort_by_key(|task| (rank(task), Reverse(task.for_ns), task.id));
        run.is_cut_short = ends_early || !closed.facts.closed || !closed.facts.found_at.is_empty();
        run.awaits_need = closed.facts.awaits_lack.filter(|_| !ends_early).map(|lack| match lack {
            AwaitsLack::DebugInformation => "the ELF's types: build it with `debug = 2`",
            AwaitsLack::Ram => {
                "all of the target's RAM: decode a dump of it, or capture by probe or gdb"
            }
        });
        if ends_early && !closed.facts.parked.is_empty() {
            run.awaits_need = Some("the very end of the run, so leave out --to");
        }
    }
}

/// For each async mutex, by device and name: the tasks whose memory holds a guard of it. If there are several, all
/// but one have dropped their guards, and the memory does not say which one has not.
type Holders<'a> = BTreeMap<(u32, &'a str), Vec<&'a str>>;

fn unknown(name: &str, label: &str, id: Option<u64>) -> TaskAtEnd {
    TaskAtEnd {
        name: name.into(),
        label: label.into(),
        id,
        index: None,
        state: State::Unknown,
        since_ns: None,
        for_ns: None,
        on: String::new(),
        behind: None,
        holds: Vec::new(),
        may_hold: Vec::new(),
        spans: Vec::new(),
        source: None,
        awaits: Vec::new(),
        has_lost_waker: false,
    }
}

fn from_trace(view: &View, standing: &Standing) -> TaskAtEnd {
    let Standing { context, id, core, time, stance, since, behind, .. } = *standing;
    let (names, task) = (&view.contexts.names, id.unwrap_or(0));
    let (name, label) = match context {
        Some(context) => (view.name(context), view.label(context)),
        None => (names.task(core, task, view.catalog), names.label(core, task, view.catalog)),
    };
    let (state, on) = match stance {
        Stance::Running => (State::Running, "".into()),
        Stance::SpinsFor(lock) => (State::Running, view.object(core, lock, "spinlock")),
        Stance::Ready => (State::Ready, "".into()),
        Stance::Blocked(Some((Reason::Suspended, _))) => (State::Suspended, "".into()),
        Stance::Blocked(Some((reason, own))) => (State::Blocked, cause(view, core, reason, own)),
        Stance::Blocked(None) => (State::Blocked, "".into()),
        Stance::Unknown => (State::Unknown, "".into()),
    };
    let lock = |&(lock, sort): &(u64, LockSort)| {
        let kind = match sort {
            LockSort::Mutex => "mutex",
            LockSort::Semaphore => "queue",
            LockSort::Spinlock => "spinlock",
        };
        view.object(core, lock, kind).into()
    };
    let spans = standing.spans.iter().skip(standing.spans.len().saturating_sub(MAX_SPANS));
    TaskAtEnd {
        index: context.map(|context| context.0),
        state,
        since_ns: since,
        for_ns: since.map(|since| (time - since).max(0) as u64),
        on: on.into(),
        behind: behind.map(|holder| view.label(holder).into()),
        holds: standing.holds.iter().map(lock).collect(),
        spans: spans.map(|&site| shortened(view.catalog.site_name(site), NAME_WIDTH)).collect(),
        ..unknown(&name, &label, id)
    }
}

fn add_memory<'a>(task: &mut TaskAtEnd, parked: &'a Parked, holders: &Holders<'a>) {
    match task.state {
        // While a task is being polled, its future's memory still shows the `.await` that it has already left.
        State::Running => return,
        State::Unknown if parked.is_ready => task.state = State::Ready,
        State::Unknown => task.state = State::Blocked,
        _ => {}
    }
    let mut awaited = parked.objects.iter();
    let holder = awaited.find_map(|lock| holders.get(&(parked.device, lock.as_str())));
    task.on.clone_from(&parked.on);
    task.behind = holder.map(|names| shortened(&names.join(" or "), NAME_WIDTH));
    for lock in &parked.holds {
        let is_alone = holders[&(parked.device, lock.as_str())].len() == 1;
        if is_alone { &mut task.holds } else { &mut task.may_hold }.push(lock.clone());
    }
    task.source.clone_from(&parked.source);
    task.awaits.clone_from(&parked.awaits);
    // The target keeps running while its memory is read, so a busy task's waker may just have been missed as it
    // moved. Only a task that has waited long, or for an unknown time, is said to have lost its waker.
    let has_waited_long = task.for_ns.is_none_or(|nanos| nanos >= LONG as u64);
    task.has_lost_waker = parked.lacks_waker && task.state == State::Blocked && has_waited_long;
}

/// Sorts first the tasks that are most likely to be in trouble, since a screen has room for only a few.
fn rank(task: &TaskAtEnd) -> u8 {
    match task.state {
        State::Running => 0,
        _ if task.behind.is_some() || !task.holds.is_empty() || task.has_lost_waker => 1,
        State::Ready => 2,
        State::Blocked if !task.spans.is_empty() => 3,
        State::Blocked | State::Suspended => 4,
        State::Unknown => 5,
    }
}
