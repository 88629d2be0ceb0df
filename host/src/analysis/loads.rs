//! Where each core's time went.

use super::contract::Analysis;
use super::strip::Strip;
use super::summary::{ContextLoad, CoreLoad, Run};
use crate::model::contexts::ContextId;
use crate::model::rows::{Activity, Rows, Running};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::{CoreId, entry};
use std::cmp::Reverse;

/// Once there are this many rows, new contexts get a coarse `Strip`, to save memory.
const MAX_FINE_STRIPS: usize = 4096;

#[derive(Clone, Default)]
pub(super) struct Loads {
    events: u64,
    /// By core id.
    cores: Vec<CoreLoad>,
    /// By context id.
    contexts: Vec<RunTimes>,
    rows: usize,
}

#[derive(Clone, Default)]
struct RunTimes {
    /// In the order of the cores.
    by_core: Vec<OnCore>,
    strip: Strip,
}

#[derive(Clone)]
struct OnCore {
    core: CoreId,
    run_ns: u64,
    user_ns: u64,
}

impl Loads {
    #[inline]
    fn add(&mut self, view: &View, &Running { core, activity, begin, end, is_user, .. }: &Running) {
        let (load, length) = (entry(&mut self.cores, core.0), (end - begin) as u64);
        let (is_lane, origin) = (view.catalog[core].is_lane, view.window.clip(view.begin));
        if activity != Activity::Unknown {
            load.covers_ns = Some([load.covers_ns.map_or(begin, |[first, _]| first), end]);
        }
        match activity {
            Activity::Running(context) => {
                // A lane is a thread and not a CPU. The operating system may have run anything in the thread's time,
                // so that time does not count as busy.
                *(if is_lane { &mut load.unknown_ns } else { &mut load.busy_ns }) += length;
                let user_ns = if is_user { length } else { 0 };
                let RunTimes { by_core, strip } = entry(&mut self.contexts, context.0);
                match by_core.binary_search_by_key(&core, |own| own.core) {
                    Ok(place) => {
                        by_core[place].run_ns += length;
                        by_core[place].user_ns += user_ns;
                    }
                    Err(place) => {
                        if by_core.is_empty() && self.rows >= MAX_FINE_STRIPS {
                            *strip = Strip::coarse();
                        }
                        self.rows += 1;
                        by_core.insert(place, OnCore { core, run_ns: length, user_ns });
                    }
                }
                strip.add_since(origin, begin, end);
            }
            Activity::Idle => {
                load.idle_ns += length;
                load.idle_stretches += 1;
                load.idle_strip.add_since(origin, begin, end);
            }
            Activity::Unknown => {
                load.unknown_ns += length;
                if !is_lane {
                    load.unknown_strip.add_since(origin, begin, end);
                }
            }
        }
    }
}

impl Analysis for Loads {
    fn take(&mut self, view: &View, rows: &Rows) {
        self.events += rows.counted_events();
        rows.runnings.iter().for_each(|running| self.add(view, running));
    }

    fn finish(mut self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        run.events = self.events;
        run.contexts.reserve_exact(self.rows);
        for (index, RunTimes { by_core, mut strip }) in (0..).zip(self.contexts) {
            let context = &view.contexts[ContextId(index)];
            for OnCore { core, run_ns, user_ns } in by_core {
                let load = entry(&mut self.cores, core.0);
                load.user_ns += user_ns;
                if context.is_firmware() {
                    load.firmware_ns += run_ns;
                }
                let is_lane = view.catalog[core].is_lane;
                run.contexts.push(ContextLoad {
                    name: view.name(ContextId(index)).into(),
                    id: context.own_id(),
                    tasks: context.tasks,
                    kind: context.kind(view.catalog),
                    priority: context.state.priority,
                    core: view.catalog[core].name.clone(),
                    run_ns: if is_lane { 0 } else { run_ns },
                    user_ns,
                    wall_ns: is_lane.then_some(run_ns),
                    index,
                    strip: std::mem::take(&mut strip),
                });
            }
        }
        let core_load = |&core: &CoreId| CoreLoad {
            name: view.catalog[core].name.clone(),
            ..std::mem::take(entry(&mut self.cores, core.0))
        };
        run.cores = closed.facts.cores.iter().map(core_load).collect();
        run.contexts.sort_by_cached_key(|own| Reverse(own.wall_ns.unwrap_or(own.run_ns)));
    }

    fn rows(&self) -> usize {
        self.rows
    }
}
