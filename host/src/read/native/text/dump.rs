//! Joins the lines of a hex dump into bytes at addresses.

use super::dump_line::{Line, parse};

/// The lines that a `*` stands for are passed on in pieces of about this many bytes, which is more than any frame.
const REPEATED_PIECE: u64 = 4096;

/// The order of the bytes in a group of digits. `xxd` and U-Boot's `md.w` look alike, but `1234` is the bytes 12 34
/// in the first and 34 12 in the second. Both orders are tried, and a ring's signature or a frame's checksum shows
/// which is right.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    AsWritten,
    Reversed,
}

#[derive(Default)]
pub(crate) struct Dump {
    /// The line before: the digits of its address, its address, and its groups.
    previous: Option<(Option<String>, u64, Vec<Vec<u8>>)>,
    is_repeating: bool,
    /// The base of the addresses. It is usually 16, but `od` counts in octal or decimal. It is learned from the step
    /// between two lines in a row.
    radix: Option<u32>,
    intel_base: u64,
}

/// Takes bytes at an address. It returns false if it has no use for more repeats of them, so that a `*` which stands
/// for a huge range need not be expanded.
type Take<'a> = &'a mut dyn FnMut(Order, u64, &[u8]) -> bool;

impl Dump {
    /// Gives `take` the bytes in `line`, and their address. Returns whether it is a line of a dump.
    pub(crate) fn read(&mut self, line: &str, take: Take) -> bool {
        match parse(line) {
            None => return false,
            Some(Line::Repeat) if self.previous.is_none() => return false,
            Some(Line::Repeat) => self.is_repeating = true,
            Some(Line::Motorola { bytes, .. }) if bytes.is_empty() => {}
            Some(Line::Motorola { address, bytes }) => _ = take(Order::AsWritten, address, &bytes),
            Some(Line::Intel { kind: 0, offset, bytes }) => {
                take(Order::AsWritten, self.intel_base + u64::from(offset), &bytes);
            }
            Some(Line::Intel { kind, bytes, .. }) => match (kind, &bytes[..]) {
                (2, &[high, low]) => {
                    self.intel_base = u64::from(u16::from_be_bytes([high, low])) << 4
                }
                (4, &[high, low]) => {
                    self.intel_base = u64::from(u16::from_be_bytes([high, low])) << 16
                }
                _ => {}
            },
            // A lone number after lines with addresses is no data. It is the end address, which `od` and `hexdump`
            // print last.
            Some(Line::Data { address: None, groups })
                if groups.len() == 1
                    && self.previous.as_ref().is_some_and(|(address, ..)| address.is_some()) =>
            {
                self.data(line.split_whitespace().last(), Vec::new(), take);
            }
            Some(Line::Data { address, groups }) => self.data(address, groups, take),
        }
        true
    }

    fn data(&mut self, digits: Option<&str>, groups: Vec<Vec<u8>>, take: Take) {
        let (earlier_digits, earlier_address, earlier) = self.previous.take().unwrap_or_default();
        let length = earlier.iter().map(Vec::len).sum::<usize>() as u64;
        let number = |digits: Option<&str>, radix| u64::from_str_radix(digits?, radix).ok();
        if !self.is_repeating && length > 0 {
            let follows = |&radix: &u32| {
                number(digits, radix).is_some_and(|own| {
                    Some(own.wrapping_sub(length)) == number(earlier_digits.as_deref(), radix)
                })
            };
            self.radix =
                self.radix.filter(follows).or([16, 8, 10].into_iter().find(follows)).or(self.radix);
        }
        let radix = self.radix.unwrap_or(16);
        let corrected = number(earlier_digits.as_deref(), radix).unwrap_or(earlier_address);
        if corrected != earlier_address {
            give(corrected, &earlier, take);
        }
        let mut next = corrected.wrapping_add(length);
        let address = number(digits, radix).unwrap_or(next);
        if std::mem::take(&mut self.is_repeating) && length > 0 {
            let mut lines = address.saturating_sub(next) / length;
            let at_once = REPEATED_PIECE.div_ceil(length).min(lines) as usize;
            let many: Vec<_> = std::iter::repeat_n(&earlier, at_once).flatten().cloned().collect();
            while lines > 0 {
                let given = lines.min(at_once as u64);
                let is_needed = give(next, &many[..given as usize * earlier.len()], take);
                next += given * length;
                lines = if is_needed { lines - given } else { 0 };
            }
        }
        give(address, &groups, take);
        self.previous = (!groups.is_empty()).then(|| (digits.map(str::to_owned), address, groups));
    }
}

fn give(address: u64, groups: &[Vec<u8>], take: Take) -> bool {
    let mut is_needed = take(Order::AsWritten, address, &groups.concat());
    if groups.first().is_some_and(|group| (2..=16).contains(&group.len())) {
        let reversed: Vec<_> =
            groups.iter().flat_map(|group| group.iter().rev()).copied().collect();
        is_needed |= take(Order::Reversed, address, &reversed);
    }
    is_needed
}
