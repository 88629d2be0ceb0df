//! A coarse record of when something was active, in bounded memory. It has a fixed number of time buckets. When the
//! run outgrows them, neighbours are merged in pairs, which doubles their width.

use crate::trace::event::Nanos;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Strip<const BUCKETS: usize = 256> {
    origin: Nanos,
    /// A bucket is 2^`shift` nanoseconds wide.
    shift: u32,
    /// The strip has at most `BUCKETS >> coarseness` buckets.
    coarseness: u32,
    active: Vec<u64>,
}

impl<const BUCKETS: usize> Strip<BUCKETS> {
    /// When the first bucket begins, how wide each is, and how much of each was active.
    pub(crate) fn buckets(&self) -> (Nanos, u64, &[u64]) {
        (self.origin, 1 << self.shift, &self.active)
    }

    /// A strip with an eighth of the buckets, to save memory.
    pub(crate) fn coarse() -> Self {
        Self { origin: 0, shift: 0, coarseness: 3, active: Vec::new() }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, begin: Nanos, end: Nanos) {
        // In a long run, nearly every stretch lies inside one bucket.
        let [first, last] = [begin, end].map(|time| (time - self.origin) >> self.shift);
        match self.active.get_mut(first as usize) {
            Some(active) if first == last && begin <= end => *active += (end - begin) as u64,
            _ => self.spread(begin, end),
        }
    }

    /// As [`add`](Self::add), in a run that began at `origin`. A strip that is first used late in the run starts with
    /// buckets about as wide as those of the whole run. So a short-lived task needs only a few of them.
    #[inline(always)]
    pub(crate) fn add_since(&mut self, origin: Nanos, begin: Nanos, end: Nanos) {
        if self.active.is_empty() {
            self.shift = ((begin - origin).max(1) as u64 / BUCKETS as u64).max(1).ilog2();
        }
        self.add(begin, end);
    }

    fn spread(&mut self, begin: Nanos, end: Nanos) {
        if self.active.is_empty() {
            self.origin = begin;
        }
        let (mut begin, end) =
            ((begin - self.origin).max(0) as u64, (end - self.origin).max(0) as u64);
        while end >> self.shift >= BUCKETS as u64 >> self.coarseness {
            self.active = self.active.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.shift += 1;
        }
        self.active.resize(self.active.len().max((end >> self.shift) as usize + 1), 0);
        while begin < end {
            let bucket = begin >> self.shift;
            let until = end.min((bucket + 1) << self.shift);
            self.active[bucket as usize] += until - begin;
            begin = until;
        }
    }

    /// The active share of each of `columns` equal parts of `begin..end`.
    pub(crate) fn shares(&self, begin: Nanos, end: Nanos, columns: usize) -> Vec<f64> {
        let (width, step) = ((1u64 << self.shift) as f64, (end - begin) as f64 / columns as f64);
        let (first, last) = ((begin - self.origin) as f64, (end - self.origin) as f64);
        let share = |column: usize| {
            let (left, right) = (first + column as f64 * step, first + (column + 1) as f64 * step);
            let buckets = self.active.iter().enumerate().take((right / width) as usize + 1);
            let within = buckets.skip((left / width) as usize).map(|(bucket, &active)| {
                let (low, high) = (bucket as f64 * width, ((bucket + 1) as f64 * width).min(last));
                active as f64 * (high.min(right) - low.max(left)).max(0.0) / (high - low).max(1.0)
            });
            within.sum::<f64>() / step.max(f64::MIN_POSITIVE)
        };
        (0..columns).map(share).collect()
    }
}
