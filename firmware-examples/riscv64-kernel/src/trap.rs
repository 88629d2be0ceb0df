//! Traps. Each runs on the kernel's stack of whatever it interrupts.

use crate::books::{self, Account, Tally};
use crate::masking::{self, mask, unmask};
use crate::{CLOCK, calls, process};
use core::arch::{asm, global_asm};
use riscv_board::sbi;
use riscv64_kernel::HEAP;
use tracecore::clock::Clock;
use tracecore::{interrupt, profile, rtos};

/// A millisecond.
const QUANTUM: u64 = 10_000;
const TIMER: usize = 1 << 5;
const TIMER_INTERRUPT: usize = 1 << 63 | 5;
const SYSTEM_CALL: usize = 8;
/// In `sstatus`.
const FROM_SUPERVISOR: usize = 1 << 8;

/// What a trap has interrupted. It has `sp`, and the registers that a call may change.
#[derive(Default)]
#[repr(C, align(16))]
pub(crate) struct Frame {
    pub(crate) registers: [usize; 32],
    pc: usize,
    status: usize,
}

impl Frame {
    pub(crate) fn begin_program(&mut self, entry: usize) {
        self.pc = entry;
        self.registers[2] = HEAP;
    }
}

// In user mode `sscratch` holds the kernel's stack, and in the kernel it is 0. Nothing touches `tp`,
// since that is the hart's and the process may come back on another.
global_asm!(
    ".balign 4",
    ".globl trap_in, trap_out",
    "trap_in: csrrw sp, sscratch, sp",
    "bnez sp, 2f",
    "csrr sp, sscratch",
    "2: addi sp, sp, -272",
    ".irp r, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31",
    r"sd x\r, 8*\r(sp)",
    ".endr",
    "csrrw t0, sscratch, zero",
    "csrr t1, sepc",
    "csrr t2, sstatus",
    "sd t0, 16(sp)",
    "sd t1, 256(sp)",
    "sd t2, 264(sp)",
    "mv a0, sp",
    "csrr a1, scause",
    "csrr a2, stval",
    "call {handle}",
    "trap_out: ld t1, 256(sp)",
    "ld t2, 264(sp)",
    "csrw sepc, t1",
    "csrw sstatus, t2",
    "andi t2, t2, {from_supervisor}",
    "bnez t2, 3f",
    "addi t0, sp, 272",
    "csrw sscratch, t0",
    "3:",
    ".irp r, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31,2",
    r"ld x\r, 8*\r(sp)",
    ".endr",
    "sret",
    handle = sym handle,
    from_supervisor = const FROM_SUPERVISOR,
);

pub(crate) fn install() {
    set_next_tick();
    // SAFETY: `trap_in` keeps every register, and interrupts are still off.
    unsafe {
        asm!("csrw sscratch, zero", "la {0}, trap_in", "csrw stvec, {0}", "csrw sie, {1}", out(reg) _, in(reg) TIMER)
    };
}

pub(crate) fn set_next_tick() {
    sbi::set_timer(CLOCK.read() + QUANTUM);
}

/// Idles until the next tick, and takes it. Interrupts are off before and after.
pub(crate) fn sleep() {
    begin_idling();
    riscv_board::wfi();
    masking::begin(|| books::turn_to(Account::Main, tracecore::idle_end));
    // The tick that has ended the sleep was not held back.
    masking::unmask_after_sleep();
    mask();
}

pub(crate) fn begin_idling() {
    masking::end(|| books::turn_to(Account::Idle, tracecore::idle_begin));
}

pub(crate) fn halt() -> ! {
    sbi::set_timer(u64::MAX);
    loop {
        riscv_board::wfi();
    }
}

/// The running process goes on in user mode, with the program in `file`.
pub(crate) fn run_program(file: usize) -> ! {
    mask();
    let mut frame = Frame::default();
    frame.begin_program(process::own_space().load(file));
    leave(&frame);
    // SAFETY: the frame is a whole one, and nothing above it on this stack is used again.
    unsafe { asm!("mv sp, {}", "j trap_out", in(reg) &raw const frame, options(noreturn)) }
}

/// The last step before the return to `frame`.
fn leave(frame: &Frame) {
    masking::end(|| tracecore::interrupts_on_at(frame.pc));
    if frame.status & FROM_SUPERVISOR == 0 {
        books::turn_to(books::present_account().in_other_mode(), rtos::enter_user);
    }
    masking::note_whether_tick_waits();
}

pub(crate) fn is_tick_due() -> bool {
    let pending: usize;
    // SAFETY: it only reads a register.
    unsafe { asm!("csrr {}, sip", out(reg) pending) };
    pending & TIMER != 0
}

extern "C" fn handle(frame: &mut Frame, cause: usize, address: usize) {
    let (is_from_user, interrupted) =
        (frame.status & FROM_SUPERVISOR == 0, books::present_account());
    if is_from_user {
        books::turn_to(interrupted.in_other_mode(), rtos::enter_kernel);
    }
    masking::note_masked(tracecore::caller());
    match cause {
        TIMER_INTERRUPT => tick(interrupted),
        SYSTEM_CALL => {
            frame.pc += 4;
            unmask();
            calls::dispatch(frame);
            mask();
        }
        _ => {
            assert!(is_from_user, "exception {cause} at {:#x}", frame.pc);
            rtos::exception_enter(cause, address);
            process::own_space().handle_fault(cause, address);
            rtos::exception_exit();
        }
    }
    leave(frame);
}

fn tick(sampled: Account) {
    let beneath = books::present_account();
    let guard = books::turn_to(Account::Timer, || interrupt!("timer"));
    books::count(Tally::Traps);
    profile::sample_sepc();
    match sampled {
        _ if masking::has_tick_waited() => books::count(Tally::LateSamples),
        Account::ShUser => books::count(Tally::ShSamples),
        Account::CcUser => books::count(Tally::CcSamples),
        _ => {}
    }
    set_next_tick();
    process::tick();
    books::turn_to(beneath, || drop(guard));
}
