//! Takes each path through the recorder and the drain, for the host to follow step by step.
#![no_std]
#![no_main]

use bench::Memory;
use mps2::{Interrupt, Timer, interrupt};
use tracecore::{Drain, Progress, instant, span};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 2048 }

const TEXT: &str = "Three copies of this sentence are more than the longest payload holds.";

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    let (mut drain, mut memory) = (Drain::take().unwrap(), Memory::default());
    // Each kind overflows the ring, so that its next record must bring a full checkpoint.
    let kinds: [(fn(u32), u32); 4] = [(edges, 130), (value, 130), (longest, 15), (handler, 130)];
    for (record, count) in kinds {
        (0..count).for_each(record);
        while poll(&mut drain, &mut memory) == Progress::Sent {}
        record(0);
    }

    let Ok(()) = drain.flush(&mut memory);

    mps2::enable(Interrupt::TIMER0, 1);
    Timer::TIMER0.start(12);
    for round in 0..60 {
        edges(round);
        mps2::spend(round);
    }
    Timer::TIMER0.stop();
    mps2::exit(0)
}

#[inline(never)]
#[unsafe(no_mangle)]
fn poll(drain: &mut Drain, memory: &mut Memory) -> Progress {
    let Ok(progress) = drain.poll(memory);
    progress
}

fn edges(_: u32) {
    let _span = span!("edge");
}

fn value(value: u32) {
    instant!("value", value);
}

#[inline(never)]
#[unsafe(no_mangle)]
fn longest(value: u32) {
    let text = core::hint::black_box(TEXT);
    instant!("values", value, text, more = text, most = text);
}

fn handler(_: u32) {
    let _interrupt = tracecore::interrupt!("handler");
}

#[interrupt]
fn TIMER0() {
    Timer::TIMER0.acknowledge();
    instant!("tick");
}
