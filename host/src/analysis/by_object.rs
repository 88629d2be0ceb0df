//! Keeps a tally for each queue or lock. When an object is deleted, its tally is merged into one for all objects of
//! its name, so memory does not grow with how many objects come and go.

use crate::model::view::View;
use crate::trace::catalog::CoreId;
use crate::trace::objects::Object;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub(super) trait Tally: Default {
    /// The word for an object that has no name, and whose creation is not in the capture.
    fn kind(&self) -> &'static str;
    fn absorb(&mut self, other: Self, object: Object);
}

#[derive(Clone, Default)]
pub(super) struct ByObject<T> {
    /// By device and id, each with a core of that device.
    live: FxHashMap<(u32, u64), (CoreId, T)>,
    by_name: BTreeMap<String, T>,
}

impl<T: Tally> ByObject<T> {
    #[inline]
    pub(super) fn of(&mut self, view: &View, core: CoreId, object: u64) -> &mut T {
        &mut self
            .live
            .entry((view.catalog[core].device, object))
            .or_insert_with(|| (core, T::default()))
            .1
    }

    pub(super) fn has(&self, view: &View, core: CoreId, object: u64) -> bool {
        self.live.contains_key(&(view.catalog[core].device, object))
    }

    pub(super) fn retire(&mut self, view: &View, core: CoreId, object: u64) {
        let Some((_, tally)) = self.live.remove(&(view.catalog[core].device, object)) else {
            return;
        };
        let name = view.object(core, object, tally.kind());
        self.by_name
            .entry(name.into())
            .or_default()
            .absorb(tally, view.objects.about(core, object, view.catalog));
    }

    pub(super) fn len(&self) -> usize {
        self.live.len() + self.by_name.len()
    }

    pub(super) fn finish(mut self, view: &View) -> BTreeMap<String, T> {
        let mut live: Vec<_> =
            self.live.iter().map(|(&(_, object), &(core, _))| (core, object)).collect();
        live.sort_unstable();
        live.into_iter().for_each(|(core, object)| self.retire(view, core, object));
        self.by_name
    }
}
