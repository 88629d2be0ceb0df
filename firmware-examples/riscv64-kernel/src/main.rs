//! A small preemptive kernel in supervisor mode, on three harts.
//!
//! It switches inside its timer's trap, runs any process on any hart, and gives the id of one that
//! has ended to the next. Its two user programs, in `bin/`, run at the same addresses.
//! At the end it prints its own books, for comparing with the trace.
#![no_std]
#![no_main]

mod books;
mod calls;
mod masking;
mod memory;
mod process;
mod spinlock;
mod trap;

use books::Account;
use calls::DISK;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use riscv_board::{Uart, hart, sbi};
use spinlock::Spinlock;
use tracecore::clock::Rate;
use tracecore::clock::riscv::{Time, UnderSbi};
use tracecore::{Drain, Progress};

const HARTS: usize = 3;
const JOBS: usize = 40;
const TIMEBASE: Rate = Rate::hz(10_000_000);
/// What the kernel itself tells the time by.
const CLOCK: Time = Time::below_machine_mode(TIMEBASE);

tracecore::recorder! {
    clock: UnderSbi::new(TIMEBASE),
    cores: HARTS,
    core: hart,
    bytes: 256 << 10,
    names: 16,
}

static HAS_BOOTED: AtomicBool = AtomicBool::new(false);
static HALTED: AtomicUsize = AtomicUsize::new(0);

riscv_board::entry!(main);

extern "C" fn main(hart: usize, tree: *const u8) -> ! {
    trap::install();
    if HAS_BOOTED.swap(true, SeqCst) {
        books::turn_to(Account::Main, tracecore::start_core);
        masking::note_masked(tracecore::caller());
        process::schedule(|| {});
        trap::begin_idling();
        HALTED.fetch_add(1, SeqCst);
        trap::halt();
    }
    books::turn_to(Account::Main, tracecore::start);
    masking::note_masked(tracecore::caller());
    [&DISK, &process::LOCK].into_iter().for_each(Spinlock::introduce);
    process::fork(init, Account::Init);
    for other in (0..HARTS).filter(|&other| other != hart) {
        assert!(sbi::start_hart(other, tree));
    }
    let mut drain = Drain::take().unwrap();
    process::schedule(|| while drain.poll(&mut Uart::Virt) == Ok(Progress::Sent) {});
    while HALTED.load(SeqCst) < HARTS - 1 {
        trap::sleep();
    }
    // The run ends somewhere in the flush.
    let Ok(()) = books::close(|| drain.flush(&mut Uart::Virt));
    books::print();
    masking::print_books();
    [&DISK, &process::LOCK].into_iter().for_each(Spinlock::print_books);
    riscv_board::exit(0)
}

fn init() {
    for _ in 0..JOBS {
        while !start_shell() {
            process::sleep(1);
        }
    }
}

fn start_shell() -> bool {
    masking::mask();
    let has_started = process::fork(|| trap::run_program(memory::SH), Account::Sh);
    masking::unmask();
    has_started
}
