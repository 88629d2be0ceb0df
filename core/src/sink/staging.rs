//! A queue from the drain to a UART's interrupt or DMA, which reads it in place.

use super::{TimedOut, patiently};
use bbqueue::prod_cons::stream::StreamGrantR;
use embedded_io::{ErrorType, Write, WriteReady};

#[cfg(target_has_atomic = "ptr")]
type Queue<const BYTES: usize> = bbqueue::nicknames::Churrasco<BYTES>;
#[cfg(not(target_has_atomic = "ptr"))]
type Queue<const BYTES: usize> = bbqueue::nicknames::Jerk<BYTES>;

/// `BYTES` of framed trace on their way out (feature `staging`). Keep it in a static.
pub struct Staging<const BYTES: usize>(Queue<BYTES>);

impl<const BYTES: usize> Default for Staging<BYTES> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const BYTES: usize> Staging<BYTES> {
    /// An empty queue.
    pub const fn new() -> Self {
        Self(Queue::new())
    }

    /// The drain's end. It calls `wake` after each write, to pend the interrupt that sends.
    pub fn writer<F: FnMut()>(&'static self, wake: F) -> StagingWriter<BYTES, F> {
        StagingWriter { queue: &self.0, wake }
    }

    /// The next bytes to send. `None` if there are none, or if an earlier `Staged` is still held.
    pub fn read(&'static self) -> Option<Staged<BYTES>> {
        self.0.stream_consumer().read().ok().map(Staged)
    }
}

/// Bytes that stay where they are, as DMA needs, until they are released.
pub struct Staged<const BYTES: usize>(StreamGrantR<&'static Queue<BYTES>>);

impl<const BYTES: usize> Staged<BYTES> {
    /// Frees the first `sent` bytes. The next `read` returns the rest again.
    pub fn release(self, sent: usize) {
        self.0.release(sent);
    }
}

impl<const BYTES: usize> core::ops::Deref for Staged<BYTES> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// The drain's end of a [`Staging`].
pub struct StagingWriter<const BYTES: usize, F> {
    queue: &'static Queue<BYTES>,
    wake: F,
}

impl<const BYTES: usize, F> ErrorType for StagingWriter<BYTES, F> {
    type Error = TimedOut;
}

impl<const BYTES: usize, F: FnMut()> WriteReady for StagingWriter<BYTES, F> {
    fn write_ready(&mut self) -> Result<bool, TimedOut> {
        Ok(self.queue.stream_producer().grant_max_remaining(1).is_ok())
    }
}

impl<const BYTES: usize, F: FnMut()> Write for StagingWriter<BYTES, F> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, TimedOut> {
        if bytes.is_empty() {
            return Ok(0);
        }
        let mut room =
            patiently(|| self.queue.stream_producer().grant_max_remaining(bytes.len()).ok())?;
        let count = room.iter_mut().zip(bytes).map(|(place, byte)| *place = *byte).count();
        room.commit(count);
        (self.wake)();
        Ok(count)
    }

    /// It does not wait for the UART, which carries on by itself.
    fn flush(&mut self) -> Result<(), TimedOut> {
        Ok(())
    }
}
