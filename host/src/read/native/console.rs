//! Picks lines of console text out of the bytes between frames.
//!
//! Those bytes may also be the remains of damaged frames, in which some bytes are printable by chance. So after a
//! byte that text cannot hold, only long runs of printable characters count as text. A *stretch* is all the bytes
//! between two frames.

/// Longer lines are split.
const MAX_LINE: usize = 8192;
const MAX_WORD: usize = 64;
/// Among noise, a shorter line is taken to be printable by chance, and is dropped.
const MIN_LINE_IN_NOISE: usize = 6;
/// A line of this length shows that the noise is over.
const SOUND_LINE: usize = 20;

#[derive(Default)]
pub(super) struct Console {
    /// The line so far. A frame may come in the middle of it.
    line: Vec<u8>,
    /// Whether this stretch has held a byte that text cannot hold.
    had_noise: bool,
    /// Whether there has been such a byte in this stretch since the last line of `SOUND_LINE` bytes.
    noisy: bool,
    /// How many bytes of `line` came before this stretch. Noise in this stretch does not discard them.
    trusted: usize,
}

impl Console {
    pub(super) fn feed(&mut self, bytes: &[u8], take: &mut impl FnMut(String)) {
        for &byte in bytes {
            match byte {
                b'\n' => self.end_line(take),
                // A UART often sends a zero as it powers up.
                0 if !self.noisy => {}
                b'\r' if !self.noisy => self.end_line(take),
                b'\r' => {}
                b'\t' | 0x07 | 0x08 | 0x1B | b' '..=b'~' => self.line.push(byte),
                0x80..=0xBF | 0xC2..=0xF4 if !self.noisy => self.line.push(byte),
                _ => {
                    self.had_noise = true;
                    self.noisy = true;
                    self.line.truncate(self.trusted);
                }
            }
            // A whole hex dump may be one long line. So a line is split at a space or, if none comes, after an even
            // number of hex digits, so that no byte is cut in half.
            let digits =
                || self.line.iter().rev().take_while(|digit| digit.is_ascii_hexdigit()).count();
            let is_far_over = self.line.len() >= MAX_LINE + MAX_WORD;
            if self.line.len() >= MAX_LINE
                && (byte == b' ' || (is_far_over && digits().is_multiple_of(2)))
            {
                self.end_line(take);
            }
        }
    }

    /// A frame begins. Returns whether the stretch before it held noise.
    pub(super) fn end_stretch(&mut self) -> bool {
        if std::mem::take(&mut self.noisy) {
            self.line.truncate(self.trusted);
        }
        self.trusted = self.line.len();
        std::mem::take(&mut self.had_noise)
    }

    /// The input ends, perhaps in a panic message with no line end.
    pub(super) fn finish(&mut self, take: &mut impl FnMut(String)) {
        self.end_line(take);
    }

    fn end_line(&mut self, take: &mut impl FnMut(String)) {
        let line = std::mem::take(&mut self.line);
        self.trusted = 0;
        if line.len() >= if self.noisy { MIN_LINE_IN_NOISE } else { 1 } {
            take(String::from_utf8_lossy(&line).into_owned());
        }
        self.noisy &= line.len() < SOUND_LINE;
    }
}
