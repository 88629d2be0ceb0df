//! The least that streaming firmware links, for its size. Features add sites, or take tracing away.
#![no_std]
#![no_main]

use core::hint::black_box;
use tracecore::{instant, span};

#[cfg(not(feature = "untraced"))]
tracecore::recorder! { clock: mps2::CLOCK, bytes: 4096 }

/// A static, so that it counts as RAM.
#[cfg(not(feature = "untraced"))]
#[cortex_m_rt::entry]
fn main() -> ! {
    static mut DRAIN: core::mem::MaybeUninit<tracecore::Drain> = core::mem::MaybeUninit::uninit();
    let mut uart = mps2::Uart::open();
    tracecore::start();
    let Some(drain) = tracecore::Drain::take() else { mps2::exit(1) };
    let drain = DRAIN.write(drain);
    loop {
        work();
        let Ok(_) = drain.poll(&mut uart);
        if cfg!(feature = "flush") {
            let Ok(()) = drain.flush(&mut uart);
        }
    }
}

#[cfg(feature = "untraced")]
#[cortex_m_rt::entry]
fn main() -> ! {
    let mut uart = mps2::Uart::open();
    if black_box(false) {
        mps2::exit(1)
    }
    loop {
        work();
        let Ok(_) = embedded_io::Write::write(&mut uart, black_box(&[]));
    }
}

/// Ten functions, each with one site if `feature` is on.
macro_rules! ten {
    ($feature:literal, $site:expr) => { ten!($feature, $site, 0 1 2 3 4 5 6 7 8 9) };
    ($feature:literal, $site:expr, $($number:literal)*) => {$({
        #[inline(never)]
        fn own() {
            #[cfg(feature = $feature)]
            let _kept = $site;
            // No two may be alike, or the compiler would merge those that have no site.
            elsewhere($number);
            elsewhere($feature.len() as u32);
        }
        own();
    })*};
}

fn work() {
    let _span = span!("span");
    instant!("value", value = black_box(0u32));
    ten!("instants", instant!("instant"));
    ten!("spans", span!("span"));
}

#[inline(never)]
fn elsewhere(number: u32) {
    black_box(number);
}
