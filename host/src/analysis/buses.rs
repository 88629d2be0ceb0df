//! How much each wrapped bus was used.

use super::summary::BusLoad;
use crate::model::observer::ClosedSpan;
use crate::trace::catalog::NameId;
use crate::trace::event::Nanos;
use std::collections::VecDeque;

/// A transaction is checked for overlap with so many before it.
const REMEMBERED: usize = 1024;

#[derive(Default)]
pub(super) struct Bus {
    load: BusLoad,
    /// The latest busy stretches, apart and in order. Devices that share a bus may wait for it together.
    busy: VecDeque<(Nanos, Nanos)>,
}

impl Bus {
    pub(super) fn add(&mut self, closed: &ClosedSpan) {
        let (mut begin, mut end) = (closed.begin, closed.end);
        while let Some((earlier, until)) = self.busy.pop_back_if(|(_, until)| *until > begin) {
            self.load.busy_ns -= (until - earlier) as u64;
            (begin, end) = (begin.min(earlier), end.max(until));
        }
        self.load.busy_ns += (end - begin) as u64;
        self.busy.push_back((begin, end));
        if self.busy.len() > REMEMBERED {
            self.busy.pop_front();
        }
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
        let utilisation = (self.load.busy_ns as f64 / known_ns.max(1) as f64).min(1.0);
        BusLoad { name: name.into(), utilisation, ..self.load }
    }
}
