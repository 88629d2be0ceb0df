//! How much each wrapped bus was used.

use super::contract::Analysis;
use super::coverage::Coverage;
use super::summary::{BusLoad, Run};
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, ClosedSpan, Observer, View, Window};
use crate::trace::catalog::{NameId, Role};
use crate::trace::event::{Event, Kind};
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct Buses(BTreeMap<NameId, Bus>);

#[derive(Clone, Default)]
struct Bus {
    load: BusLoad,
    /// Devices that share a bus may wait for it together.
    busy: Coverage,
}

impl Observer for Buses {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, _: Option<ContextId>) {
        if let Kind::Begin(site) = event.kind
            && view.catalog[site].role == Role::Bus
        {
            self.0.entry(view.catalog[site].name).or_default().busy.begin(event.time);
        }
    }

    #[inline(always)]
    fn span(&mut self, view: &View, closed: &ClosedSpan) {
        let site = &view.catalog[closed.span.site];
        if site.role == Role::Bus {
            self.0.entry(site.name).or_default().add(closed, view.window);
        }
    }
}

impl Analysis for Buses {
    fn finish(self, view: &View, closed: &ClosedRun, run: &mut Run) {
        let unknown = run.cores.iter().map(|core| core.unknown_ns).min();
        let unknown = unknown.filter(|_| !closed.facts.is_hosted).unwrap_or(0);
        let known_ns = run.duration_ns.saturating_sub(unknown);
        let load = |(name, bus): (NameId, Bus)| bus.load(&view.catalog[name], known_ns);
        run.buses = self.0.into_iter().map(load).collect();
        run.buses.sort_by(|a, b| a.name.cmp(&b.name));
    }
}

impl Bus {
    fn add(&mut self, closed: &ClosedSpan, window: Window) {
        self.busy.end(closed, window);
        if closed.complete {
            let length =
                closed.span.args.as_slice().first().and_then(|(_, length)| length.as_u64());
            let has_failed =
                closed.end_event.is_some_and(|end| end.args.get(NameId::ERROR).is_some());
            self.load.transactions += 1;
            self.load.errors += u64::from(has_failed);
            self.load.bytes =
                self.load.bytes.saturating_add(length.filter(|_| !has_failed).unwrap_or(0));
        }
    }

    fn load(self, name: &str, known_ns: u64) -> BusLoad {
        let busy_ns = self.busy.total as u64;
        let utilisation = (busy_ns as f64 / known_ns.max(1) as f64).min(1.0);
        BusLoad { name: name.into(), busy_ns, utilisation, ..self.load }
    }
}
