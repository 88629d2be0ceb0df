//! A scheduler's events in a flight recorder, for how many of them it keeps.
#![no_std]
#![no_main]

use costs::kernel::Tracecore;

tracecore::recorder! { clock: mps2::CLOCK, bytes: 4096, mode: overwrite }

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    let scheduler = bench::scheduler(false);
    let record = scheduler.record::<Tracecore>(|| ());
    let Ok(()) = tracecore::post_mortem::dump(&mut mps2::Uart::open());
    bench::report("scheduler_record", record);
    bench::report("events", scheduler.events() as f32);
    mps2::exit(0)
}
