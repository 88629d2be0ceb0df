//! A scheduler's events, all the way to framed bytes, through a ring of an everyday size.
#![no_std]
#![no_main]

tracecore::recorder! { clock: mps2::CLOCK, bytes: 4096 }

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    bench::scheduler(cfg!(feature = "many")).measure(&mut mps2::Uart::open(), || ());
    mps2::exit(0)
}
