//! Each task's worst priority inversion.

use super::Found;
use crate::analysis::contract::Analysis;
use crate::analysis::summary::Run;
use crate::model::contexts::ContextId;
use crate::model::locks::inversions::MAX_WATCHED_WAITS;
use crate::model::rows::{Inversion, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::event::Nanos;
use crate::trace::units::{counted, duration};
use std::collections::BTreeMap;

/// Shorter inversions are ignored, since even a kernel with priority inheritance needs a moment to apply it.
const LEAST_INVERSION: Nanos = 100_000;

/// For each waiter: how many it has had, and the worst.
#[derive(Clone, Default)]
pub(in crate::analysis) struct Inversions(BTreeMap<ContextId, (u64, Inversion)>);

impl Analysis for Inversions {
    fn take(&mut self, _: &View, rows: &Rows) {
        for &inversion in rows.inversions.iter().filter(|own| own.inverted >= LEAST_INVERSION) {
            let (count, worst) = self.0.entry(inversion.waiter).or_insert((0, inversion));
            *count += 1;
            if inversion.inverted > worst.inverted {
                *worst = inversion;
            }
        }
    }

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        if closed.has_unwatched_waits {
            let lack = format!(
                "over {MAX_WATCHED_WAITS} tasks waited for locks at once, and the rest were not followed"
            );
            run.left_out.push(lack.clone());
            run.note_blind_spot("priority_inversion", lack);
        }
        for (count, worst) in self.0.into_values() {
            let Inversion { waiter, lock, begin, end, inverted, culprits, .. } = worst;
            let others = if worst.has_other_culprits { " and others" } else { "" };
            let [holder, between] = culprits.map(|context| view.label(context));
            let details = format!(
                "{} waited {} for {}, while {between}{others} kept its holder {holder} from running for {} ({})",
                view.label(waiter),
                duration((end - begin).max(0) as u64),
                view.object(view.contexts[waiter].core, lock.1, "lock"),
                duration(inverted as u64),
                counted(count, "time"),
            );
            let found = Found::new("priority_inversion", view.label(waiter), [begin, end], details);
            let found = Found { others: vec![holder.into(), between.into()], ..found };
            found.harmless_if("it has that much time to spare").add_to(run);
        }
    }
}
