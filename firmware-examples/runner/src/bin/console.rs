//! Firmware for `tracehost run` that prints in every way, faster than any probe reads. Its jumper is its exit code.
#![no_std]
#![no_main]

use rtt_target::{ChannelMode, rprintln};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 8192 }

#[cortex_m_rt::entry]
fn main() -> ! {
    let channels = rtt_target::rtt_init! {
        up: { 0: { size: 128, name: "Terminal" } 1: { size: 128, name: "defmt" } }
    };
    // No runner can keep what comes before it has found the channels.
    while channels.up.1.mode() != ChannelMode::BlockIfFull {}
    rtt_target::set_print_channel(channels.up.0);
    rtt_target::set_defmt_channel(channels.up.1);
    mps2::start_clock();
    tracecore::start();
    for line in 0..200_u32 {
        let _span = tracecore::span!("print");
        rprintln!("text {}", line);
        defmt::info!("log {}", line);
    }
    semihosting::println!("to stdout");
    semihosting::eprintln!("to stderr");
    semihosting::process::exit(mps2::jumper() as i32)
}
