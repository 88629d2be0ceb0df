//! All tests that cross a crate's edge, in one program so that they link once.

mod answers;
mod bring_up;
mod cli;
mod clocks;
mod damage;
mod firmware;
mod formats;
mod gates;
mod hosted;
mod imports;
mod integrations;
mod linking;
mod live;
mod load;
mod macros;
mod nonsense;
mod post_mortem;
mod preemption;
mod ring;
mod saved_forms;
mod scheduling;
mod sources;
mod time;
mod transport;
mod wire_format;
