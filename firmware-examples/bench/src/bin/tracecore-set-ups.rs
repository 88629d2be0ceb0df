//! A scheduler's events in the other set-ups that the docs show. A feature chooses one.
#![no_std]
#![no_main]

use bench::INSTRUCTIONS_PER_TICK;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use costs::Scheduler;
use tracecore::clock::{Clock, ClockSpec, Rate};

/// The board's timer behind an application's own `Clock`, less its lowest `SHIFT` bits.
#[allow(dead_code, reason = "some set-ups use only the timer")]
struct Own<const SHIFT: u32>;

impl<const SHIFT: u32> Clock for Own<SHIFT> {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("own", Rate::hz((mps2::HZ >> SHIFT).into())).bits(32 - SHIFT).counts_down()
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        mps2::CLOCK.read() >> SHIFT
    }
}

/// The board has one core, which takes the id of each in turn.
static CORE: AtomicUsize = AtomicUsize::new(0);

core::cfg_select! {
    feature = "paired" => {
        // The reference is about as slow as a watch's crystal.
        tracecore::recorder! { clock: tracecore::clock::Paired::new(mps2::CLOCK, Own::<10>), bytes: 4096 }
    }
    feature = "two-cores" => {
        tracecore::recorder! { clock: mps2::CLOCK, cores: 2, core: running_core, bytes: 4096 }

        fn running_core() -> usize {
            CORE.load(Relaxed)
        }
    }
    feature = "sparse" => {
        // SAFETY: it is the register of `mps2::CLOCK`, which stands for the cycle counter of a faster chip.
        const FAST: tracecore::clock::Timer = unsafe {
            tracecore::clock::Timer::new(0x4000_1004, ClockSpec::new("fast", Rate::hz(168_000_000)).counts_down())
        };
        tracecore::recorder! { clock: FAST, bytes: 4096 }
    }
    _ => {
        tracecore::recorder! { clock: Own::<0>, bytes: 4096 }
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    let usual = bench::scheduler(false);
    let (events_a_round, pauses) = (usual.kernel.events_per_round(), core::cell::Cell::new(0));
    let pause = || {
        (usual.pause)();
        pauses.set(pauses.get() + 1);
        if cfg!(feature = "sparse") && pauses.get() % events_a_round == 0 {
            mps2::spend(168_000 * INSTRUCTIONS_PER_TICK);
        }
    };
    let scheduler = Scheduler { kernel: usual.kernel, stopwatch: usual.stopwatch, pause };
    scheduler.measure(&mut mps2::Uart::open(), || CORE.store(1 - CORE.load(Relaxed), Relaxed));
    mps2::exit(0)
}
