//! Converts absolute ticks to nanoseconds by one setup's rate. Each time is worked out from the setup's origin, and
//! never by adding up rounded steps, so rounding errors do not accumulate.

use crate::trace::event::{LATEST, Nanos, limited};
use tracecore_wire::metadata::Setup;

const LIMIT: i128 = LATEST as i128;

pub(super) struct Timebase {
    since_ticks: u64,
    since_ns: i128,
    /// A tick lasts `nanos / ticks`, in lowest terms.
    nanos: u64,
    ticks: u64,
    /// The fast path applies to fewer ticks than this since `since_ticks`: one multiplication and one addition, which
    /// cannot overflow. It is 0 unless a tick is a whole number of nanoseconds.
    simple_ticks: u64,
}

impl Default for Timebase {
    fn default() -> Self {
        Self { since_ticks: 0, since_ns: 0, nanos: 1, ticks: 1, simple_ticks: 0 }
    }
}

impl Timebase {
    pub(super) fn new(setup: &Setup) -> Self {
        let (nanos, ticks) =
            (u64::from(setup.rate_seconds) * 1_000_000_000, setup.rate_ticks.max(1));
        let common = gcd(nanos, ticks);
        let room = LIMIT - i128::from(setup.since_ns).abs();
        Self {
            since_ticks: setup.since_ticks,
            since_ns: setup.since_ns.into(),
            nanos: nanos / common,
            ticks: ticks / common,
            simple_ticks: if ticks == common && room > 0 {
                room as u64 / (nanos / common).max(1)
            } else {
                0
            },
        }
    }

    /// Rounds down.
    #[inline(always)]
    pub(super) fn nanos(&self, ticks: u64) -> Nanos {
        let elapsed = ticks.wrapping_sub(self.since_ticks) as i64;
        if (elapsed as u64) < self.simple_ticks {
            return self.since_ns as Nanos + elapsed * self.nanos as Nanos;
        }
        // Dividing in 128 bits takes several times as long, and is seldom needed.
        let nanos = match u64::try_from(elapsed)
            .ok()
            .and_then(|elapsed| elapsed.checked_mul(self.nanos))
        {
            Some(product) => (product / self.ticks).into(),
            None => (i128::from(elapsed) * i128::from(self.nanos)).div_euclid(self.ticks.into()),
        };
        limited(self.since_ns + nanos)
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
