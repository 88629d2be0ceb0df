//! The second stage. It learns the rate, turns paging on, starts the other hart and drains it all.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use riscv_board::{Uart, sbi, spend};
use riscv64_boot::RINGS;
use tracecore::clock::Rate;
use tracecore::{Drain, boot, span};

/// With paging on, RAM is also mapped so much higher.
const HIGH: usize = 0xFFFF_FFC0_0000_0000;

#[repr(align(4096))]
struct PageTable(#[allow(dead_code, reason = "the MMU reads it")] [u64; 512]);

/// Pages of 1 GiB: the devices and RAM where they are, and RAM again at `HIGH`.
static PAGE_TABLE: PageTable = {
    let (mut entries, devices, ram) = ([0; 512], 0xCF, 0x8000_0000 >> 2 | 0xCF);
    (entries[0], entries[2], entries[258]) = (devices, ram, ram);
    PageTable(entries)
};

static ENTERED: AtomicUsize = AtomicUsize::new(0);
static FINISHED: AtomicUsize = AtomicUsize::new(0);

riscv_board::entry!(main, tracecore::early_stamp!(time, "a2"));

extern "C" fn main(hart: usize, tree: *const u8, stamp: u64) -> ! {
    if ENTERED.fetch_add(1, SeqCst) > 0 {
        other_hart(stamp);
    }
    // SAFETY: the loader left the rings there, and OpenSBI the tree. No other hart runs yet.
    let (rate, mut uart) = unsafe {
        boot::resume(RINGS as *mut u8).unwrap();
        (Rate::from_device_tree_at(tree).unwrap(), Uart::find(tree))
    };
    tracecore::set_rate(rate);
    boot::stage_since("kernel", stamp);

    turn_paging_on();
    // SAFETY: the page table maps the same rings there.
    unsafe { boot::relocate((HIGH + RINGS) as *mut u8) };
    {
        let _span = span!("probe drivers");
        spend(1_000_000);
    }
    boot::stage("start harts");
    // Hart 0 of `sifive_u` has no supervisor mode.
    let harts = if matches!(uart, Uart::SifiveU) { [1, 2] } else { [0, 1] };
    let others =
        harts.into_iter().filter(|&other| other != hart && sbi::start_hart(other, tree)).count();
    while FINISHED.load(SeqCst) < others {
        tracecore::idle(|| sbi::nap(100));
    }
    boot::end_stage();

    let Ok(()) = Drain::take().unwrap().flush(&mut uart);
    riscv_board::exit(0)
}

fn other_hart(stamp: u64) -> ! {
    turn_paging_on();
    tracecore::start_core();
    boot::stage_since("hart setup", stamp);
    spend(600_000);
    boot::end_stage();
    FINISHED.fetch_add(1, SeqCst);
    loop {
        riscv_board::wfi();
    }
}

fn turn_paging_on() {
    const SV39: usize = 8 << 60;
    // SAFETY: the table maps this program where it is running.
    unsafe {
        core::arch::asm!("csrw satp, {}", "sfence.vma", in(reg) SV39 | (&raw const PAGE_TABLE).addr() >> 12)
    };
}
