//! The trait that each analysis implements.

use super::summary::Run;
use crate::model::rows::Rows;
use crate::model::view::{ClosedRun, View};

/// One analysis of one run. `take` is called with each batch of rows, and `finish` once, when the run is over.
pub(super) trait Analysis: Fork {
    fn take(&mut self, view: &View, rows: &Rows);

    /// Fills in this analysis's part of `run`. Those before it in the summarizer's list have filled in theirs
    /// already.
    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run);

    /// How many rows it would add to the summary so far. The total is checked against a limit, to bound memory.
    fn rows(&self) -> usize {
        0
    }
}

/// Clones a boxed analysis. The command `top` finishes a copy of each, to show the run so far.
pub(super) trait Fork {
    fn fork(&self) -> Box<dyn Analysis>;
}

impl<T: Analysis + Clone + 'static> Fork for T {
    fn fork(&self) -> Box<dyn Analysis> {
        Box::new(self.clone())
    }
}
