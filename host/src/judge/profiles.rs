//! Compares each function's share of the samples in two profiles.
//!
//! Shares add up to one, so a function that gets faster makes the others' grow. A change here
//! says where the time went, and is no regression by itself.

use super::totals::Totals;
use serde::Serialize;
use std::collections::BTreeSet;

/// A smaller change of a share is left out, even if it is significant.
const LEAST_CHANGE: f64 = 0.01;

#[derive(Serialize)]
pub(crate) struct Share {
    pub(crate) name: String,
    pub(crate) old: f64,
    pub(crate) new: f64,
    /// Whether chance would explain the difference.
    pub(crate) is_noise: bool,
}

/// The largest change first. `significance` is in standard errors.
pub(super) fn compare(old: &Totals, new: &Totals, significance: f64) -> Vec<Share> {
    let [old_all, new_all] = [old, new].map(|totals| totals.samples.values().sum::<u64>() as f64);
    if old_all == 0.0 || new_all == 0.0 {
        return Vec::new();
    }
    let share = |name: &String| {
        let [before, after] =
            [old, new].map(|totals| totals.samples.get(name).map_or(0.0, |&count| count as f64));
        let pooled = (before + after) / (old_all + new_all);
        let error = (pooled * (1.0 - pooled) * (1.0 / old_all + 1.0 / new_all)).sqrt();
        let (old, new) = (before / old_all, after / new_all);
        Share { name: name.clone(), old, new, is_noise: (new - old).abs() <= significance * error }
    };
    let names: BTreeSet<_> = old.samples.keys().chain(new.samples.keys()).collect();
    let mut shares: Vec<_> = names
        .into_iter()
        .map(share)
        .filter(|own| (own.new - own.old).abs() >= LEAST_CHANGE)
        .collect();
    shares.sort_by(|a, b| (b.new - b.old).abs().total_cmp(&(a.new - a.old).abs()));
    shares
}
