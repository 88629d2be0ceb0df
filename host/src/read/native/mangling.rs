//! Guesses which tool changed a capture's bytes, from how often each byte value occurs outside the good frames.

/// The control bytes that a terminal in its default mode acts on. It passes one on only after a Ctrl-V.
const TERMINAL_KEYS: [u8; 11] = [0x03, 0x04, 0x0D, 0x11, 0x13, 0x15, 0x16, 0x17, 0x1A, 0x1C, 0x7F];
/// Control bytes that a terminal passes on. In an unchanged trace they are about as common as `TERMINAL_KEYS`, so
/// they serve for comparison.
const OTHER_CONTROLS: [u8; 5] = [0x05, 0x06, 0x0B, 0x0E, 0x19];

pub(super) struct Census {
    counts: [u64; 256],
}

impl Default for Census {
    fn default() -> Self {
        Self { counts: [0; 256] }
    }
}

impl Census {
    pub(super) fn add(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.counts[usize::from(byte)] += 1);
    }

    /// The likely cause and its cure, given that about `frames` failed their check.
    pub(super) fn diagnose(&self, frames: u64) -> Option<&'static str> {
        let count = |byte| self.count(byte);
        // Packets are full of small bytes such as 1, so those show that this was a trace. Checksums take every value
        // now and then, so a value that never occurs in several frames has probably been removed.
        let (has_small_bytes, is_enough) = (count(1) >= 4, frames >= 4);
        let none_of = |bytes: &[u8]| bytes.iter().all(|&byte| count(byte) == 0);
        let returns_became_line_feeds = count(0x0D) == 0 && count(0x0A) >= frames;
        if has_small_bytes
            && count(0xF7) == 0
            && (count(0xBD) >= 8 || count(0xFD) >= 8 || count(0xB7) >= 4)
        {
            Some(
                "It looks as if a shell saved it as text, as `>` does in PowerShell before 7.4: use `tracehost record`",
            )
        } else if has_small_bytes && is_enough && none_of(&[0, 0x05, 0x0E, 0x0F, 0x18, 0x1A]) {
            Some(
                "It looks as if minicom saved it, which drops control bytes: use `tracehost record`, picocom's --logfile, or `sink::TextSafe`",
            )
        } else if is_enough && (self.lacks_terminal_keys() || returns_became_line_feeds) {
            Some(
                "It looks as if a terminal that was not in raw mode changed it: use `tracehost record`, or `stty raw -echo`",
            )
        } else {
            None
        }
    }

    fn count(&self, byte: u8) -> u64 {
        self.counts[usize::from(byte)]
    }

    /// Whether all but at most two of `TERMINAL_KEYS` are rare. Two may be common even after a terminal, if they
    /// follow a Ctrl-V in a packet that is sent again and again.
    fn lacks_terminal_keys(&self) -> bool {
        let usual = OTHER_CONTROLS.map(|byte| self.count(byte)).into_iter().min().unwrap_or(0);
        TERMINAL_KEYS.into_iter().filter(|&key| self.count(key) > usual / 8).count() <= 2
    }
}
