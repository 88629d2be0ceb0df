//! RTIC on an STM32F407, at the 16 MHz with which it starts. Its monotonic is the clock.
#![no_std]
#![no_main]

use panic_halt as _;
use rtic_monotonics::stm32::prelude::*;
use tracecore::clock::{Clock, ClockSpec, Rate};

stm32_tim2_monotonic!(Mono, 1_000_000);

impl Clock for Mono {
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("TIM2", Rate::hz(1_000_000))
    }

    fn read(&self) -> u64 {
        Mono::now().as_ticks()
    }
}

tracecore::recorder! { clock: Mono, bytes: 16384 }

/// RTIC wants the interrupts under this second name.
mod device {
    pub use stm32_metapac::{Interrupt as interrupt, *};
}

#[tracecore::trace_rtic]
#[rtic::app(device = device, peripherals = false, dispatchers = [SPI1])]
mod app {
    use super::*;

    #[shared]
    struct Shared {}

    #[local]
    struct Local {}

    #[init]
    fn init(_: init::Context) -> (Shared, Local) {
        Mono::start(16_000_000, Priority::rtic_default());
        tracecore::start();
        tracecore::interrupts::trace_only(&[device::Interrupt::TIM2 as i16]).unwrap();
        control::spawn().ok();
        (Shared {}, Local {})
    }

    #[idle]
    fn idle(_: idle::Context) -> ! {
        loop {
            tracecore::idle(cortex_m::asm::wfi);
        }
    }

    #[task(priority = 1)]
    async fn control(_: control::Context) {
        let mut due = Mono::now();
        for step in 0u32.. {
            due += 10.millis();
            Mono::delay_until(due).await;
            let _span = tracecore::span!("step", step);
        }
    }
}
