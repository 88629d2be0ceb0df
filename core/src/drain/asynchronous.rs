//! The drain for `embedded-io-async` writers (feature `async`).

use super::{Drain, Flush, Progress};
use embedded_io_async::Write;

impl Drain {
    /// Builds at most one packet, and writes it. Unless it returns [`Progress::Sent`], wait a few
    /// milliseconds before the next call. Under Embassy, follow [`Progress::Idle`] with `wait_for_records` instead.
    ///
    /// If the writer's `write` is safe to cancel, so is this.
    ///
    /// # Errors
    ///
    /// The writer's. Nothing is lost: the next call carries on at the same byte.
    pub async fn send_async<W: Write>(&mut self, writer: &mut W) -> Result<Progress, W::Error> {
        let progress = self.refill();
        Ok(if self.write_frame_async(writer).await? { progress } else { Progress::Blocked })
    }

    /// As [`flush`](Self::flush).
    ///
    /// # Errors
    ///
    /// The writer's. The run is not closed then.
    pub async fn flush_async<W: Write>(&mut self, writer: &mut W) -> Result<(), W::Error> {
        let mut flush = Flush::begin();
        while self.write_frame_async(writer).await? && flush.refill(self) {}
        writer.flush().await
    }

    async fn write_frame_async<W: Write>(&mut self, writer: &mut W) -> Result<bool, W::Error> {
        while let Some(ring) = self.ring_being_sent() {
            match writer.write(self.frame.unsent(ring)).await? {
                0 => return Ok(false),
                written => self.frame.consume(ring, written),
            }
        }
        Ok(true)
    }
}
