//! Names from a trace: showing them safely, and finding them.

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

/// Tells a task from others of the same name by appending its id: `worker#2`.
pub(crate) fn with_id(name: &str, id: u64) -> String {
    if id < 0x1_0000 { format!("{name}#{id}") } else { format!("{name}#{id:#x}") }
}

/// The name in what [`with_id`] gives. Any other text stays as it is.
pub(crate) fn without_id(label: &str) -> &str {
    let is_id = |id: &str| id.starts_with(|digit: char| digit.is_ascii_digit());
    label.rsplit_once('#').filter(|(_, id)| is_id(id)).map_or(label, |(name, _)| name)
}

/// ` Did you mean ...?`, with the one of `known` that is most like `wanted`; empty if there is none.
pub(crate) fn suggestion<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let start = |text: &str| text.chars().take(100).collect::<String>().to_lowercase();
    let likeness =
        |name: &str| strsim::normalized_damerau_levenshtein(&start(wanted), &start(name));
    let nearest = known
        .into_iter()
        .map(|name| (likeness(name), name))
        .reduce(|best, next| if next.0 > best.0 { next } else { best });
    nearest.map_or(String::new(), |(_, name)| format!(" Did you mean `{}`?", shortened(name, 100)))
}

/// Whether `text` is `pattern`, in which `*` stands for anything.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inside
        .and_then(|text| {
            middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))
        })
        .is_some()
}
