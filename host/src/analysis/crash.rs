//! What was going on at a run's first fault, and when a flight recorder's trigger was pulled.

use super::contract::Analysis;
use super::summary::{Crash, LastEvent, OpenSpans, Run};
use crate::model::contexts::ContextId;
use crate::model::describe::{arguments, describe, label};
use crate::model::rows::{EventRow, Rows, Seen};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::{CoreId, SiteId};
use crate::trace::event::{Event, Fault, Kind, Nanos, Topics};
use crate::trace::text::shortened;

const LAST_EVENTS: usize = 8;
/// The most contexts that a crash lists, and the most spans for each.
const MAX_OPEN: usize = 256;
const NAME_WIDTH: usize = 256;

/// What was going on at a fault. It is put into words only at the end of the run, since in a memory dump the names
/// come after the events.
#[derive(Clone)]
struct Scene {
    event: Event,
    fault: Fault,
    context: Option<ContextId>,
    /// Each context that had open spans, with its core and those spans.
    open_spans: Vec<(ContextId, CoreId, Vec<SiteId>)>,
    /// Oldest first.
    last_events: Vec<(Event, Option<ContextId>)>,
}

#[derive(Clone, Default)]
pub(super) struct CrashWatch {
    /// Oldest first.
    recent: Vec<(Event, Option<ContextId>)>,
    crash: Option<Scene>,
    trigger: Option<Nanos>,
}

impl Analysis for CrashWatch {
    fn take(&mut self, view: &View, rows: &Rows) {
        // A fault is the last event of its batch, so the view shows the state at the fault.
        let fault =
            rows.events_of(Topics::MILESTONE).find(|row| matches!(row.event.kind, Kind::Fault(_)));
        let mut latest = rows.latest_events();
        if fault.is_some() {
            latest.next_back();
        }
        let kept = self.recent.len();
        self.recent.extend(
            latest.rev().take(LAST_EVENTS).map(|(event, context)| (event.clone(), context)),
        );
        self.recent[kept..].reverse();
        self.recent.drain(..self.recent.len().saturating_sub(LAST_EVENTS));
        self.crash = self.crash.take().or_else(|| self.scene(view, fault?));
        let trigger =
            rows.events_of(Topics::MILESTONE).find(|row| matches!(row.event.kind, Kind::Trigger));
        self.trigger = self.trigger.or(trigger.map(|row| row.event.time));
    }

    fn finish(self: Box<Self>, view: &View, _: &ClosedRun, run: &mut Run) {
        run.fault = self.crash.map(|scene| scene.describe(view));
        run.trigger_ns = self.trigger;
    }
}

impl CrashWatch {
    fn scene(
        &self,
        view: &View,
        EventRow { event, seen: Seen { context, .. } }: EventRow,
    ) -> Option<Scene> {
        let Kind::Fault(fault) = &event.kind else { return None };
        let with_spans = view.contexts.ids().filter(|&id| view.contexts[id].open_spans().len() > 0);
        let spans_of = |id| {
            (id, view.contexts[id].core, view.contexts[id].open_spans().take(MAX_OPEN).collect())
        };
        Some(Scene {
            event: event.clone(),
            fault: (**fault).clone(),
            context: *context,
            open_spans: with_spans.take(MAX_OPEN).map(spans_of).collect(),
            last_events: self.recent.clone(),
        })
    }
}

impl Scene {
    fn describe(self, view: &View) -> Crash {
        let Self { event, fault, context, open_spans, last_events } = self;
        let name = |context: Option<ContextId>| {
            context.map_or(String::new(), |context| view.label(context).into())
        };
        let last_event = |(event, context): &(Event, Option<ContextId>)| {
            let (kind, text) = describe(view, event, *context)?;
            let text = label(view, event, *context, text);
            let core = view.catalog[event.core].name.clone();
            Some(LastEvent {
                ts_ns: event.time,
                core,
                context: name(*context),
                kind,
                text: format!("{text}{}", arguments(view, event)),
            })
        };
        let span_name = |&site| shortened(view.catalog.site_name(site), NAME_WIDTH);
        let open_spans = open_spans.iter().map(|(context, core, sites)| OpenSpans {
            core: view.catalog[*core].name.clone(),
            context: name(Some(*context)),
            spans: sites.iter().map(span_name).collect(),
        });
        let Fault { cause, pc, address, function, file, line, lines, is_untimed } = fault;
        Crash {
            ts_ns: event.time,
            core: view.catalog[event.core].name.clone(),
            context: name(context),
            cause,
            pc,
            address,
            function,
            file,
            line,
            lines,
            is_timed: !is_untimed,
            open_spans: open_spans.collect(),
            last_events: last_events.iter().filter_map(last_event).collect(),
        }
    }
}
