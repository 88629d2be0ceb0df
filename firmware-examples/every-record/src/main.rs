//! Records a script of every kind of record, on a clock that the script moves. A test reads the
//! same script, and so knows each byte that the drain must send.
#![no_std]
#![no_main]

mod script;

use tracecore::clock::{ClockSpec, Rate, Timer};
use tracecore::{Drain, Progress};

/// A word of RAM that no program uses. To the recorder it is a timer, so it takes the tuned paths.
const COUNT: usize = if cfg!(feature = "mps2") { 0x2000_0000 } else { 0x8100_0000 };

tracecore::recorder! {
    // SAFETY: it is RAM.
    clock: unsafe { Timer::new(COUNT, ClockSpec::new("script", Rate::hz(1_000_000_000))) },
    bytes: 2048,
}

fn run(link: &mut impl tracecore::embedded_io::Write) {
    tracecore::start();
    let (mut drain, mut now) = (Drain::take().unwrap(), 0u32);
    for (index, (ticks, step)) in script::steps().enumerate() {
        now = now.wrapping_add(ticks);
        // SAFETY: as above.
        unsafe { (COUNT as *mut u32).write_volatile(now) };
        step.record();
        while index % 32 == 0 && drain.send(link).unwrap() == Progress::Sent {}
    }
    drain.flush(link).unwrap();
}

#[cfg(feature = "mps2")]
#[cortex_m_rt::entry]
fn main() -> ! {
    run(&mut mps2::Uart::open());
    mps2::exit(0)
}

// On riscv64 the floats need their unit, which is off at reset.
#[cfg(feature = "riscv")]
riscv_board::entry!(main, "li t0, 1 << 13", "csrs mstatus, t0");

#[cfg(feature = "riscv")]
extern "C" fn main() -> ! {
    run(&mut riscv_board::Uart::Virt);
    riscv_board::exit(0)
}
