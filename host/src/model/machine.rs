//! The state that all tasks share: cores, gaps, lock holders, and what the source of the trace can report. The code
//! that follows one task may read this, and never changes it.

use super::cores::Cores;
use super::gaps::Gaps;
use super::locks::holders::Holders;
use crate::trace::catalog::{Catalog, CoreId, entry};
use crate::trace::event::{Nanos, Traits};

#[derive(Clone, Default)]
pub(super) struct Machine {
    pub(super) cores: Cores,
    pub(super) gaps: Gaps,
    pub(super) holders: Holders,
    /// The device of each core, by core id. It is needed for a core that has a gap before its first event, and so is
    /// not yet in `cores`.
    devices: Vec<u32>,
    /// The time of the first task switch. No task can have run before it.
    pub(super) first_switch: Option<Nanos>,

    // What the source can tell.
    /// Whether the scheduler tells when a task blocks.
    pub(super) reports_blocking: bool,
    /// Whether the trace is imported from another tool, and so may lack some kinds of wait, or some of the cores.
    pub(super) may_omit_events: bool,
    /// Each core has its own counter, and nothing aligns them.
    pub(super) cores_disagree: bool,
}

impl Machine {
    pub(super) fn introduce(&mut self, core: CoreId, traits: Traits, catalog: &Catalog) {
        self.cores_disagree |= traits.is_unaligned;
        if traits.began_earlier {
            *entry(&mut self.devices, core.0) = catalog[core].device;
            self.gaps.open(core, true);
        }
    }

    pub(super) fn device_of(&self, core: CoreId) -> u32 {
        self.cores.get(core).map_or_else(|| self.devices[core.0 as usize], |state| state.device)
    }

    #[cold]
    pub(super) fn add_core(&mut self, core: CoreId, catalog: &Catalog) {
        self.cores.add_up_to(core, catalog);
        self.may_omit_events = catalog.remarks.has_import;
    }
}
