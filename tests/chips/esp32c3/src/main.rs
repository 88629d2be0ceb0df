//! An ESP32-C3, with a constant in its RTC memory.
#![no_std]
#![no_main]

use esp_hal::time::Instant;
use panic_halt as _;
use tracecore::clock::{Clock, ClockSpec, Rate};

esp_bootloader_esp_idf::esp_app_desc!();

/// The chip has no `mcycle`, and reading that would trap.
struct SystemTimer;

impl Clock for SystemTimer {
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("system timer", Rate::hz(1_000_000))
    }

    fn read(&self) -> u64 {
        Instant::now().duration_since_epoch().as_micros()
    }
}

tracecore::recorder! { clock: SystemTimer, bytes: 8192 }

#[esp_hal::ram(unstable(rtc_fast))]
static CALIBRATION: [u32; 4] = [1, 2, 3, 4];

#[esp_hal::main]
fn main() -> ! {
    let _peripherals = esp_hal::init(esp_hal::Config::default());
    tracecore::start();
    loop {
        for step in core::hint::black_box(&CALIBRATION) {
            let _span = tracecore::span!("step", step = *step);
        }
    }
}
