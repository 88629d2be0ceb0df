//! Looks up addresses in an ELF: functions and source lines for code, and names for variables. The symbols and the
//! debug information are parsed once, at the first look-up.

use object::{Architecture, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Clone, Debug, Default)]
pub(super) struct Place {
    pub(super) function: Option<String>,
    pub(super) file: Option<String>,
    pub(super) line: Option<u32>,
}

pub(super) struct Places {
    elf: Vec<u8>,
    tables: Mutex<Option<Tables>>,
}

#[derive(Default)]
struct Tables {
    /// Each symbol's addresses and mangled name, in the order of the addresses.
    symbols: Vec<(Range<u64>, String)>,
    debug: Option<addr2line::Context<gimli::EndianArcSlice<gimli::LittleEndian>>>,
}

impl Places {
    pub(super) fn new(elf: Vec<u8>) -> Self {
        Self { elf, tables: Mutex::default() }
    }

    /// The function at `pc`, and then each that it is inlined in. Empty if the ELF has no code there.
    pub(super) fn functions(&self, pc: u64) -> Vec<Place> {
        self.with_tables(|tables| {
            // Ask the symbols first. Debug information also describes functions that the linker has dropped, as if
            // they lay at address 0.
            let Some((name, offset)) = tables.symbol(pc) else { return Vec::new() };
            let mut places = tables.inlined(pc, pc - offset).unwrap_or_default();
            if places.is_empty() {
                places.push(Place::default());
            }
            if let Some(outermost) = places.last_mut() {
                outermost.function = Some(name);
            }
            places
        })
    }

    /// The function or variable at `address`, with any offset in it.
    pub(super) fn symbol(&self, address: u64) -> Option<(String, u64)> {
        self.with_tables(|tables| tables.symbol(address))
    }

    /// `name` or `name+0x10`, without the crate that begins a Rust path, or the parts that a macro has added.
    pub(super) fn variable(&self, address: u64) -> Option<String> {
        let (path, offset) = self.symbol(address)?;
        let parts = path.split_once("::").map_or(&*path, |(_, rest)| rest).split("::");
        // `trace_rtic` keeps a static for each shared resource in a module `__tracecore_locks`. Only the part of the
        // path after that module is the resource's name.
        let is_of_rtic = path.contains("::__tracecore_locks::");
        let parts = parts
            .skip_while(|&part| is_of_rtic && part != "__tracecore_locks")
            .skip(is_of_rtic.into());
        // Embassy moves a task's body into `__NAME_task::__NAME_task_inner_function::{{closure}}`.
        let parts =
            parts.filter(|part| !part.ends_with("_inner_function") && !part.starts_with('{'));
        let task_of = |part| str::strip_prefix(part, "__")?.strip_suffix("_task");
        let name = parts.map(|part| task_of(part).unwrap_or(part)).collect::<Vec<_>>().join("::");
        Some(if offset == 0 { name } else { format!("{name}+{offset:#x}") })
    }

    pub(super) fn elf(&self) -> &[u8] {
        &self.elf
    }

    fn with_tables<T>(&self, ask: impl FnOnce(&Tables) -> T) -> T {
        let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        let parse = || object::File::parse(&*self.elf).map(|file| Tables::of(&file));
        ask(tables.get_or_insert_with(|| parse().unwrap_or_default()))
    }
}

impl fmt::Debug for Places {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Places").finish_non_exhaustive()
    }
}

/// Address ranges for assembly routines whose symbols have no size, such as a system call's stub. Each is taken to
/// last until the next symbol in `sized`, which holds the symbols that do have a size, in order.
fn labels(file: &object::File, sized: &[(Range<u64>, String)]) -> Vec<(Range<u64>, String)> {
    let label = |symbol: object::Symbol| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let is_label =
            symbol.size() == 0 && symbol.is_global() && section.kind() == SectionKind::Text;
        let start = symbol.address() & !u64::from(file.architecture() == Architecture::Arm);
        let (before, after) =
            sized.split_at(sized.partition_point(|(range, _)| range.start <= start));
        if !is_label || before.last().is_some_and(|(range, _)| range.contains(&start)) {
            return None;
        }
        let section_end = section.address().saturating_add(section.size());
        let end = after.first().map_or(section_end, |(range, _)| range.start.min(section_end));
        Some((start..end, symbol.name().ok()?.to_owned())).filter(|_| start < end)
    };
    // A range may run on over the next label. That does no harm, since a look-up takes the latest start.
    file.symbols().filter_map(label).collect()
}

impl Tables {
    fn of(file: &object::File) -> Self {
        let entry = |symbol: object::Symbol| {
            // The address in a Thumb function's symbol has bit 0 set.
            let is_thumb =
                symbol.kind() == SymbolKind::Text && file.architecture() == Architecture::Arm;
            let start = symbol.address() & !u64::from(is_thumb);
            let is_wanted =
                symbol.size() > 0 && [SymbolKind::Text, SymbolKind::Data].contains(&symbol.kind());
            let name = symbol.name().ok().filter(|_| is_wanted && symbol.is_definition())?;
            Some((start..start.saturating_add(symbol.size()), name.to_owned()))
        };
        let is_loaded = |symbol: &object::Symbol| {
            let section =
                symbol.section_index().and_then(|index| file.section_by_index(index).ok());
            section.is_some_and(|own| !own.name().is_ok_and(|name| name.starts_with(".defmt")))
        };
        let mut symbols: Vec<_> = file.symbols().filter(is_loaded).filter_map(entry).collect();
        symbols.sort_by_key(|(range, _)| range.start);
        symbols.extend(labels(file, &symbols));
        symbols.sort_by_key(|(range, _)| range.start);
        let section = |id: gimli::SectionId| {
            let bytes = file.section_by_name(id.name()).and_then(|section| section.data().ok());
            let bytes = Arc::from(bytes.unwrap_or_default());
            Ok::<_, gimli::Error>(gimli::EndianArcSlice::new(bytes, gimli::LittleEndian))
        };
        let debug = gimli::Dwarf::load(section).and_then(addr2line::Context::from_dwarf).ok();
        Self { symbols, debug }
    }

    fn symbol(&self, address: u64) -> Option<(String, u64)> {
        let after = self.symbols.partition_point(|(range, _)| range.start <= address);
        let (range, name) =
            self.symbols[..after].last().filter(|(range, _)| range.contains(&address))?;
        // GCC marks the copies that it has specialised, as in `parse.constprop.0`.
        let name = if name.starts_with(['_', '.']) { name } else { name.split('.').next()? };
        Some((addr2line::demangle_auto(name.into(), None).into(), address - range.start))
    }

    /// The function at `pc`, and then each that it is inlined in, by the debug information. `start` is the address of
    /// the symbol that holds `pc`.
    fn inlined(&self, pc: u64, start: u64) -> Option<Vec<Place>> {
        let unit = self.debug.as_ref()?.find_dwarf_and_unit(pc).skip_all_loads()?;
        let begins_at_zero = |offset| {
            let low = unit.entry(offset).ok()?.attr_value(gimli::DW_AT_low_pc)?;
            Some(unit.attr_address(low).ok()?? <= 1)
        };
        let mut frames = self.debug.as_ref()?.find_frames(pc).skip_all_loads().ok()?;
        let mut places = Vec::new();
        // Functions of Rust's `core` library are left out, since their lines tell a user little. One is kept only if
        // it is the outermost.
        let mut library = None;
        while let Some(frame) = frames.next().ok()? {
            // The debug information of a function that the linker has dropped begins at address 0, and so may overlap
            // real code. It must not be believed there.
            if start > 0 && frame.dw_die_offset.and_then(begins_at_zero) == Some(true) {
                return None;
            }
            let (file, line) = frame.location.map_or((None, None), |own| (own.file, own.line));
            let function = frame.function.and_then(|own| Some(own.demangle().ok()?.into()));
            let place = Place { function, file: file.map(|file| short(file.as_ref())), line };
            library = None;
            if file.is_some_and(|file| file.contains("/library/core/")) {
                library = Some(place);
            } else {
                places.push(place);
            }
        }
        places.extend(library);
        Some(places)
    }
}

/// Shortens a path to begin at the folder that holds `src`, as in `app/src/main.rs`, which is how a tracepoint's file
/// is given. An absolute path with no `src` keeps its last three parts.
pub(super) fn short(file: &Path) -> String {
    let parts: Vec<_> = file.iter().collect();
    let holder = parts.iter().rposition(|part| *part == "src").map(|index| index.saturating_sub(1));
    let first =
        holder.unwrap_or(if file.is_absolute() { parts.len().saturating_sub(3) } else { 0 });
    PathBuf::from_iter(&parts[first..]).display().to_string()
}
