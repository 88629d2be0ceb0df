//! The records of a kernel and of its firmware, on the recorder that those two share: four harts, in handed-over memory.
//!
//! One program plays both, so it has the firmware's clock, which is the dearer. Addresses are in the upper half, as a kernel's are.
#![no_std]
#![no_main]

use core::hint::black_box;
use costs::{Stopwatch, report};
use riscv_board::{Uart, hart, machine};
use tracecore::clock::riscv::{BeneathKernel, Mcycle};
use tracecore::clock::{Clock, Rate};
use tracecore::firmware::{Hart, Trap};
use tracecore::{Drain, boot, interrupts_off, interrupts_on, profile, rtos};

const CALLS: u32 = 2000;
const RINGS: *mut u8 = 0x8100_0000_usize as _;
const SET_TIMER: Trap = Trap { cause: 9, value: 0, a7: 0x5449_4D45, a6: 0 };
const READ_TIME: Trap = Trap { cause: 2, value: 0xC010_2573, a7: 0, a6: 0 };

tracecore::recorder! { clock: BeneathKernel::new(machine::MTIME), cores: 4, core: hart, bytes: 128 << 10, memory: handed_over }

// The figures need the floating-point unit, which is off at reset.
riscv_board::entry!(main, "li t0, 1 << 13", "csrs mstatus, t0");

fn address(index: u32) -> usize {
    0xFFFF_FFFF_8020_0000 + index as usize % 8 * 0x240
}

// Each of these makes two records.

#[inline(always)]
fn modes(_: u32) {
    rtos::enter_user();
    rtos::enter_kernel();
}

#[inline(always)]
fn system_call(index: u32) {
    rtos::system_call_enter(address(index));
    rtos::system_call_exit(index as isize);
}

#[inline(always)]
fn exception(index: u32) {
    rtos::exception_enter(15, index as usize * 4096);
    rtos::exception_exit();
}

#[inline(always)]
fn masking(index: u32) {
    interrupts_off(address(index));
    interrupts_on();
}

#[inline(always)]
fn lock(index: u32) {
    rtos::spin_lock_from(address(index) as u64 + 0x10_0000, address(index));
}

extern "C" fn main() -> ! {
    // SAFETY: nothing else uses that memory.
    unsafe {
        boot::begin(RINGS);
        boot::hand_off();
        boot::resume(RINGS).unwrap();
    }
    let now = || Mcycle::in_machine_mode(Rate::UNKNOWN).read() as u32;
    let (stopwatch, mut drain) =
        (Stopwatch { now, per_tick: 1.0, calls: CALLS }, Drain::take().unwrap());
    let mut measured = |metric, value| {
        let Ok(()) = drain.flush(&mut Uart::Virt);
        report(&mut Uart::Virt, metric, value);
    };
    measured("record_id", stopwatch.mean(|index| rtos::spin_unlock(address(index) as u64)));
    measured(
        "record_user_sample",
        stopwatch.mean(|index| profile::sample_user(index as usize * 2)),
    );
    measured("record_mode", stopwatch.mean(modes) / 2.0);
    measured("record_system_call", stopwatch.mean(system_call) / 2.0);
    measured("record_exception", stopwatch.mean(exception) / 2.0);
    measured("record_interrupts_off", stopwatch.mean(masking) / 2.0);
    measured("record_lock_from", stopwatch.mean(lock) / 2.0);
    let hart = Hart::new();
    let trap = |trap: &Trap| hart.exit(hart.enter(*black_box(trap)));
    measured("record_firmware", stopwatch.mean(|_| trap(&SET_TIMER)) / 2.0);
    measured("count_emulated_read", stopwatch.mean(|_| trap(&READ_TIME)));
    measured("events", (14 * CALLS) as f32);
    riscv_board::exit(0)
}
