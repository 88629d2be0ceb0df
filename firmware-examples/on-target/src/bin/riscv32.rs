//! The masking port, with an `mtime` whose low half carries during the run.
#![no_std]
#![no_main]

use riscv_board::machine::{self, MTIME, TIMER_HZ};

tracecore::recorder! { clock: MTIME, bytes: 4096 }

riscv_board::entry!(main, tracecore::early_stamp!(mtime = "0x0200BFF8", "a2", "a3", "t0"));

extern "C" fn main(_hart: usize, _tree: *const u8, stamp: u64) -> ! {
    assert!(stamp < TIMER_HZ, "the first instruction ran over a second after reset");
    machine::set_mtime(u32::MAX - TIMER_HZ as u32 / 4);
    machine::handle_traps(on_timer, machine::TIMER_INTERRUPT);
    machine::set_alarm(TIMER_HZ / 1000);
    machine::unmask();
    on_target::run(
        &mut riscv_board::Uart::Virt,
        |count| riscv_board::spend(count as usize),
        || _ = machine::mask(),
    );
    riscv_board::exit(0)
}

extern "C" fn on_timer() {
    machine::set_alarm(TIMER_HZ / 1000);
    on_target::on_tick();
}
