//! `riscv-rt` handlers that know nothing of tracing. The timer's spends 10% of each millisecond.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use riscv::interrupt::{Exception, Interrupt};
use riscv::register::{mepc, mie};
use riscv_board::{Uart, machine};
use tracecore::interrupts::Mode;

tracecore::recorder! { clock: machine::MTIME, bytes: 8192 }

/// The argument that the exception's handler found in its frame.
static ARGUMENT: AtomicUsize = AtomicUsize::new(0);

#[riscv_rt::entry]
fn main() -> ! {
    tracecore::start();
    tracecore::interrupts::trace_all(Mode::Machine).unwrap();

    // SAFETY: the handler returns to the next instruction.
    unsafe { core::arch::asm!("ecall", in("a1") 0x1234) };
    assert_eq!(ARGUMENT.load(Relaxed), 0x1234, "an exception's frame was changed");
    // SAFETY: the handlers share nothing but atomics.
    unsafe {
        mie::write(mie::Mie::from_bits(machine::SOFTWARE_INTERRUPT | machine::TIMER_INTERRUPT))
    };
    machine::set_alarm(machine::TIMER_HZ / 1000);
    machine::unmask();
    machine::set_software_interrupt(0, true);
    (0..50).for_each(|_| tracecore::idle(riscv_board::wfi));
    tracecore::interrupts::trace_only(Mode::Machine, &[Interrupt::MachineTimer as usize]).unwrap();
    machine::set_software_interrupt(0, true);
    machine::mask();

    let mut drain = tracecore::Drain::take().unwrap();
    let Ok(()) = drain.flush(&mut Uart::Virt);
    riscv_board::exit(0)
}

#[riscv_rt::core_interrupt(Interrupt::MachineTimer)]
fn on_timer() {
    machine::set_alarm(machine::TIMER_HZ / 1000);
    riscv_board::spend(100_000);
}

#[riscv_rt::core_interrupt(Interrupt::MachineSoft)]
fn on_software() {
    machine::set_software_interrupt(0, false);
}

#[riscv_rt::exception(Exception::MachineEnvCall)]
fn on_call(frame: &riscv_rt::TrapFrame) {
    ARGUMENT.store(frame.a1, Relaxed);
    // SAFETY: `ecall` is four bytes long.
    unsafe { mepc::write(mepc::read() + 4) };
}
