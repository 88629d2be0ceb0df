//! The part of a run's time that the user asked to see.

use crate::trace::event::{LATEST, Nanos};

#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub(crate) from: Nanos,
    pub(crate) to: Nanos,
}

impl Window {
    /// The given edges are clamped to the times that a run can have, so that subtracting them cannot overflow.
    pub(crate) fn new(from: Option<Nanos>, to: Option<Nanos>) -> Self {
        let from = from.map_or(Nanos::MIN, |from| from.clamp(-LATEST, LATEST));
        Self { from, to: to.map_or(Nanos::MAX, |to| to.clamp(-LATEST, LATEST).max(from)) }
    }

    #[inline]
    pub(crate) fn clip(self, time: Nanos) -> Nanos {
        time.max(self.from).min(self.to)
    }

    #[inline]
    pub(crate) fn contains(self, time: Nanos) -> bool {
        self.from <= time && time <= self.to
    }

    /// The part of `begin..end` that is inside, and whether that is all of it.
    #[inline]
    pub(super) fn cut(self, begin: Nanos, end: Nanos) -> Option<(Nanos, Nanos, bool)> {
        if self.from <= begin && begin <= end && end <= self.to {
            return Some((begin, end, true));
        }
        let (first, last) = (self.clip(begin), self.clip(end.max(begin)));
        (first != last || self.contains(begin)).then_some((first, last, false))
    }
}
