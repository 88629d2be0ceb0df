//! Summarises a whole track in a bounded number of time buckets: how much of each bucket its slices cover or, for a
//! counter, the range of its values. The page draws this where the report has dropped the slices themselves, and makes
//! its load chart from it.

use crate::analysis::strip::Strip;
use crate::trace::event::Nanos;
use serde::{Serialize, Serializer};
use serde_json::json;

const BUCKETS: usize = 1024;

pub(super) struct Overview {
    since: Nanos,
    covered: Strip<BUCKETS>,
    /// A counter's least and greatest value in each bucket. A range takes more room in the file than a share, so a
    /// counter has only half as many buckets.
    ranges: Vec<Option<[f32; 2]>>,
    /// A bucket of `ranges` is 2^`shift` nanoseconds wide.
    shift: u32,
}

impl Overview {
    pub(super) fn new(since: Nanos) -> Self {
        let mut covered = Strip::default();
        // A strip starts at the first time that is added to it. This empty interval makes it start at `since`, as
        // `ranges` does.
        covered.add(since, since);
        Self { since, covered, ranges: Vec::new(), shift: 0 }
    }

    pub(super) fn cover(&mut self, begin: Nanos, end: Nanos) {
        self.covered.add(begin, end);
    }

    pub(super) fn plot(&mut self, time: Nanos, value: f64) {
        let join = |a: [f32; 2], b: [f32; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let age = (time - self.since).max(0) as u64;
        while age >> self.shift >= BUCKETS as u64 / 2 {
            self.ranges = self
                .ranges
                .chunks(2)
                .map(|pair| pair.iter().flatten().copied().reduce(join))
                .collect();
            self.shift += 1;
        }
        let (index, point) = ((age >> self.shift) as usize, [value as f32; 2]);
        self.ranges.resize(self.ranges.len().max(index + 1), None);
        self.ranges[index] = Some(self.ranges[index].map_or(point, |range| join(range, point)));
    }
}

impl Serialize for Overview {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (from, width, covered) = self.covered.buckets();
        // Shares are in thousandths. They are rounded up, so that a very short slice does not round to zero and vanish.
        let shares = covered
            .iter()
            .map(|&nanos| (nanos as f64 * 1000.0 / width as f64).ceil().min(1000.0) as u16);
        let width = if self.ranges.is_empty() { width } else { 1 << self.shift };
        json!({"from": from, "width": width, "shares": shares.collect::<Vec<_>>(), "ranges": self.ranges}).serialize(serializer)
    }
}
