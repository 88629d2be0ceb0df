//! A 1 kHz loop for a host to capture as it runs, by the transport that the board's jumper selects.
//!
//! After its last period it only says, now and then, how many events it attempted. The async
//! transport ends the run instead.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use cortex_m::peripheral::NVIC;
use embedded_io::{ErrorType, Write, WriteReady};
use mps2::{Interrupt, Timer, Uart, interrupt};
use tracecore::sink::{Rtt, Staging};
use tracecore::{Drain, Progress, instant, span};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 8192 }

const PERIODS: u32 = 1000;
const EVENTS_PER_PERIOD: u32 = 6;

static TICKS: AtomicU32 = AtomicU32::new(0);
static TO_UART: Staging<512> = Staging::new();

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    match mps2::jumper() {
        0 => {
            Uart::open().interrupt_when_sent();
            mps2::enable(Interrupt::UART0_TX, 2);
            run_with(TO_UART.writer(|| NVIC::pend(Interrupt::UART0_TX)))
        }
        1 => {
            let mut channels = rtt_target::rtt_init! {
                up: { 0: { size: 128, name: "Terminal" } 1: { size: 2048, name: "tracecore" } }
            };
            channels.up.0.write(b"the application's own channel\n");
            // SAFETY: the channel's own writer, `channels.up.1`, is never used.
            let (sink, second) = unsafe { (Rtt::find().unwrap(), Rtt::find()) };
            assert!(second.is_none(), "the channel has two writers");
            run_with(sink)
        }
        // No drain: the host reads the ring.
        2 => run(|_| ()),
        _ => {
            let mut drain = Drain::take().unwrap();
            run(|is_over| {
                let Ok(_) =
                    embassy_futures::block_on(drain.send_async(&mut Yielding(Uart::open())));
                if is_over {
                    let Ok(()) =
                        embassy_futures::block_on(drain.flush_async(&mut Yielding(Uart::open())));
                    mps2::exit(0);
                }
            })
        }
    }
}

fn run_with(mut sink: impl Write + WriteReady) -> ! {
    let mut drain = Drain::take().unwrap();
    run(|_| while matches!(drain.poll(&mut sink), Ok(Progress::Sent)) {})
}

/// `drain` learns whether the periods are over.
fn run(mut drain: impl FnMut(bool)) -> ! {
    mps2::enable(Interrupt::TIMER0, 1);
    Timer::TIMER0.start(mps2::HZ / 1000);
    let mut attempted = 0;
    for period in 0.. {
        if period < PERIODS {
            tracecore::idle(|| wait_for_tick(period));
            let _span = span!("period", period);
            instant!("step");
            mps2::spend(1000);
            if period == 0 {
                instant!("sync")
            } else {
                instant!("step")
            }
            attempted += EVENTS_PER_PERIOD;
        } else if period % 20 == 0 {
            attempted += 1;
            instant!("attempted", attempted);
        }
        if period >= PERIODS {
            wait_for_tick(period);
        }
        drain(period >= PERIODS);
    }
    unreachable!()
}

fn wait_for_tick(period: u32) {
    while TICKS.load(Relaxed) <= period {
        cortex_m::asm::wfi();
    }
}

#[interrupt]
fn TIMER0() {
    Timer::TIMER0.acknowledge();
    TICKS.fetch_add(1, Relaxed);
}

#[interrupt]
fn UART0_TX() {
    let mut uart = Uart::resume();
    if let Some(bytes) = TO_UART.read().filter(|_| uart.write_ready() == Ok(true)) {
        let Ok(sent) = uart.write(&bytes);
        bytes.release(sent);
    }
}

/// Stands in for an async driver: each write has to be polled twice.
struct Yielding(Uart);

impl ErrorType for Yielding {
    type Error = core::convert::Infallible;
}

impl embedded_io_async::Write for Yielding {
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, Self::Error> {
        embassy_futures::yield_now().await;
        self.0.write(bytes)
    }

    async fn flush(&mut self) -> Result<(), Self::Error> {
        self.0.flush()
    }
}
