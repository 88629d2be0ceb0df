//! The lines of `TextSafe`, among whatever else a terminal put on them.

use base64ct::{Base64Unpadded, Encoding};
use tracecore_wire::frame::{TEXT_CLOSING, TEXT_OPENING};

const MAX_DIGITS: usize = 256;

#[derive(Default)]
pub(crate) struct TextSafe {
    /// The digits so far of a line that a narrow window wrapped.
    wrapped: Option<String>,
}

impl TextSafe {
    /// The bytes in `line`; `None` if it holds none. A line that is damaged gives none, and its frame then fails its check.
    pub(crate) fn read(&mut self, line: &str) -> Option<Vec<u8>> {
        // Pasting may join lines, as well as break them.
        let mut parts = line.split(TEXT_OPENING);
        let continued = self.wrapped.take().zip(parts.next()).map(|(start, rest)| start + rest);
        let mut bytes = None;
        for part in continued.into_iter().chain(line.split(TEXT_OPENING).skip(1).map(str::to_owned))
        {
            let (digits, is_whole) =
                part.split_once(TEXT_CLOSING).map_or((&*part, false), |(digits, _)| (digits, true));
            let digits: String = digits.split_whitespace().collect();
            let bytes: &mut Vec<u8> = bytes.get_or_insert_default();
            if is_whole {
                bytes.extend(
                    Base64Unpadded::decode(&digits, &mut [0; MAX_DIGITS]).unwrap_or_default(),
                );
            } else if digits.len() < MAX_DIGITS {
                self.wrapped = Some(digits);
            }
        }
        bytes
    }
}
