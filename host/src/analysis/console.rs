//! Counts the lines of console text that shared the link with the trace, and keeps the last of them.

use super::contract::Analysis;
use super::summary::Run;
use crate::model::rows::Rows;
use crate::model::view::{ClosedRun, View};
use crate::trace::event::{Kind, Topics};
use std::collections::VecDeque;

const KEPT: usize = 100;

#[derive(Clone, Default)]
pub(super) struct Console {
    count: u64,
    last: VecDeque<String>,
}

impl Analysis for Console {
    fn take(&mut self, _: &View, rows: &Rows) {
        for row in rows.events_of(Topics::UNCOUNTED) {
            if let Kind::Console { line, .. } = &row.event.kind {
                self.count += 1;
                self.last.push_back(line.to_string());
            }
        }
        self.last.drain(..self.last.len().saturating_sub(KEPT));
    }

    fn finish(self: Box<Self>, _: &View, _: &ClosedRun, run: &mut Run) {
        run.console_lines = self.count;
        run.console = self.last.into();
    }
}
