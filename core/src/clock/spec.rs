//! What the recorder and the host must know about a counter.

use super::Rate;

/// Describes a counter: by default 64 bits wide, counting up, shared by all cores and never stopping.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct ClockSpec {
    pub(crate) name: [u8; 12],
    pub(crate) rate: Rate,
    /// 0 stands for 2^64.
    pub(crate) period: u64,
    pub(crate) counts_down: bool,
    pub(crate) stops_in_sleep: bool,
    pub(crate) per_core: bool,
}

impl ClockSpec {
    /// The summary shows the first 12 bytes of `name`.
    #[inline(always)]
    pub const fn new(name: &str, rate: Rate) -> Self {
        let mut padded = [0; 12];
        let mut index = 0;
        while index < name.len() && index < padded.len() {
            padded[index] = name.as_bytes()[index];
            index += 1;
        }
        Self {
            name: padded,
            rate,
            period: 0,
            counts_down: false,
            stops_in_sleep: false,
            per_core: false,
        }
    }

    /// The counter is `bits` wide.
    ///
    /// # Panics
    ///
    /// Unless that is from 1 to 64. In a constant, that is a compile error.
    #[inline(always)]
    pub const fn bits(self, bits: u32) -> Self {
        assert!(matches!(bits, 1..=64), "tracecore: a counter has from 1 to 64 bits");
        Self { period: if bits < 64 { 1 << bits } else { 0 }, ..self }
    }

    /// The counter takes `ticks` values, from 0 to `ticks - 1`, and then wraps. 0 stands for 2^64.
    ///
    /// # Panics
    ///
    /// If `ticks` is 1. In a constant, that is a compile error.
    #[inline(always)]
    pub const fn period(self, ticks: u64) -> Self {
        assert!(ticks != 1, "tracecore: a counter's period must be at least 2");
        Self { period: ticks, ..self }
    }

    /// The counter counts down.
    #[inline(always)]
    pub const fn counts_down(self) -> Self {
        Self { counts_down: true, ..self }
    }

    /// The counter stands still while the core sleeps, so it cannot measure idle time.
    #[inline(always)]
    pub const fn stops_in_sleep(self) -> Self {
        Self { stops_in_sleep: true, ..self }
    }

    /// Each core reads a counter of its own, which need not agree with the others.
    #[inline(always)]
    pub const fn per_core(self) -> Self {
        Self { per_core: true, ..self }
    }

    /// Converts the register's raw `count` to one that counts up. A 24-bit down-counter's `0xFF_FFFF` becomes 0.
    #[inline(always)]
    pub(crate) fn count_up(&self, count: u64) -> u64 {
        if self.counts_down { self.last_count().wrapping_sub(count) } else { count }
    }

    /// The ticks from `earlier` to `later`, across a wrap if there is one. Both must be counts that count up, taken
    /// less than a period apart.
    #[inline(always)]
    pub(crate) fn between(&self, earlier: u64, later: u64) -> u64 {
        later.wrapping_sub(earlier).wrapping_add(if later < earlier { self.period } else { 0 })
    }

    /// The highest value that the counter takes.
    #[inline(always)]
    pub(crate) const fn last_count(&self) -> u64 {
        self.period.wrapping_sub(1)
    }
}
