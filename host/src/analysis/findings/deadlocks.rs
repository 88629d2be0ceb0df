//! Judges a cycle of waits that still stands at the end of a run: is it a certain deadlock, a suspicion, or nothing?

use super::{Found, LONG};
use crate::model::describe::cause;
use crate::model::locks::deadlocks::{Deadlock, DeadlockLink};
use crate::model::view::{ClosedRun, View};
use crate::trace::event::{Nanos, Reason, TimeLimit};

/// The finding's suggested `--from` is at least this long before the deadlock, to show how it came about.
const LEAD: Nanos = 5_000_000;

/// `None` if the cycle is too recent to mean anything, since a timeout or a signal may be about to break it.
pub(super) fn judge(view: &View, closed: &ClosedRun, deadlock: &Deadlock) -> Option<Found> {
    let Deadlock { time, links, follows_broken_one } = deadlock;
    let has_lasted = view.watched_until(links.first()?.context) - time >= LONG;
    let all_have = |limit| links.iter().all(|link| link.limit == limit);
    let may_time_out = links.iter().any(|link| link.limit == TimeLimit::Present)
        || (*follows_broken_one && !all_have(TimeLimit::Absent));
    let has_semaphore = links.iter().any(|link| link.reason == Reason::Receive);
    // Anyone may give a semaphore. A task that waits for one that it took itself expects a handler to give it.
    if has_semaphore && links.len() == 1 {
        return None;
    }
    let is_polled = |link: &DeadlockLink| {
        view.contexts[link.context].state.is_nested && link.limit != TimeLimit::Absent
    };
    // A polled task can wait for a mutex that it holds itself without being stuck: two branches of its future, as in
    // a `join`, may take turns with the mutex.
    if links.len() == 1 && is_polled(&links[0]) && !has_lasted {
        return None;
    }
    let may_be_signalled = !deadlock.is_of_locks() || (has_semaphore && !has_lasted);
    let harmless_if = if may_be_signalled {
        Some("another task or a handler can end one of these waits")
    } else if may_time_out {
        Some("one of them times out and backs off")
    } else if links.iter().any(is_polled) {
        // A future may be waiting for a timer or another event too, and the trace does not record that.
        Some("one of them also awaits something else, as in a `select` or a `with_timeout`")
    } else if !all_have(TimeLimit::Absent) && !has_lasted {
        Some("one of these waits has a time limit")
    } else {
        None
    };
    let is_transient = (may_time_out || may_be_signalled) && !has_lasted;
    if is_transient || *time > view.window.to {
        return None;
    }
    let names = links.iter().map(|link| view.label(link.context).into());
    let found = Found {
        time: *time,
        subjects: names.collect(),
        harmless_if,
        ..Found::new("deadlock", "", [time - LEAD, *time], describe(view, links))
    };
    let found = found
        .unreliable_if(!closed.is_in_order(), "the cores' counters put its events out of order");
    Some(
        found
            .unreliable_if(view.gaps.has_loss_since(*time), "it was broken while events were lost"),
    )
}

fn describe(view: &View, links: &[DeadlockLink]) -> String {
    // Pair each link with the previous one, whose context waits for this link's context.
    let before = links.iter().cycle().skip(links.len() - 1);
    let sentence = |(link, before): (&DeadlockLink, &DeadlockLink)| {
        let context = &view.contexts[link.context];
        let lock = |id| view.object(context.core, id, "lock");
        let name = view.label(link.context);
        let wants = match link.is_for_lock {
            true => lock(link.object),
            false => cause(view, context.core, link.reason, link.object),
        };
        if links.len() == 1 && context.is_handler() {
            format!("{name} waits for {wants}, which is held beneath it")
        } else if before.is_for_lock {
            format!("{name} holds {} and waits for {wants}", lock(before.object))
        } else {
            format!("{name}, which alone has served {}, waits for {wants}", lock(before.object))
        }
    };
    links.iter().zip(before).map(sentence).collect::<Vec<_>>().join("; ")
}
