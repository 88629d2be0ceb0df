//! The cycle counter, which QEMU claims to have and never moves.
#![no_std]
#![no_main]

use tracecore::clock::cortex_m::Dwt;

tracecore::recorder! { clock: Dwt::new(mps2::HZ as u64), bytes: 4096 }

#[cortex_m_rt::entry]
fn main() -> ! {
    on_target::run(&mut mps2::Uart::open(), mps2::spend, || ());
    mps2::exit(0)
}
