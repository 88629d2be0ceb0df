//! A pass over the merged events that fills in the names which depend on earlier events:
//!
//! - A timer's callback becomes a span with the timer's name.
//! - With `--group-by`, a span gets a separate site for each value of the chosen label.
//! - A sample of user mode gets its function, and a sample that masking delayed gets the caller that masked.
//!
//! The pass needs the events of all cores in time order. It is part of `read` because only this stage may add to the
//! catalog.

use super::late_samples::LateSamples;
use super::native::Elf;
use super::native::user_code::UserCode;
use crate::trace::catalog::{Catalog, SiteId};
use crate::trace::event::{Event, Kind, Topics};
use crate::trace::objects::{Objects, Place};
use rustc_hash::FxHashMap;

pub(crate) struct Relabeller {
    /// The label of the value by which spans are split.
    group_by: Option<String>,
    objects: Objects,
    /// The site of each timer callback that is running. A callback may delete its timer, and with it the timer's
    /// name, so the end of the span must reuse the site of its beginning.
    callbacks: FxHashMap<Place, SiteId>,
    user_code: UserCode,
    late_samples: LateSamples,
}

impl Relabeller {
    pub(crate) fn new(group_by: Option<String>, elves: Vec<Elf>) -> Self {
        Self {
            group_by,
            objects: Objects::default(),
            callbacks: FxHashMap::default(),
            user_code: UserCode::new(elves),
            late_samples: LateSamples::default(),
        }
    }

    pub(crate) fn relabel(&mut self, events: &mut [Event], catalog: &mut Catalog) {
        for event in events {
            let topic = event.kind.topic();
            if topic.has_any_of(Topics::TRACEPOINTS) {
                if let (Some(label), &Kind::Begin(site)) = (&self.group_by, &event.kind) {
                    event.kind = Kind::Begin(group(site, label, event, catalog).unwrap_or(site));
                }
                continue;
            }
            if topic.has_any_of(Topics::UNCOUNTED | Topics::TASK | Topics::SAMPLE) {
                self.user_code.follow(event, catalog);
            }
            if topic.has_any_of(Topics::UNCOUNTED | Topics::MASKING | Topics::SAMPLE)
                || matches!(event.kind, Kind::Idle(_))
            {
                self.late_samples.follow(event, catalog);
            }
            if topic.has_any_of(Topics::UNCOUNTED | Topics::OBJECT | Topics::TIMER) {
                self.follow_object(event, catalog);
            }
        }
    }

    /// Whether any task has had `elf` as its image.
    pub(crate) fn uses(&self, elf: &Elf, catalog: &Catalog) -> bool {
        self.user_code.uses(elf, catalog)
    }

    fn follow_object(&mut self, event: &mut Event, catalog: &mut Catalog) {
        match event.kind {
            Kind::TimerCallback { timer, is_begin } => {
                let place = (catalog[event.core].device, timer);
                let begun = self.callbacks.remove(&place).filter(|_| !is_begin);
                let site = begun.unwrap_or_else(|| {
                    let name = self.objects.name(event.core, timer, "timer", catalog).into_owned();
                    catalog.site(&name, "timer")
                });
                self.callbacks.extend(is_begin.then_some((place, site)));
                event.kind = if is_begin { Kind::Begin(site) } else { Kind::End(site) };
            }
            Kind::RunEnd(_) => {
                self.objects = Objects::default();
                self.callbacks.clear();
            }
            _ => self.objects.follow(event, catalog),
        }
    }
}

/// The site, such as `request port=80`, for those spans of `site` that have the same value under `label` as `begin`.
/// `None` if `begin` has no such value.
fn group(site: SiteId, label: &str, begin: &Event, catalog: &mut Catalog) -> Option<SiteId> {
    let (_, value) = begin.args.values().find(|(own, _)| &catalog[*own] == label)?;
    let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let name = format!("{} {label}={value}", catalog.site_name(site));
    Some(catalog.group(site, &name))
}
