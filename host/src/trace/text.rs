//! Small jobs on text: making it safe for a terminal, and reading hex.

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

/// `None` unless it is pairs of hex digits.
pub(crate) fn from_hex(digits: &str) -> Option<Vec<u8>> {
    let (pairs, []) = digits.as_bytes().as_chunks() else { return None };
    let value = |digit: u8| char::from(digit).to_digit(16);
    pairs.iter().map(|&[high, low]| Some((value(high)? << 4 | value(low)?) as u8)).collect()
}
