//! Writes the model's rows as Parquet tables in a folder, for SQL.
//!
//! A row is marked `complete` only if its length is a true duration, and not just a lower bound. If a row may include
//! a sleep, that depends on whether the clock counts in sleep, which is known only when the run ends. Such rows wait
//! in a temporary file until then.

mod schema;
mod table;

use super::events::Line;
use super::{Output, Sink};
use crate::analysis::summary::Summary;
use crate::model::contexts::ContextId;
use crate::model::describe::cause;
use crate::model::rows::{
    Activity, Condition, EventRow, Interval, Masked, Message, Rows, Running, Seen, Span, WakeUp,
};
use crate::model::view::{ClosedRun, View};
use crate::trace::args::Args;
use crate::trace::catalog::{CoreId, FrameId};
use crate::trace::event::{Nanos, Reason};
use schema::TableName;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;
use table::{Cell, Table};

pub(crate) use table::is_exported;

pub(crate) struct Tables {
    /// In the order of [`TableName::ALL`].
    tables: Vec<Table>,
    capture: String,
    run: i64,
    /// The current run's rows that are complete unless the clock stops in sleep, each as a line of JSON.
    waiting: BufWriter<File>,
    /// Nothing is written to this sink. It only keeps the first error, for the pipeline to report.
    sink: Sink,
}

/// What is known of an interval's length when its row is made.
#[derive(Clone, Copy)]
enum Length {
    Exact,
    ExactIfSleepIsCounted,
    Bound,
}

impl Length {
    fn of(is_complete: bool, may_hold_sleep: bool) -> Self {
        match (is_complete, may_hold_sleep) {
            (false, _) => Self::Bound,
            (true, true) => Self::ExactIfSleepIsCounted,
            (true, false) => Self::Exact,
        }
    }
}

impl Tables {
    /// Creates the tables' files in `folder`. `capture` is the value of every row's column `capture`.
    pub(crate) fn create(folder: &Path, capture: String) -> io::Result<Self> {
        let create = |name: &TableName| {
            Ok(Table::new(File::create_new(folder.join(name.file_name()))?, &name.columns())?)
        };
        Ok(Self {
            tables: TableName::ALL.iter().map(create).collect::<io::Result<_>>()?,
            capture,
            run: 0,
            waiting: BufWriter::new(tempfile::tempfile_in(folder)?),
            sink: Sink::new(Box::new(io::sink())),
        })
    }

    fn push<'a>(&mut self, name: TableName, cells: impl IntoIterator<Item = Cell<'a>>) {
        let first = [Cell::text(self.capture.clone()), Cell::Signed(self.run)];
        let pushed = self.tables[name as usize].push(first.into_iter().chain(cells));
        self.sink.note(pushed.map_err(Into::into));
    }

    /// Adds a row to a table of intervals. `cells` lacks the last column, `complete`, which is derived from `length`.
    fn push_interval(&mut self, name: TableName, mut cells: Vec<Cell>, length: Length) {
        if let Length::ExactIfSleepIsCounted = length {
            let written = serde_json::to_writer(&mut self.waiting, &(name, cells));
            return self
                .sink
                .note(written.map_err(Into::into).and_then(|()| writeln!(self.waiting)));
        }
        cells.push(Cell::Bool(matches!(length, Length::Exact)));
        self.push(name, cells);
    }

    fn push_waiting_rows(&mut self, length: Length) -> io::Result<()> {
        self.waiting.rewind()?;
        for line in BufReader::new(self.waiting.get_ref().try_clone()?).lines() {
            let (name, cells) = serde_json::from_str(&line?)?;
            self.push_interval(name, cells, length);
        }
        self.waiting.rewind()?;
        self.waiting.get_ref().set_len(0)
    }
}

fn context_cells<'a>(view: &View<'a>, context: Option<ContextId>) -> [Cell<'a>; 3] {
    [
        Cell::Text(context.map(|own| view.name(own))),
        Cell::Unsigned(context.map(|own| own.0.into())),
        Cell::Unsigned(context.and_then(|own| view.contexts[own].own_id())),
    ]
}

/// The cells for a caller: its function, and its `file:line`.
fn caller_cells<'a>(&View { catalog, .. }: &View<'a>, caller: Option<FrameId>) -> [Cell<'a>; 2] {
    let frame = caller.map(|own| catalog[own]);
    [frame.map(|own| own.function), frame.and_then(|own| own.source)]
        .map(|name| Cell::Text(name.map(|own| catalog[own].into())))
}

/// The cells that every table of intervals begins with.
fn interval_cells<'a>(
    view: &View<'a>,
    name: Cow<'a, str>,
    core: CoreId,
    [begin, end]: [Nanos; 2],
    context: Option<ContextId>,
) -> Vec<Cell<'a>> {
    let core = Cell::text(&view.catalog[core].name);
    let own = [Cell::text(name), core, Cell::Signed(begin), Cell::Signed(end)];
    own.into_iter().chain(context_cells(view, context)).collect()
}

impl Tables {
    fn push_event(
        &mut self,
        view: &View,
        EventRow { event, seen: &Seen { context, .. } }: EventRow,
    ) {
        let Some(line) = Line::of(view, event, context) else { return };
        let own = [
            Cell::Signed(line.ts_ns),
            Cell::text(line.core),
            Cell::text(line.kind),
            Cell::text(line.name),
            Cell::Text(line.domain.map(Into::into)),
            Cell::Text(line.source.map(Into::into)),
            Cell::Unsigned(line.id),
            Cell::Values(line.args),
        ];
        self.push(TableName::Events, own.into_iter().chain(context_cells(view, context)));
    }

    fn push_span(&mut self, view: &View, span: &Span, args: &[Args; 2]) {
        let name = view.catalog.site_name(span.site).into();
        let times = [span.begin, span.end];
        let mut cells = interval_cells(view, name, span.start.core, times, Some(span.context));
        let values = args.iter().flat_map(Args::values);
        cells.extend([
            Cell::Signed(span.depth.into()),
            Cell::Signed(span.net),
            Cell::Signed(span.own),
            Cell::Values(
                values
                    .map(|(label, value)| (view.catalog[label].into(), value.into_owned()))
                    .collect(),
            ),
        ]);
        self.push_interval(TableName::Spans, cells, Length::of(span.complete, span.spans_sleep));
    }

    fn push_running(
        &mut self,
        view: &View,
        &Running { core, activity, begin, end, is_user, .. }: &Running,
    ) {
        let (name, kind, length) = match activity {
            // On a lane, the operating system may have preempted the thread unseen, so the length is only a bound.
            Activity::Running(context) => (
                view.name(context),
                view.contexts[context].kind(view.catalog).as_str(),
                Length::of(!view.catalog[core].is_lane, false),
            ),
            Activity::Idle => ("idle".into(), "idle", Length::ExactIfSleepIsCounted),
            // Between its spans a thread does nothing that is traced. That is not lost data, so it gets no gap row.
            Activity::Unknown if view.catalog[core].is_lane => return,
            Activity::Unknown => ("unknown".into(), "gap", Length::Bound),
        };
        let mut cells = interval_cells(view, name, core, [begin, end], activity.context());
        cells.extend([Cell::text(kind), Cell::Bool(is_user)]);
        self.push_interval(TableName::Running, cells, length);
    }

    fn push_masked(
        &mut self,
        view: &View,
        &Masked { core, caller, begin, end, complete }: &Masked,
    ) {
        let (name, [_, source]) =
            (view.catalog.function_name(caller), caller_cells(view, Some(caller)));
        let mut cells = interval_cells(view, name.into(), core, [begin, end], None);
        cells.push(source);
        self.push_interval(TableName::InterruptsOff, cells, Length::of(complete, false));
    }

    fn push_waking(&mut self, view: &View, wake_up: &WakeUp) {
        let WakeUp { task, core, waker, awaited, time, started, .. } = *wake_up;
        let name = awaited.map(|(reason, object)| cause(view, core, reason, object));
        let times = [time, started.unwrap_or(time)];
        let mut cells = interval_cells(view, name.unwrap_or_default(), core, times, Some(task));
        cells.extend(context_cells(view, waker.map(|own| own.context)).into_iter().take(2));
        cells.push(Cell::Unsigned(awaited.map(|(_, object)| object).filter(|&object| object != 0)));
        self.push_interval(TableName::Wakings, cells, Length::of(started.is_some(), false));
    }

    fn push_message(&mut self, view: &View, message: &Message) {
        let Message { queue, core, sender, receiver, begin, end, complete, spans_sleep } = *message;
        let name = view.object(core, queue, "queue");
        let mut cells = interval_cells(view, name, core, [begin, end], Some(sender));
        cells.extend(context_cells(view, receiver).into_iter().take(2));
        cells.push(Cell::Unsigned(Some(queue)));
        self.push_interval(TableName::Messages, cells, Length::of(complete, spans_sleep));
    }

    fn push_wait_or_hold(&mut self, view: &View, interval: &Interval) {
        let Interval { context, core, condition, begin, end, complete, .. } = *interval;
        let named = |lock, kind| view.object(core, lock, kind);
        // `state` is `None` for a hold, and so also chooses the table below.
        let (name, state, object) = match condition {
            Condition::Inherits(_) => return,
            Condition::Ready => ("a core".into(), Some("ready"), 0),
            Condition::Blocked(Reason::Suspended, _) => ("a resume".into(), Some("suspended"), 0),
            Condition::Blocked(reason, id) => (cause(view, core, reason, id), Some("blocked"), id),
            Condition::SpinsFor(lock) => (named(lock, "spinlock"), Some("spinning"), lock),
            Condition::Holds(lock) => (named(lock, "mutex"), None, lock),
            Condition::HoldsSpinlock(lock) => (named(lock, "spinlock"), None, lock),
        };
        let mut cells = interval_cells(view, name, core, [begin, end], Some(context));
        cells.extend(state.map(Cell::text));
        cells.push(Cell::Unsigned((object != 0).then_some(object)));
        cells.extend(caller_cells(view, interval.caller));
        let table = if state.is_some() { TableName::Waits } else { TableName::Holds };
        let may_hold_sleep = interval.spans_sleep
            && matches!(condition, Condition::Blocked(..) | Condition::Holds(_));
        self.push_interval(table, cells, Length::of(complete, may_hold_sleep));
    }
}

impl Output for Tables {
    fn take(&mut self, view: &View, rows: &Rows) {
        rows.events().for_each(|row| self.push_event(view, row));
        rows.spans.iter().for_each(|span| self.push_span(view, span, rows.args(span)));
        rows.runnings.iter().for_each(|running| self.push_running(view, running));
        rows.waits
            .iter()
            .chain(rows.holds.iter())
            .for_each(|interval| self.push_wait_or_hold(view, interval));
        rows.masked.iter().for_each(|masked| self.push_masked(view, masked));
        rows.wake_ups.iter().for_each(|wake_up| self.push_waking(view, wake_up));
        rows.messages.iter().for_each(|message| self.push_message(view, message));
    }

    fn wants_all_runnings(&self) -> bool {
        true
    }

    fn end_run(&mut self, view: &View, closed: &ClosedRun) {
        for id in view.contexts.ids().filter(|&id| view.contexts[id].row == id) {
            let context = &view.contexts[id];
            let cells = [
                Cell::Unsigned(Some(id.0.into())),
                Cell::Unsigned(context.own_id()),
                Cell::text(view.name(id)),
                Cell::text(context.kind(view.catalog).as_str()),
            ];
            self.push(TableName::Contexts, cells);
        }
        let pushed = self.push_waiting_rows(Length::of(!closed.stops_in_sleep, false));
        self.sink.note(pushed);
        self.run += 1;
    }

    fn sink(&mut self) -> Option<&mut Sink> {
        Some(&mut self.sink)
    }

    fn finish(&mut self, summary: &Summary) {
        for (number, run) in (0..).zip(&summary.runs) {
            self.run = number;
            let figures =
                [run.start_ns, run.duration_ns as i64, run.events as i64, run.loss.gaps as i64];
            let verdict = [run.closed, summary.inconclusive].map(Cell::Bool);
            self.push(TableName::Runs, figures.map(Cell::Signed).into_iter().chain(verdict));
            for finding in &run.findings {
                let cells = [
                    Cell::text(finding.code),
                    Cell::Bool(finding.certain),
                    Cell::Signed(finding.from_ns),
                    Cell::Signed(finding.to_ns),
                    Cell::text(&finding.message),
                ];
                self.push(TableName::Findings, cells);
            }
            for warning in &summary.warnings {
                let cells = [Cell::text(warning.code), Cell::text(&warning.message)];
                self.push(TableName::Warnings, cells);
            }
        }
        let finished = self.tables.iter_mut().try_for_each(Table::finish);
        self.sink.note(finished.map_err(Into::into));
    }
}
