//! Four harts in machine mode, all recording at once. Each stamps events with its own cycle
//! counter, set far from the others' on purpose, and pairs it with `mtime`.
//!
//! In each round a hart works, interrupts its neighbour, and sleeps until it is interrupted.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use riscv_board::machine::{self, MTIME};
use riscv_board::{Uart, hart};
use tracecore::clock::riscv::Mcycle;
use tracecore::clock::{Paired, Rate};
use tracecore::counters::{self, Counter};
use tracecore::{Drain, Flow, Progress, instant, interrupt, span};

const HARTS: usize = 4;
const ROUNDS: u32 = 200;
const MCYCLE: Mcycle = Mcycle::in_machine_mode(Rate::UNKNOWN);

tracecore::recorder! { clock: Paired::new(MCYCLE, MTIME), cores: HARTS, core: hart, bytes: 64 << 10 }

static STARTED: AtomicUsize = AtomicUsize::new(0);
static FINISHED: AtomicUsize = AtomicUsize::new(0);
static SENT: [AtomicU32; HARTS] = [const { AtomicU32::new(0) }; HARTS];
static RECEIVED: [AtomicU32; HARTS] = [const { AtomicU32::new(0) }; HARTS];
static ATTEMPTED: AtomicU32 = AtomicU32::new(0);

riscv_board::entry!(main);

extern "C" fn main(hart: usize) -> ! {
    // SAFETY: nothing has read the counter yet.
    unsafe { core::arch::asm!("csrw mcycle, {}", in(reg) hart << 40) };
    machine::handle_traps(on_interrupt, machine::SOFTWARE_INTERRUPT);
    let mut drain = None;
    if hart == 0 {
        let rate = Rate::measure(&MCYCLE, &MTIME, 500_000).unwrap();
        counters::select_in_machine_mode(&[
            Counter::CYCLES,
            Counter::INSTRUCTIONS,
            Counter::hpm(3).unwrap(),
        ]);
        tracecore::start();
        tracecore::set_rate(rate);
        drain = Drain::take();
        instant!("sync");
        ATTEMPTED.fetch_add(1, SeqCst);
        STARTED.store(1, SeqCst);
    } else {
        while STARTED.load(SeqCst) == 0 {}
        tracecore::start_core();
    }

    for round in 0..ROUNDS {
        work_and_pass_on(hart, round);
        while RECEIVED[hart].load(SeqCst) <= round {
            tracecore::idle(riscv_board::wfi);
            ATTEMPTED.fetch_add(2, SeqCst);
            // The interrupt is taken here, so it cannot slip in between the check and the sleep.
            machine::unmask();
            machine::mask();
        }
        while drain.as_mut().is_some_and(|drain| drain.poll(&mut Uart::Virt) == Ok(Progress::Sent))
        {
        }
    }

    tracecore::idle_begin();
    ATTEMPTED.fetch_add(1, SeqCst);
    FINISHED.fetch_add(1, SeqCst);
    let Some(mut drain) = drain else {
        machine::handle_traps(on_interrupt, 0);
        loop {
            riscv_board::wfi();
        }
    };
    while FINISHED.load(SeqCst) < HARTS {}
    let Ok(()) = drain.flush(&mut Uart::Virt);
    Uart::Virt.print(format_args!("attempted {}", ATTEMPTED.load(SeqCst)));
    riscv_board::exit(0)
}

fn flow_id(receiver: usize, round: u32) -> u64 {
    u64::from(round) * HARTS as u64 + receiver as u64
}

fn work_and_pass_on(hart: usize, round: u32) {
    let (_span, neighbour) = (span!("work", round), (hart + 1) % HARTS);
    riscv_board::spend(100_000 * (hart + 1));
    instant!("send", Flow::start(flow_id(neighbour, round)));
    SENT[neighbour].fetch_add(1, SeqCst);
    machine::set_software_interrupt(neighbour, true);
    ATTEMPTED.fetch_add(3, SeqCst);
}

extern "C" fn on_interrupt() {
    let (_interrupt, hart) = (interrupt!("IPI"), hart());
    machine::set_software_interrupt(hart, false);
    // Interrupts that are raised together arrive as one.
    while RECEIVED[hart].load(SeqCst) < SENT[hart].load(SeqCst) {
        instant!("receive", Flow::end(flow_id(hart, RECEIVED[hart].fetch_add(1, SeqCst))));
        ATTEMPTED.fetch_add(1, SeqCst);
    }
    ATTEMPTED.fetch_add(2, SeqCst);
}
