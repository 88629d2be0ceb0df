//! SEGGER SystemView, with the settings in `c/SEGGER_SYSVIEW_Conf.h`.
#![no_std]
#![no_main]

use core::ptr::null;

/// Lower ids are SystemView's own.
const FIRST_ID: u32 = 32;

unsafe extern "C" {
    fn SEGGER_SYSVIEW_Init(clock_hz: u32, cpu_hz: u32, os: *const (), describe: *const ());
    safe fn SEGGER_SYSVIEW_Start();
    safe fn systemview_edge(id: u32);
    safe fn systemview_value(id: u32, value: u32);
}

struct SystemView;

impl peers::Peer for SystemView {
    fn start() {
        // SAFETY: both pointers may be null.
        unsafe { SEGGER_SYSVIEW_Init(mps2::HZ, mps2::HZ, null(), null()) };
        SEGGER_SYSVIEW_Start();
    }

    fn edge(id: u32) {
        systemview_edge(FIRST_ID + id);
    }

    fn value(value: u32) {
        systemview_value(FIRST_ID + peers::EDGE_IDS, value);
    }

    fn finish(send: impl FnOnce(&[u8])) {
        // SAFETY: `start` set up channel 1, and the run is over.
        send(unsafe { peers::rtt::written(1) });
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    peers::run::<SystemView>()
}
