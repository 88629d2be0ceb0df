//! Cuts a Chrome trace into single events as its bytes arrive. So the whole file is never in memory, and a file that
//! is cut short still gives its whole events.

use crate::error::{Result, fail};

const MAX_PIECE: usize = 16 << 20;
const SYSTEM_TEXT: &[u8] = b"\"systemTraceEvents\"";
/// A file whose first key is one of these has an event on each line, with no array round them.
const EVENT_KEYS: [&str; 9] = ["ph", "name", "cat", "pid", "tid", "ts", "dur", "args", "id"];

pub(super) enum Piece<'a> {
    Event(&'a [u8]),
    /// The key and the value of a member of the outermost object. The value is meaningful only if it is no object or
    /// array.
    Member(&'a [u8], &'a [u8]),
    /// A line of the ftrace text that a trace may carry, as a JSON string.
    SystemLine(&'a [u8]),
}

#[derive(Default)]
pub(super) struct Splitter {
    depth: u32,
    in_string: bool,
    is_escaped: bool,
    /// The depth just inside the array of events, while that is open.
    events_depth: Option<u32>,
    /// Whether the file is only a list of events, with no object round it. The format lets such a list end without
    /// its `]`.
    is_bare: bool,
    key: Vec<u8>,
    piece: Vec<u8>,
}

impl Splitter {
    pub(super) fn feed(
        &mut self,
        bytes: &[u8],
        mut take: impl FnMut(Piece) -> Result<()>,
    ) -> Result<()> {
        for &byte in bytes {
            let is_kept = self.events_depth.map_or(self.depth == 1, |events| self.depth > events);
            match byte {
                b'n' if self.is_escaped && self.depth == 1 && self.key == SYSTEM_TEXT => {
                    self.is_escaped = false;
                    self.piece.pop();
                    self.piece.push(b'"');
                    take(Piece::SystemLine(&self.piece))?;
                    self.piece.truncate(1);
                }
                _ if self.in_string => self.follow_string(byte, is_kept),
                b'{' | b'[' => self.open(byte),
                b'}' | b']' | b',' if self.depth == 1 && !self.is_bare => {
                    take(match &self.key[..] {
                        SYSTEM_TEXT => Piece::SystemLine(&self.piece),
                        key => Piece::Member(key, &self.piece),
                    })?;
                    self.piece.clear();
                    self.depth -= u32::from(byte != b',');
                }
                b'}' | b']' if self.depth > 0 => {
                    if is_kept {
                        self.piece.push(byte);
                    }
                    self.depth -= 1;
                    if Some(self.depth) == self.events_depth {
                        take(Piece::Event(&self.piece))?;
                        self.piece.clear();
                    }
                    if self.events_depth > Some(self.depth) {
                        self.events_depth = None;
                    }
                }
                b':' if self.depth == 1 && self.key.is_empty() && is_event_key(&self.piece) => {
                    self.is_bare = true;
                    self.events_depth = Some(1);
                    self.depth = 2;
                    self.piece = [b"{", &self.piece[..], b":"].concat();
                }
                b':' if self.depth == 1 => self.key = std::mem::take(&mut self.piece),
                _ if byte.is_ascii_whitespace() => {}
                _ => {
                    self.in_string = byte == b'"';
                    if is_kept {
                        self.piece.push(byte);
                    }
                }
            }
        }
        if self.piece.len() > MAX_PIECE {
            fail!("one of its events is longer than 16 MiB. Check that the file is a Chrome trace");
        }
        Ok(())
    }

    /// Whether the input ended where the format allows.
    pub(super) fn is_finished(&self) -> bool {
        self.depth == 0 || (self.is_bare && self.depth == 1)
    }

    fn open(&mut self, byte: u8) {
        if self.depth == 0 {
            self.is_bare = byte == b'[';
        }
        self.depth = self.depth.saturating_add(1);
        let is_events = self.depth == 1 || (self.depth == 2 && self.key == b"\"traceEvents\"");
        match self.events_depth {
            None if byte == b'[' && is_events => self.events_depth = Some(self.depth),
            None => {}
            Some(_) => self.piece.push(byte),
        }
    }

    fn follow_string(&mut self, byte: u8, is_kept: bool) {
        self.in_string = self.is_escaped || byte != b'"';
        // Some writers escape nothing, neither a control character nor the backslash in a Windows path. Both are
        // escaped here, or the event would not parse.
        let is_stray = self.is_escaped && !b"\"\\/bfnrtu".contains(&byte);
        self.is_escaped = !self.is_escaped && byte == b'\\';
        if is_kept {
            if is_stray {
                self.piece.push(b'\\');
            }
            match byte {
                ..0x20 => self.piece.extend(format!("\\u{byte:04x}").bytes()),
                _ => self.piece.push(byte),
            }
        }
    }
}

fn is_event_key(quoted: &[u8]) -> bool {
    serde_json::from_slice(quoted).is_ok_and(|key: &str| EVENT_KEYS.contains(&key))
}
