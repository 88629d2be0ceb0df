//! Decides whether a counter may have wrapped unseen in a *silence*, the time between two of a core's events.
//!
//! A wrap that nothing saw makes a silence look shorter by a whole period: with 32 bits at 168 MHz, a hang of 26 s
//! reads as 435 ms. The remainder of such a hang is equally likely to be any part of the period. So a silence that
//! reads as a tiny part of the period is nearly always really that short.

use crate::trace::event::Nanos;
use crate::trace::facts::WrapDoubt;

/// A silence is trusted if it is no longer than the period divided by this.
const TINY_PART: Nanos = 256;

/// The longest silence that is trusted without other evidence. For a short period it is -1, so that even a silence of
/// 0 is doubted: an everyday overrun may last just over such a period.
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
