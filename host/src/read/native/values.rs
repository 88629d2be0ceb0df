//! Decodes the values that a tracepoint recorded into the labelled arguments of its event.

use super::addresses::Addresses;
use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, NameId, SiteId};
use crate::trace::event::{Event, Kind};
use serde_json::Value as Json;
use smallvec::SmallVec;
use std::io::Write;
use tracecore_wire::{Value, values};

/// Marks where a value did not fit its record.
const ELLIPSIS: &str = "…";
const MAX_KEY: usize = 256;

/// Gives `event`, which happened at `site`, the values in `bytes`.
pub(super) fn attach(
    event: &mut Event,
    site: SiteId,
    bytes: &[u8],
    addresses: &Addresses,
    catalog: &mut Catalog,
) {
    let mut values = Values { rest: bytes, addresses };
    let mut position = 0;
    while let Some(value) = values.next() {
        match value {
            Value::Suspend(id) => event.kind = Kind::Suspend(site, id),
            Value::Resume(id) => event.kind = Kind::Resume(site, id),
            Value::Dropped => event.args.push(NameId::DROPPED, true.into()),
            Value::Hardware(counter, count) => event.args.push_reading((counter, count)),
            Value::Error(word) => {
                event.args.push(NameId::ERROR, String::from_utf8_lossy(word).into())
            }
            Value::Correlation(id) => event.args.push(catalog.name("correlation"), id.into()),
            Value::FlowStart(id) | Value::FlowEnd(id) => {
                let is_start = matches!(value, Value::FlowStart(_));
                event
                    .args
                    .push(if is_start { NameId::FLOW_START } else { NameId::FLOW_END }, id.into());
                position += 1;
            }
            _ => {
                event.args.push(label(site, position, catalog), values.complete(value));
                position += 1;
            }
        }
    }
}

/// The arguments of an event at `site` whose record holds a single number, of this `kind` and with these `bits`.
#[inline]
pub(super) fn number(
    site: SiteId,
    (kind, bits): (u8, u64),
    addresses: &Addresses,
    catalog: &mut Catalog,
) -> Args {
    let (label, mut args) = (label(site, 0, catalog), Args::None);
    match kind {
        values::UNSIGNED => return Args::Unsigned(label, bits),
        values::SIGNED => return Args::Signed(label, from_zigzag(bits)),
        values::BOOL => return Args::Bool(label, bits != 0),
        values::FLOAT => args.push(label, float(widened(f32::from_bits(bits as u32)))),
        values::ADDRESS => args.push(label, addresses.symbol(bits).into()),
        _ => {}
    }
    args
}

#[inline]
fn label(site: SiteId, position: usize, catalog: &mut Catalog) -> NameId {
    match catalog[site].labels.get(position) {
        Some(&label) => label,
        None if position == 0 => catalog.name("arg0"),
        None => catalog.name(&format!("arg{position}")),
    }
}

/// Converts to `f64` by way of decimal text. A plain cast would show 0.1 as 0.10000000149.
fn widened(number: f32) -> f64 {
    let mut text = SmallVec::<[u8; 32]>::new();
    let written = write!(text, "{number:e}").ok();
    written.and_then(|()| str::from_utf8(&text).ok()?.parse().ok()).unwrap_or(f64::NAN)
}

/// A reader of encoded values. It stops at a kind of value that it does not know, since it cannot tell that value's
/// length.
#[derive(Clone, Copy)]
struct Values<'a> {
    rest: &'a [u8],
    addresses: &'a Addresses,
}

impl<'a> Values<'a> {
    fn next(&mut self) -> Option<Value<'a>> {
        let (value, rest) = postcard::take_from_bytes(std::mem::take(&mut self.rest)).ok()?;
        self.rest = rest;
        Some(value)
    }

    fn next_inside(&mut self) -> Option<Json> {
        self.next().filter(|value| *value != Value::End).map(|value| self.complete(value))
    }

    /// Converts `first` to JSON. For a list or a map, that reads all the values inside it. A packet's length bounds
    /// the recursion.
    fn complete(&mut self, first: Value) -> Json {
        match first {
            Value::U32(number) => number.into(),
            Value::I32(number) => number.into(),
            Value::U64(number) => number.into(),
            Value::I64(number) => number.into(),
            Value::F32(number) => float(widened(number)),
            Value::F64(number) => float(number),
            Value::Bool(truth) => truth.into(),
            Value::Text(bytes) => self.text(bytes).into(),
            Value::Address(address) => self.addresses.symbol(address).into(),
            Value::Truncated => ELLIPSIS.into(),
            Value::List => std::iter::from_fn(|| self.next_inside()).collect(),
            Value::Map => Json::Object(std::iter::from_fn(|| self.entry()).collect()),
            _ => Json::Null,
        }
    }

    fn text(&mut self, bytes: &[u8]) -> String {
        let text = String::from_utf8_lossy(bytes);
        let mut ahead = *self;
        if ahead.next() != Some(Value::Truncated) {
            return text.into();
        }
        self.rest = &[];
        format!("{}{ELLIPSIS}", text.trim_end_matches(char::REPLACEMENT_CHARACTER))
    }

    fn entry(&mut self) -> Option<(String, Json)> {
        let key = self.next_inside()?;
        let mut key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
        // A key that is itself a map becomes JSON text, with its own keys escaped again. Without a limit, each level
        // of nesting could double the length.
        key.truncate(key.floor_char_boundary(MAX_KEY));
        Some((key, self.next_inside().unwrap_or(ELLIPSIS.into())))
    }
}

/// JSON has no number for infinity or NaN, so they become text.
fn float(number: f64) -> Json {
    if number.is_finite() { number.into() } else { number.to_string().into() }
}

/// Decodes a signed number that the wire has as 0, 1, 2, 3… for 0, -1, 1, -2…
pub(super) fn from_zigzag(bits: u64) -> i64 {
    (bits >> 1) as i64 ^ -((bits & 1) as i64)
}
