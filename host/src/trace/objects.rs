//! The name and the kind of each queue, lock and timer.
//!
//! An id is often an address, so a new object may reuse the id of a deleted one. It must not inherit that one's name.

use super::catalog::{Catalog, CoreId, NameId};
use super::event::{Event, Kind, ObjectChange, ObjectKind};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// A device, and an object's id on it.
pub(crate) type Place = (u32, u64);

#[derive(Clone, Copy, Default)]
pub(crate) struct Object {
    name: Option<NameId>,
    /// The static variable at the object's address. It is kept when the object is deleted.
    symbol: Option<NameId>,
    /// `None` unless an event has said it. Only an object that was made during the capture has a known capacity.
    pub(crate) kind: Option<ObjectKind>,
    pub(crate) capacity: Option<u32>,
    /// Whether an object with this id was made or deleted during the capture. A repeated name may then be that of an
    /// earlier object with the id, and is ignored.
    follows_another: bool,
}

impl Object {
    pub(crate) fn has_name(&self) -> bool {
        self.name.is_some()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Objects(FxHashMap<Place, Object>);

impl Objects {
    /// Takes what `event` says of an object's name, kind or life, if anything.
    pub(crate) fn follow(&mut self, event: &Event, catalog: &Catalog) {
        let place = |object| (catalog[event.core].device, object);
        let new = |object| {
            let symbol = self.about(event.core, object, catalog).symbol;
            Object { follows_another: true, symbol, ..Object::default() }
        };
        match event.kind {
            Kind::ObjectName { object, name, is_repeat } => {
                let known = self.0.entry(place(object)).or_default();
                if !(is_repeat && known.follows_another) {
                    known.name = Some(name).filter(|&name| !catalog[name].is_empty());
                }
            }
            Kind::ObjectSymbol(object, symbol) => {
                self.0.entry(place(object)).or_default().symbol = Some(symbol)
            }
            Kind::ObjectIs(object, kind) => {
                self.0.entry(place(object)).or_default().kind = Some(kind)
            }
            Kind::Object(ObjectChange::Made(kind, capacity), object) => {
                let capacity = Some(capacity).filter(|&own| own > 0);
                let made = Object { kind: Some(kind), capacity, ..new(object) };
                self.0.insert(place(object), made);
            }
            Kind::Object(ObjectChange::Deleted, object) => {
                let vacant = new(object);
                self.0.insert(place(object), vacant);
            }
            _ => {}
        }
    }

    /// Fills in missing names from `later`, a later state of this table. That is needed where names come after the
    /// events, as in a memory dump. An id that may belong to another object by then is skipped.
    pub(crate) fn learn_names(&mut self, later: &Self) {
        for (place, object) in later.0.iter().filter(|(_, object)| !object.follows_another) {
            let known = self.0.entry(*place).or_default();
            known.name = known.name.or(object.name);
        }
    }

    pub(crate) fn about(&self, core: CoreId, object: u64, catalog: &Catalog) -> Object {
        self.0.get(&(catalog[core].device, object)).copied().unwrap_or_default()
    }

    /// The object's name, or else its symbol, or else text such as `queue 0x2000`. The first word of that text is the
    /// object's own kind if that is known, and otherwise `kind`.
    pub(crate) fn name<'a>(
        &self,
        core: CoreId,
        object: u64,
        kind: &str,
        catalog: &'a Catalog,
    ) -> Cow<'a, str> {
        let known = self.about(core, object, catalog);
        match known.name.or(known.symbol) {
            Some(name) => catalog[name].into(),
            None => format!("{} {object:#x}", known.kind.map_or(kind, |own| own.name())).into(),
        }
    }
}
