//! How much each wrapped bus was used.

use super::coverage::Coverage;
use super::summary::BusLoad;
use crate::model::observer::{ClosedSpan, Window};
use crate::trace::catalog::NameId;

#[derive(Default)]
pub(super) struct Bus {
    load: BusLoad,
    /// Devices that share a bus may wait for it together.
    pub(super) busy: Coverage,
}

impl Bus {
    pub(super) fn add(&mut self, closed: &ClosedSpan, window: Window) {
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

    pub(super) fn load(self, name: &str, known_ns: u64) -> BusLoad {
        let busy_ns = self.busy.total as u64;
        let utilisation = (busy_ns as f64 / known_ns.max(1) as f64).min(1.0);
        BusLoad { name: name.into(), busy_ns, utilisation, ..self.load }
    }
}
