//! The name table in a firmware's ELF file.

use super::logs::Strings;
use super::places::Places;
use crate::error::{Error, Result, fail};
use crate::trace::bytes::little_endian;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind};
use std::ops::Range;
use std::sync::Arc;
use tracecore::wire::SiteText;

/// The names of one build of the firmware.
#[derive(Clone, Debug)]
pub struct Elf {
    pub(super) label: String,
    pub(super) identity: u32,
    /// Each site's encoded [`SiteText`], by index.
    pub(super) texts: Arc<[Vec<u8>]>,
    pub(super) places: Arc<Places>,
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
        let (identity, texts) = name_table(&file).map_err(|error| error.about(label))?;
        let is_ram = |section: &object::Section| {
            matches!(section.kind(), SectionKind::Data | SectionKind::UninitializedData)
        };
        Ok(Self {
            label: label.into(),
            identity,
            texts: texts.into(),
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
}

fn name_table(file: &object::File) -> Result<(u32, Vec<Vec<u8>>)> {
    // Linkers drop the section when it is empty.
    let Some(sites) = file.section_by_name("tracecore_sites") else {
        return Ok((crc32fast::hash(&[]), Vec::new()));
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
    // Each word is the hash of its text, so the identity vouches for every name.
    let (hashes, _) = words.as_chunks::<4>();
    if !texts.iter().zip(hashes).all(|(text, hash)| crc32fast::hash(text).to_le_bytes() == *hash) {
        return Err(damaged());
    }
    Ok((crc32fast::hash(words), texts))
}
