//! A 64-bit counter behind two 32-bit registers.

/// Reads again if the low half carried between the two reads.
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
