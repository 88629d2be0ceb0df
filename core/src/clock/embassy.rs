//! Embassy's time driver.

use super::{Clock, ClockSpec, Rate};

/// What `embassy_time::Instant::now` reads (feature `embassy-time`). It runs on in sleep, and never wraps.
///
/// Start tracing after the HAL's `init`. For finer times than its tick, make it the reference of a
/// [`Paired`](super::Paired) clock.
#[derive(Clone, Copy, Debug)]
pub struct EmbassyTime;

impl Clock for EmbassyTime {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("embassy-time", Rate::hz(embassy_time_driver::TICK_HZ))
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        embassy_time_driver::now()
    }
}
