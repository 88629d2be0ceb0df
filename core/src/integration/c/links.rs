//! The C functions that send the trace: through the application's writer function, over RTT, or as lines of text.
//!
//! C has no handle for the drain, so it is kept in a static here. The header allows one context at a time to use it.

use crate::post_mortem::{self, PreviousRun};
use crate::sink::{Rtt, TextSafe};
use crate::{Drain, Progress};
use core::cell::UnsafeCell;
use core::ffi::{c_int, c_void};
use embedded_io::{ErrorKind, ErrorType, Write, WriteReady};

type Writer = unsafe extern "C" fn(context: *mut c_void, bytes: *const u8, length: usize) -> usize;
const WRITE_FAILED: usize = usize::MAX;
const POLL_FAILED: c_int = 4;

/// The header's `tracecore_link`.
#[derive(Clone, Copy)]
#[repr(C)]
struct CLink {
    write: Writer,
    context: *mut c_void,
}

export! {
    fn tracecore_poll(write: Writer, context: *mut c_void) -> c_int {
        poll(&mut Link { write, context, waits: false })
    }
    fn tracecore_flush(write: Writer, context: *mut c_void) -> bool {
        flush(&mut Link { write, context, waits: true })
    }
    fn tracecore_poll_rtt(block: *mut u8) -> c_int {
        // SAFETY: the header asks for a control block, whose channel is left to us.
        unsafe { Rtt::find_in(block) }.map_or(POLL_FAILED, |mut channel| poll(&mut channel))
    }
    fn tracecore_flush_rtt(block: *mut u8) -> bool {
        // SAFETY: as above.
        unsafe { Rtt::find_in(block) }.is_some_and(|mut channel| flush(&mut channel))
    }
    fn tracecore_write_as_text(link: *mut c_void, bytes: *const u8, length: usize) -> usize {
        // SAFETY: the header asks for a `tracecore_link` as the context. A writer is called with `length` valid
        // bytes.
        let (CLink { write, context }, bytes) =
            unsafe { (*link.cast::<CLink>(), core::slice::from_raw_parts(bytes, length)) };
        TextSafe::new(Link { write, context, waits: true }).write(bytes).unwrap_or(WRITE_FAILED)
    }

    fn tracecore_dump(write: Writer, context: *mut c_void) -> bool {
        post_mortem::dump(&mut Link { write, context, waits: true }).is_ok()
    }
    fn tracecore_send_previous_run(write: Writer, context: *mut c_void) -> bool {
        PreviousRun::find().is_ok_and(|run| run.send(&mut Link { write, context, waits: true }).is_ok())
    }
}

fn poll(link: &mut (impl Write + WriteReady)) -> c_int {
    // SAFETY: the header lets one context at a time drain.
    match unsafe { DRAIN.get() }.map(|drain| drain.poll(link)) {
        Some(Ok(Progress::Idle)) => 0,
        Some(Ok(Progress::Sent)) => 1,
        Some(Ok(Progress::Blocked)) => 2,
        Some(Ok(Progress::Stalled)) => 3,
        Some(Err(_)) | None => POLL_FAILED,
    }
}

fn flush(link: &mut impl Write) -> bool {
    // SAFETY: as above.
    unsafe { DRAIN.get() }.is_some_and(|drain| drain.flush(link).is_ok())
}

struct SharedDrain(UnsafeCell<Option<Drain>>);

// SAFETY: the only access is through `get`, whose callers promise not to overlap.
unsafe impl Sync for SharedDrain {}

static DRAIN: SharedDrain = SharedDrain(UnsafeCell::new(None));

impl SharedDrain {
    /// The drain, which is taken at the first call. `None` if Rust code has taken it.
    ///
    /// # Safety
    ///
    /// While the result is in use, no other context calls this or uses the result of an earlier call.
    #[allow(clippy::mut_from_ref)]
    unsafe fn get(&self) -> Option<&mut Drain> {
        // SAFETY: the caller's.
        let drain = unsafe { &mut *self.0.get() };
        if drain.is_none() {
            *drain = Drain::take();
        }
        drain.as_mut()
    }
}

/// A C writer function and its context, as an `embedded_io` writer.
struct Link {
    write: Writer,
    context: *mut c_void,
    /// Whether `write` spins until the writer takes a byte. Otherwise it returns 0 when the writer is not ready.
    waits: bool,
}

impl ErrorType for Link {
    type Error = ErrorKind;
}

impl WriteReady for Link {
    fn write_ready(&mut self) -> Result<bool, Self::Error> {
        Ok(true)
    }
}

impl Write for Link {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Self::Error> {
        loop {
            // SAFETY: the application passed this context for this writer, and `bytes` is valid for the call.
            let taken = unsafe { (self.write)(self.context, bytes.as_ptr(), bytes.len()) };
            if taken == WRITE_FAILED {
                return Err(ErrorKind::Other);
            }
            if taken != 0 || !self.waits {
                return Ok(taken.min(bytes.len()));
            }
        }
    }

    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}
