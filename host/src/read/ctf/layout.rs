//! The binary layout of a trace's packets and events, as its metadata describes them.

use rustc_hash::FxHashMap;

#[derive(Clone, Debug)]
pub(super) struct Integer {
    pub(super) bits: u32,
    pub(super) is_signed: bool,
    /// `None` if the integer has the trace's own byte order.
    pub(super) is_big_endian: Option<bool>,
    /// Whether it is a character, so that an array of such integers is a string.
    pub(super) is_letter: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Integer(Integer),
    /// Of 32 or 64 bits.
    Float(Integer),
    /// A string that ends with a zero byte.
    Text,
    Array(Box<Field>, Length),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Length {
    Fixed(u64),
    /// The value of the field that came so many fields earlier.
    Earlier(usize),
}

/// One field of a structure. Nested structures are flattened, and their fields are named `outer.inner`.
#[derive(Clone, Debug)]
pub(super) struct Field {
    pub(super) name: String,
    /// In bits, and a power of two.
    pub(super) alignment: u64,
    pub(super) shape: Shape,
}

/// The index of the field of this name.
pub(super) fn place(fields: &[Field], name: &str) -> Option<usize> {
    fields.iter().position(|field| field.name == name)
}

#[derive(Debug, Default)]
pub(super) struct EventClass {
    pub(super) name: String,
    /// The fields of the stream's event context, then of the event's own context, and then of its payload.
    pub(super) fields: Vec<Field>,
    /// The index in `fields` of the timestamp, if the event header has none. Zephyr's instrumentation writes such
    /// events.
    pub(super) time: Option<usize>,
}

#[derive(Debug, Default)]
pub(super) struct StreamClass {
    pub(super) id: u64,
    pub(super) packet_context: Vec<Field>,
    pub(super) event_header: Vec<Field>,
    pub(super) event_context: Vec<Field>,
    /// From an event's id to its index in `Layout::events`.
    pub(super) events: FxHashMap<u64, usize>,
}

#[derive(Debug, Default)]
pub(super) struct Layout {
    pub(super) is_big_endian: bool,
    pub(super) packet_header: Vec<Field>,
    pub(super) streams: Vec<StreamClass>,
    pub(super) events: Vec<EventClass>,
    /// The clock's rate. If the metadata declares no clock, times are nanoseconds.
    pub(super) hz: Option<u64>,
}

impl Layout {
    /// The width of the time in the events' header.
    pub(super) fn stamp_bits(&self) -> Option<u32> {
        let header = &self.streams.first()?.event_header;
        match &header[place(header, "timestamp")?].shape {
            Shape::Integer(integer) => Some(integer.bits),
            _ => None,
        }
    }
}
