//! All tests that cross a crate's edge, in one program so that they link once.

mod bring_up;
mod cli;
mod clocks;
mod damage;
mod firmware;
mod formats;
mod hosted;
mod linking;
mod load;
mod macros;
mod preemption;
mod ring;
mod time;
mod wire_format;
