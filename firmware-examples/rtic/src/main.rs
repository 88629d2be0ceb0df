//! RTIC 2, with a hardware task and two software tasks. An instruction takes 16 ns.
//!
//! Each millisecond `tick` spends 0.1 ms. Every fifth, `filter` spends 1 ms, and every tenth,
//! `logger` spends 3 ms, which the others preempt. That is 10%, 20% and 30%.
#![no_std]
#![no_main]

tracecore::recorder! { clock: mps2::CLOCK, bytes: 4096 }

#[tracecore::trace_rtic]
#[rtic::app(device = mps2, peripherals = false, dispatchers = [SOFTWARE0, SOFTWARE1])]
mod app {
    use mps2::{Timer, Uart};
    use rtic_sync::channel::{Receiver, Sender};

    const INSTRUCTIONS_PER_MS: u32 = 62_500;

    #[shared]
    struct Shared {
        milliseconds: u32,
    }

    #[local]
    struct Local {
        samples: Sender<'static, (), 1>,
    }

    #[init]
    fn init(_: init::Context) -> (Shared, Local) {
        mps2::start_clock();
        tracecore::start();
        let (samples, receiver) = rtic_sync::make_channel!((), 1);
        filter::spawn(receiver).ok();
        Timer::TIMER0.start(mps2::HZ / 1000);
        (Shared { milliseconds: 0 }, Local { samples })
    }

    #[idle(shared = [milliseconds])]
    fn idle(mut context: idle::Context) -> ! {
        let mut uart = Uart::open();
        let mut drain = tracecore::Drain::take().unwrap();
        while context.shared.milliseconds.lock(|count| *count) < 400 {
            let Ok(_) = drain.poll(&mut uart);
            tracecore::idle(cortex_m::asm::wfi);
        }
        Timer::TIMER0.stop();
        let Ok(()) = drain.flush(&mut uart);
        mps2::exit(0)
    }

    #[task(binds = TIMER0, priority = 3, shared = [milliseconds], local = [samples])]
    fn tick(context: tick::Context) {
        Timer::TIMER0.acknowledge();
        mps2::spend(INSTRUCTIONS_PER_MS / 10);
        let mut ticks = context.shared.milliseconds;
        let now = ticks.lock(|count| core::mem::replace(count, *count + 1));
        if now % 5 == 1 {
            context.local.samples.try_send(()).ok();
        }
        if now % 10 == 0 {
            logger::spawn().ok();
        }
    }

    #[task(priority = 2)]
    async fn filter(_: filter::Context, mut samples: Receiver<'static, (), 1>) -> ! {
        loop {
            samples.recv().await.ok();
            mps2::spend(INSTRUCTIONS_PER_MS);
        }
    }

    #[task(priority = 1)]
    async fn logger(_: logger::Context) {
        mps2::spend(3 * INSTRUCTIONS_PER_MS);
    }
}
