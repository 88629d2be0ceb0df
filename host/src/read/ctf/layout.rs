//! What the metadata says of packets and events.

use rustc_hash::FxHashMap;

#[derive(Clone, Debug)]
pub(super) struct Integer {
    pub(super) bits: u32,
    pub(super) is_signed: bool,
    /// `None` for the trace's own order.
    pub(super) is_big_endian: Option<bool>,
    /// An array of these is a string.
    pub(super) is_letter: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Integer(Integer),
    /// Of 32 or 64 bits.
    Float(Integer),
    /// Up to a zero.
    Text,
    Array(Box<Field>, Length),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Length {
    Fixed(u64),
    /// The value of the field that came so many fields earlier.
    Earlier(usize),
}

/// A structure is a list of these. The fields of one inside it are named `outer.inner`.
#[derive(Clone, Debug)]
pub(super) struct Field {
    pub(super) name: String,
    /// In bits, and a power of two.
    pub(super) alignment: u64,
    pub(super) shape: Shape,
}

/// The place of the field of this name.
pub(super) fn place(fields: &[Field], name: &str) -> Option<usize> {
    fields.iter().position(|field| field.name == name)
}

#[derive(Debug, Default)]
pub(super) struct EventClass {
    pub(super) name: String,
    /// With those of its stream's context and its own first.
    pub(super) fields: Vec<Field>,
    /// Zephyr's instrumentation has the time here, and none in the header.
    pub(super) time: Option<usize>,
}

#[derive(Debug, Default)]
pub(super) struct StreamClass {
    pub(super) id: u64,
    pub(super) packet_context: Vec<Field>,
    pub(super) event_header: Vec<Field>,
    pub(super) event_context: Vec<Field>,
    /// From an event's id to its place in the layout's list.
    pub(super) events: FxHashMap<u64, usize>,
}

#[derive(Debug, Default)]
pub(super) struct Layout {
    pub(super) is_big_endian: bool,
    pub(super) packet_header: Vec<Field>,
    pub(super) streams: Vec<StreamClass>,
    pub(super) events: Vec<EventClass>,
    /// Without a clock, times are nanoseconds.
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
