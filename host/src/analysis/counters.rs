//! The range of each counter.

use super::contract::Analysis;
use super::summary::{Counter, Run};
use crate::model::rows::Rows;
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::NameId;
use crate::trace::event::{Event, Kind, Topics};
use rustc_hash::FxHashMap;
use serde_json::Number;

#[derive(Clone, Default)]
pub(super) struct Counters(FxHashMap<NameId, Counter>);

/// The name and the value of a counter's event, if that is a number.
#[inline]
pub(super) fn value_of(view: &View, event: &Event) -> Option<(NameId, Number)> {
    let Kind::Counter(site) = event.kind else { return None };
    Some((view.catalog[site].name, event.args.number()?))
}

#[inline]
fn is_less(first: &Number, second: &Number) -> bool {
    if let (Some(first), Some(second)) = (first.as_i64(), second.as_i64()) {
        first < second
    } else if let (Some(first), Some(second)) = (first.as_u64(), second.as_u64()) {
        first < second
    } else {
        first.as_f64() < second.as_f64()
    }
}

impl Analysis for Counters {
    fn take(&mut self, view: &View, rows: &Rows) {
        for (name, value) in
            rows.events_of(Topics::COUNTER).filter_map(|row| value_of(view, row.event))
        {
            let counter = self.0.entry(name).or_insert_with(|| {
                let [min, max, last] = [&value; 3].map(Number::clone);
                Counter { name: String::new(), count: 0, min, max, last }
            });
            counter.count += 1;
            if is_less(&value, &counter.min) {
                counter.min = value.clone();
            } else if is_less(&counter.max, &value) {
                counter.max = value.clone();
            }
            counter.last = value;
        }
    }

    fn finish(self: Box<Self>, view: &View, _: &ClosedRun, run: &mut Run) {
        let named = |(name, counter): (NameId, Counter)| Counter {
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
