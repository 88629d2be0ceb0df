//! Finds interrupt storms: a handler that runs so often that it takes at least half of its core.

use super::Found;
use crate::analysis::contract::Analysis;
use crate::analysis::summary::Run;
use crate::model::contexts::ContextId;
use crate::model::rows::{Activation, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::entry;
use crate::trace::event::Nanos;
use crate::trace::units::{duration, grouped, percent};

/// A handler's load is judged over slices of this length.
const SLICE: Nanos = 5_000_000;
/// In a storm, the handler takes at least half of each slice, in at least this many activations, and that goes on for
/// at least `SHORTEST_STORM`.
const FEWEST_A_SLICE: u64 = 5;
const SHORTEST_STORM: Nanos = 50_000_000;

/// Consecutive activations of one handler. `known` is the sum of their periods, which leaves out any gap.
#[derive(Clone, Copy, Default)]
struct Stretch {
    begin: Nanos,
    end: Nanos,
    known: Nanos,
    ran: Nanos,
    count: u64,
}

impl Stretch {
    fn append(&mut self, next: Self) {
        if self.count == 0 {
            self.begin = next.begin;
        }
        self.end = next.end;
        self.known += next.known;
        self.ran += next.ran;
        self.count += next.count;
    }
}

#[derive(Clone, Copy, Default)]
struct Handler {
    slice: Stretch,
    storm: Stretch,
    worst: Stretch,
}

/// By context id.
#[derive(Clone, Default)]
pub(in crate::analysis) struct Storms(Vec<Option<Box<Handler>>>);

impl Analysis for Storms {
    fn take(&mut self, view: &View, rows: &Rows) {
        for &activation in rows.activations.iter() {
            let Activation { context, release: begin, end, net: ran, period, .. } = activation;
            let Some(period) = period.filter(|_| view.contexts[context].is_handler()) else {
                continue;
            };
            let handler = entry(&mut self.0, context.0).get_or_insert_default();
            handler.slice.append(Stretch {
                begin,
                end,
                known: period.length.max(0),
                ran,
                count: 1,
            });
            if handler.slice.known < SLICE {
                continue;
            }
            let slice = std::mem::take(&mut handler.slice);
            if slice.ran * 2 >= slice.known && slice.count >= FEWEST_A_SLICE {
                handler.storm.append(slice);
            } else {
                handler.storm = Stretch::default();
            }
            if handler.storm.known > handler.worst.known {
                handler.worst = handler.storm;
            }
        }
    }

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        // If the counter stops in sleep, the time between two interrupts leaves out the sleep.
        if closed.stops_in_sleep {
            return;
        }
        for (context, handler) in (0..).map(ContextId).zip(self.0) {
            let storm = handler.map(|own| own.worst).filter(|own| own.known >= SHORTEST_STORM);
            let Some(Stretch { begin, end, known, ran, count }) = storm else { continue };
            let name = view.name(context);
            let details = format!(
                "{name} came {} times a second for {}, and took {} of its core",
                grouped((count as f64 * 1e9 / known as f64) as u64),
                duration((end - begin) as u64),
                percent(ran.min(known) as u64, known as u64),
            );
            let found = Found::new("interrupt_storm", name, [begin, end], details);
            found.harmless_if("that handler is meant to do most of the work").add_to(run);
        }
    }
}
