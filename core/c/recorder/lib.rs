//! The recorder of a C program. `build.rs` writes its declaration.
#![no_std]

mod masking;

#[allow(unused_imports, reason = "not every clock needs a rate")]
use tracecore::clock::{Clock, ClockSpec, Rate};

include!(concat!(env!("OUT_DIR"), "/recorder.rs"));

#[allow(dead_code, reason = "only some builds call them")]
unsafe extern "C" {
    safe fn tracecore_read_clock() -> u64;
    safe fn tracecore_core_id() -> usize;
    safe fn tracecore_write_back(start: *const u8, bytes: usize);
}

#[allow(dead_code, reason = "the build may choose another clock")]
struct Function(ClockSpec);

impl Clock for Function {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        self.0
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        tracecore_read_clock()
    }
}

/// Recording never panics, but the language asks for this.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
