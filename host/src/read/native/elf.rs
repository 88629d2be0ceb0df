//! The name table in a firmware's ELF file.

use super::logs::Strings;
use super::places::Places;
use super::symbols::Symbols;
use super::v1;
use crate::error::{Error, Result, fail};
use crate::trace::bytes::little_endian;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind};
use std::ops::Range;
use std::sync::Arc;
use tracecore_wire::{SiteText, frame};

/// The names of one build of the firmware.
#[derive(Clone, Debug)]
pub struct Elf {
    pub(super) label: String,
    /// The table of sites, of which the check is the identity.
    words: Arc<[u8]>,
    /// Each site's encoded [`SiteText`], by index.
    pub(super) texts: Arc<[Vec<u8>]>,
    pub(super) places: Arc<Places>,
    pub(super) symbols: Arc<Symbols>,
    /// The address of the first site.
    anchor: Option<u64>,
    is_64: bool,
    pub(super) log_strings: Option<Arc<Strings>>,
    /// Its static data.
    pub(crate) ram: Vec<Range<u64>>,
    pub(crate) rtt_block: Option<u64>,
}

impl Elf {
    /// Reads the contents of an ELF file, stripped or not. Messages call it `label`.
    ///
    /// # Errors
    ///
    /// If it is no ELF file, or its name table is missing or damaged.
    pub fn parse(label: &str, contents: Vec<u8>) -> Result<Self> {
        let Ok(file) = object::File::parse(&*contents) else {
            fail!(
                "{label}: this is not an ELF file. Pass the linker's output, not a .bin or .hex made from it"
            );
        };
        let (words, texts) = name_table(&file).map_err(|error| error.about(label))?;
        let is_ram = |section: &object::Section| {
            matches!(section.kind(), SectionKind::Data | SectionKind::UninitializedData)
        };
        Ok(Self {
            label: label.into(),
            words: words.into(),
            texts: texts.into(),
            symbols: Arc::new(Symbols::new(&file)),
            anchor: (file.section_by_name("tracecore_sites").map(|sites| sites.address()))
                .or(file.symbol_by_name("__start_tracecore_sites").map(|start| start.address())),
            is_64: file.is_64(),
            log_strings: file
                .section_by_name(".defmt")
                .and_then(|_| Strings::parse(&contents))
                .map(Arc::new),
            ram: file
                .sections()
                .filter(is_ram)
                .map(|section| section.address()..section.address().saturating_add(section.size()))
                .collect(),
            rtt_block: file.symbol_by_name("_SEGGER_RTT").map(|symbol| symbol.address()),
            places: Arc::new(Places::new(contents)),
        })
    }

    /// As a capture of this format version has it.
    pub(super) fn identity(&self, version: u8) -> u32 {
        if version == 1 { v1::packet::check(&self.words) } else { frame::check(&self.words) }
    }

    /// A kernel or a hosted program may be moved, by whole pages.
    pub(super) fn has_anchor(&self, anchor: u32) -> bool {
        let compared = if self.is_64 { 0xFFF } else { u32::MAX };
        self.anchor.is_some_and(|own| (own as u32 ^ anchor) & compared == 0)
    }
}

fn name_table(file: &object::File) -> Result<(Vec<u8>, Vec<Vec<u8>>)> {
    // Linkers drop the section when it is empty.
    let Some(sites) = file.section_by_name("tracecore_sites") else {
        return Ok((Vec::new(), Vec::new()));
    };
    let damaged = || {
        Error::new("its name table is damaged or was removed. Pass the file as the linker wrote it")
    };
    let words = sites.data().map_err(|_| damaged())?;
    let mut texts = vec![Vec::new(); words.len() / 4];
    for section in file.sections().filter(|section| section.name() == Ok(".tracecore.text")) {
        let mut rest = section.data().map_err(|_| damaged())?;
        while let Some(address) = rest.split_off(..if file.is_64() { 8 } else { 4 }) {
            let (_, after) = postcard::take_from_bytes::<SiteText>(rest).map_err(|_| damaged())?;
            let index = little_endian(address).wrapping_sub(sites.address()) / 4;
            if let Some(text) = usize::try_from(index).ok().and_then(|index| texts.get_mut(index)) {
                *text = rest[..rest.len() - after.len()].to_vec();
            }
            rest = after;
        }
    }
    // Each word is the hash of its text, or that text itself, so the identity vouches for every name.
    let mut index = 0;
    while let Some(text) = texts.get_mut(index) {
        let rest = &words[4 * index..];
        index += if rest.starts_with(&crc32fast::hash(text).to_le_bytes()) {
            1
        } else {
            let (own, length) = c_site(rest).ok_or_else(damaged)?;
            *text = own;
            length.div_ceil(4)
        };
    }
    Ok((words.to_vec(), texts))
}

/// The encoded text of the C site that `bytes` begin with, and how many bytes that site takes.
fn c_site(bytes: &[u8]) -> Option<(Vec<u8>, usize)> {
    let (&[b't', b'C', kind, 0, ref line @ ..], strings) = bytes.split_first_chunk::<8>()? else {
        return None;
    };
    let parts: Vec<_> = strings.splitn(4, |&byte| byte == 0).collect();
    let [name, arguments, file, after] = parts[..] else { return None };
    let [name, arguments, file] = [name, arguments, file].map(String::from_utf8_lossy);
    let line = u32::from_le_bytes(*line);
    let text =
        SiteText { kind, name: &name, domain: "default", arguments: &arguments, file: &file, line };
    Some((postcard::to_extend(&text, Vec::new()).ok()?, bytes.len() - after.len()))
}
