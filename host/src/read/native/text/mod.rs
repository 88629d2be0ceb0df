//! Captures and memory that were printed: hex dumps and text-safe lines.

mod dump;
mod dump_line;
mod text_safe;

pub(crate) use dump::{Dump, Order};
pub(crate) use text_safe::TextSafe;

/// `line` without what terminals and editors add: colour codes, no-break spaces and a byte order mark.
pub(crate) fn undecorated(line: &str) -> String {
    let mut parts = line.split("\x1B[");
    let first = parts.next().into_iter();
    let rest = parts.map(|part| {
        part.split_once(|letter| matches!(letter, '@'..='~')).map_or("", |(_, text)| text)
    });
    first.chain(rest).collect::<String>().replace(['\u{A0}', '\u{FEFF}'], " ")
}
