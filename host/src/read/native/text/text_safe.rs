//! Decodes the lines of the sink `TextSafe`, which sends each piece of the stream as `~tc~`, base64 and `~`. Whatever
//! a terminal has put round those is ignored.

use base64ct::{Base64Unpadded, Encoding};
use tracecore_wire::frame::{TEXT_CLOSING, TEXT_OPENING};

const MAX_DIGITS: usize = 256;

#[derive(Default)]
pub(crate) struct TextSafe {
    /// The base64 digits so far of a piece that a narrow window wrapped onto the next line.
    wrapped: Option<String>,
}

impl TextSafe {
    /// The bytes that `line` encodes, or `None` if it is ordinary text. A damaged piece gives no bytes, and the frame
    /// that it was part of then fails its checksum.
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
