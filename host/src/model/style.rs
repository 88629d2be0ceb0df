//! Works out when a task switch takes effect, if it is recorded inside a handler and the event does not say.
//!
//! Some kernels let the handler finish first (*deferred*): enter, switch to B, exit, and then B runs. Others change
//! stacks inside the handler (*at once*), so its exit comes only when the old task is resumed.
//!
//! The first such switch and the events after it are held back, and tried on the assumption that switches take effect
//! at once. Every handler must then exit in the task that it was entered in. An exit in a task with no open handler
//! disproves the assumption. Once the style is decided, the model replays the held events.

use crate::trace::catalog::CoreId;
use crate::trace::event::{Event, Kind};
use rustc_hash::FxHashMap;

const MAX_HELD: usize = 4096;
/// This many switches inside handlers, with no contradiction, settle that switches take effect at once.
/// `FEWEST_SWITCHES` is enough if the run ends or `MAX_HELD` is reached first.
const ENOUGH_SWITCHES: u32 = 16;
const FEWEST_SWITCHES: u32 = 9;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Style {
    #[default]
    NotSeen,
    Deferred,
    AtOnce,
}

/// A task's id. Id 0 is the main context, of which each core has its own, so that one comes with its core.
type Task = (u64, Option<CoreId>);

fn task(id: u64, core: CoreId) -> Task {
    (id, (id == 0).then_some(core))
}

#[derive(Default)]
pub(super) struct Lookahead {
    pub(super) held: Vec<Event>,
    running: FxHashMap<CoreId, Task>,
    /// How many handlers and polls each task would have on its stack, if switches took effect at once.
    depths: FxHashMap<Task, usize>,
    switches: u32,
}

impl Lookahead {
    /// Says what a core runs before the first event.
    pub(super) fn begin(&mut self, core: CoreId, id: u64, depth: usize) {
        self.running.insert(core, task(id, core));
        self.note_parked(core, id, depth);
    }

    pub(super) fn note_parked(&mut self, core: CoreId, id: u64, depth: usize) {
        self.depths.insert(task(id, core), depth);
    }

    #[inline]
    pub(super) fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    pub(super) fn hold(&mut self, event: Event) -> Style {
        self.held.push(event);
        let event = &self.held[self.held.len() - 1];
        let is_last = matches!(event.kind, Kind::RunEnd(_)) || self.held.len() > MAX_HELD;
        if self.switches >= if is_last { FEWEST_SWITCHES } else { ENOUGH_SWITCHES } {
            return Style::AtOnce;
        } else if is_last || matches!(event.kind, Kind::Gap { .. }) {
            return Style::Deferred;
        }
        let running = self.running.entry(event.core).or_insert(task(0, event.core));
        let depth = self.depths.entry(*running).or_default();
        match event.kind {
            Kind::Enter { .. } | Kind::TaskEnter { .. } => *depth += 1,
            Kind::Exit { .. } if *depth == 0 => return Style::Deferred,
            Kind::Exit { .. } => *depth -= 1,
            // A core that joins in mid-run has a past that the trial does not know.
            Kind::State { task: id, .. } if task(id, event.core) != *running => {
                return Style::Deferred;
            }
            Kind::TaskSwitch { task: id, .. } => {
                self.switches += u32::from(*depth > 0);
                *running = task(id, event.core);
            }
            Kind::TaskLeave => *running = task(0, event.core),
            // If the switch were deferred, its handler would still be running, and a handler cannot block.
            Kind::TaskWait(..) if event.core == self.held[0].core && !self.has_had_exit() => {
                return Style::AtOnce;
            }
            _ => {}
        }
        Style::NotSeen
    }

    fn has_had_exit(&self) -> bool {
        let mut own = self.held.iter().filter(|event| event.core == self.held[0].core);
        own.any(|event| matches!(event.kind, Kind::Exit { .. }))
    }
}
