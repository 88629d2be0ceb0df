//! The boot waterfall: each stage on each core.

use super::contract::Analysis;
use super::summary::{Run, Stage};
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, Observer, View, Window};
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, Kind, Nanos};
use rustc_hash::FxHashMap;

const MAX_STAGES: usize = 10_000;

#[derive(Default)]
pub(super) struct Waterfall {
    stages: Vec<Stage>,
    /// Each core's latest stage, and whether it is still in it.
    latest: FxHashMap<CoreId, (usize, bool)>,
}

impl Observer for Waterfall {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, _: Option<ContextId>) {
        if matches!(event.kind, Kind::StageBegin { .. } | Kind::StageEnd | Kind::Gap { .. }) {
            self.follow(event, view.window, view.catalog);
        }
    }
}

impl Waterfall {
    fn follow(&mut self, event: &Event, window: Window, catalog: &Catalog) {
        match event.kind {
            Kind::StageBegin { name, lead } if self.stages.len() < MAX_STAGES => {
                let start_ns = window.clip(event.time.saturating_sub_unsigned(lead.unwrap_or(0)));
                let earlier_end = self.end(event.core, start_ns, true);
                self.latest.insert(event.core, (self.stages.len(), true));
                self.stages.push(Stage {
                    name: catalog[name].into(),
                    core: catalog[event.core].name.clone(),
                    start_ns,
                    duration_ns: 0,
                    gap_before_ns: (start_ns - earlier_end.unwrap_or(window.clip(0))).max(0) as u64,
                    complete: true,
                });
            }
            Kind::StageEnd => _ = self.end(event.core, event.time, true),
            // Its end, and whole stages, may be among what was lost.
            Kind::Gap { cause, .. } if !cause.is_end() => {
                if let Some(&(index, true)) = self.latest.get(&event.core) {
                    self.stages[index].complete = false;
                }
            }
            _ => {}
        }
    }

    /// Returns when the core's latest stage ended.
    fn end(&mut self, core: CoreId, time: Nanos, was_seen: bool) -> Option<Nanos> {
        let (index, is_open) = self.latest.get_mut(&core)?;
        let stage = &mut self.stages[*index];
        if std::mem::take(is_open) {
            stage.duration_ns = (time - stage.start_ns).max(0) as u64;
            stage.complete &= was_seen;
        }
        Some(stage.start_ns + stage.duration_ns as i64)
    }
}

impl Analysis for Waterfall {
    fn finish(mut self, _: &View, closed: &ClosedRun, run: &mut Run) {
        for core in self.latest.keys().copied().collect::<Vec<_>>() {
            self.end(core, closed.end, false);
        }
        self.stages.sort_by_key(|stage| stage.start_ns);
        run.stages = self.stages;
    }
}
