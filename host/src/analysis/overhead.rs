//! Estimates what recording cost. `measure_overhead!` records a burst of *probe* events with nothing between them, so
//! the time from one probe to the next is the cost of one event.

use super::summary::{Overhead, Run};
use crate::model::rows::{EventRow, Rows, Seen};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::{CoreId, Role};
use crate::trace::event::{Kind, Nanos, Topics};
use crate::trace::subject::SubjectKind;

const MAX_SAMPLES: usize = 4096;

#[derive(Default)]
pub(crate) struct Costs {
    /// The cost of an event as the user gave it. It takes the place of what the probes measure.
    pub(crate) event_ns: Option<f64>,
    probes: Probes,
    events: u64,
}

impl Costs {
    pub(super) fn take(&mut self, view: &View, rows: &Rows) {
        self.events += rows.counted_events();
        if !view.catalog.remarks.has_probes {
            return;
        }
        for EventRow { event, seen: Seen { serial, .. } } in rows.events_of(Topics::INSTANT) {
            if matches!(event.kind, Kind::Instant(site) if view.catalog[site].role == Role::Probe) {
                self.probes.add(event.core, *serial, event.time);
            }
        }
    }

    pub(super) fn finish_run(&mut self, closed: &ClosedRun, run: &mut Run) {
        let (mut probes, events) =
            (std::mem::take(&mut self.probes), std::mem::take(&mut self.events));
        let Some(event_ns) = self.event_ns.or(probes.cost()) else { return };
        let known = run.cores.iter().map(|core| core.busy_ns + core.idle_ns);
        let time = if closed.facts.is_hosted {
            run.duration_ns
        } else {
            known.fold(0, u64::saturating_add)
        };
        let share = (events as f64 * event_ns / time.max(1) as f64).min(1.0);
        run.overhead = Some(Overhead { event_ns, share });
        let timings = run.timing.iter().filter(|own| own.kind == SubjectKind::Span);
        for (span, timing) in run.spans.iter_mut().zip(timings) {
            span.overhead_ns =
                Some(((timing.events as f64 * event_ns).round() as u64).min(span.total_ns));
        }
    }
}

#[derive(Default)]
struct Probes {
    /// The latest probe's core, its number among that core's events, and its time.
    latest: Option<(CoreId, u64, Nanos)>,
    intervals: Vec<Nanos>,
}

impl Probes {
    fn add(&mut self, core: CoreId, serial: u64, time: Nanos) {
        match self.latest.replace((core, serial, time)) {
            Some((same, before, then))
                if (same, before + 1) == (core, serial) && self.intervals.len() < MAX_SAMPLES =>
            {
                self.intervals.push(time - then)
            }
            _ => {}
        }
    }

    /// The mean time between probes. Intervals over three times the median of the non-zero ones are left out, since
    /// an untraced interrupt or a pause stretched them. `None` if the clock is too coarse to tell.
    fn cost(&mut self) -> Option<f64> {
        self.intervals.sort_unstable();
        let moved = &self.intervals[self.intervals.partition_point(|&interval| interval <= 0)..];
        let limit = 3 * moved.get(moved.len() / 2).filter(|_| moved.len() >= 4)?;
        let kept = &self.intervals[..self.intervals.partition_point(|&interval| interval <= limit)];
        Some(kept.iter().sum::<Nanos>() as f64 / kept.len() as f64)
    }
}
