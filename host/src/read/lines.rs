//! Cuts chunks of text into lines, which may end in LF, CR or both.

/// A longer line is split.
const MAX_LINE: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Lines {
    /// The start of the next line.
    pending: Vec<u8>,
}

impl Lines {
    /// Gives `take` each line that ends in `bytes` and is not empty.
    pub(super) fn feed(&mut self, mut bytes: &[u8], mut take: impl FnMut(&str)) {
        while !bytes.is_empty() {
            let piece = &bytes[..bytes.len().min(MAX_LINE - self.pending.len())];
            let end = memchr::memchr2(b'\n', b'\r', piece);
            self.pending.extend_from_slice(&piece[..end.unwrap_or(piece.len())]);
            bytes = &bytes[end.map_or(piece.len(), |end| end + 1)..];
            if end.is_some() || self.pending.len() == MAX_LINE {
                self.finish(&mut take);
            }
        }
    }

    /// Gives `take` the last line of the input, if that line has no line end.
    pub(super) fn finish(&mut self, mut take: impl FnMut(&str)) {
        if !self.pending.is_empty() {
            take(&encoding_rs::UTF_8.decode_with_bom_removal(&self.pending).0);
            self.pending.clear();
        }
    }
}

/// `line` without what terminals and editors add: colour codes, no-break spaces and byte order marks.
pub(super) fn undecorated(line: &str) -> String {
    anstream::adapter::strip_str(line).to_string().replace(['\u{A0}', '\u{FEFF}'], " ")
}
