//! Three interrupt priorities and an NMI, all recording and all preempting each other.
//!
//! Each level starts the timer of the next and then records. From round to round the timer fires
//! one instruction later, so every instruction of the recording path is preempted. In the second
//! half the drain runs too seldom, and the ring overflows. The console gets the tally of attempts.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use mps2::{Interrupt, Timer, Uart};
use tracecore::{Drain, Progress, instant, interrupt, span};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 2048 }

/// More instructions than one level's recording takes. A prime, so that any stride visits them all.
const SWEEP: u32 = 1499;
const INSTRUCTIONS_PER_TICK: u32 = 40;

/// For each level but the last: the timer of the level above, and the stride of its sweep.
const PREEMPTERS: [(Timer, u32); 4] =
    [(Timer::TIMER0, 1), (Timer::DUALTIMER, 7), (Timer::SYSTICK, 13), (Timer::WATCHDOG, 29)];

static ROUND: AtomicU32 = AtomicU32::new(0);
static ROUNDS_FINISHED: [AtomicU32; 5] = [const { AtomicU32::new(0) }; 5];
static ATTEMPTED: AtomicU32 = AtomicU32::new(0);

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut uart = Uart::open();
    mps2::start_clock();
    tracecore::start();
    let mut drain = Drain::take().unwrap();
    mps2::enable(Interrupt::TIMER0, 3);
    mps2::enable(Interrupt::DUALTIMER, 2);

    for round in 0..2 * SWEEP {
        ROUND.store(round, Relaxed);
        work(0);
        while ROUNDS_FINISHED.iter().any(|finished| finished.load(Relaxed) <= round) {}
        if round < SWEEP {
            while drain.poll(&mut uart) == Ok(Progress::Sent) {}
        } else {
            let Ok(_) = drain.poll(&mut uart);
        }
    }
    let Ok(()) = drain.flush(&mut uart);
    uart.print(format_args!("attempted {}", ATTEMPTED.load(Relaxed)));
    mps2::exit(0)
}

/// Records by the short paths and by the general one. The values vouch for each other.
fn work(level: usize) {
    let round = ROUND.load(Relaxed);
    if let Some(&(timer, stride)) = PREEMPTERS.get(level) {
        let delay = round * stride % SWEEP;
        timer.start(delay / INSTRUCTIONS_PER_TICK + 3);
        mps2::spend(3 * INSTRUCTIONS_PER_TICK - delay % INSTRUCTIONS_PER_TICK);
    }
    {
        let _span = span!("work");
        instant!("short", round);
        interrupt_marker();
        instant!("long", round, inverse = !round, level, text = "unbroken");
    }
    ATTEMPTED.fetch_add(6, Relaxed);
    ROUNDS_FINISHED[level].fetch_add(1, Relaxed);
}

/// Puts a change of context, which has a short path of its own, inside the sweep.
fn interrupt_marker() {
    let _interrupt = interrupt!("software");
}

/// Defines a handler that also records the address of the instruction that it preempted.
macro_rules! handler {
    ($vector:ident, $name:literal, $level:literal) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        extern "C" fn $vector() {
            extern "C" fn body(address: u32) {
                let _interrupt = interrupt!($name);
                PREEMPTERS[$level - 1].0.stop();
                instant!("preempted", address);
                ATTEMPTED.fetch_add(3, Relaxed);
                work($level);
            }
            core::arch::naked_asm!("ldr r0, [sp, #24]", "b {}", sym body)
        }
    };
}

handler!(TIMER0, "low", 1);
handler!(DUALTIMER, "middle", 2);
handler!(SysTick, "high", 3);
handler!(NonMaskableInt, "NMI", 4);
