//! The types of tracecore's trace format. `docs/wire-format.md` is the specification.
//!
//! A stream is a sequence of [frames](frame). Each holds a packet: postcard's encoding of a [`PacketHeader`], and
//! then of one [`Record`] after another.
//!
//! ```
//! use tracecore_wire::{Body, PacketHeader, Record, Values, edge};
//!
//! let packet = [0, 1, 7, 90, 0x04, 0x00, 0x2C, 0x01];
//! let (header, records) = PacketHeader::split(&packet).unwrap();
//! let (record, _rest) = postcard::take_from_bytes::<Record>(records)?;
//!
//! assert_eq!((header.core, header.events, record.stamp), (1, 90, 300));
//! assert_eq!(record.body, Body::Site { site: 1, edge: edge::BEGIN, values: Values::None });
//! # Ok::<(), postcard::Error>(())
//! ```
#![no_std]

mod codes;
pub mod frame;
mod ids;
pub mod label;
pub mod message;
pub mod metadata;
mod packet;
mod record;
pub mod remains;
pub mod ring;
mod site;
mod value;

pub use codes::*;
pub use ids::{Id, Ids};
pub use packet::{Checkpoint, Context, PacketHeader, VERSION};
pub use record::{Body, MAX_PAYLOAD, Operand, Record, STAMP_BITS, Values};
pub use site::{MAX_SITES, SiteText};
pub use value::Value;
