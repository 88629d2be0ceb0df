//! The last lines of text that shared the link.

use super::contract::Analysis;
use super::summary::Run;
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, Observer, View};
use crate::trace::event::{Event, Kind};
use std::collections::VecDeque;

const KEPT: usize = 100;

#[derive(Clone, Default)]
pub(super) struct Console {
    count: u64,
    last: VecDeque<String>,
}

impl Observer for Console {
    #[inline(always)]
    fn event(&mut self, _: &View, event: &Event, _: Option<ContextId>) {
        let Kind::Console(line) = &event.kind else { return };
        self.count += 1;
        self.last.push_back(line.to_string());
        if self.last.len() > KEPT {
            self.last.pop_front();
        }
    }
}

impl Analysis for Console {
    fn finish(self, _: &View, _: &ClosedRun, run: &mut Run) {
        run.console_lines = self.count;
        run.console = self.last.into();
    }
}
