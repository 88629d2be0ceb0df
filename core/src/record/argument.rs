//! The values that a tracepoint can carry, and their encoding into a record's payload.
//!
//! A payload is a sequence of whole `Value`s. If something does not fit, it ends with `Value::Truncated`, and
//! nothing is added after that.

use postcard::ser_flavors::Flavor;
use tracecore_wire::{MAX_PAYLOAD, Value, values};

/// A value that a tracepoint can carry: an integer, a float, a `bool`, a string, or any serde
/// value inside [`Serde`](crate::Serde).
///
/// One value of up to 32 bits takes the short path. An event's values share 106 bytes; what does
/// not fit is cut off, and the host shows that it was. Only this crate implements it.
#[diagnostic::on_unimplemented(
    message = "a tracepoint cannot carry `{Self}`",
    note = "it carries integers up to 64 bits, floats, `bool` and `str`",
    note = "wrap any other type that implements `Serialize`: `tracecore::Serde(&value)`"
)]
pub trait Argument: Sealed {
    /// The value's kind (a constant of `values`) and its bits, if it fits in 32 bits. It then needs no payload.
    #[doc(hidden)]
    #[inline(always)]
    fn word(&self) -> Option<(u8, u32)> {
        None
    }

    #[doc(hidden)]
    fn encode(&self, payload: &mut Payload);
}

mod sealed {
    pub trait Sealed {}
}
pub(super) use sealed::Sealed;

/// An argument that the host can plot.
#[diagnostic::on_unimplemented(
    message = "a counter cannot plot `{Self}`",
    note = "give it an integer or a float, or record this value with `instant!`"
)]
pub trait Number: Argument {}

/// The encoded values of one record.
pub struct Payload {
    bytes: heapless::Vec<u8, MAX_PAYLOAD>,
    truncated: bool,
}

impl Payload {
    /// The bytes that values may take. The last byte is kept for `Value::Truncated`.
    const ROOM: usize = MAX_PAYLOAD - 1;

    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { bytes: heapless::Vec::new(), truncated: false }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn is_truncated(&self) -> bool {
        self.truncated
    }

    #[inline(never)]
    pub(crate) fn push(&mut self, value: Value) {
        let length = self.bytes.len();
        let fits = |payload: &mut Self| {
            postcard::serialize_with_flavor(&value, Append(&mut payload.bytes)).is_ok()
                && payload.bytes.len() <= Self::ROOM
        };
        if !self.truncated && !fits(self) {
            self.bytes.truncate(length);
            self.truncate();
        }
    }

    pub(crate) fn push_text(&mut self, text: &[u8]) {
        // A text takes two bytes more than its letters: one for the tag, and one for the length.
        let room = (Self::ROOM - 2).saturating_sub(self.bytes.len());
        self.push(Value::Text(text.get(..room).unwrap_or(text)));
        if text.len() > room {
            self.truncate();
        }
    }

    /// Ends the payload with the mark that says that something did not fit.
    pub(crate) fn truncate(&mut self) {
        if !self.truncated {
            self.truncated =
                postcard::serialize_with_flavor(&Value::Truncated, Append(&mut self.bytes)).is_ok();
        }
    }
}

struct Append<'a>(&'a mut heapless::Vec<u8, MAX_PAYLOAD>);

impl Flavor for Append<'_> {
    type Output = ();

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte).map_err(|_| postcard::Error::SerializeBufferFull)
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

macro_rules! integers {
    ($($type:ty),* => $narrow:ty, $kind:ident, $bits:expr, $wide:ident) => {$(
        impl Sealed for $type {}
        impl Number for $type {}
        impl Argument for $type {
            #[inline(always)]
            fn word(&self) -> Option<(u8, u32)> {
                <$narrow>::try_from(*self).ok().map(|narrow| (values::$kind, $bits(narrow)))
            }

            #[inline]
            fn encode(&self, payload: &mut Payload) {
                payload.push(Value::$wide(*self as _));
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, usize => u32, UNSIGNED, u32::from, U64);
integers!(i8, i16, i32, i64, isize => i32, SIGNED, zigzag, I64);

/// Maps 0, -1, 1, -2 and so on to 0, 1, 2, 3, so that a small negative number takes few bytes.
#[inline(always)]
fn zigzag(number: i32) -> u32 {
    (number << 1 ^ number >> 31) as u32
}

impl Sealed for f32 {}
impl Number for f32 {}
impl Argument for f32 {
    #[inline(always)]
    fn word(&self) -> Option<(u8, u32)> {
        Some((values::FLOAT, self.to_bits()))
    }

    fn encode(&self, payload: &mut Payload) {
        payload.push(Value::F32(*self));
    }
}

impl Sealed for f64 {}
impl Number for f64 {}
impl Argument for f64 {
    fn encode(&self, payload: &mut Payload) {
        payload.push(Value::F64(*self));
    }
}

impl Sealed for bool {}
impl Argument for bool {
    #[inline(always)]
    fn word(&self) -> Option<(u8, u32)> {
        Some((values::BOOL, (*self).into()))
    }

    fn encode(&self, payload: &mut Payload) {
        payload.push(Value::Bool(*self));
    }
}

/// An address in the program, which the host prints as its symbol: `instant!("call", Address(handler as usize))`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub usize);

impl Sealed for Address {}
impl Argument for Address {
    #[inline(always)]
    fn word(&self) -> Option<(u8, u32)> {
        u32::try_from(self.0).ok().map(|address| (values::ADDRESS, address))
    }

    fn encode(&self, payload: &mut Payload) {
        payload.push(Value::Address(self.0 as u64));
    }
}

impl Sealed for str {}
impl Argument for str {
    fn encode(&self, payload: &mut Payload) {
        payload.push_text(self.as_bytes());
    }
}

#[cfg(feature = "std")]
impl Sealed for std::string::String {}
#[cfg(feature = "std")]
impl Argument for std::string::String {
    fn encode(&self, payload: &mut Payload) {
        self.as_str().encode(payload);
    }
}

macro_rules! references {
    ($($type:ty),*) => {$(
        impl<T: Argument + ?Sized> Sealed for $type {}
        impl<T: Number + ?Sized> Number for $type {}
        impl<T: Argument + ?Sized> Argument for $type {
            #[inline(always)]
            fn word(&self) -> Option<(u8, u32)> {
                (**self).word()
            }

            #[inline]
            fn encode(&self, payload: &mut Payload) {
                (**self).encode(payload);
            }
        }
    )*};
}

references!(&T, &mut T);
