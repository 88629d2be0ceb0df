//! What an analysis is.

use super::summary::Run;
use crate::model::rows::Rows;
use crate::model::view::{ClosedRun, View};

/// It loops over the rows that it needs of one run, and then fills in its part of that run's figures.
pub(super) trait Analysis: Fork {
    fn take(&mut self, view: &View, rows: &Rows);

    /// The analyses before it in the list have filled in theirs.
    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run);

    /// How many rows it will give the summary, so far.
    fn rows(&self) -> usize {
        0
    }
}

/// `top` finishes a copy of each analysis, to show the run so far.
pub(super) trait Fork {
    fn fork(&self) -> Box<dyn Analysis>;
}

impl<T: Analysis + Clone + 'static> Fork for T {
    fn fork(&self) -> Box<dyn Analysis> {
        Box::new(self.clone())
    }
}
