//! Turns the site indices in records into names. A *site* is one tracepoint in the source. Its text comes from the
//! ELF, or else from the stream. With neither, it is called `site 12`.

use super::Elf;
use super::addresses::Addresses;
use crate::trace::catalog::{Catalog, Role, Site, SiteId, entry};
use crate::trace::subject::SubjectKind;
use crate::trace::warning::Code;
use rustc_hash::FxHashMap;
use tracecore_wire::metadata::SiteChunk;
use tracecore_wire::{MAX_SITES, SiteText};

/// The sites of one build.
#[derive(Default)]
pub(super) struct SiteTable {
    identity: u32,
    elf: Option<Elf>,
    pub(super) addresses: Addresses,
    ids: Vec<Option<SiteId>>,
    /// The bytes of each site's text that the stream has brought so far, and whether they are complete.
    received: FxHashMap<u32, (Vec<u8>, bool)>,
    whole_texts: u32,
    site_count: Option<u32>,
}

impl SiteTable {
    pub(super) fn new(identity: u32, version: u8, elves: &[Elf]) -> Self {
        let elves: Vec<_> =
            elves.iter().filter(|elf| elf.identity(version) == identity).cloned().collect();
        Self {
            identity,
            elf: elves.iter().find(|elf| elf.has_recorder()).or(elves.first()).cloned(),
            addresses: Addresses::new(elves),
            ..Self::default()
        }
    }

    pub(super) fn elf(&self) -> Option<&Elf> {
        self.elf.as_ref()
    }

    pub(super) fn has_elf(&self) -> bool {
        self.elf.is_some()
    }

    /// Whether any event has used this table. Output has then begun, and waiting for more names would only stall it.
    pub(super) fn has_been_used(&self) -> bool {
        !self.ids.is_empty()
    }

    /// The kind and the name of each span, task and interrupt that the build has.
    pub(super) fn declared(&self) -> Vec<(SubjectKind, String)> {
        let from_elf = self.elf.iter().flat_map(|elf| elf.texts.iter());
        let declare = |text: &Vec<u8>| {
            let SiteText { kind, name, .. } = postcard::from_bytes(text).ok()?;
            let kind = match kind {
                SiteText::SPAN | SiteText::BUS => SubjectKind::Span,
                SiteText::INTERRUPT => SubjectKind::Interrupt,
                SiteText::TASK => SubjectKind::Task,
                _ => return None,
            };
            Some((kind, name.to_owned()))
        };
        let sites =
            from_elf.chain(self.received.values().map(|(text, _)| text)).filter_map(declare);
        sites.chain(self.elf.iter().flat_map(|elf| elf.symbols.declared())).collect()
    }

    pub(super) fn is_complete(&self) -> bool {
        self.has_elf() || self.site_count.is_some_and(|count| self.whole_texts >= count)
    }

    pub(super) fn receive(&mut self, chunk: &SiteChunk, catalog: &mut Catalog) {
        self.site_count = Some(chunk.site_count);
        if self.has_elf() || chunk.site >= chunk.site_count.min(MAX_SITES as u32) {
            return;
        }
        let (text, whole) = self.received.entry(chunk.site).or_default();
        if *whole || chunk.offset as usize != text.len() {
            return;
        }
        text.extend_from_slice(chunk.bytes);
        catalog.note_name_length(text.len());
        if let Ok(parsed) = postcard::from_bytes::<SiteText>(text) {
            *whole = true;
            self.whole_texts += 1;
            if let Some(&Some(id)) = self.ids.get(chunk.site as usize) {
                describe(id, &parsed, catalog);
            }
        }
    }

    #[inline(always)]
    pub(super) fn site(&mut self, index: u32, catalog: &mut Catalog) -> SiteId {
        match self.ids.get(index as usize) {
            Some(&Some(id)) => id,
            _ => self.first_use(index, catalog),
        }
    }

    #[cold]
    fn first_use(&mut self, index: u32, catalog: &mut Catalog) -> SiteId {
        let id = catalog.add_site(&format!("site {index}"), None);
        *entry(&mut self.ids, index) = Some(id);
        let text = match &self.elf {
            Some(elf) => elf.texts.get(index as usize),
            None => self.received.get(&index).map(|(text, _)| text),
        };
        match text.and_then(|text| postcard::from_bytes(text).ok()) {
            Some(text) => describe(id, &text, catalog),
            None => catalog.warnings.add(Code::NO_NAMES, || {
                format!(
                    "sites are shown by number. For their names, pass the ELF of build {:08x} with --elf, \
                     or build the firmware with the feature `names-in-stream`",
                    self.identity
                )
            }),
        }
        id
    }
}

fn describe(id: SiteId, text: &SiteText, catalog: &mut Catalog) {
    let site = Site {
        name: catalog.name(text.name),
        domain: Some(catalog.name(text.domain)),
        labels: text.arguments.lines().map(|label| catalog.name(label)).collect(),
        source: Some(format!("{}:{}", text.file, text.line)),
        role: match text.kind {
            SiteText::TASK => Role::Task,
            SiteText::BUS => Role::Bus,
            SiteText::PROBE => Role::Probe,
            _ => Role::Plain,
        },
        whole: id,
    };
    catalog.describe_site(id, site);
}
