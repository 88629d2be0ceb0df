//! A 1 kHz control loop in a timer interrupt, a background job, and sleep in between.
#![no_std]
#![no_main]
#![forbid(unsafe_code)]

use core::sync::atomic::{AtomicI32, AtomicU32, Ordering::Relaxed};
use mps2::{Interrupt, Timer, Uart, interrupt};
use tracecore::{Drain, counter, instant, span};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 4096 }

const STEPS: u32 = 500;
const STEPS_PER_REPORT: u32 = 50;
const MAX_DRIVE: i32 = 400;

static STEP: AtomicU32 = AtomicU32::new(0);
static SPEED: AtomicI32 = AtomicI32::new(0);
static HISTORY: [AtomicI32; 256] = [const { AtomicI32::new(0) }; 256];

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut uart = Uart::open();
    mps2::start_clock();
    tracecore::start();
    tracecore::measure_overhead!();
    let mut drain = Drain::take().unwrap();

    mps2::enable(Interrupt::TIMER0, 1);
    Timer::TIMER0.start(mps2::HZ / 1000);

    let mut next_report = STEPS_PER_REPORT / 2;
    while STEP.load(Relaxed) < STEPS {
        if STEP.load(Relaxed) >= next_report {
            next_report += STEPS_PER_REPORT;
            report();
        }
        let Ok(_) = drain.poll(&mut uart);
        tracecore::idle(cortex_m::asm::wfi);
    }
    Timer::TIMER0.stop();
    let Ok(()) = drain.flush(&mut uart);
    mps2::exit(0)
}

#[interrupt]
fn TIMER0() {
    let _interrupt = tracecore::interrupt!("TIMER0");
    Timer::TIMER0.acknowledge();
    let step = STEP.fetch_add(1, Relaxed);
    let setpoint = if step % 200 < 100 { 3000 } else { 500 };
    control(step, setpoint);
}

fn control(step: u32, setpoint: i32) {
    let _span = span!("control", setpoint);
    let speed = SPEED.load(Relaxed);
    HISTORY[step as usize % HISTORY.len()].store(speed, Relaxed);

    let wanted = (setpoint - filter(step)) / 4;
    let drive = wanted.clamp(-MAX_DRIVE, MAX_DRIVE);
    if drive != wanted {
        instant!("saturated", wanted);
    }
    // A stand-in for the motor.
    SPEED.store(speed + drive / 4, Relaxed);
    counter!("speed", speed);
}

/// A mean of the samples up to `step`, in which the weight falls quickly with age.
#[tracecore::instrument]
fn filter(step: u32) -> i32 {
    let (mut sum, mut weights) = (0, 0);
    for age in 0..HISTORY.len().min(step as usize + 1) {
        let weight = 4096 / (1 + age * age) as i32;
        sum += weight * HISTORY[(step as usize - age) % HISTORY.len()].load(Relaxed);
        weights += weight;
    }
    sum / weights
}

/// The background job: it takes several periods, so the control loop preempts it.
#[tracecore::instrument]
fn report() {
    let samples = || HISTORY.iter().map(|sample| sample.load(Relaxed));
    let median = {
        let _span = span!("median");
        samples()
            .min_by_key(|&candidate| samples().map(|other| other.abs_diff(candidate)).sum::<u32>())
    };
    counter!("median speed", median.unwrap_or(0));
}
