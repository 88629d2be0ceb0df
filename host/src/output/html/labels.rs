//! Stores once what many of the report's slices have in common, so that each slice holds only an index. There are two
//! such lists: the labels (name, category, source line and links to other tracks), and the samples' call stacks.

use super::TEXT_WIDTH;
use crate::model::view::View;
use crate::output::timeline::{Category, Slice};
use crate::trace::catalog::{FrameId, NameId, SiteId};
use crate::trace::text::shortened;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// Once there are this many labels, a new label has no name, source or awaited object. Each of its slices then carries
/// its own name.
const MAX_LABELS: usize = 8192;
/// Once there are this many calls, a sample whose stack needs a new call is shown without its callers.
const MAX_CALLS: usize = 4096;

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Label {
    /// `None` if each slice carries its own name, or is named after the track in `runner`.
    pub(super) name: Option<String>,
    category: &'static str,
    source: Option<String>,
    /// For a slice that shows what a core was running, the track of the task or the handler that ran.
    pub(super) runner: Option<u32>,
    /// For a hold of a lock, the track of the holder. For a wake-up, the track of the task that was woken.
    peer: Option<u32>,
    /// For a wait, its object as [`object_key`] gives it.
    awaited: Option<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Labels {
    labels: Vec<Label>,
    /// The call stacks as a tree. Each entry is a function's name and the index in this list of its caller.
    calls: Vec<(String, Option<usize>)>,
    /// Whether there was no room to say which object some wait is for.
    #[serde(skip)]
    pub(super) has_lost_objects: bool,
    #[serde(skip)]
    by_value: FxHashMap<Label, usize>,
    /// A cache from a category, a site and a runner to the label's index. It spares most slices the building and
    /// hashing of a `Label`. It is not used for states, wake-ups and samples, whose names do not follow from that key.
    #[serde(skip)]
    by_site: FxHashMap<(&'static str, Option<SiteId>, Option<u32>), usize>,
    #[serde(skip)]
    call_numbers: FxHashMap<(NameId, Option<usize>), usize>,
}

/// Identifies a lock or a queue to the page. The key is text, since a JavaScript number has only 53 bits and would
/// round a 64-bit id.
pub(super) fn object_key(device: u32, id: u64) -> String {
    format!("{device}:{id:x}")
}

impl Labels {
    /// Finds or adds the label of `slice`, and returns its index with it. `is_kept` says whether the report has the
    /// track with a given id, so that no label refers to a track that was left out.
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
            // An empty key still tells the page that the task is blocked.
            self.has_lost_objects |= label.awaited.is_some();
            let awaited = label.awaited.as_ref().map(|_| String::new());
            label = Label { name: None, source: None, awaited, ..label };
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

    /// Adds the call stack that ends in `frame` to `calls`, and returns the index of its innermost call, from which the
    /// page follows the callers. Returns `None` if there is no room for the whole stack.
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
