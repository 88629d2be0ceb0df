//! A flight recorder that wraps many times, and then faults inside nested spans and resets.
//! The next boot sends the run that crashed.
#![no_std]

use embedded_io::Write;
use tracecore::post_mortem::PreviousRun;
use tracecore::{counter, span};

/// Returns only if it has sent the run before. Reading `bad_address` faults on this board.
pub fn run(uart: &mut impl Write, bad_address: usize) {
    if let Ok(previous) = PreviousRun::find() {
        let _ = previous.send(uart);
        return;
    }
    tracecore::start();
    let sensor = core::hint::black_box(&0u32 as *const u32 as usize);
    for sample in 0.. {
        let _span = span!("poll sensors", sample);
        counter!("queue depth", sample % 7);
        read_sensor(if sample == 5000 { bad_address } else { sensor });
    }
}

#[tracecore::instrument]
#[inline(never)]
fn read_sensor(address: usize) -> u32 {
    // SAFETY: not for every address, which is the point.
    unsafe { (address as *const u32).read_volatile() } // the fault
}
