//! Tells the three reasons apart for which Zephyr's 32-bit timestamp can go down.
//!
//! The stamp is the cycle count, converted to nanoseconds and cut to 32 bits. It goes down:
//!
//! - When the stamp itself wraps, every 4.29 s. This is normal, and `stream` has already added the period.
//! - At a reset, after which it starts from 0.
//! - When the cycle count wraps, which also takes the stamp to 0. Unless a cycle is a whole number of nanoseconds,
//!   the stamp is then nowhere near its own wrap, so adding a period makes time jump ahead.

use crate::trace::event::Nanos;

const PERIOD: Nanos = 1 << 32;
/// Two boots of one build come to their first event within so many nanoseconds of each other.
const BOOT_SPREAD: Nanos = 500_000;

#[derive(PartialEq)]
pub(super) enum Step {
    Onward,
    /// The cycle count seems to have wrapped.
    Jump,
    Reset,
}

#[derive(Default)]
pub(super) struct Stamps {
    /// The time of the stream's first event, if that is the first of a boot.
    boot: Option<Nanos>,
    latest: Option<Nanos>,
    longest_step: Nanos,
    /// What the jumps so far have added to the times.
    excess: Nanos,
}

impl Stamps {
    /// `time` is the stamp plus 2^32 for each time that the stamp has gone down. Returns that time without the false
    /// jumps, and what kind of step led to it. `may_begin_boot` says that the event is of a kind that a boot records
    /// first.
    #[inline(always)]
    pub(super) fn follow(&mut self, time: Nanos, may_begin_boot: bool) -> (Nanos, Step) {
        let Some(latest) = self.latest.replace(time) else {
            self.boot = may_begin_boot.then_some(time);
            return (time, Step::Onward);
        };
        let (length, stamp, has_fallen) =
            (time - latest, time % PERIOD, time / PERIOD > latest / PERIOD);
        // Across a true wrap of the stamp, the time between two events is about as long as usual.
        let is_odd_fall = has_fallen && length > 2 * self.longest_step;
        let is_like_boot = |boot: Nanos| may_begin_boot && (stamp - boot).abs() < BOOT_SPREAD;
        let step = if is_odd_fall && self.boot.is_some_and(is_like_boot) {
            Step::Reset
        } else if is_odd_fall && stamp <= self.longest_step {
            // It is too much of a coincidence that a silence far longer than any before should end just after the
            // stamp's 0. So the cycle count has wrapped, and only the time since 0 is counted.
            self.excess += length - stamp;
            Step::Jump
        } else {
            self.longest_step = self.longest_step.max(length);
            Step::Onward
        };
        (time - self.excess, step)
    }
}
