//! The types of tracecore's trace format. `docs/wire-format.md` is the specification.
//!
//! A stream is a row of [frames](frame). Each holds a packet: postcard's encoding of a
//! [`PacketHeader`], and then of one [`Record`] after another.
//!
//! ```
//! use tracecore_wire::{Body, PacketHeader, Record, Values, edge};
//!
//! let packet = [2, 0, 0, 0, 1, 0, 0, 0xE8, 0x07, 0x40, 0, 0x04, 0xAC, 0x02];
//! let (header, records) = postcard::take_from_bytes::<PacketHeader>(&packet)?;
//! let (record, _rest) = postcard::take_from_bytes::<Record>(records)?;
//!
//! assert_eq!(header.ticks + u64::from(record.ticks), 1300);
//! assert_eq!(record.body, Body::Site { site: 1, edge: edge::BEGIN, values: Values::None });
//! # Ok::<(), postcard::Error>(())
//! ```
#![no_std]

mod codes;
pub mod frame;
pub mod message;
pub mod metadata;
mod packet;
mod record;
pub mod remains;
mod site;
mod value;

pub use codes::*;
pub use packet::{Context, Ids, PacketHeader, VERSION};
pub use record::{Body, MAX_PAYLOAD, Operand, Record, Values, system_head};
pub use site::{MAX_SITES, SiteText};
pub use value::Value;
