//! Keeps a task on its core while it writes to that core's ring, where swaps are made by masking.
//!
//! Masking shuts out only the running core's own tasks and handlers. A task that found its core's ring, and was
//! then moved to another core, could change that ring at the same moment as the old core does, and one of the two
//! changes would be lost. A real compare-and-swap is atomic between cores, and needs none of this.

#[cfg(masking)]
use super::masking::own_core;

/// Holds off the running core's interrupts until it is dropped.
pub(crate) struct Pinned {
    #[cfg(masking)]
    before: Option<own_core::RestoreState>,
}

impl Pinned {
    /// Masks interrupts only if swaps are made by masking and `has_other_cores` returns true.
    #[inline(always)]
    #[cfg_attr(not(masking), allow(unused_variables, reason = "only the masking port asks"))]
    pub(crate) fn new(has_other_cores: impl FnOnce() -> bool) -> Self {
        Self {
            #[cfg(masking)]
            // SAFETY: `drop` releases it, and each is a local, so they nest.
            before: if has_other_cores() { Some(unsafe { own_core::acquire() }) } else { None },
        }
    }
}

#[cfg(masking)]
impl Drop for Pinned {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(before) = self.before {
            // SAFETY: it is what `new` acquired.
            unsafe { own_core::release(before) };
        }
    }
}
