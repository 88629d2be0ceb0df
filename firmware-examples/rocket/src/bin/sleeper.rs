//! A scheduler that really sleeps, with every event between two of the simulator's markers.
//!
//! It starts with a span of 2 ms. Then a timer wakes the task `control` every 400 us, for 80 us
//! of work. Every fourth time the task `logger` follows it, for 120 us.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use rocket::board::{CORE_HZ, Serial, marked, power_off};
use rocket::timer;
use tracecore::rtos::{self, Wait};
use tracecore::span;

const ROUNDS: u32 = 16;
const PERIOD_US: u64 = 400;
const CONTROL: u64 = 1;
const LOGGER: u64 = 2;

/// When the alarm is next due. The program and its handler never run at once.
static DUE: AtomicU64 = AtomicU64::new(0);

tracecore::recorder! { clock: rocket::clock::CLOCK, bytes: 16 << 10 }

rocket::entry!(main);

extern "C" fn main() -> ! {
    // What a reading of the timer takes with no recorder, for the test to hold the events against.
    for _ in 0..4 {
        marked("timer", timer::now);
    }
    tracecore::start();
    tracecore::name_task(CONTROL, "control");
    tracecore::name_task(LOGGER, "logger");
    work(2000, || span!("2 ms"));

    DUE.store(timer::now(), Relaxed);
    set_next_alarm();
    for round in 1..=ROUNDS {
        marked("idle", tracecore::idle_begin);
        timer::sleep(on_alarm);
        work(80, || span!("step"));
        block();
        if round.is_multiple_of(4) {
            marked("ready", || tracecore::task_ready(LOGGER));
            marked("switch", || tracecore::task_switch(LOGGER));
            work(120, || span!("write"));
            block();
        }
    }
    let Ok(()) = tracecore::Drain::take().unwrap().flush(&mut Serial);
    power_off()
}

extern "C" fn on_alarm() {
    let interrupt = marked("wake", || tracecore::interrupt!("timer"));
    set_next_alarm();
    marked("ready", || tracecore::task_ready(CONTROL));
    marked("switch", || tracecore::task_switch(CONTROL));
    marked("exit", || drop(interrupt));
}

fn set_next_alarm() {
    timer::set_alarm(DUE.fetch_add(PERIOD_US, Relaxed) + PERIOD_US);
}

/// Rocket runs the loop of `spend` at one instruction a cycle.
fn work<Span>(microseconds: u64, begin: impl FnOnce() -> Span) {
    let span = marked("begin", begin);
    riscv_board::spend((microseconds * CORE_HZ / 1_000_000) as usize);
    marked("end", || drop(span));
}

fn block() {
    marked("wait", || rtos::task_wait(Wait::Delay));
}
