//! The sampling profile: how many samples fell in each function, and the flame graph.

use super::contract::Analysis;
use super::summary::{Flame, Function, OwnFunction, Run, share_error};
use crate::model::rows::Rows;
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::{Catalog, FrameId, NameId};
use crate::trace::event::{Kind, Topics};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The flame graph leaves out any function with less than one in this many of the samples.
const FINEST_FLAME: u64 = 1000;
const MAX_FLAMES: usize = 4000;

#[derive(Clone, Default)]
pub(super) struct Profile {
    samples: FxHashMap<FrameId, u64>,
    /// The samples that were delayed because interrupts were off, by the function that had masked them.
    late: FxHashMap<NameId, u64>,
}

impl Analysis for Profile {
    fn take(&mut self, view: &View, rows: &Rows) {
        for row in rows.events_of(Topics::SAMPLE) {
            if let Kind::Sample { frame, is_late, .. } = row.event.kind {
                *self.samples.entry(frame).or_default() += 1;
                if is_late {
                    *self.late.entry(view.catalog[frame].function).or_default() += 1;
                }
            }
        }
    }

    fn finish(self: Box<Self>, &View { catalog, .. }: &View, _: &ClosedRun, run: &mut Run) {
        run.samples = self.samples.values().sum();
        let mut totals = FxHashMap::<NameId, u64>::default();
        let mut stacks = Vec::new();
        for (&frame, &samples) in &self.samples {
            let mut functions: Vec<_> = catalog.call_stack(frame).map(|own| own.function).collect();
            stacks.push((functions.clone(), samples));
            // A function that calls itself counts once.
            functions.sort_unstable();
            functions.dedup();
            functions
                .into_iter()
                .for_each(|function| *totals.entry(function).or_default() += samples);
        }
        let own = own_functions(catalog, self.samples);
        let mut own: FxHashMap<_, _> =
            own.into_iter().map(|own| (own.name, (own.samples, own.source))).collect();
        let function = |(name, total_samples): (NameId, u64)| {
            let (self_samples, source) = own.remove(&catalog[name]).unwrap_or_default();
            let error = share_error(self_samples, run.samples);
            let late_samples = self.late.get(&name).copied().unwrap_or(0);
            Function {
                name: catalog[name].into(),
                self_samples,
                late_samples,
                total_samples,
                error,
                source,
            }
        };
        run.profile = totals.into_iter().map(function).collect();
        run.profile.sort_by(|a, b| {
            (b.self_samples, b.total_samples, &a.name).cmp(&(
                a.self_samples,
                a.total_samples,
                &b.name,
            ))
        });
        add_flames(catalog, stacks, 0, run.samples / FINEST_FLAME, &mut run.flames);
    }
}

/// The innermost functions of these samples, the most sampled first.
pub(super) fn own_functions(
    catalog: &Catalog,
    samples: impl IntoIterator<Item = (FrameId, u64)>,
) -> Vec<OwnFunction> {
    let mut by_line = BTreeMap::<&str, BTreeMap<Option<&str>, u64>>::new();
    for (frame, count) in samples {
        let lines = by_line.entry(catalog.function_name(frame)).or_default();
        *lines.entry(catalog[frame].source.map(|source| &catalog[source])).or_default() += count;
    }
    let function = |(name, lines): (&str, BTreeMap<Option<&str>, u64>)| OwnFunction {
        name: name.into(),
        samples: lines.values().sum(),
        source: lines
            .into_iter()
            .max_by_key(|&(_, count)| count)
            .and_then(|(source, _)| Some(source?.into())),
    };
    let mut functions: Vec<_> = by_line.into_iter().map(function).collect();
    functions.sort_by_key(|function| Reverse(function.samples));
    functions
}

/// Appends the flame graph of `stacks` to `flames`, each caller before its callees. Each stack has its outermost
/// function last. A function with fewer than `least` samples is left out.
fn add_flames(
    catalog: &Catalog,
    stacks: Vec<(Vec<NameId>, u64)>,
    depth: usize,
    least: u64,
    flames: &mut Vec<Flame>,
) {
    let mut callees = BTreeMap::<&str, Vec<_>>::new();
    for (mut functions, samples) in stacks {
        if let Some(outermost) = functions.pop() {
            callees.entry(&catalog[outermost]).or_default().push((functions, samples));
        }
    }
    for (name, inside) in callees {
        let samples = inside.iter().map(|(_, samples)| samples).sum();
        if samples >= least && flames.len() < MAX_FLAMES {
            flames.push(Flame { name: name.into(), depth, samples });
            add_flames(catalog, inside, depth + 1, least, flames);
        }
    }
}
