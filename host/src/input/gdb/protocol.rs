//! The packets of gdb's remote protocol: `$text#checksum`. The receiver acknowledges each with `+`, until both sides
//! agree to stop that.

use crate::error::{Error, Result, fail};
use crate::trace::bytes::from_hex;
use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Read, Write};

const MAX_PACKET: usize = 1 << 16;
/// How many other packets, such as console output, may come before an answer.
const MAX_CHATTER: usize = 1000;

pub(super) struct Connection<S> {
    stream: BufReader<S>,
    pub(super) acknowledges: bool,
}

impl<S: Read + Write> Connection<S> {
    pub(super) fn new(stream: S) -> Self {
        Self { stream: BufReader::new(stream), acknowledges: true }
    }

    pub(super) fn send(&mut self, text: &str) -> Result<()> {
        self.stream
            .get_mut()
            .write_all(format!("${text}#{:02x}", checksum(text.as_bytes())).as_bytes())
            .map_err(lost)
    }

    /// Sends Ctrl-C, which halts the core. A failure to send is ignored here, and shows at the next read.
    pub(super) fn interrupt(&mut self) {
        let _ = self.stream.get_mut().write_all(&[3]);
    }

    /// The answer to `text`.
    pub(super) fn request(&mut self, text: &str) -> Result<String> {
        self.send(text)?;
        self.receive_first(is_answer)
    }

    /// Runs a command as gdb's `monitor` does. Returns what the stub prints, or `None` if it refuses the command.
    pub(super) fn monitor(&mut self, command: &str) -> Result<Option<String>> {
        self.send(&format!("qRcmd,{}", to_hex(command.as_bytes())))?;
        let mut printed = Vec::new();
        let reply = self.receive_first(|reply| {
            printed.extend(reply.strip_prefix('O').and_then(from_hex).unwrap_or_default());
            is_answer(reply)
        })?;
        // pyOCD replies with the command's output in hex instead of `OK`, even when that output is an error message.
        let answer =
            from_hex(&reply).filter(|text| !text.is_empty() && !text.starts_with(b"Error"));
        let is_done = reply == "OK" || answer.is_some();
        printed.extend(answer.unwrap_or_default());
        Ok(is_done.then(|| String::from_utf8_lossy(&printed).into()))
    }

    /// Returns false if the program has exited.
    pub(super) fn wait_for_stop(&mut self) -> Result<bool> {
        Ok(self
            .receive_first(|reply| reply.starts_with(['S', 'T', 'W', 'X']))?
            .starts_with(['S', 'T']))
    }

    fn receive_first(&mut self, mut is_wanted: impl FnMut(&str) -> bool) -> Result<String> {
        for _ in 0..MAX_CHATTER {
            let packet = read_packet(&mut self.stream)?;
            // A failed write is ignored: the stub may have sent its last packet and closed, and that packet still
            // counts.
            if self.acknowledges {
                let _ = self.stream.get_mut().write_all(if packet.is_some() { b"+" } else { b"-" });
            }
            if let Some(reply) = packet.filter(|reply| is_wanted(reply)) {
                return Ok(reply);
            }
        }
        fail!("the stub sends everything but an answer. Check that the port is a gdb stub's")
    }
}

/// Console output and late reports of a stop are not answers.
fn is_answer(reply: &str) -> bool {
    reply == "OK" || !reply.starts_with(['O', 'S', 'T'])
}

/// The next packet, with its run-length encoding expanded. `None` if its checksum is wrong.
fn read_packet(reader: &mut impl BufRead) -> Result<Option<String>> {
    let (mut raw, mut sum) = (Vec::new(), [0; 2]);
    for end in [b'$', b'#'] {
        raw.clear();
        reader.by_ref().take(MAX_PACKET as u64).read_until(end, &mut raw).map_err(lost)?;
        if raw.pop() != Some(end) {
            return Err(lost(std::io::ErrorKind::UnexpectedEof.into()));
        }
    }
    reader.read_exact(&mut sum).map_err(lost)?;
    if from_hex(&String::from_utf8_lossy(&sum)) != Some(vec![checksum(&raw)]) {
        return Ok(None);
    }
    let (mut text, mut bytes) = (Vec::new(), raw.into_iter());
    while let Some(byte) = bytes.next() {
        match (byte, text.last().copied()) {
            (b'*', Some(last)) => text.extend(std::iter::repeat_n(
                last,
                bytes.next().map_or(0, |count| count.saturating_sub(29).into()),
            )),
            _ => text.push(byte),
        }
    }
    Ok(Some(String::from_utf8_lossy(&text).into()))
}

fn lost(cause: std::io::Error) -> Error {
    Error::new(format!(
        "the stub does not answer: {cause}. Check that the port is a gdb stub's, and that no debugger holds it"
    ))
}

fn checksum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum.wrapping_add(*byte))
}

pub(super) fn to_hex(bytes: &[u8]) -> String {
    let mut hex = String::new();
    bytes.iter().for_each(|byte| _ = write!(hex, "{byte:02x}"));
    hex
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_is_checked_and_its_runs_are_expanded() {
        // The protocol's own example: `0* ` stands for `0000`.
        assert_eq!(read_packet(&mut &b"+$0* #7a"[..]).unwrap().as_deref(), Some("0000"));
        assert_eq!(read_packet(&mut &b"$OK#00"[..]).unwrap(), None);
        assert!(read_packet(&mut &b"HTTP/1.1 400"[..]).is_err());
    }
}
