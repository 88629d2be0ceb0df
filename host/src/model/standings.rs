//! What one task is doing at one moment, as `ps` would list it.

use super::contexts::ContextId;
use super::rows::LockSort;
use crate::trace::catalog::{CoreId, SiteId};
use crate::trace::event::{Nanos, Reason};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stance {
    /// It has a core, though a handler may be running on top of it.
    Running,
    SpinsFor(u64),
    Ready,
    /// With the reason and the object, or `None` for an async task, whose executor does not say what it awaits.
    Blocked(Option<(Reason, u64)>),
    Unknown,
}

#[derive(Clone)]
pub(crate) struct Standing {
    /// `None` for a task of which the run has only the name.
    pub(crate) context: Option<ContextId>,
    /// The number by which the firmware knows it.
    pub(crate) id: Option<u64>,
    /// Where it last ran, or was named.
    pub(crate) core: CoreId,
    /// When this snapshot was taken.
    pub(crate) time: Nanos,
    pub(crate) stance: Stance,
    pub(crate) since: Option<Nanos>,
    /// Who has the lock that it waits for.
    pub(crate) behind: Option<ContextId>,
    pub(crate) holds: Vec<(u64, LockSort)>,
    /// The outermost first.
    pub(crate) spans: Vec<SiteId>,
}
