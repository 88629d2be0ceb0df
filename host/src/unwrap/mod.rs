//! Takes off what was put round a capture when it was saved: gzip, UTF-16, hex dumps, text-safe lines.

mod container;
mod dump;
mod dump_line;
mod text_safe;

pub(crate) use container::Container;
pub(crate) use dump::{Dump, Order};
pub(crate) use text_safe::TextSafe;
