//! tracecore's own captures and RAM dumps, of every version.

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
