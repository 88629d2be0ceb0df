//! Captures and memory that were printed: hex dumps and text-safe lines.

mod dump;
mod dump_line;
mod text_safe;

pub(crate) use dump::{Dump, Order};
pub(crate) use text_safe::TextSafe;
