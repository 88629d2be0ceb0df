//! `sampled` on riscv64, in machine mode.
#![no_std]
#![no_main]

use riscv_board::Uart;
use riscv_board::machine::{self, MTIME, TIMER_HZ, TIMER_INTERRUPT};
use tracecore::clock::Clock;
use tracecore::profile::{jittered, sample_mepc};

tracecore::recorder! { clock: MTIME, bytes: 256 << 10 }

const INTERVAL: u32 = TIMER_HZ as u32 / sampled::PERIODS_A_SECOND;

extern "C" fn on_timer() {
    sample_mepc();
    machine::set_alarm(jittered(INTERVAL).into());
}

riscv_board::entry!(main);

extern "C" fn main() -> ! {
    tracecore::start();
    tracecore::boot::stage("self-test");
    machine::handle_traps(on_timer, TIMER_INTERRUPT);
    machine::set_alarm(INTERVAL.into());
    machine::unmask();
    sampled::run(|| MTIME.read() as u32, TIMER_HZ as u32);
    machine::mask();
    tracecore::boot::end_stage();
    let Ok(()) = tracecore::Drain::take().unwrap().flush(&mut Uart::Virt);
    riscv_board::exit(0)
}
