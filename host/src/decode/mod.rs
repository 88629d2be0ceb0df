//! Bytes to events in raw ticks. It accepts chunks of any size, and opens no file.

mod boots;
mod carriers;
mod console;
mod elf;
mod faults;
mod frames;
mod images;
mod lanes;
mod logs;
mod mangling;
mod meaning;
mod naming;
mod packet;
mod places;
mod setups;
mod sites;
mod stream;
mod symbols;
mod v1;
mod values;

pub use elf::Elf;
#[cfg(any(fuzzing, test))]
pub(crate) use frames::{framed, unframed};
pub(crate) use stream::{Patience, Stream};
