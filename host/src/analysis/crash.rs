//! What was going on at a run's first fault, and when a flight recorder's trigger was pulled.

use super::contract::Analysis;
use super::summary::{Crash, LastEvent, OpenSpans, Run};
use crate::model::contexts::ContextId;
use crate::model::describe::{arguments, describe};
use crate::model::observer::{ClosedRun, Observer, View};
use crate::trace::event::{Event, Fault, Kind, Nanos};
use crate::trace::text::shortened;

const LAST_EVENTS: usize = 8;
/// So many contexts are listed, each with so many spans.
const MAX_OPEN: usize = 256;
const NAME_WIDTH: usize = 256;

#[derive(Clone, Default)]
pub(super) struct CrashWatch {
    /// The event that is the nth of the run is at n modulo their number.
    recent: [Option<(Event, Option<ContextId>)>; LAST_EVENTS],
    count: usize,
    crash: Option<Crash>,
    trigger: Option<Nanos>,
}

impl Observer for CrashWatch {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        match &event.kind {
            Kind::Fault(fault) => self.fault(view, event, fault, context),
            Kind::Trigger => _ = self.trigger.get_or_insert(event.time),
            _ => {}
        }
        if event.kind.is_counted() {
            self.remember(event, context);
        }
    }
}

impl Analysis for CrashWatch {
    fn finish(self, _: &View, _: &ClosedRun, run: &mut Run) {
        run.fault = self.crash;
        run.trigger_ns = self.trigger;
    }
}

impl CrashWatch {
    #[inline(always)]
    fn remember(&mut self, event: &Event, context: Option<ContextId>) {
        let place =
            self.recent[self.count % LAST_EVENTS].get_or_insert_with(|| (event.clone(), None));
        event.copy_to(&mut place.0);
        place.1 = context;
        self.count += 1;
    }

    fn fault(&mut self, view: &View, event: &Event, fault: &Fault, context: Option<ContextId>) {
        if self.crash.is_some() {
            return;
        }
        let name = |context: Option<ContextId>| {
            context
                .map_or(String::new(), |context| view.contexts.name(context, view.catalog).into())
        };
        let last_event = |(event, context): &(Event, Option<ContextId>)| {
            let (kind, text) = describe(view, event, *context)?;
            let core = view.catalog[event.core].name.clone();
            Some(LastEvent {
                ts_ns: event.time,
                core,
                context: name(*context),
                kind,
                text: format!("{text}{}", arguments(view, event)),
            })
        };
        let open_spans = view.contexts.open_spans().map(|(context, spans)| OpenSpans {
            core: view.catalog[view.contexts[context].core].name.clone(),
            context: name(Some(context)),
            spans: spans
                .iter()
                .take(MAX_OPEN)
                .map(|span| shortened(view.catalog.site_name(span.site), NAME_WIDTH))
                .collect(),
        });
        let oldest_first =
            self.recent.iter().cycle().skip(self.count % LAST_EVENTS).take(LAST_EVENTS);
        let Fault { cause, pc, address, function, file, line } = fault.clone();
        self.crash = Some(Crash {
            ts_ns: event.time,
            core: view.catalog[event.core].name.clone(),
            context: name(context),
            cause,
            pc,
            address,
            function,
            file,
            line,
            open_spans: open_spans.take(MAX_OPEN).collect(),
            last_events: oldest_first.flatten().filter_map(last_event).collect(),
        });
    }
}
