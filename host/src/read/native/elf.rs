//! Reads a firmware's ELF file: the table of its tracepoints' names, and where its code, its data and its rings are.

use super::awaits::Tasks;
use super::logs::Strings;
use super::places::Places;
use super::symbols::Symbols;
use super::v1;
use crate::error::{Error, Result, fail};
use crate::trace::bytes::little_endian;
use crate::trace::code::Code;
use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind};
use std::ops::Range;
use std::sync::Arc;
use tracecore_wire::{SiteText, frame};

/// The names of one build of the firmware.
#[derive(Clone, Debug)]
pub struct Elf {
    pub(crate) label: String,
    /// The contents of the section `tracecore_sites`. Their hash is the build's identity.
    words: Arc<[u8]>,
    /// Each site's encoded [`SiteText`], by index.
    pub(super) texts: Arc<[Vec<u8>]>,
    pub(super) places: Arc<Places>,
    pub(super) symbols: Arc<Symbols>,
    /// The address of the first site.
    pub(super) anchor: Option<u64>,
    /// Whether the program may run at other addresses than the ELF's, as a 64-bit kernel or a position-independent
    /// program may.
    pub(super) may_move: bool,
    code: Vec<Range<u64>>,
    is_arm: bool,
    /// The address ranges of the recorder's rings, by their symbols.
    pub(crate) rings: Vec<Range<u64>>,
    pub(super) log_strings: Option<Arc<Strings>>,
    /// The address ranges of the static data.
    pub(crate) ram: Vec<Range<u64>>,
    pub(crate) rtt_block: Option<u64>,
    /// `None` unless the firmware has Embassy's tasks, and debug information for their types.
    pub(crate) tasks: Option<Arc<Tasks>>,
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
            // A section for the stack or the heap may cover all the rest of RAM, and holds no statics.
            let is_free =
                section.name().is_ok_and(|name| name.contains("stack") || name.contains("heap"));
            matches!(section.kind(), SectionKind::Data | SectionKind::UninitializedData) && !is_free
        };
        let is_code = |section: &object::Section| section.kind() == SectionKind::Text;
        let range_of = |section: object::Section| {
            section.address()..section.address().saturating_add(section.size())
        };
        // Only full debug information has the fields of a future.
        let strings = file.section_by_name(".debug_str").and_then(|section| section.data().ok());
        let has_futures =
            || memchr::memmem::find(strings.unwrap_or_default(), b"__awaitee").is_some();
        let symbols = Arc::new(Symbols::new(&file));
        let has_tasks = symbols.has_tasks() && has_futures();
        let elf = Self {
            label: label.into(),
            words: words.into(),
            texts: texts.into(),
            symbols,
            anchor: (file.section_by_name("tracecore_sites").map(|sites| sites.address()))
                .or(file.symbol_by_name("__start_tracecore_sites").map(|start| start.address())),
            may_move: file.is_64() || file.kind() == ObjectKind::Dynamic,
            code: file.sections().filter(is_code).map(range_of).collect(),
            is_arm: file.architecture() == Architecture::Arm,
            rings: file.symbols().filter_map(rings_of).collect(),
            log_strings: file
                .section_by_name(".defmt")
                .and_then(|_| Strings::parse(&contents))
                .map(Arc::new),
            ram: file.sections().filter(is_ram).map(range_of).collect(),
            rtt_block: file.symbol_by_name("_SEGGER_RTT").map(|symbol| symbol.address()),
            places: Arc::new(Places::new(contents)),
            tasks: None,
        };
        let tasks = || Tasks::new(elf.places.clone(), elf.symbols.clone(), &elf.ram, &elf.rings);
        Ok(Self { tasks: has_tasks.then(|| Arc::new(tasks())), ..elf })
    }

    /// The build's identity, as a capture of this format version states it.
    pub(super) fn identity(&self, version: u8) -> u32 {
        if version == 1 { v1::packet::check(&self.words) } else { frame::xxh32(&self.words) }
    }

    /// The name of the function that begins exactly at `address`. It is for imported traces, which do not say which
    /// build they are of.
    pub(in crate::read) fn function_at(&self, address: u64) -> Option<String> {
        self.places.symbol(address & !1).filter(|(_, offset)| *offset == 0).map(|(name, _)| name)
    }

    /// The static variable that holds `address`, with the offset if that is not its start.
    pub(in crate::read) fn variable_at(&self, address: u64) -> Option<String> {
        let (name, offset) = self.places.symbol(address)?;
        Some(if offset == 0 { name } else { format!("{name}+{offset:#x}") })
    }

    pub(super) fn is_thumb_code(&self, address: u64) -> bool {
        self.is_arm && self.has_code_at(address)
    }

    pub(super) fn has_code_at(&self, address: u64) -> bool {
        self.code.iter().any(|code| code.contains(&address))
    }

    /// The program's code, and where its pc lies among a thread's registers. `None` unless the program is
    /// position-independent.
    pub(crate) fn movable_code(&self) -> Option<Code> {
        let file = object::File::parse(self.places.elf()).ok()?;
        let (register, bytes) = match file.architecture() {
            _ if file.kind() != ObjectKind::Dynamic => return None,
            Architecture::Arm => (15, 4),
            Architecture::Riscv32 => (32, 4),
            Architecture::Riscv64 | Architecture::Aarch64 => (32, 8),
            Architecture::X86_64 => (16, 8),
            _ => return None,
        };
        let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
        Some(Code {
            sections: code
                .filter_map(|own| Some((own.address(), own.data().ok()?.into())))
                .collect(),
            pc_in_registers: register * bytes..(register + 1) * bytes,
        })
    }

    /// The bytes of the whole file.
    pub(crate) fn contents(&self) -> &[u8] {
        self.places.elf()
    }

    /// Whether tracecore is linked into this program, as it is into a traced kernel but not into that kernel's user
    /// programs.
    pub(crate) fn has_recorder(&self) -> bool {
        self.anchor.is_some()
    }
}

/// The memory of one of the statics that `recorder!` declares, if it is large enough for a ring.
fn rings_of(symbol: object::Symbol) -> Option<Range<u64>> {
    let name = symbol.name().ok()?;
    let is_ours =
        ["__RINGS", "__RETAINED"].iter().any(|own| name.contains(own)) && symbol.size() >= 512;
    is_ours.then(|| symbol.address()..symbol.address().saturating_add(symbol.size()))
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
    // Check every text against the table. A Rust site's word is the CRC-32 of its text, and a C site has its text in
    // the table itself. The identity is a hash of the table, so a matching identity then proves every name right.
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
    let (&[b't', b'C', kind, has_domain @ (0 | 1), ref line @ ..], mut rest) =
        bytes.split_first_chunk::<8>()?
    else {
        return None;
    };
    let mut string = || {
        let with_end = rest.split_off(..=memchr::memchr(0, rest)?)?;
        Some(String::from_utf8_lossy(&with_end[..with_end.len() - 1]))
    };
    let (name, arguments) = (string()?, string()?);
    let domain = if has_domain == 1 { string()?.to_lowercase() } else { "default".into() };
    let (file, line) = (string()?, u32::from_le_bytes(*line));
    let text =
        SiteText { kind, name: &name, domain: &domain, arguments: &arguments, file: &file, line };
    Some((postcard::to_extend(&text, Vec::new()).ok()?, bytes.len() - rest.len()))
}
