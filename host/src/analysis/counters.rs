//! The range of each counter.

use super::contract::Analysis;
use super::summary::{Counter, Run};
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, Observer, View};
use crate::trace::catalog::NameId;
use crate::trace::event::{Event, Kind};
use rustc_hash::FxHashMap;
use serde_json::Number;

#[derive(Clone, Default)]
pub(super) struct Counters(FxHashMap<NameId, Counter>);

/// The name and the value of a counter's event, if that is a number.
#[inline(always)]
pub(super) fn value_of<'a>(view: &View, event: &'a Event) -> Option<(NameId, &'a Number)> {
    match (&event.kind, event.args.as_slice()) {
        (Kind::Counter(site), [(_, value)]) => Some((view.catalog[*site].name, value.as_number()?)),
        _ => None,
    }
}

fn is_less(first: &Number, second: &Number) -> bool {
    match first.as_i128().zip(second.as_i128()) {
        Some((first, second)) => first < second,
        None => first.as_f64() < second.as_f64(),
    }
}

impl Observer for Counters {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, _: Option<ContextId>) {
        if !matches!(event.kind, Kind::Counter(_)) {
            return;
        }
        let Some((name, value)) = value_of(view, event) else { return };
        let [min, max, last] = [value; 3].map(Number::clone);
        let counter =
            self.0.entry(name).or_insert(Counter { name: String::new(), count: 0, min, max, last });
        counter.count += 1;
        counter.last = value.clone();
        if is_less(value, &counter.min) {
            counter.min = value.clone();
        } else if is_less(&counter.max, value) {
            counter.max = value.clone();
        }
    }
}

impl Analysis for Counters {
    fn finish(self, view: &View, _: &ClosedRun, run: &mut Run) {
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
