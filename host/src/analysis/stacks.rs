//! The least that was left of each task's stack.

use super::contract::Analysis;
use super::summary::{Run, Stack};
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, Observer, View};
use crate::trace::event::{Event, Kind};
use std::collections::BTreeMap;

/// By the task's name.
#[derive(Clone, Default)]
pub(super) struct Stacks(BTreeMap<String, Stack>);

impl Observer for Stacks {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, _: Option<ContextId>) {
        let Kind::StackLeft { task, left, size } = event.kind else { return };
        let name = String::from(view.contexts.names.task(event.core, task, view.catalog));
        let stack = Stack {
            name: name.clone(),
            size_bytes: Some(size).filter(|&size| size > 0),
            left_bytes: left,
            ts_ns: event.time,
        };
        let known = self.0.entry(name).or_insert_with(|| stack.clone());
        if left.unwrap_or(u32::MAX) < known.left_bytes.unwrap_or(u32::MAX) {
            *known = stack;
        }
    }

    /// A stack tells of its depth only when that grows.
    fn event_before_window(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        self.event(view, event, context);
    }
}

impl Analysis for Stacks {
    fn finish(self, _: &View, _: &ClosedRun, run: &mut Run) {
        run.stacks = self.0.into_values().collect();
        run.stacks.sort_by_key(|stack| stack.left_bytes.unwrap_or(u32::MAX));
    }

    fn rows(&self) -> usize {
        self.0.len()
    }
}
