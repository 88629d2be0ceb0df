//! What was going on at a run's first fault, and when a flight recorder's trigger was pulled.

use super::contract::Analysis;
use super::summary::{Crash, LastEvent, OpenSpans, Run};
use crate::model::contexts::ContextId;
use crate::model::describe::{arguments, describe};
use crate::model::observer::{ClosedRun, Observer, View};
use crate::trace::catalog::{CoreId, SiteId};
use crate::trace::event::{Event, Fault, Kind, Nanos};
use crate::trace::text::shortened;

const LAST_EVENTS: usize = 8;
/// So many contexts are listed, each with so many spans.
const MAX_OPEN: usize = 256;
const NAME_WIDTH: usize = 256;

/// The moment of a fault. It is put into words at the end of the run, since a dump has its names last.
#[derive(Clone)]
struct Scene {
    event: Event,
    fault: Fault,
    context: Option<ContextId>,
    /// Each context that had any, with its core and its spans.
    open_spans: Vec<(ContextId, CoreId, Vec<SiteId>)>,
    /// Oldest first.
    last_events: Vec<(Event, Option<ContextId>)>,
}

#[derive(Clone, Default)]
pub(super) struct CrashWatch {
    /// The event that is the nth of the run is at n modulo their number.
    recent: [Option<(Event, Option<ContextId>)>; LAST_EVENTS],
    count: usize,
    crash: Option<Box<Scene>>,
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
    fn finish(self, view: &View, _: &ClosedRun, run: &mut Run) {
        run.fault = self.crash.map(|scene| scene.describe(view));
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
        let open_spans = view.contexts.open_spans().take(MAX_OPEN).map(|(context, spans)| {
            let sites = spans.iter().take(MAX_OPEN).map(|span| span.site);
            (context, view.contexts[context].core, sites.collect())
        });
        let oldest_first =
            self.recent.iter().cycle().skip(self.count % LAST_EVENTS).take(LAST_EVENTS);
        self.crash = Some(Box::new(Scene {
            event: event.clone(),
            fault: fault.clone(),
            context,
            open_spans: open_spans.collect(),
            last_events: oldest_first.flatten().cloned().collect(),
        }));
    }
}

impl Scene {
    fn describe(self, view: &View) -> Crash {
        let Self { event, fault, context, open_spans, last_events } = self;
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
