//! tracecore's own captures and RAM dumps, of every version.

mod addresses;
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
mod reader;
mod setups;
mod sites;
mod stream;
mod symbols;
mod text;
mod ticked;
mod time;
mod v1;
mod values;

pub use elf::Elf;
#[cfg(any(fuzzing, test))]
pub(crate) use frames::{framed, unframed};
pub(crate) use logs::LogStream;
pub(super) use reader::{first_sign, open, open_text};
