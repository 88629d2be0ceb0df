//! Where Zephyr's 32-bit stamp goes down for another reason than its own wrap.
//!
//! The stamp is the cycle count, converted to nanoseconds and cut to 32 bits. It starts from 0 again
//! at a reset. It does so too when the cycle count wraps. Unless a cycle is a whole number of
//! nanoseconds, the stamp is then nowhere near its own wrap, and so it jumps.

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
    /// `time` is the stamp plus 2^32 for each time that it has gone down. Returns it without the jumps.
    /// `may_begin_boot` if the event is of the kind that a boot records first.
    #[inline(always)]
    pub(super) fn follow(&mut self, time: Nanos, may_begin_boot: bool) -> (Nanos, Step) {
        let Some(latest) = self.latest.replace(time) else {
            self.boot = may_begin_boot.then_some(time);
            return (time, Step::Onward);
        };
        let (length, stamp, has_fallen) =
            (time - latest, time % PERIOD, time / PERIOD > latest / PERIOD);
        // A true wrap comes in a step of the usual length.
        let is_odd_fall = has_fallen && length > 2 * self.longest_step;
        let is_like_boot = |boot: Nanos| may_begin_boot && (stamp - boot).abs() < BOOT_SPREAD;
        let step = if is_odd_fall && self.boot.is_some_and(is_like_boot) {
            Step::Reset
        } else if is_odd_fall && stamp <= self.longest_step {
            // A silence far longer than any before does not end just after 0 by chance. All that is certain is the time since 0.
            self.excess += length - stamp;
            Step::Jump
        } else {
            self.longest_step = self.longest_step.max(length);
            Step::Onward
        };
        (time - self.excess, step)
    }
}
