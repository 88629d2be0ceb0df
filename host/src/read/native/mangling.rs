//! Guesses which tool changed a capture's bytes, from the bytes that were not in any good frame.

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
        let count = |byte: u8| self.counts[usize::from(byte)];
        // Every packet has these two, and its CRC has the others now and then.
        let (has_small_bytes, is_enough) = (count(1) >= 4, frames >= 4);
        let none_of = |bytes: &[u8]| bytes.iter().all(|&byte| count(byte) == 0);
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
        } else if is_enough
            && none_of(&[0x0D])
            && (none_of(&[0x03, 0x04, 0x11, 0x13, 0x7F]) || count(0x0A) >= frames)
        {
            Some(
                "It looks as if a terminal that was not in raw mode changed it: use `tracehost record`, or `stty raw -echo`",
            )
        } else {
            None
        }
    }
}
