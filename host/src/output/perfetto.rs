//! Perfetto's protobuf format: the few messages of it that a timeline needs.

use super::Sink;
use super::timeline::{Category, Slice, Timeline, Track, TrackKind};
use crate::analysis::summary::Summary;
use crate::model::view::View;
use crate::trace::event::Nanos;
use prost::Message;
use rustc_hash::FxHashMap;
use serde_json::Value;

#[derive(Message)]
struct TracePacket {
    #[prost(uint64, optional, tag = "8")]
    timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    trusted_packet_sequence_id: u32,
    #[prost(message, optional, tag = "11")]
    track_event: Option<TrackEvent>,
    #[prost(message, optional, boxed, tag = "12")]
    interned_data: Option<Box<InternedData>>,
    #[prost(uint32, tag = "13")]
    sequence_flags: u32,
    #[prost(message, optional, boxed, tag = "60")]
    track_descriptor: Option<Box<TrackDescriptor>>,
}

#[derive(Message)]
struct TrackEvent {
    #[prost(uint64, optional, tag = "3")]
    category_iid: Option<u64>,
    #[prost(message, repeated, tag = "4")]
    debug_annotations: Vec<DebugAnnotation>,
    #[prost(uint32, tag = "9")]
    kind: u32,
    #[prost(uint64, optional, tag = "10")]
    name_iid: Option<u64>,
    #[prost(uint64, tag = "11")]
    track_uuid: u64,
    #[prost(string, optional, tag = "23")]
    name: Option<String>,
    #[prost(int64, optional, tag = "30")]
    counter_value: Option<i64>,
    #[prost(double, optional, tag = "44")]
    double_counter_value: Option<f64>,
    #[prost(fixed64, repeated, packed = "false", tag = "47")]
    flow_ids: Vec<u64>,
    #[prost(fixed64, repeated, packed = "false", tag = "48")]
    terminating_flow_ids: Vec<u64>,
}

const SLICE_BEGIN: u32 = 1;
const SLICE_END: u32 = 2;
const INSTANT: u32 = 3;
const COUNTER: u32 = 4;

#[derive(Message)]
struct DebugAnnotation {
    #[prost(bool, optional, tag = "2")]
    bool_value: Option<bool>,
    #[prost(uint64, optional, tag = "3")]
    uint_value: Option<u64>,
    #[prost(int64, optional, tag = "4")]
    int_value: Option<i64>,
    #[prost(double, optional, tag = "5")]
    double_value: Option<f64>,
    #[prost(string, optional, tag = "6")]
    string_value: Option<String>,
    #[prost(string, tag = "10")]
    name: String,
}

#[derive(Message)]
struct InternedData {
    #[prost(message, repeated, tag = "1")]
    event_categories: Vec<Interned>,
    #[prost(message, repeated, tag = "2")]
    event_names: Vec<Interned>,
}

#[derive(Message)]
struct Interned {
    #[prost(uint64, tag = "1")]
    iid: u64,
    #[prost(string, required, tag = "2")]
    name: String,
}

#[derive(Message)]
struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    uuid: u64,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(uint64, optional, tag = "5")]
    parent_uuid: Option<u64>,
    #[prost(message, optional, tag = "8")]
    counter: Option<()>,
    #[prost(uint32, tag = "11")]
    child_ordering: u32,
    #[prost(int32, tag = "12")]
    sibling_order_rank: i32,
    #[prost(uint32, tag = "15")]
    sibling_merge_behavior: u32,
}

/// Protobuf's wire type for a length-delimited field, such as a nested message.
const NESTED: u8 = 2;
const SEQUENCE: u32 = 1;
const EXPLICIT_ORDER: u32 = 3;
/// Without this, Perfetto merges tracks of one name into one row, and ignores a later name.
const NEVER_MERGED: u32 = 2;
const INCREMENTAL_STATE_CLEARED: u32 = 1;
const CATEGORIES: [Category; 7] = [
    Category::Span,
    Category::Incomplete,
    Category::Activity,
    Category::Instant,
    Category::Sample,
    Category::State,
    Category::WakeUp,
];
/// Once this many names are interned, new ones are written in each event. Console lines could otherwise grow the
/// table without bound.
const MAX_INTERNED: usize = 65_536;

pub(super) struct Perfetto {
    sink: Sink,
    names: FxHashMap<Box<str>, u64>,
    has_begun: bool,
}

impl Perfetto {
    pub(super) fn new(sink: Sink) -> Self {
        Self { sink, names: FxHashMap::default(), has_begun: false }
    }

    #[inline(always)]
    fn write(&mut self, mut packet: TracePacket) {
        packet.trusted_packet_sequence_id = SEQUENCE;
        prost::encoding::message::encode(1, &packet, self.sink.buffer());
    }

    #[inline(always)]
    fn write_event(&mut self, track: Track, time: Nanos, event: TrackEvent) {
        let track_event = Some(TrackEvent { track_uuid: track.id.into(), ..event });
        self.write(TracePacket { timestamp: Some(time as u64), track_event, ..Default::default() });
    }

    /// A fast path for the commonest events, which have no arguments and no flows. It must write the same bytes as
    /// `write_event` would. `iids` are the interned ids of the category and the name.
    ///
    /// It encodes the protobuf by hand, which is several times faster: both messages are shorter than 128 bytes, so
    /// each length takes one byte and can be filled in afterwards.
    #[inline(always)]
    fn write_plain(&mut self, track: Track, time: Nanos, kind: u32, iids: Option<(u64, u64)>) {
        let buffer = self.sink.buffer();
        let (start, mut end) = (buffer.len(), 0);
        buffer.extend_from_slice(&[0; 48]);
        let bytes = &mut buffer[start..];
        let mut put = |key: u8, mut value: u64| {
            bytes[end] = key;
            end += 1;
            while value >= 0x80 {
                bytes[end] = value as u8 | 0x80;
                value >>= 7;
                end += 1;
            }
            bytes[end] = value as u8;
            end += 1;
            end
        };
        let packet = put(1 << 3 | NESTED, 0);
        put(8 << 3, time as u64);
        put(10 << 3, SEQUENCE.into());
        let event = put(11 << 3 | NESTED, 0);
        if let Some((category, _)) = iids {
            put(3 << 3, category);
        }
        put(9 << 3, kind.into());
        if let Some((_, name)) = iids {
            put(10 << 3, name);
        }
        put(11 << 3, track.id.into());
        (bytes[packet - 1], bytes[event - 1]) = ((end - packet) as u8, (end - event) as u8);
        buffer.truncate(start + end);
    }

    fn begin_trace(&mut self) {
        if !std::mem::replace(&mut self.has_begun, true) {
            let interned = |category: Category| Interned {
                iid: category as u64 + 1,
                name: category.name().into(),
            };
            let interned_data = Some(Box::new(InternedData {
                event_categories: CATEGORIES.map(interned).into(),
                event_names: Vec::new(),
            }));
            self.write(TracePacket {
                sequence_flags: INCREMENTAL_STATE_CLEARED,
                interned_data,
                ..Default::default()
            });
        }
    }

    fn intern(&mut self, name: &str) -> Option<u64> {
        if let Some(&iid) = self.names.get(name) {
            return Some(iid);
        }
        let iid = Some(self.names.len()).filter(|&count| count < MAX_INTERNED)? as u64 + 1;
        self.names.insert(name.into(), iid);
        let data = InternedData {
            event_categories: Vec::new(),
            event_names: vec![Interned { iid, name: name.into() }],
        };
        self.write(TracePacket { interned_data: Some(Box::new(data)), ..Default::default() });
        Some(iid)
    }
}

impl Timeline for Perfetto {
    fn track(&mut self, track: Track, name: &str) {
        self.begin_trace();
        let descriptor = TrackDescriptor {
            uuid: track.id.into(),
            name: name.into(),
            parent_uuid: (track.kind != TrackKind::Group).then_some(track.group.into()),
            counter: track.kind.is_counter().then_some(()),
            child_ordering: if track.kind == TrackKind::Group { EXPLICIT_ORDER } else { 0 },
            sibling_order_rank: track.kind.rank(),
            sibling_merge_behavior: NEVER_MERGED,
        };
        self.write(TracePacket {
            track_descriptor: Some(Box::new(descriptor)),
            ..Default::default()
        });
    }

    fn begin(&mut self, view: &View, slice: Slice) {
        let name_iid = self.intern(slice.name);
        let kind = if slice.begin == slice.end { INSTANT } else { SLICE_BEGIN };
        let category_iid = slice.category as u64 + 1;
        if let Some(name_iid) =
            name_iid.filter(|_| slice.args.is_empty() && slice.origin.arrow.is_none())
        {
            return self.write_plain(
                slice.track,
                slice.begin,
                kind,
                Some((category_iid, name_iid)),
            );
        }
        let event = TrackEvent {
            kind,
            category_iid: Some(category_iid),
            name: name_iid.is_none().then(|| slice.name.into()),
            name_iid,
            flow_ids: slice.starts().collect(),
            terminating_flow_ids: slice.ends().collect(),
            debug_annotations: slice
                .args
                .values()
                .map(|(label, value)| annotation(&view.catalog[label], &value))
                .collect(),
            ..Default::default()
        };
        self.write_event(slice.track, slice.begin, event);
    }

    fn end(&mut self, track: Track, time: Nanos) {
        self.write_plain(track, time, SLICE_END, None);
    }

    fn counter(&mut self, track: Track, _: &str, time: Nanos, value: &serde_json::Number) {
        let counter_value = value.as_i64();
        let double_counter_value = value.as_f64().filter(|_| counter_value.is_none());
        self.write_event(
            track,
            time,
            TrackEvent { kind: COUNTER, counter_value, double_counter_value, ..Default::default() },
        );
    }

    fn finish(&mut self, _: &Summary) {
        self.begin_trace();
    }

    fn sink(&mut self) -> &mut Sink {
        &mut self.sink
    }
}

fn annotation(label: &str, value: &Value) -> DebugAnnotation {
    let mut annotation = DebugAnnotation { name: label.into(), ..Default::default() };
    match value {
        Value::Bool(truth) => annotation.bool_value = Some(*truth),
        Value::Number(number) if number.is_i64() => annotation.int_value = number.as_i64(),
        Value::Number(number) if number.is_u64() => annotation.uint_value = number.as_u64(),
        Value::Number(number) => annotation.double_value = number.as_f64(),
        Value::String(text) => annotation.string_value = Some(text.clone()),
        structured => annotation.string_value = Some(structured.to_string()),
    }
    annotation
}
