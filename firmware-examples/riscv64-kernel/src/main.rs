//! A small preemptive kernel in supervisor mode, on three harts.
//!
//! It switches inside its timer's trap, runs any process on any hart, and gives the id of one that
//! has ended to the next. At the end it prints its own books, for comparing with the trace.
#![no_std]
#![no_main]

mod books;
mod process;
mod spinlock;
mod trap;

use books::{Account, Tally};
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use riscv_board::{Uart, hart, sbi, spend};
use spinlock::Spinlock;
use tracecore::clock::Rate;
use tracecore::clock::riscv::{Time, UnderSbi};
use tracecore::{Drain, Progress, span};

const HARTS: usize = 3;
const JOBS: usize = 40;
const TIMEBASE: Rate = Rate::hz(10_000_000);
/// What the kernel itself tells the time by.
const CLOCK: Time = Time::below_machine_mode(TIMEBASE);

tracecore::recorder! {
    clock: UnderSbi::new(TIMEBASE),
    cores: HARTS,
    core: hart,
    bytes: 64 << 10,
    names: 16,
}

static HAS_BOOTED: AtomicBool = AtomicBool::new(false);
static DISK: Spinlock = Spinlock::new("disk");
static HALTED: AtomicUsize = AtomicUsize::new(0);

riscv_board::entry!(main);

extern "C" fn main(hart: usize, tree: *const u8) -> ! {
    trap::install();
    if HAS_BOOTED.swap(true, SeqCst) {
        books::turn_to(Account::Main, tracecore::start_core);
        process::schedule(|| {});
        books::turn_to(Account::Idle, tracecore::idle_begin);
        HALTED.fetch_add(1, SeqCst);
        trap::halt();
    }
    books::turn_to(Account::Main, tracecore::start);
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
    [&DISK, &process::LOCK].into_iter().for_each(Spinlock::print_books);
    riscv_board::exit(0)
}

fn init() {
    for _ in 0..JOBS {
        while !process::fork(job, Account::Sh) {
            process::sleep(1);
        }
    }
}

/// A shell that becomes a compiler.
fn job() {
    spend(50_000);
    process::exec(Account::Cc);
    for block in 0..3 {
        spend(400_000);
        let _call = span!("read", block);
        books::count(Tally::Reads);
        trap::mask();
        DISK.lock();
        spend(60_000);
        DISK.unlock();
        trap::unmask();
        process::sleep(block);
    }
}
