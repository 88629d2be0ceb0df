//! A task that a timer preempts, and moves to another hart, after each instruction in turn.
//!
//! QEMU repeats a run exactly only with one hart. So that hart takes the id of each of two in turn,
//! and the handler records what two schedulers would. The console gets the tally of attempts.
#![no_std]
#![no_main]

use core::arch::asm;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use riscv_board::machine::{self, MTIME, TIMER_INTERRUPT};
use riscv_board::{Uart, hart};
use tracecore::clock::riscv::Mcycle;
use tracecore::clock::{Clock, Rate};
use tracecore::embedded_io::Write;
use tracecore::{Drain, Progress, instant, span};

const CLOCK: Mcycle = Mcycle::in_machine_mode(Rate::hz(1_000_000_000));
tracecore::recorder! { clock: CLOCK, cores: 2, core: hart, bytes: 1024, names: 2 }

const MOVER: u64 = 0xFFFF_FFC0_0010_0000;
const OTHER: u64 = 0xFFFF_FFC0_0020_0000;
/// More instructions than a round's recording takes, even by the general path at the end of a lap.
const SWEEP: usize = 499;
const INSTRUCTIONS_PER_TICK: usize = 100;

static MOVES: AtomicU32 = AtomicU32::new(0);

riscv_board::entry!(main);

extern "C" fn main() -> ! {
    tracecore::start();
    let mut drain = Drain::take().unwrap();
    tracecore::name_task(MOVER, "mover");
    tracecore::task_switch(MOVER);
    set_alarm(u32::MAX.into());
    machine::handle_traps(move_task, TIMER_INTERRUPT);
    machine::unmask();

    let rounds = 8 * SWEEP as u32;
    for round in 0..rounds {
        let delay = round as usize % SWEEP;
        let now = MTIME.read();
        while MTIME.read() == now {}
        set_alarm((delay / INSTRUCTIONS_PER_TICK + 2) as u64);
        riscv_board::spend(2 * INSTRUCTIONS_PER_TICK - delay % INSTRUCTIONS_PER_TICK - 60);
        // So that odd delays are tried too, and the end of a lap falls on each record in turn.
        for _ in 0..round as usize / SWEEP {
            // SAFETY: it does nothing.
            unsafe { asm!("nop") };
        }
        {
            let _span = span!("work");
            instant!("round", round);
            tracecore::task_ready(OTHER);
        }
        while MOVES.load(Relaxed) <= round {}
        while drain.poll(&mut Uart::Virt) == Ok(Progress::Sent) {}
    }
    drain.flush(&mut Uart::Virt).unwrap();
    writeln!(Uart::Virt, "attempted {}", 1 + 7 * rounds).unwrap();
    riscv_board::exit(0)
}

/// On the one hart that there is.
fn set_alarm(ticks: u64) {
    let posed = hart();
    riscv_board::pose_as_hart(0);
    machine::set_alarm(ticks);
    riscv_board::pose_as_hart(posed);
}

extern "C" fn move_task() {
    set_alarm(u32::MAX.into());
    let address: usize;
    // SAFETY: it only reads a register.
    unsafe { asm!("csrr {}, mepc", out(reg) address) };
    tracecore::task_switch(OTHER + hart() as u64);
    instant!("preempted", address);
    riscv_board::pose_as_hart(1 - hart());
    tracecore::task_switch(MOVER);
    MOVES.fetch_add(1, Relaxed);
}
