//! Bytes to events in raw ticks. It accepts chunks of any size, and opens no file.

mod boots;
mod console;
mod elf;
mod frames;
mod lanes;
mod logs;
mod mangling;
mod meaning;
mod packet;
mod sites;
mod stream;
mod values;

pub use elf::Elf;
pub(crate) use stream::{Patience, Stream};
