//! Cuts a Chrome trace into pieces that are each small enough to parse, wherever it ends.

use crate::error::{Result, fail};

const MAX_PIECE: usize = 16 << 20;

pub(super) enum Piece<'a> {
    Event(&'a [u8]),
    /// A member of the outermost object, if its value is a number, a string or a truth.
    Member(&'a [u8], &'a [u8]),
}

#[derive(Default)]
pub(super) struct Splitter {
    depth: u32,
    in_string: bool,
    is_escaped: bool,
    /// The depth just inside the array of events, while that is open.
    events_depth: Option<u32>,
    /// Whether the file is that array alone, which may be left open.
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
                _ if self.in_string => self.follow_string(byte, is_kept),
                b'{' | b'[' => self.open(byte),
                b'}' | b']' | b',' if self.depth == 1 && !self.is_bare => {
                    take(Piece::Member(&self.key, &self.piece))?;
                    self.piece.clear();
                    self.depth -= u32::from(byte != b',');
                }
                b'}' | b']' if self.depth > 0 => {
                    self.piece.extend(is_kept.then_some(byte));
                    self.depth -= 1;
                    if Some(self.depth) == self.events_depth {
                        take(Piece::Event(&self.piece))?;
                        self.piece.clear();
                    }
                    self.events_depth.take_if(|events| *events > self.depth);
                }
                b':' if self.depth == 1 => self.key = std::mem::take(&mut self.piece),
                _ if byte.is_ascii_whitespace() => {}
                _ => {
                    self.in_string = byte == b'"';
                    self.piece.extend(is_kept.then_some(byte));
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
        // Some writers escape nothing: neither a control character, nor a path's backslash.
        let is_stray = self.is_escaped && !b"\"\\/bfnrtu".contains(&byte);
        self.is_escaped = !self.is_escaped && byte == b'\\';
        if is_kept {
            self.piece.extend(is_stray.then_some(b'\\'));
            match byte {
                ..0x20 => self.piece.extend(format!("\\u{byte:04x}").bytes()),
                _ => self.piece.push(byte),
            }
        }
    }
}
