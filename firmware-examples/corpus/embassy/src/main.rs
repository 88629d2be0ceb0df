//! Runs one system of the corpus for two seconds, and sends its trace.
//!
//! The jumper's low byte is the seed, and the rest is a hash of the system's name.
#![no_std]
#![no_main]

mod buggy;
mod healthy;
mod inputs;
mod time_driver;

use embassy_executor::{InterruptExecutor, SendSpawner, Spawner};
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_time::Timer;
use mps2::{Interrupt, Register, Uart, interrupt};
use tracecore::post_mortem::{dump, record_panic};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 32768 }

type Channel<T, const N: usize> = embassy_sync::channel::Channel<CriticalSectionRawMutex, T, N>;
type Mutex = embassy_sync::mutex::Mutex<CriticalSectionRawMutex, ()>;
type Signal<T = ()> = embassy_sync::signal::Signal<CriticalSectionRawMutex, T>;

/// A system's name in `systems.tsv`, and the function that spawns its tasks.
type System = (&'static str, fn(Spawner));

const RUN_MS: u64 = 2000;

static URGENT: InterruptExecutor = InterruptExecutor::new();
static TRACING: InterruptExecutor = InterruptExecutor::new();

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    mps2::start_clock();
    // QEMU does not sleep in the executor's `wfe`, so the board's silent timer would only slow it.
    // SAFETY: it is that timer's control register.
    unsafe { Register::at(0x4000_2028) }.write(0);
    tracecore::start();
    tracecore::interrupts::trace_all().unwrap();
    mps2::enable(Interrupt::DUALTIMER, 1);
    mps2::enable(Interrupt::TIMER0, 1);
    mps2::enable(Interrupt::SOFTWARE1, 2);
    mps2::enable(Interrupt::SOFTWARE0, 3);
    TRACING.start(Interrupt::SOFTWARE1).spawn(send_trace(Uart::open()).unwrap());

    let mut systems = healthy::SYSTEMS.iter().chain(buggy::SYSTEMS);
    match systems.find(|(name, _)| hash(name) == mps2::jumper() >> 8) {
        Some((_, start)) => start(spawner),
        None => mps2::exit(1),
    }
}

/// `xtask/src/corpus.rs` computes the same hash.
fn hash(name: &str) -> u32 {
    name.bytes().fold(0u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into())) & 0xFF_FFFF
}

/// Starts an executor that preempts the thread executor. A system may call this once.
fn urgent_executor() -> SendSpawner {
    URGENT.start(Interrupt::SOFTWARE0)
}

/// It preempts both other executors, so that the trace goes on when a task keeps the core.
#[embassy_executor::task]
async fn send_trace(mut uart: Uart) {
    let mut drain = tracecore::Drain::take().unwrap();
    while !inputs::is_after(RUN_MS) {
        while drain.poll(&mut uart) == Ok(tracecore::Progress::Sent) {}
        Timer::after_millis(7).await;
    }
    let Ok(()) = drain.flush(&mut uart);
    mps2::exit(0)
}

#[interrupt]
fn SOFTWARE0() {
    // SAFETY: this is the interrupt that the executor was started on.
    unsafe { URGENT.on_interrupt() }
}

#[interrupt]
fn SOFTWARE1() {
    // SAFETY: this is the interrupt that the executor was started on.
    unsafe { TRACING.on_interrupt() }
}

#[panic_handler]
fn on_panic(panic: &core::panic::PanicInfo) -> ! {
    cortex_m::interrupt::disable();
    record_panic(panic);
    let Ok(()) = dump(&mut Uart::open());
    mps2::exit(0)
}
