//! Extends a SysTick that an RTOS owns to one long count, without masking interrupts.
//!
//! The count is `periods * period + phase`, where the SysTick handler counts `periods` and the phase comes from the
//! register. The register wraps some time before the handler counts that wrap, and a reader in between must add the
//! missing period itself. This is plain arithmetic, so it can be tested on the host.

/// One snapshot of SysTick. The fields are read in this order, and the snapshot is retaken if `periods` has changed.
#[derive(Clone, Copy)]
pub(super) struct Registers {
    /// How often the handler has run.
    pub(super) periods: u32,
    /// The count register, before `pending` is read.
    pub(super) first: u32,
    /// Whether the handler is waiting to run.
    pub(super) pending: bool,
    /// The count register again. Comparing it with `first` shows a wrap that came too late for `pending`.
    pub(super) second: u32,
}

/// The ticks so far, for a SysTick that wraps every `period` ticks. `recent` is the low 32 bits of an earlier
/// result.
#[inline(always)]
pub(super) fn count(period: u32, registers: Registers, recent: u32) -> u64 {
    // The interrupt comes as the register reaches 0, so that is where a period begins.
    let phase = |register: u32| if register == 0 { 0 } else { period.saturating_sub(register) };
    let (first, second) = (phase(registers.first), phase(registers.second));
    let at = |periods: u32| u64::from(periods) * u64::from(period) + u64::from(second);
    let periods = registers.periods.wrapping_add((registers.pending || second < first).into());
    // A reader may preempt the handler after it has begun, when it is no longer pending, but before it has counted.
    // The result is then one period short. That shows if it lies before `recent`, since time never goes back.
    let is_behind = (1..=period).contains(&recent.wrapping_sub(at(periods) as u32));
    at(periods.wrapping_add(is_behind.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_is_right_on_each_side_of_the_handler() {
        let at = |periods, first, pending, second, recent| {
            count(100, Registers { periods, first, pending, second }, recent)
        };
        assert_eq!(at(7, 61, false, 60, 720), 740, "in the middle of a period");
        assert_eq!(at(7, 1, false, 99, 720), 801, "it wrapped after the flag was read");
        assert_eq!(at(7, 1, true, 0, 720), 800, "it has just reached zero");
        assert_eq!(at(7, 91, true, 90, 720), 810, "the handler is held off");
        assert_eq!(at(7, 91, false, 90, 720), 810, "the handler was preempted before it counted");
        assert_eq!(at(8, 81, false, 80, 810), 820, "the handler has counted");
    }
}
