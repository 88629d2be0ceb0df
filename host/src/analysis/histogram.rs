//! A histogram of durations, which gives percentiles to within 0.05%.
//!
//! A bucket holds the values that share their leading 11 bits, and memory grows only with the buckets in use. The
//! `hdrhistogram` crate stores every bucket, which at this precision takes about 100 KiB for each name.

use rustc_hash::FxHashMap;

const KEPT_BITS: u32 = 11;
/// `Counts::dense` may grow to this many bytes for each bucket in `Counts::sparse`.
const DENSE_PER_BUCKET: usize = 64;

const BATCH: usize = 128;

/// A bucket's count is the sum of what `batch`, `Counts::dense` and `Counts::sparse` hold for its number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram {
    /// The latest values' buckets. Counting them together lets their cache misses overlap, and a
    /// task that has run only a few times needs no more than this.
    batch: Vec<u16>,
    counts: Option<Box<Counts>>,
}

#[derive(Clone, Debug, Default)]
struct Counts {
    sparse: FxHashMap<u16, u64>,
    /// One byte for each bucket, so that many busy histograms fit in the cache. A full byte is moved into `sparse`.
    dense: Vec<u8>,
}

impl Counts {
    #[inline(never)]
    fn add_sparse(&mut self, bucket: usize) {
        let carry = self.dense.get_mut(bucket).map_or(0, std::mem::take);
        *self.sparse.entry(bucket as u16).or_default() += 1 + u64::from(carry);
        if (self.dense.len()..self.sparse.len() * DENSE_PER_BUCKET).contains(&bucket) {
            self.dense.resize(bucket + 1, 0);
        }
    }

    fn iter(&self) -> impl Iterator<Item = (u16, u64)> {
        let dense = (0..u16::MAX).zip(&self.dense).filter(|(_, count)| **count > 0);
        let sparse = self.sparse.iter().map(|(&bucket, &count)| (bucket, count));
        dense.map(|(bucket, &count)| (bucket, count.into())).chain(sparse)
    }
}

impl Histogram {
    #[inline(always)]
    pub(crate) fn add(&mut self, value: u64) {
        self.batch.push(bucket_of(value));
        if self.batch.len() == BATCH {
            self.count_batch();
        }
    }

    #[inline(never)]
    fn count_batch(&mut self) {
        let counts = self.counts.get_or_insert_default();
        for bucket in self.batch.drain(..).map(usize::from) {
            match counts.dense.get_mut(bucket) {
                Some(count) if *count < u8::MAX => *count += 1,
                _ => counts.add_sparse(bucket),
            }
        }
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        for &bucket in &other.batch {
            self.add(lowest(bucket));
        }
        for (bucket, count) in other.counts.iter().flat_map(|counts| counts.iter()) {
            *self.counts.get_or_insert_default().sparse.entry(bucket).or_default() += count;
        }
    }

    /// The middle of the bucket of the `rank`th smallest value.
    pub(crate) fn at_rank(&self, rank: u64) -> u64 {
        let mut seen = 0;
        let found = self.buckets().into_iter().find(|&(_, count)| {
            seen += count;
            seen >= rank
        });
        found.map_or(0, |(lowest, _)| lowest + width(lowest) / 2)
    }

    /// Each bucket's lowest value and its count, in order.
    pub(crate) fn buckets(&self) -> Vec<(u64, u64)> {
        let counted = self.counts.iter().flat_map(|counts| counts.iter());
        let all = counted.chain(self.batch.iter().map(|&bucket| (bucket, 1)));
        let mut buckets: Vec<_> = all.map(|(bucket, count)| (lowest(bucket), count)).collect();
        buckets.sort_by_key(|&(lowest, _)| lowest);
        let parts = buckets.chunk_by(|a, b| a.0 == b.0);
        parts.map(|parts| (parts[0].0, parts.iter().map(|(_, count)| count).sum())).collect()
    }
}

impl PartialEq for Histogram {
    fn eq(&self, other: &Self) -> bool {
        self.buckets() == other.buckets()
    }
}

#[inline(always)]
fn bucket_of(value: u64) -> u16 {
    let shift = (64 - value.leading_zeros()).saturating_sub(KEPT_BITS);
    (shift << (KEPT_BITS - 1)) as u16 + (value >> shift) as u16
}

fn lowest(bucket: u16) -> u64 {
    let shift = (bucket >> (KEPT_BITS - 1)).saturating_sub(1);
    u64::from(bucket - (shift << (KEPT_BITS - 1))) << shift
}

fn width(value: u64) -> u64 {
    1 << (64 - value.leading_zeros()).saturating_sub(KEPT_BITS)
}
