//! Reads a running 64-bit counter that is exposed as two 32-bit registers.

/// Reads a 64-bit count from its `high` and `low` halves.
///
/// It reads `high` before and after `low`, and starts again if that has changed. Otherwise a carry between the reads
/// would put the result out by 2^32.
#[inline(always)]
pub fn read_split(mut high: impl FnMut() -> u32, mut low: impl FnMut() -> u32) -> u64 {
    loop {
        let (before, low) = (high(), low());
        if high() == before {
            return u64::from(before) << 32 | u64::from(low);
        }
    }
}

#[cfg(test)]
mod tests {
    use core::cell::Cell;

    #[test]
    fn a_carry_between_any_two_reads_gives_a_count_that_the_counter_had() {
        for start in (1 << 32) - 4..(1 << 32) + 1 {
            let counter: Cell<u64> = Cell::new(start);
            let tick = || counter.replace(counter.get() + 1);
            let count = super::read_split(|| (tick() >> 32) as u32, || tick() as u32);
            assert!((start..counter.get()).contains(&count), "{count:#x} from {start:#x}");
        }
    }
}
