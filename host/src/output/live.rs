//! What `top` shows: figures that are kept up to date as events arrive.

use super::{Output, Sink};
use crate::analysis::statistics::Moments;
use crate::model::contexts::ContextId;
use crate::model::describe::describe;
use crate::model::rows::{Activity, EventRow, Row, Rows, Running, Seen, Span};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::{CoreId, NameId};
use crate::trace::event::{Kind, Nanos};
use crate::trace::subject::SubjectKind;
use crate::trace::text::shortened;
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

/// The time that one entry of a core's load history covers.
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
    /// The time from which the costs are counted: the run's first event, or the latest `reset`.
    pub(crate) since: Option<Nanos>,
    /// Whether the run has ended. Its figures stay on the screen until the next run's first event.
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
        let name = || shortened(&view.label(id), NAME_WIDTH);
        let kind = view.contexts[id].kind(view.catalog);
        self.contexts.entry(id).or_insert_with(|| Cost { name: name(), kind, ..Cost::default() })
    }

    fn account(&mut self, view: &View, &Running { core: id, activity, begin, end, .. }: &Running) {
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

    fn follow(&mut self, view: &View, EventRow { event, seen: Seen { context, .. } }: EventRow) {
        if self.is_over {
            let (logs, resets, elapsed) =
                (std::mem::take(&mut self.logs), self.resets + 1, self.elapsed);
            *self = Board { logs, resets, elapsed, ..Board::default() };
            self.log(event.time, "--- the target started again ---");
        }
        let before = if self.since.is_some() { self.now } else { event.time };
        self.elapsed = self.elapsed.saturating_add((event.time - before).max(0));
        self.now = before.max(event.time);
        self.since = self.since.or(Some(event.time));
        match event.kind {
            Kind::TaskName { .. } | Kind::InterruptName(..) => {
                let name = |id| shortened(&view.label(id), NAME_WIDTH);
                self.contexts.iter_mut().for_each(|(&id, cost)| cost.name = name(id));
            }
            Kind::Log(_) | Kind::Console { .. } | Kind::Fault(_) => {
                let Some((_, text)) = describe(view, event, *context) else { return };
                let mark = if matches!(event.kind, Kind::Fault(_)) { "FAULT: " } else { "" };
                self.log(event.time, &format!("{mark}{text}"));
            }
            _ => {}
        }
    }

    fn add_span(&mut self, view: &View, span: &Span) {
        let name = view.catalog[span.site].name;
        if span.complete && self.since.is_none_or(|since| span.begin >= since) {
            let new = || Cost {
                name: shortened(&view.catalog[name], NAME_WIDTH),
                kind: SubjectKind::Span,
                ..Cost::default()
            };
            let cost = self.spans.entry(name).or_insert_with(new);
            cost.nanos = cost.nanos.saturating_add(span.own.max(0) as u64);
            cost.wall.add((span.end - span.begin) as u64);
        }
    }

    fn log(&mut self, time: Nanos, text: &str) {
        self.logs.drain(..self.logs.len().saturating_sub(LOGS_KEPT));
        self.logs.push_back((time, shortened(text, 500)));
    }
}

/// The output for `top`: a board that the decoder writes to, and the screen reads.
#[derive(Clone, Default)]
pub(crate) struct Live(pub(crate) Rc<RefCell<Board>>);

impl Output for Live {
    fn take(&mut self, view: &View, rows: &Rows) {
        let board = &mut *self.0.borrow_mut();
        for row in rows.in_order() {
            match row {
                Row::Event(row) => board.follow(view, row),
                Row::Running(running) => board.account(view, running),
                Row::Span(span) => board.add_span(view, span),
                Row::Activation(own) if own.complete => {
                    board.context(view, own.context).wall.add((own.end - own.release) as u64)
                }
                _ => {}
            }
        }
        // The model makes a row only when a core's activity ends. Count the current activity too, or a core that
        // idles for long would seem frozen. `account` skips time that it has already counted.
        for state in view.cores.iter().filter(|_| rows.events().next().is_some()) {
            if let Some((begin, end)) = state.since.zip(state.latest) {
                board.account(
                    view,
                    &Running {
                        core: state.id,
                        activity: state.activity,
                        begin,
                        end: view.window.clip(end),
                        idler: None,
                        is_user: false,
                    },
                );
            }
        }
    }

    fn end_run(&mut self, _: &View, _: &ClosedRun) {
        self.0.borrow_mut().is_over = true;
    }

    fn sink(&mut self) -> Option<&mut Sink> {
        None
    }
}
