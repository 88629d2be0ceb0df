//! Finds a wait that is far longer than the same task's earlier waits for the same thing. `stalls.rs` reports it as
//! `hung`, or as `stuck` if it is for a mutex.
//!
//! A task that times out and tries again is still waiting for the same thing, so all those tries count as one wait.

use super::{FEWEST_INSTANCES, Found, LONG, is_far_longer};
use crate::analysis::summary::Queue;
use crate::model::contexts::ContextId;
use crate::model::describe::cause;
use crate::model::rows::{Condition, Either, Enclosing, Interval, Rows, interleave};
use crate::model::view::View;
use crate::trace::catalog::{NameId, entry};
use crate::trace::event::{Event, Kind, Nanos, ObjectChange, Reason, Topics};
use crate::trace::units::{counted, duration};
use rustc_hash::{FxHashMap, FxHashSet};

/// A task's waits are remembered for this many objects. The least recently used makes room for a new one.
const OBJECTS_A_TASK: usize = 8;
/// A timer's callback that blocks for so long holds up every other timer.
const LONG_FOR_A_TIMER: Nanos = 5_000_000;
/// A task counts as still waiting only after this many timeouts in a row. Fewer may be bad luck.
const FEWEST_TIMEOUTS: u64 = 3;

/// What a task was in the middle of when it blocked. A long wait is more suspicious if it holds up other work.
#[derive(Clone, Copy, PartialEq)]
enum InHand {
    Nothing,
    Lock(u64),
    Span(NameId),
    TimerCallback(NameId),
}

#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub(super) reason: Reason,
    pub(super) object: u64,
    pub(super) begin: Nanos,
    pub(super) end: Nanos,
    behind: Option<ContextId>,
    in_hand: InHand,
    timeouts: u64,
    /// How the latest try ended: by a timeout, or cut off unfinished. If neither, the task was woken.
    has_timed_out: bool,
    pub(super) is_cut_off: bool,
}

/// One task's waits for one thing.
#[derive(Clone, Copy)]
struct History {
    latest: Wait,
    /// Whether `latest` is over, with no retry to come. If it was complete, it is then in `count` and `longest`.
    is_settled: bool,
    count: u64,
    longest: Nanos,
}

#[derive(Clone, Default)]
struct Waiter {
    /// The most recent last.
    histories: Vec<History>,
    /// The longest of the waits that did end, but far too late.
    worst_ended: Option<Box<History>>,
}

#[derive(Clone, Default)]
pub(super) struct Waits {
    /// By context id.
    waiters: Vec<Waiter>,
    /// How many waits have timed out and are not yet settled. While there are none, queue and lock events can be
    /// skipped.
    retrying: u64,
}

impl History {
    fn length(&self) -> Nanos {
        self.latest.end - self.latest.begin
    }

    fn settle(&mut self) {
        if !std::mem::replace(&mut self.is_settled, true) && !self.latest.is_cut_off {
            self.count += 1;
            self.longest = self.longest.max(self.length());
        }
    }

    /// Whether the latest wait, which has ended, is a finding all the same.
    fn has_ended_far_too_late(&self) -> bool {
        match self.latest.in_hand {
            InHand::Nothing => false,
            InHand::TimerCallback(_) => self.length() >= LONG_FOR_A_TIMER,
            _ => self.is_unlike_its_past() && self.count >= FEWEST_INSTANCES,
        }
    }

    fn is_unlike_its_past(&self) -> bool {
        !matches!(self.latest.reason, Reason::Delay | Reason::Mutex)
            && is_far_longer(self.length(), self.longest)
    }

    /// Whether the latest wait had not got what it waited for when the run ended.
    fn lasts_to(&self, end: Nanos) -> bool {
        let Wait { is_cut_off, has_timed_out, timeouts, .. } = self.latest;
        // A task that has not tried again for longer than it had been trying has given up.
        let is_trying =
            has_timed_out && timeouts >= FEWEST_TIMEOUTS && end - self.latest.end <= self.length();
        !self.is_settled && ((is_cut_off && self.latest.end >= end) || is_trying)
    }
}

impl Waits {
    pub(super) fn take(&mut self, view: &View, rows: &Rows) {
        // Only after a timeout does it matter whether a task then gets what it waited for.
        let may_retry = self.retrying > 0 || rows.events_of(Topics::OBJECT).next().is_some();
        let topics = if may_retry {
            Topics::OBJECT | Topics::QUEUE | Topics::LOCK
        } else {
            Topics::default()
        };
        interleave(
            rows.placed_events_of(topics),
            &rows.waits,
            #[inline(always)]
            |row| match row {
                Either::First(row) if let Some(context) = row.seen.context => {
                    self.follow_retry(row.event, context)
                }
                Either::Second(wait) if let Condition::Blocked(reason, object) = wait.condition => {
                    self.add(
                        wait,
                        reason,
                        object,
                        in_hand(view, wait, rows.open_spans(wait.setting)),
                    )
                }
                _ => {}
            },
        );
    }

    fn follow_retry(&mut self, event: &Event, context: ContextId) {
        match event.kind {
            Kind::Object(ObjectChange::Timeout, object) => {
                if let Some(history) = self.unsettled(context, object) {
                    history.latest.has_timed_out = true;
                    history.latest.timeouts += 1;
                    self.retrying += u64::from(history.latest.timeouts == 1);
                }
            }
            Kind::Queue { queue: object, .. } | Kind::Mutex { mutex: object, is_lock: true }
                if self.retrying > 0 =>
            {
                if let Some(history) = self.unsettled(context, object) {
                    history.settle();
                    self.retrying -= u64::from(history.latest.timeouts > 0);
                }
            }
            _ => {}
        }
    }

    fn unsettled(&mut self, context: ContextId, object: u64) -> Option<&mut History> {
        let histories = &mut self.waiters.get_mut(context.0 as usize)?.histories;
        histories.iter_mut().rfind(|own| own.latest.object == object && !own.is_settled)
    }

    fn add(&mut self, interval: &Interval, reason: Reason, object: u64, in_hand: InHand) {
        let Interval { context, begin, end, complete, behind, .. } = *interval;
        let waiter = entry(&mut self.waiters, context.0);
        // A delay ends by itself, and is of interest only where nothing may block.
        if reason == Reason::Delay && !matches!(in_hand, InHand::TimerCallback(_)) {
            return;
        }
        let (timeouts, has_timed_out, is_cut_off) = (0, false, !complete);
        let wait = Wait {
            reason,
            object,
            begin,
            end,
            behind,
            in_hand,
            timeouts,
            has_timed_out,
            is_cut_off,
        };
        let is_same = |own: &History| (own.latest.reason, own.latest.object) == (reason, object);
        let known = waiter.histories.iter().rposition(is_same);
        let mut history = match known.map(|place| waiter.histories.remove(place)) {
            Some(history) if history.latest.has_timed_out && !history.is_settled => {
                let Wait { begin, timeouts, .. } = history.latest;
                History { latest: Wait { begin, timeouts, ..wait }, ..history }
            }
            Some(mut history) => {
                history.settle();
                History { latest: wait, ..history }
            }
            None => History { latest: wait, is_settled: false, count: 0, longest: 0 },
        };
        history.is_settled = false;
        let is_worst =
            waiter.worst_ended.as_ref().is_none_or(|worst| worst.length() < history.length());
        if complete && history.has_ended_far_too_late() && is_worst {
            waiter.worst_ended = Some(Box::new(history));
        }
        if waiter.histories.len() == OBJECTS_A_TASK {
            waiter.histories.remove(0);
        }
        // Most tasks wait for one thing, and there may be very many tasks.
        waiter.histories.reserve_exact(1);
        waiter.histories.push(history);
    }

    /// Each task's waits that had not ended when the run did, and that no gap lies in.
    fn unended<'a>(&'a self, view: &'a View) -> impl Iterator<Item = (ContextId, History)> + 'a {
        (0..).map(ContextId).zip(&self.waiters).flat_map(move |(id, waiter)| {
            let core = view.contexts[id].core;
            let end = view.window.clip(view.watched_until(id));
            let is_unended = move |own: &&History| {
                own.lasts_to(end)
                    && view.contexts.is_alive(id)
                    && !view.gaps.hides_task_since(core, own.latest.begin)
            };
            waiter.histories.iter().rev().filter(is_unended).map(move |own| {
                // Stop at `end`: any later time is only the firmware's final flush.
                let latest = Wait { end: own.latest.end.min(end), ..own.latest };
                (id, History { latest, ..*own })
            })
        })
    }

    /// `usual` is each lock's longest completed hold, by its name.
    pub(super) fn stuck_on_locks(
        &self,
        view: &View,
        usual: &FxHashMap<&str, u64>,
    ) -> Vec<(ContextId, Found)> {
        let judge = |(id, history): (ContextId, History)| {
            let wait = Some(history.latest).filter(|wait| wait.reason == Reason::Mutex)?;
            let lock = cause(view, view.contexts[id].core, wait.reason, wait.object);
            let usual = history.longest.max(usual.get(&*lock).map_or(0, |&own| own as Nanos));
            let found = || describe(view, id, &history, "stuck");
            let condition = "the holder is meant to keep it for so long";
            is_far_longer(history.length(), usual).then(|| (id, found().harmless_if(condition)))
        };
        self.unended(view).filter_map(judge).collect()
    }

    pub(super) fn has_long_one_with_no_past(&self, view: &View) -> bool {
        self.unended(view).any(|(_, own)| own.length() >= LONG && own.count < FEWEST_INSTANCES)
    }

    pub(super) fn hung(&self, view: &View, queues: &[Queue]) -> Vec<(ContextId, Found)> {
        let mut regulars = FxHashSet::default();
        for queue in queues {
            let users = queue.users.iter().filter(|user| user.receives >= FEWEST_INSTANCES);
            regulars.extend(users.map(|user| (queue.name.as_str(), user.name.as_str())));
        }
        // Whether the task's past shows that the wait is unusual: it has often waited for this object, or it has
        // often received from this queue without ever having to wait.
        let has_past = |id: ContextId, &History { latest, count, .. }: &History| {
            let object = cause(view, view.contexts[id].core, latest.reason, latest.object);
            count >= FEWEST_INSTANCES
                || (count == 0 && regulars.contains(&(&*object, &*view.label(id))))
        };
        let is_hung = |id: ContextId, history: &History| match history.latest.in_hand {
            InHand::TimerCallback(_) => history.length() >= LONG_FOR_A_TIMER,
            // With no past to compare with, the task may only be waiting for its first work.
            InHand::Nothing => history.is_unlike_its_past() && has_past(id, history),
            _ => {
                history.is_unlike_its_past() && (history.count > 0 || history.latest.timeouts == 0)
            }
        };
        let unended = self.unended(view).filter(|(id, history)| is_hung(*id, history));
        let waiters = (0..).map(ContextId).zip(&self.waiters);
        let ended = waiters.filter_map(|(id, waiter)| Some((id, **waiter.worst_ended.as_ref()?)));
        let judge = |(id, history): (ContextId, History)| {
            let condition = match history.latest.in_hand {
                InHand::TimerCallback(_) => "the other timers may be that late",
                InHand::Nothing => "it only has nothing to do",
                _ => "that may take so long",
            };
            (id, describe(view, id, &history, "hung").harmless_if(condition))
        };
        unended.chain(ended).map(judge).collect()
    }
}

fn in_hand(view: &View, wait: &Interval, open: &[Enclosing]) -> InHand {
    let site = |span: &Enclosing| &view.catalog[span.site];
    let is_callback = |span: &&Enclosing| {
        site(span).domain.is_some_and(|domain| &view.catalog[domain] == "timer")
    };
    // A span that has been open for long encloses the task's loop, and not a piece of work.
    let work = open.last().filter(|span| wait.begin - span.begin < LONG);
    match (open.iter().rfind(is_callback), wait.held_mutex, work) {
        (Some(callback), ..) => InHand::TimerCallback(site(callback).name),
        (_, Some(lock), _) => InHand::Lock(lock),
        (.., Some(span)) => InHand::Span(site(span).name),
        _ => InHand::Nothing,
    }
}

fn describe(view: &View, id: ContextId, history: &History, code: &'static str) -> Found {
    let (wait, core) = (history.latest, view.contexts[id].core);
    let name = |context| view.label(context);
    let mut details = format!(
        "{} {} {} for {}",
        name(id),
        if wait.is_cut_off || wait.has_timed_out { "has waited" } else { "waited" },
        duration(history.length() as u64),
        match wait.reason {
            Reason::Suspended => "a task to resume it".into(),
            reason => cause(view, core, reason, wait.object),
        },
    );
    details.extend(wait.behind.map(|holder| format!(", behind {}", name(holder))));
    details += &match wait.in_hand {
        InHand::Nothing => String::new(),
        InHand::Lock(lock) => {
            format!(", while it holds {}", view.object(core, lock, "mutex"))
        }
        InHand::Span(span) => format!(", inside {}", &view.catalog[span]),
        InHand::TimerCallback(timer) => format!(", in the callback of {}", &view.catalog[timer]),
    };
    if wait.timeouts > 0 {
        details += &format!(", with {}", counted(wait.timeouts, "timeout"));
    }
    if history.count > 0 && !matches!(wait.in_hand, InHand::TimerCallback(_)) {
        let (count, longest) = (counted(history.count, "wait"), duration(history.longest as u64));
        details += &format!("; the longest of its {count} before took {longest}");
    }
    Found::new(code, name(id), [wait.begin, wait.end], details)
}
