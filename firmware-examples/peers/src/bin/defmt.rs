//! defmt over RTT, with the raw encoding and no blocking.
#![no_std]
#![no_main]

use defmt_rtt as _;
use tracecore::clock::Clock;

defmt::timestamp!("{=u32}", mps2::CLOCK.read() as u32);

struct Defmt;

impl peers::Peer for Defmt {
    /// An id is always two bytes, so one span takes as many bytes as each of 32 would.
    #[inline(always)]
    fn edge(id: u32) {
        if id.is_multiple_of(2) { defmt::info!("begin") } else { defmt::info!("end") }
    }

    #[inline(always)]
    fn value(value: u32) {
        defmt::info!("value {=u32}", value);
    }

    fn finish(send: impl FnOnce(&[u8])) {
        // SAFETY: defmt-rtt's channel is set up statically, and the run is over.
        send(unsafe { peers::rtt::written(0) });
    }
}

peers::main!(Defmt);
