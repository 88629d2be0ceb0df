//! Gives a row for each time that a core wakes from sleep. Not all idling is sleep: a core that is awake also passes
//! briefly through its idle hook, so the thresholds below tell the two apart.

use super::contexts::ContextId;
use super::rows::{Awakening, Rows};
use crate::trace::catalog::CoreId;
use crate::trace::event::Nanos;

/// Shorter idling is no sleep: the core is only passing from one handler to the next.
const SHORTEST_SLEEP: Nanos = 5_000;
/// Idling that no handler follows is a sleep only if it lasts so long.
const SHORTEST_SLEEP_ALONE: Nanos = 50_000;
/// A handler returns to the idle loop, which takes some time to notice that it has work. So idling
/// that follows a handler, and that no handler ends, is a sleep only if it lasts so long.
const SHORTEST_SLEEP_AFTER_HANDLER: Nanos = 1_000_000;
/// A core that sleeps with interrupts masked ends its idling first, and then runs the handler that woke it. So a
/// handler that begins within this time of the waking counts as its cause.
const UNMASKING: Nanos = 50_000;

/// What a core does.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Doing {
    #[default]
    Unknown,
    Idling,
    Handler(ContextId),
    OtherWork,
}

/// Follows one core's sleeping and waking.
#[derive(Clone, Default)]
pub(super) struct Wakefulness {
    /// When its latest idling began, and what came before that.
    idled: (Nanos, Doing),
    /// The waking period under way. It is reported when the next sleep ends, since only then is that idling known to
    /// have been long enough for a sleep.
    open: Option<Awakening>,
}

impl Wakefulness {
    /// `core` turns from `before` to `now`.
    #[inline]
    pub(super) fn follow(
        &mut self,
        core: CoreId,
        [before, now]: [Doing; 2],
        time: Nanos,
        rows: &mut Rows,
    ) {
        match (before, now) {
            (_, Doing::Idling) => self.idled = (time, before),
            (Doing::Idling, Doing::Unknown) => self.report(self.idled.0, rows),
            (_, Doing::Unknown) => self.report(time, rows),
            (Doing::Idling, _) => self.end_idling(core, now, time, rows),
            _ => {}
        }
        if let (Doing::Handler(handler), Some(open)) = (now, &mut self.open)
            && open.cause.is_none()
            && time - open.begin <= UNMASKING
        {
            open.cause = Some(handler);
        }
    }

    fn end_idling(&mut self, core: CoreId, now: Doing, time: Nanos, rows: &mut Rows) {
        let (since, before) = self.idled;
        let shortest = match (before, now) {
            (Doing::Handler(_), Doing::OtherWork) => SHORTEST_SLEEP_AFTER_HANDLER,
            _ => SHORTEST_SLEEP,
        };
        if time - since >= shortest {
            self.report(since, rows);
            let slept = (before != Doing::Unknown).then_some(time - since);
            self.open = Some(Awakening { core, cause: None, slept, begin: time, end: time });
        }
    }

    fn report(&mut self, end: Nanos, rows: &mut Rows) {
        let window = rows.window;
        // An idle thread may pass through its hook once more on its way to sleep.
        let is_real = |open: &Awakening| {
            open.cause.is_some() || open.slept.is_none_or(|slept| slept >= SHORTEST_SLEEP_ALONE)
        };
        let open = self.open.take().filter(|open| window.contains(open.begin) && is_real(open));
        rows.awakenings
            .extend(open.map(|open| Awakening { end: window.clip(end.max(open.begin)), ..open }));
    }
}
