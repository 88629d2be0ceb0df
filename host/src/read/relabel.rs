//! Names what an event does not name itself: a timer's callback, a span that `--group-by` splits, and
//! a sample of user mode or one that came late. It is done here since only the readers may add to the
//! catalog, and since it needs the events of all cores in order.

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
    /// The site of each callback that is running. It may delete its timer, and so that timer's name.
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

/// The part of `site` for the value that `begin` has under `label`.
fn group(site: SiteId, label: &str, begin: &Event, catalog: &mut Catalog) -> Option<SiteId> {
    let (_, value) = begin.args.values().find(|(own, _)| &catalog[*own] == label)?;
    let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let name = format!("{} {label}={value}", catalog.site_name(site));
    Some(catalog.group(site, &name))
}
