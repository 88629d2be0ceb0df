//! For how long each function has kept interrupts off.

use super::contract::Analysis;
use super::summary::{InterruptsOff, Run};
use crate::model::rows::{Masked, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::NameId;
use rustc_hash::FxHashMap;

/// For each function that masked interrupts, its figures and its longest masked stretch.
#[derive(Clone, Default)]
pub(super) struct Maskings(FxHashMap<NameId, (InterruptsOff, Masked)>);

impl Analysis for Maskings {
    fn take(&mut self, view: &View, rows: &Rows) {
        for &masked in rows.masked.iter() {
            let function = view.catalog[masked.caller].function;
            let (figures, longest) =
                self.0.entry(function).or_insert_with(|| (InterruptsOff::default(), masked));
            if masked.end - masked.begin > longest.end - longest.begin {
                *longest = masked;
            }
            let length = (masked.end - masked.begin) as u64;
            if masked.complete {
                figures.count += 1;
                figures.total_ns = figures.total_ns.saturating_add(length);
                figures.max_ns = figures.max_ns.max(length);
            } else {
                figures.unfinished_ns = figures.unfinished_ns.max(length);
            }
        }
    }

    fn finish(self: Box<Self>, &View { catalog, .. }: &View, _: &ClosedRun, run: &mut Run) {
        let row =
            |(function, (figures, longest)): (NameId, (InterruptsOff, Masked))| InterruptsOff {
                name: catalog[function].into(),
                source: catalog[longest.caller].source.map(|source| catalog[source].into()),
                core: catalog[longest.core].name.clone(),
                worst_ns: [longest.begin, longest.end],
                ..figures
            };
        run.interrupts_off = self.0.into_iter().map(row).collect();
        run.interrupts_off.sort_by(|a, b| (b.max_ns, &a.name).cmp(&(a.max_ns, &b.name)));
    }

    fn rows(&self) -> usize {
        self.0.len()
    }
}
