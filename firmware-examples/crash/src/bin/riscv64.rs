//! `crash` on riscv64, in machine mode.
#![no_std]
#![no_main]

use riscv_board::machine::{self, MTIME};
use tracecore::post_mortem::{Fault, record_fault};

tracecore::recorder! { clock: MTIME, bytes: 2048, mode: overwrite, memory: no_init }

// After a reset, RAM is not zeros.
riscv_board::entry!(
    main,
    "la t0, bss_start",
    "la t1, bss_end",
    "1: sb zero, (t0)",
    "addi t0, t0, 1",
    "bltu t0, t1, 1b"
);

extern "C" fn main() -> ! {
    machine::handle_traps(on_trap, 0);
    crash::run(&mut riscv_board::Uart::Virt, 0x7000_0000_0000);
    riscv_board::exit(0)
}

extern "C" fn on_trap() {
    let (cause, pc, value);
    // SAFETY: it only reads registers of machine mode.
    unsafe {
        core::arch::asm!("csrr {}, mcause", "csrr {}, mepc", "csrr {}, mtval", out(reg) cause, out(reg) pc, out(reg) value)
    };
    record_fault(Fault::riscv(cause, pc, value));
    machine::reset();
}
