//! Three interrupt priorities and an NMI, all recording and all preempting each other.
//!
//! Each level starts the timer of the next and then records. From round to round the timer fires
//! at another instruction, so every instruction of the recording path is preempted. In the last
//! sweep the drain runs too seldom, and the ring overflows. The console gets the tally of attempts,
//! and the instructions that were preempted.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use mps2::{Interrupt, Timer, Uart};
use tracecore::{Drain, Progress, instant, interrupt, span};

#[cfg(not(feature = "overwrite"))]
tracecore::recorder! { clock: mps2::CLOCK, bytes: 2048 }
// Small enough for the handlers to lap a writer that they preempt.
#[cfg(feature = "overwrite")]
tracecore::recorder! { clock: mps2::CLOCK, bytes: 1024, mode: overwrite, memory: no_init }

/// More instructions than one level's recording takes. A prime, so that any stride visits them all.
const SWEEP: u32 = 1499;
/// The same for its short paths. They are swept several times, since opening a page shifts them.
const SHORT_SWEEP: u32 = 701;
const SHORT_ROUNDS: u32 = 8 * SHORT_SWEEP;
const INSTRUCTIONS_PER_TICK: u32 = 40;

/// For each level but the last: the timer of the level above, and the stride of its sweep.
const PREEMPTERS: [(Timer, u32); 4] =
    [(Timer::TIMER0, 37), (Timer::DUALTIMER, 7), (Timer::SYSTICK, 13), (Timer::WATCHDOG, 29)];

static ROUND: AtomicU32 = AtomicU32::new(0);
static ROUNDS_FINISHED: [AtomicU32; 5] = [const { AtomicU32::new(0) }; 5];
/// For each handler, the instructions that it has preempted. The assembly comes first in flash.
static PREEMPTED: [[AtomicBool; 1024]; 4] = [const { [const { AtomicBool::new(false) }; _] }; _];
static ATTEMPTED: AtomicU32 = AtomicU32::new(0);

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut uart = Uart::open();
    mps2::start_clock();
    tracecore::start();
    let mut drain = Drain::take().unwrap();
    mps2::enable(Interrupt::TIMER0, 3);
    mps2::enable(Interrupt::DUALTIMER, 2);

    for round in 0..SHORT_ROUNDS + 2 * SWEEP {
        ROUND.store(round, Relaxed);
        work(0);
        while ROUNDS_FINISHED.iter().any(|finished| finished.load(Relaxed) <= round) {}
        if round < SHORT_ROUNDS + SWEEP {
            while drain.poll(&mut uart) == Ok(Progress::Sent) {}
        } else {
            let Ok(_) = drain.poll(&mut uart);
        }
    }
    if cfg!(feature = "overwrite") {
        let Ok(()) = tracecore::post_mortem::dump(&mut uart);
    }
    let Ok(()) = drain.flush(&mut uart);
    for addresses in &PREEMPTED {
        let marks =
            addresses.each_ref().map(|is_seen| if is_seen.load(Relaxed) { b'x' } else { b'.' });
        for line in marks.chunks(128) {
            uart.print(format_args!("{}", str::from_utf8(line).unwrap()));
        }
    }
    uart.print(format_args!("attempted {}", ATTEMPTED.load(Relaxed)));
    mps2::exit(0)
}

/// Records by the short paths and by the general one. The values vouch for each other.
fn work(level: usize) {
    let round = ROUND.load(Relaxed);
    if let Some(&(timer, stride)) = PREEMPTERS.get(level) {
        let delay = round * stride % if round < SHORT_ROUNDS { SHORT_SWEEP } else { SWEEP };
        timer.start(delay / INSTRUCTIONS_PER_TICK + 3);
        // Each sweep is shifted, so that it does not repeat the one before.
        let shift = round / SHORT_SWEEP;
        mps2::spend(3 * INSTRUCTIONS_PER_TICK - delay % INSTRUCTIONS_PER_TICK - shift);
    }
    let switches: &[u64] = if level == 0 { &[1, 0, 0] } else { &[] };
    {
        let _span = span!("work");
        instant!("short", !round);
        // A change of context has a short path of its own.
        tracecore::interrupt_enter(level as u16);
        tracecore::interrupt_exit();
        // Each id differs from the one before in four bytes, in two and in none.
        for task in [1 << 16, 1 << 16 | 1, 1 << 16 | 1] {
            tracecore::task_ready(core::hint::black_box(task));
        }
        for &task in switches {
            tracecore::task_switch(core::hint::black_box(task));
        }
        instant!("long", round, inverse = !round, level, text = "unbroken");
    }
    ATTEMPTED.fetch_add(9 + switches.len() as u32, Relaxed);
    ROUNDS_FINISHED[level].fetch_add(1, Relaxed);
}

/// Defines a handler that also notes the address of the instruction that it preempted.
macro_rules! handler {
    ($vector:ident, $name:literal, $level:literal) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        extern "C" fn $vector() {
            extern "C" fn body(address: u32) {
                PREEMPTERS[$level - 1].0.stop();
                let _interrupt = interrupt!($name);
                if let Some(is_seen) = PREEMPTED[$level - 1].get(address as usize / 2) {
                    is_seen.store(true, Relaxed);
                }
                ATTEMPTED.fetch_add(2, Relaxed);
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
