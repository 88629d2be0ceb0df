//! The range of each counter.

use super::contract::Analysis;
use super::summary::{Counter, Run};
use crate::model::rows::{EventRow, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::args::Args;
use crate::trace::catalog::NameId;
use crate::trace::event::{Event, Kind, Topics};
use rustc_hash::FxHashMap;
use serde_json::Number;
use std::ops::RangeInclusive;

#[derive(Clone, Default)]
pub(super) struct Counters(FxHashMap<NameId, Tally>);

/// The name and the value of a counter's event, if that is a number.
#[inline]
pub(super) fn value_of(view: &View, event: &Event) -> Option<(NameId, Number)> {
    let Kind::Counter(site) = event.kind else { return None };
    Some((view.catalog[site].name, event.args.number()?))
}

fn is_less(first: &Number, second: &Number) -> bool {
    match first.as_i128().zip(second.as_i128()) {
        Some((first, second)) => first < second,
        None => first.as_f64() < second.as_f64(),
    }
}

/// One counter's figures. `usual` is its range so far as plain integers: nearly every value lies inside it, and so
/// skips the slower comparison of JSON numbers.
#[derive(Clone)]
struct Tally {
    counter: Counter,
    usual: RangeInclusive<u64>,
}

impl Analysis for Counters {
    fn take(&mut self, view: &View, rows: &Rows) {
        for EventRow { event, .. } in rows.events_of(Topics::COUNTER) {
            let Some((name, value)) = value_of(view, event) else { continue };
            let Tally { counter, usual } = self.0.entry(name).or_insert_with(|| {
                let [min, max, last] = [&value; 3].map(Number::clone);
                Tally {
                    counter: Counter { name: String::new(), count: 0, min, max, last },
                    usual: RangeInclusive::new(1, 0),
                }
            });
            counter.count += 1;
            if !matches!(event.args, Args::Unsigned(_, whole) if usual.contains(&whole)) {
                if is_less(&value, &counter.min) {
                    counter.min = value.clone();
                } else if is_less(&counter.max, &value) {
                    counter.max = value.clone();
                }
                if let (Some(min), Some(max)) = (counter.min.as_u64(), counter.max.as_u64()) {
                    *usual = min..=max;
                }
            }
            counter.last = value;
        }
    }

    fn finish(self: Box<Self>, view: &View, _: &ClosedRun, run: &mut Run) {
        let named = |(name, Tally { counter, .. }): (NameId, Tally)| Counter {
            name: view.catalog[name].into(),
            ..counter
        };
        run.counters = self.0.into_iter().map(named).collect();
        run.counters.sort_by(|a, b| a.name.cmp(&b.name));
    }

    fn rows(&self) -> usize {
        self.0.len()
    }
}
