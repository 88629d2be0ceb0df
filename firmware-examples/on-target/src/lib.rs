//! One workload for every port and clock. The host checks the same things in each capture.
#![no_std]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use embedded_io::Write;
use tracecore::{Drain, Progress, instant, interrupt, span};

/// Only the handler writes it.
static TICKS: AtomicU32 = AtomicU32::new(0);

/// For the board's periodic interrupt.
pub fn on_tick() {
    let _interrupt = interrupt!("tick");
    TICKS.store(TICKS.load(Relaxed) + 1, Relaxed);
}

/// `spend` runs so many instructions, and `stop_ticks` ends the interrupt.
pub fn run(uart: &mut impl Write, spend: impl Fn(u32), stop_ticks: impl FnOnce()) {
    tracecore::start();
    // These came while `start` was timing the clock, before it recorded.
    let early_ticks = TICKS.load(Relaxed);
    let mut drain = Drain::take().unwrap();
    let mut attempted = 0;
    for round in 0..100u32 {
        {
            let _span = span!("100,000 instructions");
            spend(100_000);
        }
        // Ticks land all over these. In one round they overflow the ring.
        let burst = if round == 50 { 500 } else { 20 };
        for index in 0..burst {
            instant!("values", round, index, wide = u64::from(round) << 32, text = "unbroken");
        }
        attempted += 2 + burst;
        while matches!(drain.send(uart), Ok(Progress::Sent)) {}
    }
    stop_ticks();
    let _ = drain.flush(uart);
    let _ = writeln!(uart, "attempted {}", attempted + 2 * (TICKS.load(Relaxed) - early_ticks));
}
