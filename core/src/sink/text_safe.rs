//! Lines of base64, for links and tools that change or drop other bytes.

use base64ct::{Base64Unpadded, Encoding};
use embedded_io::{ErrorType, Write};
use tracecore_wire::frame::{TEXT_CLOSING, TEXT_OPENING};

/// With a terminal's timestamp in front, a line still fits 80 columns.
const BYTES_PER_LINE: usize = 36;

/// Makes a writer's output survive minicom, a cooked terminal, timestamps and copy-and-paste
/// (feature `text-safe`). It takes half as many bytes again, and `tracehost` needs no flag for it.
///
/// Each write waits for a line to go out, so it serves `send`, `flush` and `dump`, but not `poll`.
pub struct TextSafe<W>(W);

impl<W> TextSafe<W> {
    /// Writes its lines to `writer`.
    pub const fn new(writer: W) -> Self {
        Self(writer)
    }

    /// Gives back the writer.
    pub fn into_inner(self) -> W {
        self.0
    }
}

impl<W: ErrorType> ErrorType for TextSafe<W> {
    type Error = W::Error;
}

impl<W: Write> Write for TextSafe<W> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, W::Error> {
        let (taken, mut line) =
            (bytes.get(..BYTES_PER_LINE).unwrap_or(bytes), [0; BYTES_PER_LINE / 3 * 4]);
        let text = Base64Unpadded::encode(taken, &mut line).unwrap_or_default();
        for mut part in [TEXT_OPENING, text, TEXT_CLOSING, "\r\n"].map(str::as_bytes) {
            while !part.is_empty() {
                match self.0.write(part)? {
                    0 => return Ok(0),
                    written => part = part.get(written..).unwrap_or_default(),
                }
            }
        }
        Ok(taken.len())
    }

    fn flush(&mut self) -> Result<(), W::Error> {
        self.0.flush()
    }
}
