//! Names given at run time, kept so that the drain can repeat them and a RAM image holds them.

use super::Ring;
use super::words::Words;
use crate::arch::Word;
use bytemuck::{Pod, Zeroable};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::fence;
use tracecore_wire::metadata;

/// The payload of a name record, padded with zeros.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(4))]
pub(crate) struct Name {
    key: metadata::Name,
    text: [u8; 27],
}

impl Name {
    /// What zeroed memory holds.
    const FREE: Self = Self { key: metadata::Name { subject: 0, id: 0 }, text: [0; _] };

    pub(crate) fn new(subject: u8, id: u64, text: &[u8]) -> Self {
        let mut name = Self { key: metadata::Name { subject, id }, text: [0; _] };
        name.text.iter_mut().zip(text).for_each(|(kept, given)| *kept = *given);
        name
    }

    pub(crate) fn payload(&self) -> &[u8] {
        let padding = self.text.iter().rev().take_while(|&&byte| byte == 0).count();
        bytemuck::bytes_of(self).get(..size_of::<Self>() - padding).unwrap_or_default()
    }
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct NameEntry {
    /// A sequence lock: it is odd while a writer is changing the entry. Stored with Release; `read` acquires it.
    revision: Word,
    name: Words<{ size_of::<Name>() / 4 }>,
}

impl NameEntry {
    /// `None` if a writer is changing the entry.
    #[inline]
    fn read(&self) -> Option<Name> {
        let revision = self.revision.load(Acquire);
        let name = self.name.load();
        fence(Acquire);
        let whole = revision.is_multiple_of(2) && revision == self.revision.load(Relaxed);
        whole.then_some(name)
    }
}

impl Ring<'_> {
    /// How many names it can keep.
    #[inline(always)]
    pub(crate) fn name_count(self) -> usize {
        self.names().len()
    }

    #[inline(always)]
    pub(crate) fn name(self, index: usize) -> Option<Name> {
        self.names().get(index)?.read().filter(|name| name.key != Name::FREE.key)
    }

    /// Keeps `name`, in place of an older one for the same thing. With no free entry it is not kept.
    pub(crate) fn keep_name(self, name: Name) {
        // An NMI that has interrupted a masked swap keeps no name. That swap may be locking the same entry, and
        // both would then believe that they had the lock.
        if !self.header().section.is_interrupted() && !self.replace_name(name.key, &name) {
            self.replace_name(Name::FREE.key, &name);
        }
    }

    /// Frees the entry of this thing, if it has one.
    pub(crate) fn forget_name(self, subject: u8, id: u64) {
        if !self.header().section.is_interrupted() {
            self.replace_name(metadata::Name { subject, id }, &Name::FREE);
        }
    }

    /// Stores `name` in the first entry that has `key` and that no other writer has locked. False if there is none.
    #[inline(never)]
    fn replace_name(self, key: metadata::Name, name: &Name) -> bool {
        for entry in self.names() {
            let revision = entry.revision.load(Relaxed);
            if entry.read().is_some_and(|old| old.key == key)
                && revision.is_multiple_of(2)
                && self.swap_if(&entry.revision, revision, revision.wrapping_add(1))
            {
                fence(Release);
                entry.name.store(name);
                entry.revision.store(revision.wrapping_add(2), Release);
                return true;
            }
        }
        false
    }
}
