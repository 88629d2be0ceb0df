//! A sink that writes to one up channel of the application's RTT control block.
//!
//! The host can set a channel's mode to "block if full", and the mode stays so after the host has gone. An RTT
//! library's write would then hang the target. So this writes to the channel's buffer itself, and ignores the mode.

use super::{TimedOut, patiently};
use core::ffi::{CStr, c_char};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use embedded_io::{ErrorType, Write, WriteReady};

/// RTT's control block. `Number` is `u32` in SEGGER's library and `usize` in `rtt-target`. We access only the low
/// 32 bits of either.
#[repr(C)]
struct ControlBlock<Number> {
    id: [u8; 16],
    up_count: Number,
    down_count: Number,
    channels: [Descriptor<Number>; 0],
}

#[repr(C)]
struct Descriptor<Number> {
    name: *const c_char,
    buffer: *mut u8,
    size: Number,
    write: Number,
    read: Number,
    flags: Number,
}

/// The RTT up channel that is called `tracecore` (feature `rtt`).
///
/// Create it beside your other channels, with `rtt-target` or SEGGER's library, and leave it to this.
pub struct Rtt {
    buffer: *mut u8,
    size: u32,
    /// The offset at which the next byte is written. We store it with Release, after the bytes.
    write: &'static AtomicU32,
    /// The offset up to which the host has read. The host writes it, so `room` checks that it lies in the buffer.
    read: &'static AtomicU32,
}

// SAFETY: it is the channel's only writer.
unsafe impl Send for Rtt {}

impl Rtt {
    /// Finds the channel in `_SEGGER_RTT`, once that is set up.
    ///
    /// `None` if there is no such channel, or it was found before.
    ///
    /// # Safety
    ///
    /// Nothing else writes to that channel from now on. `rtt_init!` returns a writer for it: drop that.
    #[inline]
    pub unsafe fn find() -> Option<Self> {
        unsafe extern "C" {
            static mut _SEGGER_RTT: ControlBlock<u32>;
        }
        crate::arch::claim!(CHANNEL);
        // SAFETY: every RTT library defines the symbol as a control block, in static memory. `CHANNEL` lets only
        // one call return an `Rtt`, and the caller guarantees that nothing else writes to the channel.
        unsafe { Self::find_in((&raw mut _SEGGER_RTT).cast()) }.filter(|_| CHANNEL.take())
    }

    /// Finds the channel in the control block at `block`.
    ///
    /// # Safety
    ///
    /// `block` is a control block that lives for good, and nothing else writes to that channel.
    pub unsafe fn find_in(block: *mut u8) -> Option<Self> {
        // SAFETY: the caller guarantees that this is a control block, which has one of the two layouts.
        unsafe {
            // The layouts differ only on 64 bits. There, the 16 bytes after the id are two small counts in
            // `rtt-target`'s block. In SEGGER's they are two 32-bit counts and a pointer, and a pointer is not
            // small.
            let wide = block.cast::<ControlBlock<usize>>();
            match size_of::<usize>() == 8 && (*wide).up_count | (*wide).down_count < 256 {
                true => Self::search(wide),
                false => Self::search(block.cast::<ControlBlock<u32>>()),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`find_in`](Self::find_in), and the block has this layout.
    unsafe fn search<Number>(block: *mut ControlBlock<Number>) -> Option<Self> {
        // SAFETY: the caller guarantees a valid block, which has `up_count` channels whose names are null or C
        // strings.
        unsafe {
            let low_half = |number: *mut Number| AtomicU32::from_ptr(number.cast());
            // Compare only the start of the id. A debugger finds the block by searching memory for the whole id,
            // and could take our copy of that for a second block.
            let is_set_up = (*block).id.starts_with(b"SEGGER");
            let count =
                if is_set_up { low_half(&raw mut (*block).up_count).load(Relaxed) } else { 0 };
            let first = (&raw mut (*block).channels).cast::<Descriptor<Number>>();
            let own = (0..count as usize).map(|index| first.add(index)).find(|&channel| {
                !(*channel).name.is_null() && CStr::from_ptr((*channel).name) == c"tracecore"
            })?;
            let size = low_half(&raw mut (*own).size).load(Relaxed);
            let (write, read) = (low_half(&raw mut (*own).write), low_half(&raw mut (*own).read));
            (size > 1).then_some(Self { buffer: (*own).buffer, size, write, read })
        }
    }

    /// Where the next byte goes, and how many fit there in one piece.
    fn room(&self) -> Option<(u32, u32)> {
        let (size, write, read) = (self.size, self.write.load(Relaxed), self.read.load(Acquire));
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
        unsafe { self.buffer.add(offset as usize).copy_from_nonoverlapping(bytes.as_ptr(), count) };
        let next = offset + count as u32;
        self.write.store(if next == self.size { 0 } else { next }, Release);
        Ok(count)
    }

    /// The bytes wait in RAM for the host.
    fn flush(&mut self) -> Result<(), TimedOut> {
        Ok(())
    }
}
