//! The types on the wire, shared with `tracehost`. `docs/wire-format.md` is the specification.
//!
//! Not part of the API: the format is stable, these definitions are not.
#![allow(missing_docs, reason = "the specification describes each field")]

mod frame;
mod packet;
mod record;
mod value;

pub use frame::{CRC_BYTES, FRAME_PREFIX_BYTES, MARKER, TEXT_CLOSING, TEXT_OPENING, crc32};
pub use packet::{Context, PacketHeader, VERSION};
pub use record::*;
pub use value::Value;
