//! Parses one line of a hex dump, whichever tool printed it.
//!
//! One rule covers them all: after any prefix comes perhaps an address, then numbers of one size, then perhaps a
//! column of text. Each word is tried as the start of that pattern, and the start that gives the most bytes wins.
//! Only Intel HEX and S-records, which have a checksum, are parsed separately.

use crate::trace::bytes::from_hex;

/// The usual numbers of hex digits in a group: those of a byte, or of a word of 2 to 16 bytes.
const GROUP_DIGITS: [usize; 5] = [2, 4, 8, 16, 32];
/// A prefix has at most so many words.
const MAX_PREFIX: usize = 12;
/// After a prefix of prose and with no address, fewer bytes than this are just numbers in that prose, and no dump.
const FEWEST_AFTER_PROSE: usize = 8;
/// After prose, a single group of up to this many bytes is also just a number.
const LARGEST_NUMBER: usize = 8;

#[derive(Debug, PartialEq)]
pub(super) enum Line<'a> {
    /// The digits of its address, if it has one, and its groups of bytes as they are written.
    Data { address: Option<&'a str>, groups: Vec<Vec<u8>> },
    /// `*`: the line before repeats, up to the next address.
    Repeat,
    /// A record of Intel HEX.
    Intel { kind: u8, offset: u16, bytes: Vec<u8> },
    /// An S-record. Those that hold no data have no bytes.
    Motorola { address: u64, bytes: Vec<u8> },
}

pub(super) fn parse(line: &str) -> Option<Line<'_>> {
    let words = words(line);
    if let Some(record) =
        words.last().and_then(|word| intel(word.text).or_else(|| motorola(word.text)))
    {
        return Some(record);
    } else if words.last().is_some_and(|word| word.text == "*")
        && words.iter().all(|word| digits(word.text).is_none())
    {
        return Some(Line::Repeat);
    }
    let is_decoration = |word: &Word| word.text.contains([':', '[', ']', '-', '>']);
    let reading = |start: usize| {
        let (address, first) = address(&words[start..])?;
        let groups = groups(line, &words[start + first..], address.is_some())?;
        let size: usize = groups.iter().map(Vec::len).sum();
        let is_labelled = first > 1
            || words[start].text.ends_with(':')
            || (first == 1 && words[start].text.starts_with("0x"));
        let is_long = size >= FEWEST_AFTER_PROSE && (groups.len() > 1 || size > LARGEST_NUMBER);
        let is_likely = is_labelled || is_long || words[..start].iter().all(is_decoration);
        is_likely.then_some((size, Line::Data { address, groups }))
    };
    let readings = (0..words.len().min(MAX_PREFIX)).rev().filter_map(reading);
    readings.max_by_key(|(size, _)| *size).map(|(_, line)| line)
}

/// Decides whether `words` begin with an address. Returns the address's digits, if so, and the index of the word at
/// which the data begins. `None` if the first word is no number.
fn address<'a>(words: &[Word<'a>]) -> Option<(Option<&'a str>, usize)> {
    let (text, next) = (words.first()?.text, words.get(1).map(|word| word.text));
    let is_apart = matches!(next, Some(":" | "="));
    if is_apart || text.ends_with(':') {
        // A pager's prompt may be stuck to the address, as in `--Type <RET> for more--0x2000:`.
        let address = text.trim_end_matches(':').rsplit(['-', ')']).next().and_then(digits)?;
        return (address.len() >= 3).then_some((Some(address), 1 + usize::from(is_apart)));
    }
    let first = digits(text)?;
    let is_odd = first.len() % 2 == 1;
    let differs = |second: &str| {
        second.len() != first.len() && (words.len() > 2 || second.len() < first.len() || is_odd)
    };
    let is_address = (first.len() >= 6 && next.and_then(digits).is_some_and(differs))
        || (first.len() > 6 && is_odd);
    Some(if is_address { (Some(first), 1) } else { (None, 0) })
}

struct Word<'a> {
    text: &'a str,
    start: usize,
}

/// Splits `line` into words, leaving out the `<symbol+8>` that gdb prints after an address.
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
    parts.into_iter().flat_map(str::split_ascii_whitespace).flat_map(split_tag).map(word).collect()
}

/// A tag such as `#CD:` may have no space after it.
fn split_tag(word: &str) -> impl Iterator<Item = &str> {
    let end = word.find(':').filter(|_| word.starts_with('#')).map_or(0, |colon| colon + 1);
    <[_; 2]>::from(word.split_at(end)).into_iter().filter(|part| !part.is_empty())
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
        // The column of text can itself look like hex, as `abcd` does. It is recognised by being set apart and
        // spelling the bytes before it.
        let is_set_apart =
            index > 0 && word.start >= words[index - 1].start + words[index - 1].text.len() + 2;
        if is_set_apart && spells(&line[word.start..], &groups) {
            return Some(groups);
        }
        // A dumper writes `0x` before all of its data or before none. If the words differ, the first was an address,
        // and this is not where the data starts.
        if words[0].text.starts_with("0x") != word.text.starts_with("0x")
            && digits(word.text).is_some()
        {
            return None;
        }
        let size = groups.first().map(Vec::len);
        let follows_whole_group = groups.last().map(Vec::len) == size;
        match digits(word.text)
            .and_then(from_hex)
            .filter(|group| follows_whole_group && size.is_none_or(|size| group.len() <= size))
        {
            Some(group) => groups.push(group),
            None if index > 0 && (has_address || word.text.starts_with('|')) => break,
            None => return None,
        }
    }
    let is_usual = groups.len() < 2 || GROUP_DIGITS.contains(&(groups[0].len() * 2)) || has_address;
    is_usual.then_some(groups)
}

/// Whether `text` is the ASCII column for `groups`: it has exactly their printable bytes. The order is ignored, since
/// the bytes of a word may be reversed.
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

fn motorola(word: &str) -> Option<Line<'static>> {
    let (kind, bytes) = word.strip_prefix('S')?.split_at_checked(1)?;
    let (kind, bytes) = (kind.parse::<usize>().ok()?, from_hex(bytes)?);
    let &[length, ref rest @ .., _] = &bytes[..] else { return None };
    let is_whole = rest.len() + 1 == usize::from(length)
        && bytes.iter().copied().fold(1, u8::wrapping_add) == 0;
    let (address, data) =
        if (1..=3).contains(&kind) { rest.split_at_checked(kind + 1)? } else { Default::default() };
    let address = address.iter().fold(0, |address, &byte| address << 8 | u64::from(byte));
    is_whole.then(|| Line::Motorola { address, bytes: data.into() })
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
    fn any_prefix_is_passed_over_even_one_that_looks_like_an_address() {
        for (line, address, groups) in [
            ("I (1013) adc: 0x20000010   01 02 03  |...|", Some("20000010"), "01 02 03"),
            ("I (1013) adc: 0x20000010   01  |.|", Some("20000010"), "01"),
            ("20000000 = 00000001 00000002 ", Some("20000000"), "00000001 00000002"),
            (
                "                 01 02 03 04 05 06 07 08  61 62 |........ ab",
                None,
                "01 02 03 04 05 06 07 08 61 62",
            ),
            ("[00:00:01.000,000] <err> coredump: #CD:0102", None, "0102"),
        ] {
            assert_eq!(read(line), Some((address, groups.into())), "{line}");
        }
    }

    #[test]
    fn prompts_timestamps_and_symbols_are_passed_over() {
        assert_eq!(
            read("[2026-12-25 06:06:39.005] 0x2000 <a::b<c d>+8>:\t0x0100\t0x0302"),
            Some((Some("2000"), "0100 0302".into()))
        );
        assert_eq!(read("--Type <RET> for more--0x2000:\t0x01"), Some((Some("2000"), "01".into())));
        assert_eq!(read("12:00:01.5 00010203"), Some((None, "00010203".into())));
        for prose in [
            "=> md 41000000 40",
            "DRAM:  128 MiB",
            "bad face",
            "Boot HART MEDELEG : 0x0000000000f0b509",
            "",
        ] {
            assert_eq!(read(prose), None, "{prose}");
        }
    }
}
