//! What `top` shows: figures that are kept up to date as events arrive.

use super::{Output, Sink};
use crate::analysis::statistics::Moments;
use crate::model::contexts::ContextId;
use crate::model::describe::describe;
use crate::model::observer::{
    Activation, Activity, ClosedRun, ClosedSpan, Observer, Segment, View,
};
use crate::trace::catalog::{CoreId, NameId};
use crate::trace::event::{Event, Kind, Nanos};
use crate::trace::subject::SubjectKind;
use crate::trace::text::shortened;
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

/// One mark of a core's history.
pub(crate) const STEP: Nanos = 100_000_000;
const STEPS_KEPT: usize = 400;
const LOGS_KEPT: usize = 100;
const NAME_WIDTH: usize = 200;

#[derive(Clone, Default)]
pub(crate) struct Board {
    pub(crate) cores: BTreeMap<CoreId, Core>,
    pub(crate) contexts: BTreeMap<ContextId, Cost>,
    pub(crate) spans: BTreeMap<NameId, Cost>,
    pub(crate) logs: VecDeque<(Nanos, String)>,
    /// How many times the target has started again.
    pub(crate) resets: u64,
    pub(crate) now: Nanos,
    /// The target's time in all runs so far.
    pub(crate) elapsed: Nanos,
    /// Since when the costs are counted.
    pub(crate) since: Option<Nanos>,
    /// The figures stay until the next run has any.
    is_over: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Core {
    pub(crate) name: String,
    /// Busy and known time in each step, the latest last.
    pub(crate) history: VecDeque<[u64; 2]>,
    /// Known time since the costs were reset.
    pub(crate) known: u64,
    accounted: Option<Nanos>,
    last_step: i64,
}

#[derive(Clone, Default)]
pub(crate) struct Cost {
    pub(crate) name: String,
    pub(crate) kind: SubjectKind,
    /// A context's run time, or a span's self time.
    pub(crate) nanos: u64,
    pub(crate) wall: Moments,
}

impl Board {
    pub(crate) fn reset(&mut self) {
        self.contexts = BTreeMap::new();
        self.spans = BTreeMap::new();
        self.since = Some(self.now);
        self.cores.values_mut().for_each(|core| core.known = 0);
    }

    fn context(&mut self, view: &View, id: ContextId) -> &mut Cost {
        let name = || shortened(&view.contexts.name(id, view.catalog), NAME_WIDTH);
        let kind = view.contexts[id].kind(view.catalog);
        self.contexts.entry(id).or_insert_with(|| Cost { name: name(), kind, ..Cost::default() })
    }

    fn account(&mut self, view: &View, Segment { core: id, activity, begin, end }: Segment) {
        if view.catalog[id].is_lane {
            return;
        }
        let core = self.cores.entry(id).or_insert_with(|| Core {
            name: shortened(&view.catalog[id].name, 24),
            ..Core::default()
        });
        let begin = core.accounted.map_or(begin, |accounted| accounted.max(begin));
        core.accounted = Some(begin.max(end));
        let mut time = begin.max(end - STEP * STEPS_KEPT as Nanos);
        while time < end {
            let step = time.div_euclid(STEP);
            let (until, new) = (
                end.min((step + 1) * STEP),
                if core.history.is_empty() { 1 } else { step - core.last_step },
            );
            core.history
                .extend(std::iter::repeat_n([0; 2], new.clamp(0, STEPS_KEPT as i64) as usize));
            core.history.drain(..core.history.len().saturating_sub(STEPS_KEPT));
            if let Some([busy, known]) =
                core.history.back_mut().filter(|_| activity != Activity::Unknown)
            {
                *known += (until - time) as u64;
                *busy += if activity == Activity::Idle { 0 } else { (until - time) as u64 };
            }
            core.last_step = step;
            time = until;
        }
        let counted = (end - begin.max(self.since.unwrap_or(begin))).max(0) as u64;
        core.known += if activity == Activity::Unknown { 0 } else { counted };
        if let Some(context) = activity.context() {
            self.context(view, context).nanos += counted;
        }
    }

    fn log(&mut self, time: Nanos, text: &str) {
        self.logs.drain(..self.logs.len().saturating_sub(LOGS_KEPT));
        self.logs.push_back((time, shortened(text, 500)));
    }
}

/// The decoder writes to it, and the screen reads it.
#[derive(Clone, Default)]
pub(crate) struct Live(pub(crate) Rc<RefCell<Board>>);

impl Observer for Live {
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        let board = &mut *self.0.borrow_mut();
        if board.is_over {
            let (logs, resets, elapsed) =
                (std::mem::take(&mut board.logs), board.resets + 1, board.elapsed);
            *board = Board { logs, resets, elapsed, ..Board::default() };
            board.log(event.time, "--- the target started again ---");
        }
        let before = if board.since.is_some() { board.now } else { event.time };
        board.elapsed = board.elapsed.saturating_add((event.time - before).max(0));
        board.now = before.max(event.time);
        board.since = board.since.or(Some(event.time));
        match event.kind {
            // A core that does one thing for long has no segment until that ends.
            Kind::State { .. } => {
                let state = &view.cores[event.core.0 as usize];
                let begin = state.since.unwrap_or(event.time);
                board.account(
                    view,
                    Segment { core: event.core, activity: state.activity, begin, end: event.time },
                );
            }
            Kind::TaskName { .. } | Kind::InterruptName(..) => {
                let name = |id| shortened(&view.contexts.name(id, view.catalog), NAME_WIDTH);
                board.contexts.iter_mut().for_each(|(&id, cost)| cost.name = name(id));
            }
            Kind::Log(_) | Kind::Console(_) | Kind::Fault(_) => {
                let Some((_, text)) = describe(view, event, context) else { return };
                let mark = if matches!(event.kind, Kind::Fault(_)) { "FAULT: " } else { "" };
                board.log(event.time, &format!("{mark}{text}"));
            }
            _ => {}
        }
    }

    fn segment(&mut self, view: &View, segment: Segment) {
        self.0.borrow_mut().account(view, segment);
    }

    fn span(&mut self, view: &View, closed: &ClosedSpan) {
        let (board, name) = (&mut *self.0.borrow_mut(), view.catalog[closed.span.site].name);
        if closed.complete && board.since.is_none_or(|since| closed.begin >= since) {
            let new = || Cost {
                name: shortened(&view.catalog[name], NAME_WIDTH),
                kind: SubjectKind::Span,
                ..Cost::default()
            };
            let cost = board.spans.entry(name).or_insert_with(new);
            cost.nanos = cost.nanos.saturating_add(closed.own.max(0) as u64);
            cost.wall.add((closed.end - closed.begin) as u64);
        }
    }

    fn activation(&mut self, view: &View, activation: Activation) {
        if activation.complete {
            self.0
                .borrow_mut()
                .context(view, activation.context)
                .wall
                .add((activation.end - activation.release) as u64);
        }
    }

    fn run(&mut self, _: &View, _: &ClosedRun) {
        self.0.borrow_mut().is_over = true;
    }
}

impl Output for Live {
    fn sink(&mut self) -> Option<&mut Sink> {
        None
    }
}
