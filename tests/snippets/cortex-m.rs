//! thumbv7em-none-eabi
#![no_std]

use cortex_m::peripheral::SCB;
use cortex_m_rt::{ExceptionFrame, exception};
use mps2::CLOCK;
use tracecore::Schedule;
use tracecore::post_mortem::{self, Fault};

// docs/post-mortem.md: fn HardFault

pub fn schedule() {
    // docs/recording.md: Schedule::record
}

pub fn rtt() {
    // docs/capture.md: Rtt::find
}
