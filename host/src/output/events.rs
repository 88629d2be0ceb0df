//! Every event on a line, as text or as JSON.

use super::{Output, Sink};
use crate::model::contexts::ContextId;
use crate::model::describe::{describe, label};
use crate::model::rows::{EventRow, Rows, Seen};
use crate::model::view::{ClosedRun, View};
use crate::trace::args::counter_name;
use crate::trace::event::{CycleEdge, Event, Fault, Kind, ObjectChange};
use crate::trace::text::printable;
use crate::trace::units::exact;
use serde::Serialize;
use serde_json::{Map, Value};
use std::borrow::Cow;

#[derive(Serialize)]
pub(super) struct Line<'a> {
    run: u32,
    pub(super) ts_ns: i64,
    pub(super) core: &'a str,
    context: Option<Cow<'a, str>>,
    context_id: Option<u64>,
    pub(super) kind: &'static str,
    pub(super) name: Cow<'a, str>,
    /// The id of the task or the object that the event refers to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id: Option<u64>,
    pub(super) args: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) domain: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) source: Option<&'a str>,
    #[serde(skip)]
    opens_later_run: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Layout {
    Text,
    Json,
}

pub(super) struct Lines {
    sink: Sink,
    layout: Layout,
    run: u32,
    latest_written_run: u32,
}

impl Lines {
    pub(super) fn new(sink: Sink, layout: Layout) -> Self {
        Self { sink, layout, run: 0, latest_written_run: 0 }
    }
}

impl<'a> Line<'a> {
    /// The line for `event`, with `run` set to 0 for the caller to replace. `None` for an event that only the model
    /// uses.
    pub(super) fn of(
        view: &View<'a>,
        event: &'a Event,
        context: Option<ContextId>,
    ) -> Option<Self> {
        let (kind, name) = describe(view, event, context)?;
        let View { catalog, contexts, .. } = *view;
        let context_id = context.and_then(|context| contexts[context].own_id());
        let names_context =
            matches!(event.kind, Kind::Enter { .. } | Kind::Exit { .. } | Kind::Cycle(_));
        let id = event.kind.task().or(event.kind.object()).or(context_id.filter(|_| names_context));
        let context = context.map(|context| contexts.name(context, catalog));
        let mut args: Map<_, _> = event
            .args
            .values()
            .map(|(label, value)| (catalog[label].into(), value.into_owned()))
            .collect();
        args.extend(
            event
                .args
                .readings()
                .iter()
                .map(|&(counter, count)| (counter_name(counter), count.into())),
        );
        match &event.kind {
            Kind::Gap { events, .. } => _ = args.insert("events".into(), (*events).into()),
            Kind::TaskPriority { priority, .. } => {
                _ = args.insert("priority".into(), (*priority).into())
            }
            Kind::Queue { level: Some(level), .. } => {
                _ = args.insert("level".into(), (*level).into())
            }
            Kind::Object(ObjectChange::Made(_, capacity @ 1..), _) => {
                _ = args.insert("capacity".into(), (*capacity).into())
            }
            Kind::Cycle(CycleEdge::Begin(deadline) | CycleEdge::Missed(deadline)) => {
                _ = args.insert("deadline_ns".into(), (*deadline).into())
            }
            Kind::StackLeft { left, size, .. } => {
                args.extend([("left".into(), (*left).into()), ("size".into(), (*size).into())])
            }
            Kind::Allocate { address, size, .. } => args
                .extend([("address".into(), (*address).into()), ("size".into(), (*size).into())]),
            &Kind::EmulatedReads { count, nanos } => {
                args.extend([("count".into(), count.into()), ("ns".into(), nanos.into())])
            }
            Kind::Sample { is_late: true, .. } => _ = args.insert("late".into(), true.into()),
            Kind::Free(address) => _ = args.insert("address".into(), (*address).into()),
            Kind::Fault(fault) => {
                let Fault { pc, address, function, file, line, .. } = (**fault).clone();
                let fields = [
                    ("pc", pc.into()),
                    ("address", address.into()),
                    ("function", function.into()),
                    ("file", file.into()),
                    ("line", line.into()),
                ];
                args.extend(
                    fields
                        .into_iter()
                        .filter(|(_, value)| *value != Value::Null)
                        .map(|(label, value)| (label.into(), value)),
                );
            }
            _ => {}
        }
        let site = event.kind.site().map(|site| &catalog[site]);
        Some(Self {
            run: 0,
            ts_ns: event.time,
            core: &catalog[event.core].name,
            context,
            context_id,
            kind,
            name,
            id,
            args,
            domain: site.and_then(|site| site.domain).map(|domain| &catalog[domain]),
            source: match event.kind {
                Kind::Sample { frame, .. }
                | Kind::InterruptsOff(frame)
                | Kind::LockCaller(frame)
                | Kind::Allocate { caller: Some(frame), .. } => {
                    catalog[frame].source.map(|own| &catalog[own])
                }
                _ => site.and_then(|site| site.source.as_deref()),
            },
            opens_later_run: false,
        })
    }
}

impl Output for Lines {
    fn take(&mut self, view: &View, rows: &Rows) {
        for EventRow { event, seen: &Seen { context, .. } } in rows.events() {
            let Some(line) = Line::of(view, event, context) else { continue };
            let opens_later_run =
                std::mem::replace(&mut self.latest_written_run, self.run) != self.run;
            let mut line = Line { run: self.run, opens_later_run, ..line };
            match self.layout {
                Layout::Json => write_json(&line, &mut self.sink),
                Layout::Text => {
                    // Text has no fields for ids, as JSON does, so it uses labels such as `worker#2`.
                    line.context = context.map(|context| view.label(context));
                    line.name = label(view, event, context, line.name);
                    write_text(&line, &mut self.sink);
                }
            }
        }
    }

    fn end_run(&mut self, _: &View, _: &ClosedRun) {
        self.run += 1;
    }

    fn sink(&mut self) -> Option<&mut Sink> {
        Some(&mut self.sink)
    }
}

fn write_json(line: &Line, sink: &mut Sink) {
    sink.json(line);
    writeln!(sink);
}

fn write_text(line: &Line, sink: &mut Sink) {
    if line.opens_later_run {
        writeln!(sink, "--- run {} ---", line.run);
    }
    let context = printable(line.context.as_deref().unwrap_or("?"));
    let (core, name) = (printable(line.core), printable(&line.name));
    write!(sink, "{:>14}  {core}  {context:<12}  {:<15}  {name}", exact(line.ts_ns, 9), line.kind);
    for (label, value) in &line.args {
        write!(sink, " {}={}", printable(label), printable(&value.to_string()));
    }
    writeln!(sink);
}
