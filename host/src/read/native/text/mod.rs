//! Recovers bytes that were printed as text: hex dumps of memory or of a capture, and the base64 lines of the sink
//! `TextSafe`.

mod dump;
mod dump_line;
mod text_safe;

pub(crate) use dump::{Dump, Order};
pub(crate) use text_safe::TextSafe;
