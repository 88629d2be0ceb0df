//! Decides whether a counter may have wrapped while nothing looked at it.
//!
//! A wrap that nothing saw makes a silence look shorter by a whole period: at 168 MHz, a hang of
//! 26 s reads as 435 ms. What is left over is as likely to be any part of the period, so a silence
//! that reads as a tiny part of it is nearly always just that.

use crate::trace::event::Nanos;
use crate::trace::facts::WrapDoubt;

/// A silence of this part of the period or less is trusted.
const TINY_PART: Nanos = 256;

/// The longest silence that needs nothing to bound it. With a short period it is -1, so that even 0 is
/// doubted: an everyday overrun may last just over a period.
pub(super) fn longest_trusted(period_ns: Nanos) -> Nanos {
    if period_ns < WrapDoubt::SHORT_PERIOD { -1 } else { period_ns / TINY_PART }
}

/// Keeps in `worst` the longest of the silences that cannot be trusted.
pub(super) fn note(worst: &mut Option<WrapDoubt>, silence: WrapDoubt) {
    let is_doubtful = silence.length_ns > longest_trusted(silence.period_ns);
    if is_doubtful && worst.is_none_or(|worst| worst.length_ns < silence.length_ns) {
        *worst = Some(silence);
    }
}
