//! Finds the cycles of a task's loop that missed their deadline.

use super::Found;
use crate::analysis::contract::Analysis;
use crate::analysis::summary::Run;
use crate::model::contexts::ContextId;
use crate::model::rows::{Activation, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::units::{counted, duration};
use std::collections::BTreeMap;

/// For each task: how many it has missed, and the longest of those.
#[derive(Clone, Default)]
pub(in crate::analysis) struct MissedCycles(BTreeMap<ContextId, (u64, Activation)>);

impl Analysis for MissedCycles {
    fn take(&mut self, _: &View, rows: &Rows) {
        for &activation in rows.activations.iter().filter(|own| own.missed_deadline.is_some()) {
            let (count, worst) = self.0.entry(activation.context).or_insert((0, activation));
            *count += 1;
            if activation.end - activation.release > worst.end - worst.release {
                *worst = activation;
            }
        }
    }

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        for (context, (count, worst)) in self.0 {
            // The task that makes the final flush never ends its last cycle. If that is its only miss, it is no
            // finding.
            if count == 1 && worst.end > view.watched_until(context) && !worst.complete {
                continue;
            }
            let details = format!(
                "{} missed {} of {}, and its longest cycle took {}{}",
                view.label(context),
                counted(count, "deadline"),
                duration(worst.missed_deadline.unwrap_or(0)),
                if worst.complete { "" } else { "at least " },
                duration((worst.end - worst.release) as u64),
            );
            // If the cycle includes a sleep that a coarse reference clock measured, a near miss may be that clock's
            // error.
            let uncertainty = if worst.spans_sleep { closed.facts.sleep_uncertainty_ns } else { 0 };
            let late_by =
                ((worst.end - worst.release) as u64).abs_diff(worst.missed_deadline.unwrap_or(0));
            let name = view.label(context);
            Found::new("missed_cycle", name, [worst.release, worst.end], details)
                .unreliable_if(
                    late_by < uncertainty,
                    "the clock's coarse reference only made it seem late",
                )
                .add_to(run);
        }
    }
}
