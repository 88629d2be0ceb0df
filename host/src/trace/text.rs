//! Keeps text from a trace from acting on a terminal.

use std::borrow::Cow;

/// `text` with control characters, and those that reorder a line, written as escapes.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_active = |letter: char| {
        letter.is_control() || matches!(letter, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return text.into();
    }
    let escape = |letter: char| {
        if is_active(letter) { letter.escape_default().to_string() } else { letter.into() }
    };
    text.chars().map(escape).collect::<String>().into()
}

/// `text`, printable and at most `limit` characters long.
pub(crate) fn shortened(text: &str, limit: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= limit {
        return text.into();
    }
    text.chars().take(limit - 1).chain(['…']).collect()
}
