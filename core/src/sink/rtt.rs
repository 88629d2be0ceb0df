//! One up channel of the application's RTT control block.
//!
//! RTT libraries obey a mode that the host can set to "block", and it stays so after the host has
//! gone. So this writes to the channel itself, and ignores the mode.

use super::{TimedOut, patiently};
use core::ffi::{CStr, c_char};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use embedded_io::{ErrorType, Write, WriteReady};

#[repr(C)]
struct ControlBlock {
    id: [u8; 16],
    up_count: u32,
    down_count: u32,
    channels: [Channel; 0],
}

#[repr(C)]
struct Channel {
    name: *const c_char,
    buffer: *mut u8,
    size: u32,
    /// We store it with Release, after the bytes.
    write: AtomicU32,
    /// The host writes it, and may write nonsense.
    read: AtomicU32,
    flags: AtomicU32,
}

/// The RTT up channel that is called `tracecore` (feature `rtt`).
///
/// Create it beside your other channels, with `rtt-target` or SEGGER's library, and leave it to this.
pub struct Rtt(&'static Channel);

// SAFETY: it is the channel's only writer.
unsafe impl Send for Rtt {}

impl Rtt {
    /// Finds the channel in `_SEGGER_RTT`, once that is set up.
    ///
    /// `None` if there is no such channel, or it was found before. On a 64-bit target it is always
    /// `None`, since libraries lay the block out differently there: see [`find_in`](Self::find_in).
    #[inline]
    pub fn find() -> Option<Self> {
        unsafe extern "C" {
            static mut _SEGGER_RTT: ControlBlock;
        }
        crate::port::claim!(CHANNEL);
        if cfg!(target_pointer_width = "64") {
            return None;
        }
        // SAFETY: every RTT library defines the symbol as a control block, in static memory.
        // The claim lets only one writer out.
        unsafe { Self::find_in((&raw mut _SEGGER_RTT).cast()) }.filter(|_| CHANNEL.take())
    }

    /// Finds the channel in the control block at `block`.
    ///
    /// # Safety
    ///
    /// `block` is a control block that lives for good, and nothing else writes to that channel.
    /// It has SEGGER's layout, with 32-bit counts and offsets. On a 64-bit target, that of
    /// `rtt-target` 0.6 does not.
    pub unsafe fn find_in(block: *mut u8) -> Option<Self> {
        let block = block.cast::<ControlBlock>();
        // SAFETY: the caller vouches for the block, and the block for its channels and their names.
        unsafe {
            // Only the start of the id: all of it in flash could pass for a second block.
            let count = if (*block).id.starts_with(b"SEGGER") { (*block).up_count } else { 0 };
            let channels = (0..count as usize)
                .map(|index| &*(&raw const (*block).channels).cast::<Channel>().add(index));
            let mut named = channels.filter(|channel| !channel.name.is_null() && channel.size > 1);
            named.find(|channel| CStr::from_ptr(channel.name) == c"tracecore").map(Self)
        }
    }

    /// Where the next byte goes, and how many fit there in one piece.
    fn room(&self) -> Option<(u32, u32)> {
        let (size, write, read) =
            (self.0.size, self.0.write.load(Relaxed), self.0.read.load(Acquire));
        if write >= size || read >= size {
            return None;
        }
        let end = if read > write { read - 1 } else { size - u32::from(read == 0) };
        (end > write).then_some((write, end - write))
    }
}

impl ErrorType for Rtt {
    type Error = TimedOut;
}

impl WriteReady for Rtt {
    fn write_ready(&mut self) -> Result<bool, TimedOut> {
        Ok(self.room().is_some())
    }
}

impl Write for Rtt {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, TimedOut> {
        if bytes.is_empty() {
            return Ok(0);
        }
        let (offset, room) = patiently(|| self.room())?;
        let count = bytes.len().min(room as usize);
        // SAFETY: `room` keeps these bytes inside the buffer, in the part that the host is not reading.
        unsafe {
            self.0.buffer.add(offset as usize).copy_from_nonoverlapping(bytes.as_ptr(), count)
        };
        let next = offset + count as u32;
        self.0.write.store(if next == self.0.size { 0 } else { next }, Release);
        Ok(count)
    }

    /// The bytes wait in RAM for the host.
    fn flush(&mut self) -> Result<(), TimedOut> {
        Ok(())
    }
}
