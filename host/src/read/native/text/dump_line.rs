//! One line of a hex dump, by any of the usual dumpers.

use crate::trace::bytes::from_hex;

/// The digits of a number may be a byte, or a word in either byte order.
const GROUP_DIGITS: [usize; 5] = [2, 4, 8, 16, 32];

#[derive(Debug, PartialEq)]
pub(super) enum Line<'a> {
    /// The digits of its address, if it has one, and its groups of bytes as they are written.
    Data { address: Option<&'a str>, groups: Vec<Vec<u8>> },
    /// `*`: the line before repeats, up to the next address.
    Repeat,
    /// A record of Intel HEX.
    Intel { kind: u8, offset: u16, bytes: Vec<u8> },
}

pub(super) fn parse(line: &str) -> Option<Line<'_>> {
    let words = words(line);
    if let Some(record) = words.last().and_then(|word| intel(word.text)) {
        return Some(record);
    } else if words.last().is_some_and(|word| word.text == "*")
        && words.iter().all(|word| digits(word.text).is_none())
    {
        return Some(Line::Repeat);
    }
    // Prompts and timestamps come before the address. gdb puts a symbol between it and its colon.
    let labelled = words.iter().enumerate().find_map(|(index, word)| {
        let has_colon =
            word.text.ends_with(':') || words.get(index + 1).is_some_and(|next| next.text == ":");
        let address = word.text.trim_end_matches(':').rsplit(['-', ')']).next().and_then(digits)?;
        (has_colon && address.len() >= 3)
            .then_some((Some(address), index + 1 + usize::from(!word.text.ends_with(':'))))
    });
    let (address, first) = labelled.or_else(|| {
        let start = words.iter().position(|word| !word.text.contains([':', '[', ']', '-', '>']))?;
        let (first, second) =
            (digits(words[start].text)?, words.get(start + 1).and_then(|word| digits(word.text)));
        let is_address = first.len() >= 6
            && second.is_some_and(|second| {
                second.len() != first.len()
                    && (start + 2 < words.len()
                        || second.len() < first.len()
                        || first.len() % 2 == 1)
            });
        Some(if is_address || (first.len() > 6 && first.len() % 2 == 1) {
            (Some(first), start + 1)
        } else {
            (None, start)
        })
    })?;
    let groups = groups(line, &words[first..], address.is_some())?;
    Some(Line::Data { address, groups })
}

struct Word<'a> {
    text: &'a str,
    start: usize,
}

/// Without gdb's `<symbol+8>` after an address.
fn words(line: &str) -> Vec<Word<'_>> {
    let symbol = line
        .find(" <")
        .filter(|&open| line[..open].rsplit(' ').next().is_some_and(|word| word.starts_with("0x")))
        .zip(line.find(">:"));
    let parts = match symbol.filter(|(open, close)| open < close) {
        Some((open, close)) => [&line[..open], &line[close + 1..]],
        None => [line, ""],
    };
    let word = |text| Word { text, start: str::as_ptr(text).addr() - line.as_ptr().addr() };
    parts.into_iter().flat_map(str::split_ascii_whitespace).map(word).collect()
}

fn digits(word: &str) -> Option<&str> {
    Some(word.trim_start_matches("0x")).filter(|digits| {
        !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// The numbers of one size at the start of `words`, without the column of text after them.
fn groups(line: &str, words: &[Word], has_address: bool) -> Option<Vec<Vec<u8>>> {
    let mut groups: Vec<Vec<u8>> = Vec::new();
    for (index, word) in words.iter().enumerate() {
        // That column can look like hex, so it is known by spelling the bytes before it.
        let is_set_apart =
            index > 0 && word.start >= words[index - 1].start + words[index - 1].text.len() + 2;
        if is_set_apart && spells(&line[word.start..], &groups) {
            return Some(groups);
        }
        let size = groups.first().map(Vec::len);
        let follows_whole_group = groups.last().map(Vec::len) == size;
        match digits(word.text)
            .and_then(from_hex)
            .filter(|group| follows_whole_group && size.is_none_or(|size| group.len() <= size))
        {
            Some(group) => groups.push(group),
            None if has_address && index > 0 => break,
            None => return None,
        }
    }
    let is_usual = groups.len() < 2 || GROUP_DIGITS.contains(&(groups[0].len() * 2)) || has_address;
    is_usual.then_some(groups)
}

/// Whether `text` has just the printable ones of the bytes, in any order.
fn spells(text: &str, groups: &[Vec<u8>]) -> bool {
    let letters = |bytes: &mut dyn Iterator<Item = u8>| {
        let mut letters: Vec<_> =
            bytes.filter(|byte| byte.is_ascii_graphic() && !b".|<>".contains(byte)).collect();
        letters.sort_unstable();
        letters
    };
    letters(&mut text.bytes()) == letters(&mut groups.iter().flatten().copied())
}

fn intel(word: &str) -> Option<Line<'static>> {
    let bytes = from_hex(word.strip_prefix(':')?)?;
    let &[length, high, low, kind, ref data @ .., _] = &bytes[..] else { return None };
    let is_whole = data.len() == usize::from(length)
        && bytes.iter().fold(0, |sum: u8, byte| sum.wrapping_add(*byte)) == 0;
    is_whole.then(|| Line::Intel {
        kind,
        offset: u16::from_be_bytes([high, low]),
        bytes: data.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Option<(Option<&str>, String)> {
        let Line::Data { address, groups } = parse(line)? else { return None };
        Some((
            address,
            groups
                .iter()
                .map(|group| group.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
                .collect::<Vec<_>>()
                .join(" "),
        ))
    }

    #[test]
    fn a_column_of_text_that_looks_like_hex_is_not_data() {
        assert_eq!(
            read("00000010: 6162 6364                                abcd"),
            Some((Some("00000010"), "6162 6364".into()))
        );
        assert_eq!(
            read("41000000: 61 62 20 63 64  ab cd"),
            Some((Some("41000000"), "61 62 20 63 64".into()))
        );
        assert_eq!(
            read("00000000  61 62  63 64  |abcd|"),
            Some((Some("00000000"), "61 62 63 64".into()))
        );
    }

    #[test]
    fn prompts_timestamps_and_symbols_are_passed_over() {
        assert_eq!(
            read("[2026-12-25 06:06:39.005] 0x2000 <a::b<c d>+8>:\t0x0100\t0x0302"),
            Some((Some("2000"), "0100 0302".into()))
        );
        assert_eq!(read("--Type <RET> for more--0x2000:\t0x01"), Some((Some("2000"), "01".into())));
        assert_eq!(read("12:00:01.5 00010203"), Some((None, "00010203".into())));
        for prose in ["=> md 41000000 40", "DRAM:  128 MiB", "bad face", ""] {
            assert_eq!(read(prose), None, "{prose}");
        }
    }
}
