//! The spinlocks that are held or waited for. They belong to a core and not to a task: a kernel may
//! take one in one task, switch, and give it back in the next.

use super::contexts::ContextId;
use crate::trace::catalog::CoreId;
use crate::trace::event::Nanos;

#[derive(Clone, Copy)]
pub(super) struct Spin {
    pub(super) device: u32,
    pub(super) lock: u64,
    pub(super) core: CoreId,
    pub(super) context: ContextId,
    pub(super) since: Nanos,
    /// Otherwise it is waited for.
    pub(super) is_held: bool,
    /// Who held it when the wait began.
    pub(super) behind: Option<ContextId>,
}

#[derive(Clone, Default)]
pub(super) struct Spins(pub(super) Vec<Spin>);

impl Spins {
    pub(super) fn holder(&self, device: u32, lock: u64) -> Option<&Spin> {
        self.0.iter().rfind(|own| own.is_held && (own.device, own.lock) == (device, lock))
    }

    /// Takes the latest for which `is_wanted` holds.
    pub(super) fn take(&mut self, is_wanted: impl Fn(&Spin) -> bool) -> Option<Spin> {
        Some(self.0.remove(self.0.iter().rposition(is_wanted)?))
    }
}
