//! How much each SPI or I2C bus was used, from the spans that the firmware's wrapper records for its transactions.

use super::contract::Analysis;
use super::coverage::Coverage;
use super::summary::{BusLoad, Run};
use crate::model::rows::{Either, EventRow, Rows, Span, interleave};
use crate::model::view::{ClosedRun, View};
use crate::model::window::Window;
use crate::trace::args::Args;
use crate::trace::catalog::{NameId, Role, SiteId};
use crate::trace::event::Topics;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct Buses(BTreeMap<NameId, Bus>);

#[derive(Clone, Default)]
struct Bus {
    load: BusLoad,
    /// The spans of devices that share a bus may overlap while one waits for another, so their times are not just
    /// added.
    busy: Coverage,
}

impl Analysis for Buses {
    fn take(&mut self, view: &View, rows: &Rows) {
        if !view.catalog.remarks.has_buses {
            return;
        }
        let name_of_bus = |site: SiteId| {
            Some(&view.catalog[view.catalog[site].whole])
                .filter(|own| own.role == Role::Bus)
                .map(|own| own.name)
        };
        interleave(rows.placed_events_of(Topics::BEGINNING), &rows.spans, |row| match row {
            Either::First(EventRow { event, .. })
                if let Some(name) = event.kind.site().and_then(name_of_bus) =>
            {
                self.0.entry(name).or_default().busy.begin(event.time)
            }
            Either::Second(span) if let Some(name) = name_of_bus(span.site) => {
                self.0.entry(name).or_default().add(span, rows.args(span), view.window)
            }
            _ => {}
        });
    }

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        let unknown = run.cores.iter().map(|core| core.unknown_ns).min();
        let unknown = unknown.filter(|_| !closed.facts.is_hosted).unwrap_or(0);
        let known_ns = run.duration_ns.saturating_sub(unknown);
        let load = |(name, bus): (NameId, Bus)| bus.load(&view.catalog[name], known_ns);
        run.buses = self.0.into_iter().map(load).collect();
        run.buses.sort_by(|a, b| a.name.cmp(&b.name));
    }
}

impl Bus {
    fn add(&mut self, span: &Span, [before, after]: &[Args; 2], window: Window) {
        self.busy.end(span, window);
        if span.complete {
            let length = before.values().next().and_then(|(_, length)| length.as_u64());
            let has_failed = after.has(NameId::ERROR);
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
