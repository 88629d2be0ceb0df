//! A buffer in front of the user's writer. It keeps the first error and reports it at the next `flush`, so that a
//! format need not check each write.

use serde::Serialize;
use std::fmt::Arguments;
use std::io::{self, Write};

const FLUSH_AT: usize = 1 << 16;

pub(crate) struct Sink {
    writer: Box<dyn Write>,
    buffer: Vec<u8>,
    failure: Option<io::Error>,
}

impl Sink {
    pub(super) fn new(writer: Box<dyn Write>) -> Self {
        Self { writer, buffer: Vec::new(), failure: None }
    }

    #[inline]
    pub(super) fn buffer(&mut self) -> &mut Vec<u8> {
        if self.buffer.len() >= FLUSH_AT {
            self.pass_on();
        }
        &mut self.buffer
    }

    /// Makes `write!` work, with no result to check.
    pub(super) fn write_fmt(&mut self, text: Arguments) {
        let result = self.buffer().write_fmt(text);
        self.note(result);
    }

    pub(super) fn json(&mut self, value: &(impl Serialize + ?Sized)) {
        let result = serde_json::to_writer(self.buffer(), value);
        self.note(result.map_err(Into::into));
    }

    pub(super) fn note(&mut self, result: io::Result<()>) {
        if let Err(error) = result {
            self.failure.get_or_insert(error);
        }
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.pass_on();
        self.failure.take().map_or_else(|| self.writer.flush(), Err)
    }

    /// An `io::Write` for a serializer. It passes the buffer on as it fills, so a long result is never held whole.
    pub(super) fn writer(&mut self) -> impl Write {
        Buffered(self)
    }

    fn pass_on(&mut self) {
        if self.failure.is_none() {
            self.failure = self.writer.write_all(&self.buffer).err();
        }
        self.buffer.clear();
    }
}

struct Buffered<'a>(&'a mut Sink);

impl Write for Buffered<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.buffer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
