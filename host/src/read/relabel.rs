//! Gives their sites to the spans whose names are not in their own events: a timer's callback, and
//! a span that `--group-by` splits. It is done here since only the readers may add to the catalog.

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
}

impl Relabeller {
    pub(crate) fn new(group_by: Option<String>) -> Self {
        Self { group_by, objects: Objects::default(), callbacks: FxHashMap::default() }
    }

    pub(crate) fn relabel(&mut self, events: &mut [Event], catalog: &mut Catalog) {
        for event in events {
            if event.kind.topic().has_any_of(Topics::UNCOUNTED | Topics::OBJECT | Topics::TIMER) {
                self.follow_object(event, catalog);
            } else if let (Some(label), &Kind::Begin(site)) = (&self.group_by, &event.kind) {
                event.kind = Kind::Begin(group(site, label, event, catalog).unwrap_or(site));
            }
        }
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
            Kind::RunEnd(_) => *self = Self::new(self.group_by.take()),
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
