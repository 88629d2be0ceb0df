//! What the variants of the README's project share. `tests/systems/renode.rs` runs them.
#![no_std]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use embassy_nrf::Peripherals;
use embassy_nrf::interrupt::{self, InterruptExt};
use embassy_time::{Duration, Ticker};
use tracecore::clock::{EmbassyTime, Paired, cortex_m::Dwt};

/// The README's clock.
pub const CLOCK: Paired<Dwt, EmbassyTime> = Paired::new(Dwt::new(64_000_000), EmbassyTime);

/// Starts the HAL and tracing, as the README does.
pub fn start() -> Peripherals {
    let peripherals = embassy_nrf::init(Default::default());
    tracecore::start();
    tracecore::interrupts::trace_all().unwrap();
    peripherals
}

/// Ticks each 10 ms, which Embassy rounds up to 328 ticks of the 32,768 Hz RTC. It does not drift.
pub fn ticker() -> Ticker {
    Ticker::every(Duration::from_millis(10))
}

/// Executes twice `rounds` instructions.
pub fn work(rounds: u32) {
    // SAFETY: the loop changes only its own register and the flags.
    unsafe { core::arch::asm!("2: subs {0}, #1", "bne 2b", inout(reg) rounds => _) };
}

/// Raises the interrupt `TIMER0` after `micros`. The HAL has no call for that.
pub fn start_timer(micros: u32) {
    const START: usize = 0x000;
    const ENABLE_INTERRUPTS: usize = 0x304;
    const WIDTH: usize = 0x508;
    const PRESCALER: usize = 0x510;
    write_timer(WIDTH, 3); // 32 bits
    write_timer(PRESCALER, 4); // 1 MHz
    advance_timer(micros);
    write_timer(ENABLE_INTERRUPTS, 1 << 16);
    write_timer(START, 1);
    // SAFETY: no critical section here relies on this interrupt being off.
    unsafe { interrupt::TIMER0.enable() };
}

/// Acknowledges the interrupt, and sets the next for exactly `micros` after the last was due.
pub fn advance_timer(micros: u32) {
    const MATCHED: usize = 0x140;
    const COMPARE: usize = 0x540;
    static DUE: AtomicU32 = AtomicU32::new(0);
    write_timer(MATCHED, 0);
    write_timer(COMPARE, DUE.fetch_add(micros, Relaxed) + micros);
}

fn write_timer(offset: usize, value: u32) {
    // SAFETY: TIMER0's registers are there, and nothing else uses them.
    unsafe { ((0x4000_8000 + offset) as *mut u32).write_volatile(value) };
}

#[panic_handler]
fn panic(panic: &core::panic::PanicInfo) -> ! {
    tracecore::post_mortem::record_panic(panic);
    loop {
        cortex_m::asm::wfi();
    }
}
