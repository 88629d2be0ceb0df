//! The least that was left of each task's stack.

use super::contract::Analysis;
use super::summary::{Run, Stack};
use crate::model::rows::{EventRow, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::event::{Kind, Topics};
use std::collections::BTreeMap;

/// By the task's name.
#[derive(Clone, Default)]
pub(super) struct Stacks(BTreeMap<String, Stack>);

impl Analysis for Stacks {
    fn take(&mut self, view: &View, rows: &Rows) {
        // The target reports a stack only when its use reaches a new maximum, so events before the window count too.
        for EventRow { event, .. } in rows.early_events().chain(rows.events_of(Topics::MEMORY)) {
            let Kind::StackLeft { task, left, size } = event.kind else { continue };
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
    }

    fn finish(self: Box<Self>, _: &View, _: &ClosedRun, run: &mut Run) {
        run.stacks = self.0.into_values().collect();
        run.stacks.sort_by_key(|stack| stack.left_bytes.unwrap_or(u32::MAX));
    }

    fn rows(&self) -> usize {
        self.0.len()
    }
}
