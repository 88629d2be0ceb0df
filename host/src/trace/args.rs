//! The values and the hardware counts that an event carries.

use super::catalog::NameId;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Number, Value};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::sync::Arc;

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

/// An event's labelled values. One number, which is the usual case, needs no allocation.
#[derive(Clone, Debug, Default)]
pub(crate) enum Args {
    #[default]
    None,
    Unsigned(NameId, u64),
    Signed(NameId, i64),
    /// Always finite, since JSON cannot hold NaN or infinity.
    Float(NameId, f64),
    Bool(NameId, bool),
    Many(Arc<ArgLists>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ArgLists {
    values: SmallVec<[(NameId, Value); 1]>,
    readings: Vec<Reading>,
    stated: Option<Stated>,
}

/// What an imported file states about a span. It is attached to the event that ends the span. Times are nanoseconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Stated {
    /// The span's duration. If several spans of one site are open, the model uses it to find the one that ends.
    pub(crate) length: i64,
    pub(crate) times: Option<ExportedTimes>,
}

/// A span's net time and self time, as tracehost's own Chrome export wrote them.
///
/// An import does not rebuild the preemptions from which they were computed, so it takes these figures from the file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct ExportedTimes {
    pub(crate) net: i64,
    pub(crate) own: i64,
    pub(crate) complete: bool,
}

impl Args {
    pub(crate) const NONE: &'static Self = &Self::None;

    #[inline]
    fn lists(&self) -> Option<&ArgLists> {
        if let Self::Many(lists) = self { Some(lists) } else { None }
    }

    fn change_lists(&mut self, change: impl FnOnce(&mut ArgLists)) {
        let mut lists = match std::mem::take(self) {
            Self::Many(lists) => lists,
            few => Arc::new(ArgLists {
                values: few.inline_value().into_iter().collect(),
                ..ArgLists::default()
            }),
        };
        change(Arc::make_mut(&mut lists));
        *self = Self::Many(lists);
    }

    fn inline_value(&self) -> Option<(NameId, Value)> {
        match *self {
            Self::Unsigned(label, number) => Some((label, number.into())),
            Self::Signed(label, number) => Some((label, number.into())),
            Self::Float(label, number) => Some((label, number.into())),
            Self::Bool(label, truth) => Some((label, truth.into())),
            Self::None | Self::Many(_) => None,
        }
    }

    pub(crate) fn push(&mut self, label: NameId, value: Value) {
        // A flow's id is never stored inline, so that `may_have_flows` and `ids` need to look only at `Many`.
        let is_inline = self.is_empty() && ![NameId::FLOW_START, NameId::FLOW_END].contains(&label);
        match value {
            _ if is_inline && let Some(number) = value.as_u64() => {
                *self = Self::Unsigned(label, number)
            }
            _ if is_inline && let Some(number) = value.as_i64() => {
                *self = Self::Signed(label, number)
            }
            _ if is_inline && let Some(number) = value.as_f64() => {
                *self = Self::Float(label, number)
            }
            _ => self.change_lists(|lists| lists.values.push((label, value))),
        }
    }

    pub(crate) fn push_reading(&mut self, reading: Reading) {
        self.change_lists(|lists| lists.readings.push(reading));
    }

    pub(crate) fn state(&mut self, stated: Stated) {
        self.change_lists(|lists| lists.stated = Some(stated));
    }

    #[inline]
    pub(crate) fn stated(&self) -> Option<Stated> {
        self.lists()?.stated
    }

    #[inline]
    pub(crate) fn readings(&self) -> &[Reading] {
        self.lists().map_or(&[], |lists| &lists.readings)
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::None)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = (NameId, Cow<'_, Value>)> {
        let inline = self.inline_value().map(|(label, value)| (label, Cow::Owned(value)));
        let listed = self.lists().into_iter().flat_map(|lists| &lists.values);
        inline.into_iter().chain(listed.map(|(label, value)| (*label, Cow::Borrowed(value))))
    }

    pub(crate) fn has(&self, label: NameId) -> bool {
        self.values().any(|(own, _)| own == label)
    }

    /// The event's value, if the event has exactly one value and it is a number.
    #[inline]
    pub(crate) fn number(&self) -> Option<Number> {
        match self {
            Self::Unsigned(_, number) => Some((*number).into()),
            Self::Signed(_, number) => Some((*number).into()),
            Self::Float(_, number) => Number::from_f64(*number),
            Self::Many(lists) if let [(_, value)] = &lists.values[..] => value.as_number().cloned(),
            _ => None,
        }
    }

    /// A copy of these arguments, with the values of `more` appended.
    pub(crate) fn joined(&self, more: &Self) -> Self {
        let mut all = self.clone();
        more.values().for_each(|(label, value)| all.push(label, value.into_owned()));
        all
    }

    #[inline]
    pub(crate) fn may_have_flows(&self) -> bool {
        self.lists().is_some()
    }

    /// The ids of the flows that start at this event (`label` is `FLOW_START`) or end at it (`FLOW_END`).
    pub(crate) fn ids(&self, label: NameId) -> impl Iterator<Item = u64> {
        let listed = self.lists().into_iter().flat_map(|lists| &lists.values);
        listed.filter(move |(own, _)| *own == label).filter_map(|(_, id)| id.as_u64())
    }
}

/// The form in which `Args` are written to a temporary file. postcard cannot deserialize a `Value`, so each value is
/// stored as JSON text.
type Stored = Option<(Vec<(NameId, String)>, Vec<Reading>, Option<Stated>)>;

impl Serialize for Args {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored: Stored = (!self.is_empty()).then(|| {
            let values = self.values().map(|(label, value)| (label, value.to_string()));
            (values.collect(), self.readings().to_vec(), self.stated())
        });
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Args {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (texts, readings, stated) = Stored::deserialize(deserializer)?.unwrap_or_default();
        let mut args = Self::None;
        for (label, text) in texts {
            args.push(label, serde_json::from_str(&text).map_err(serde::de::Error::custom)?);
        }
        readings.into_iter().for_each(|reading| args.push_reading(reading));
        stated.inspect(|&stated| args.state(stated));
        Ok(args)
    }
}
