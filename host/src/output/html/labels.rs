//! What many of the report's slices share, so that each holds only a number for it: a label, and for a sample its callers.

use super::TEXT_WIDTH;
use crate::model::view::View;
use crate::output::timeline::{Category, Slice};
use crate::trace::catalog::{FrameId, NameId, SiteId};
use crate::trace::text::shortened;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// Past this many, a new name stays with each slice that has it.
const MAX_LABELS: usize = 8192;
/// Past this many, a sample is shown without its callers.
const MAX_CALLS: usize = 4096;

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Label {
    /// `None` if each slice has its own, or that of its `runner`.
    pub(super) name: Option<String>,
    category: &'static str,
    source: Option<String>,
    /// For a stretch of a core's time, the track of what ran.
    pub(super) runner: Option<u32>,
    /// For a hold, the track of the holder. For a wake-up, that of the task.
    peer: Option<u32>,
    /// For a wait, its object as [`object_key`] gives it.
    awaited: Option<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Labels {
    labels: Vec<Label>,
    /// A function, and the place in this list of its caller.
    calls: Vec<(String, Option<usize>)>,
    #[serde(skip)]
    by_value: FxHashMap<Label, usize>,
    /// Most slices are found here, with no text to compare.
    #[serde(skip)]
    by_site: FxHashMap<(&'static str, Option<SiteId>, Option<u32>), usize>,
    #[serde(skip)]
    call_numbers: FxHashMap<(NameId, Option<usize>), usize>,
}

/// As text, since the page's numbers have only 53 bits.
pub(super) fn object_key(device: u32, id: u64) -> String {
    format!("{device}:{id:x}")
}

impl Labels {
    /// The label of `slice`, and its number. `is_kept` says whether the report has a track.
    pub(super) fn of(
        &mut self,
        view: &View,
        slice: &Slice,
        is_kept: impl Fn(&u32) -> bool,
    ) -> (usize, &Label) {
        let Slice { category, origin, .. } = *slice;
        let runner = origin.runner.map(|track| track.id).filter(&is_kept);
        let has_shared_name =
            matches!(category, Category::State | Category::WakeUp | Category::Sample);
        let key = (category.name(), origin.site, runner);
        if let Some(&number) = self.by_site.get(&key).filter(|_| !has_shared_name) {
            return (number, &self.labels[number]);
        }
        let site =
            origin.site.map(|site| (view.catalog.site_name(site), &view.catalog[site].source));
        let name = site.map(|site| site.0).or(has_shared_name.then_some(slice.name));
        let mut label = Label {
            name: name.map(|name| shortened(name, TEXT_WIDTH)),
            category: category.name(),
            source: site.and_then(|site| site.1.as_deref()).map(|own| shortened(own, TEXT_WIDTH)),
            runner,
            peer: origin.peer.map(|track| track.id).filter(&is_kept),
            awaited: origin.awaited.map(|id| object_key(slice.track.device, id)),
        };
        if self.labels.len() >= MAX_LABELS && !self.by_value.contains_key(&label) {
            label = Label { name: None, source: None, awaited: None, ..label };
        }
        let number = *self.by_value.entry(label).or_insert_with_key(|label| {
            self.labels.push(label.clone());
            self.labels.len() - 1
        });
        if !has_shared_name {
            self.by_site.insert(key, number);
        }
        (number, &self.labels[number])
    }

    /// The place of a sample's innermost call, from which the page follows its callers.
    pub(super) fn call(&mut self, view: &View, frame: FrameId) -> Option<usize> {
        let functions: Vec<_> = view.catalog.call_stack(frame).map(|own| own.function).collect();
        let mut caller = None;
        for &function in functions.iter().rev() {
            let key = (function, caller);
            if self.calls.len() == MAX_CALLS && !self.call_numbers.contains_key(&key) {
                return None;
            }
            caller = Some(*self.call_numbers.entry(key).or_insert_with(|| {
                self.calls.push((shortened(&view.catalog[function], TEXT_WIDTH), caller));
                self.calls.len() - 1
            }));
        }
        caller
    }
}
