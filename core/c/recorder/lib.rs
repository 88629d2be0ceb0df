//! tracecore with a recorder, as a static library for a C program.
//!
//! C cannot expand `recorder!`, so the build script in `build/` writes that call from the `TRACECORE_` environment
//! variables, and this file includes it.
#![no_std]
#![allow(unused_unsafe, reason = "the build does not know which constructors are unsafe")]

mod clocks;
mod masking;

#[allow(unused_imports, reason = "not every clock needs a rate")]
use tracecore::clock::{ClockSpec, Rate};

include!(concat!(env!("OUT_DIR"), "/recorder.rs"));

#[allow(dead_code, reason = "only some builds call them")]
unsafe extern "C" {
    safe fn tracecore_read_clock() -> u64;
    safe fn tracecore_read_reference() -> u64;
    safe fn tracecore_core_id() -> usize;
    safe fn tracecore_write_back(start: *const u8, bytes: usize);
}

/// Recording never panics, but a `no_std` static library must have a panic handler.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
