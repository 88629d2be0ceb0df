//! The values and the hardware counts that an event carries.

use super::catalog::NameId;
use super::event::Nanos;

/// A hardware counter's number and its count, if it is available.
pub(crate) type Reading = (u8, Option<u64>);

pub(crate) fn counter_name(number: u8) -> String {
    match number {
        0 => "cycles".into(),
        2 => "instructions".into(),
        3..=31 => format!("hpmcounter{number}"),
        32 => "cache_misses".into(),
        33 => "branch_misses".into(),
        34 => "page_faults".into(),
        35 => "cpu_time_ns".into(),
        _ => format!("counter{number}"),
    }
}

/// An event's labelled values. Most events have none, and then this is one null pointer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Args(Option<Box<ArgLists>>);

#[derive(Clone, Debug, Default)]
struct ArgLists {
    values: Vec<(NameId, serde_json::Value)>,
    readings: Vec<Reading>,
    stated: Option<Stated>,
}

/// What an export says of a span, on its end, in place of the preemption that it does not carry.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stated {
    pub(crate) net: Nanos,
    pub(crate) own: Nanos,
    pub(crate) complete: bool,
}

impl Args {
    pub(crate) const NONE: &'static Self = &Self(None);

    pub(crate) fn stating(stated: Stated) -> Self {
        Self(Some(Box::new(ArgLists { stated: Some(stated), ..ArgLists::default() })))
    }

    #[inline(always)]
    pub(crate) fn stated(&self) -> Option<Stated> {
        self.0.as_ref()?.stated
    }

    pub(crate) fn push(&mut self, label: NameId, value: serde_json::Value) {
        self.0.get_or_insert_default().values.push((label, value));
    }

    pub(crate) fn push_reading(&mut self, reading: Reading) {
        self.0.get_or_insert_default().readings.push(reading);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn as_slice(&self) -> &[(NameId, serde_json::Value)] {
        self.0.as_ref().map_or(&[], |lists| &lists.values)
    }

    pub(crate) fn readings(&self) -> &[Reading] {
        self.0.as_ref().map_or(&[], |lists| &lists.readings)
    }

    pub(crate) fn get(&self, label: NameId) -> Option<&serde_json::Value> {
        self.as_slice().iter().find(|(own, _)| *own == label).map(|(_, value)| value)
    }

    /// These, and then the values of `more`.
    pub(crate) fn joined(&self, more: &Self) -> Self {
        let mut all = self.clone();
        more.as_slice().iter().for_each(|(label, value)| all.push(*label, value.clone()));
        all
    }

    /// The flows that start or that end here.
    pub(crate) fn ids(&self, label: NameId) -> impl Iterator<Item = u64> {
        self.as_slice()
            .iter()
            .filter(move |(own, _)| *own == label)
            .filter_map(|(_, id)| id.as_u64())
    }
}
