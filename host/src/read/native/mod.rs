//! Reads tracecore's own captures and RAM dumps, in every version of the format that `docs/wire-format.md` describes.
//!
//! The data passes through these steps, which `stream` and `reader` join together:
//!
//! - `encodings` finds the packets: in a byte stream (`frames`), in a ring in memory (`images`), or in text (`text`).
//! - `boots` tells the runs apart and drops repeated packets.
//! - `checkpoints`, `v1` and `v2` bring each version's packets into the one form in `packet`.
//! - `cores` turns their records into events, with times still in ticks, and counts what was lost.
//! - `time` converts ticks to nanoseconds, and merges the cores' events into one order.
//!
//! Names come from the firmware's ELF (`elf`, `sites`, `addresses`) or from the stream itself. The input may begin
//! anywhere and may be damaged, so no packet is used unless its checksum is right.

mod addresses;
mod awaits;
mod boots;
mod checkpoints;
mod classes;
mod clock_check;
mod console;
mod cores;
mod elf;
mod encodings;
mod faults;
mod frames;
mod images;
mod kernel;
mod logs;
mod mangling;
mod naming;
mod packet;
mod places;
mod reader;
mod records;
mod setups;
mod sites;
mod stream;
mod symbols;
mod text;
mod ticked;
mod time;
pub(super) mod user_code;
mod v1;
mod v2;
mod values;

pub use elf::Elf;
#[cfg(any(fuzzing, test))]
pub(crate) use frames::{framed, unframed};
pub(crate) use logs::LogStream;
pub(super) use reader::{first_sign, open, open_text};
