//! Puts one of the longest instances into words, as parts that add up to it exactly.

use super::chains::merge_namesakes;
use super::{Kept, Taker};
use crate::analysis::profile::own_functions;
use crate::analysis::summary::{Instance, Part, PartKind};
use crate::model::describe::interval_name;
use crate::model::view::View;
use crate::trace::event::Nanos;
use crate::trace::units::typed;
use std::cmp::Reverse;

pub(super) fn instance(view: &View, kept: &Kept) -> Instance {
    let margin = kept.length() / 10 + 1;
    Instance {
        start_ns: kept.begin,
        duration_ns: kept.length() as u64,
        complete: kept.is_complete,
        core: view.catalog[kept.core].name.clone(),
        context: view.label(kept.context).into(),
        context_index: kept.context.0,
        from: typed((kept.begin - margin).max(0)),
        to: typed(kept.end + margin),
        parts: parts(view, kept),
        functions: own_functions(view.catalog, kept.ledger.samples.clone()),
    }
}

fn parts(view: &View, kept: &Kept) -> Vec<Part> {
    // A damaged capture can make a time negative.
    let part =
        |kind, name: &str, nanos: Nanos, count| Part::new(kind, name, nanos.max(0) as u64, count);
    let (mut children, mut others) = (Vec::new(), kept.chain.parts(view, ""));
    for &(taker, nanos, count) in &kept.ledger.entries {
        match taker {
            Taker::Span(name) => {
                children.push(part(PartKind::Child, &view.catalog[name], nanos, count))
            }
            Taker::Preempter(other) => {
                others.push(part(PartKind::Preempted, &view.label(other), nanos, count))
            }
            Taker::NoOne => others.push(part(PartKind::Behind, "", nanos, count)),
            Taker::Ahead(other) => {
                others.push(part(PartKind::Behind, &view.label(other), nanos, count))
            }
        }
    }
    let net = kept.net.clamp(0, kept.length());
    let own = kept.own.clamp(0, net);
    let overlapping = fit_into(&mut children, net - own);
    let waiting = fit_into(&mut others, kept.length() - net);
    let spun = kept.ledger.spun.clamp(0, own);
    let spin = kept.ledger.longest_spin.filter(|_| spun > 0);
    // If the waits could not be followed, as when they are too old, all waiting is named after the longest wait.
    let block = kept.ledger.longest_block.filter(|_| !kept.chain.has_waits());
    let block = block.map(|block| interval_name(view, &block)).unwrap_or_default();

    let mut parts = vec![part(PartKind::Own, "", own - spun, 1)];
    parts.extend(spin.map(|spin| part(PartKind::Waiting, &interval_name(view, &spin), spun, 1)));
    parts.extend(children);
    parts.extend((overlapping > 0).then(|| part(PartKind::Child, "", overlapping, 1)));
    parts.extend(others);
    parts.extend((waiting > 0).then(|| part(PartKind::Waiting, &block, waiting, 1)));
    parts
}

/// Sorts `parts`, and returns what they leave of `total`. They can add up to more than `total`, if spans cross the
/// instance's edge or the cores' clocks are skewed. All of them are then dropped, so that the sum stays exact.
fn fit_into(parts: &mut Vec<Part>, total: Nanos) -> Nanos {
    merge_namesakes(parts);
    parts.sort_by_key(|part| Reverse(part.ns));
    let named: Nanos = parts.iter().map(|part| part.ns as Nanos).sum();
    parts.retain(|_| named <= total);
    if named <= total { total - named } else { total }
}
