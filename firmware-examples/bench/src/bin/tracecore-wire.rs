//! A span edge all the way to framed bytes: 32 sites or 200, events 1,000 ticks apart, full packets.
#![no_std]
#![no_main]

use bench::{Memory, instructions, pause, report};
use tracecore::{Drain, Progress};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 64 << 10 }

const ROUNDS: u32 = 100;
const EDGES: u32 = ROUNDS * 64;

#[cfg(not(feature = "many"))]
macro_rules! spans {
    ($($name:literal)*) => {$(
        let span = tracecore::span!($name);
        pause();
        drop(span);
        pause();
    )*};
}

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    let mut drain = Drain::take().unwrap();
    let mut memory = Memory::default();

    #[cfg(feature = "many")]
    for span in 0..EDGES as usize / 2 {
        use costs::kernel::{Hooks, SITES, Tracecore};
        Tracecore::span_among_many(span % SITES, &pause);
        pause();
    }
    #[cfg(not(feature = "many"))]
    for _ in 0..ROUNDS {
        spans!("a" "b" "c" "d" "e" "f" "g" "h" "i" "j" "k" "l" "m" "n" "o" "p");
        spans!("A" "B" "C" "D" "E" "F" "G" "H" "I" "J" "K" "L" "M" "N" "O" "P");
    }
    let draining = instructions(|| {
        while drain.poll(&mut memory) == Ok(Progress::Sent) {}
        let Ok(()) = drain.flush(&mut memory);
    });
    let bytes = memory.send(&mut mps2::Uart::open());
    report("drain", draining as f32 / EDGES as f32);
    report("wire_bytes", bytes as f32 / EDGES as f32);
    report("events", EDGES as f32);
    mps2::exit(0)
}
