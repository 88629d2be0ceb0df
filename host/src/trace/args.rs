//! The values and the hardware counts that an event carries.

use super::catalog::NameId;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use smallvec::SmallVec;
use std::rc::Rc;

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

/// An event's labelled values. With none it is a null pointer, with one it is one allocation, and
/// a clone is none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Args(Option<Rc<ArgLists>>);

#[derive(Clone, Debug, Default)]
struct ArgLists {
    values: SmallVec<[(NameId, Value); 1]>,
    readings: Vec<Reading>,
    stated: Option<Stated>,
}

/// What another tool's file says of a span, on its end. Times are nanoseconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Stated {
    /// It tells which of several open spans of one name ends.
    pub(crate) length: i64,
    pub(crate) times: Option<ExportedTimes>,
}

/// What an export says in place of the preemption that it does not carry.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct ExportedTimes {
    pub(crate) net: i64,
    pub(crate) own: i64,
    pub(crate) complete: bool,
}

impl Args {
    pub(crate) const NONE: &'static Self = &Self(None);

    fn lists(&mut self) -> &mut ArgLists {
        Rc::make_mut(self.0.get_or_insert_default())
    }

    pub(crate) fn state(&mut self, stated: Stated) {
        self.lists().stated = Some(stated);
    }

    #[inline(always)]
    pub(crate) fn stated(&self) -> Option<Stated> {
        self.0.as_ref()?.stated
    }

    pub(crate) fn push(&mut self, label: NameId, value: Value) {
        self.lists().values.push((label, value));
    }

    pub(crate) fn push_reading(&mut self, reading: Reading) {
        self.lists().readings.push(reading);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn as_slice(&self) -> &[(NameId, Value)] {
        self.0.as_ref().map_or(&[], |lists| &lists.values)
    }

    pub(crate) fn readings(&self) -> &[Reading] {
        self.0.as_ref().map_or(&[], |lists| &lists.readings)
    }

    pub(crate) fn get(&self, label: NameId) -> Option<&Value> {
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

/// As a temporary file holds them. postcard cannot read a `Value`, so each is JSON text.
type Stored = Option<(Vec<(NameId, String)>, Vec<Reading>, Option<Stated>)>;

impl Serialize for Args {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored: Stored = self.0.as_ref().map(|lists| {
            let values = lists.values.iter().map(|(label, value)| (*label, value.to_string()));
            (values.collect(), lists.readings.clone(), lists.stated)
        });
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Args {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Some((texts, readings, stated)) = Stored::deserialize(deserializer)? else {
            return Ok(Self(None));
        };
        let parse = |(label, text): (NameId, String)| Ok((label, serde_json::from_str(&text)?));
        let values: serde_json::Result<_> = texts.into_iter().map(parse).collect();
        let values = values.map_err(serde::de::Error::custom)?;
        Ok(Self(Some(Rc::new(ArgLists { values, readings, stated }))))
    }
}
