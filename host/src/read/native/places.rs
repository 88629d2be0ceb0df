//! Addresses of code, to functions and source lines.

use addr2line::gimli;
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Debug, Default)]
pub(super) struct Place {
    pub(super) function: Option<String>,
    pub(super) file: Option<String>,
    pub(super) line: Option<u32>,
}

#[derive(Debug)]
pub(super) struct Places {
    elf: Vec<u8>,
    /// Reading debug information is slow, and a board in a boot loop faults at one place many times.
    found: Mutex<FxHashMap<(u64, u64), Place>>,
}

impl Places {
    pub(super) fn new(elf: Vec<u8>) -> Self {
        Self { elf, found: Mutex::default() }
    }

    /// `anchor` is where the table of sites was at run time.
    pub(super) fn find(&self, pc: u64, anchor: u64) -> Place {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        found
            .entry((pc, anchor))
            .or_insert_with(|| self.look_up(pc, anchor).unwrap_or_default())
            .clone()
    }

    fn look_up(&self, pc: u64, anchor: u64) -> Option<Place> {
        let file = object::File::parse(&*self.elf).ok()?;
        // A program is moved by whole pages. Any other difference means other code with the same tracepoints.
        let moved = file
            .section_by_name("tracecore_sites")
            .map_or(0, |sites| anchor.wrapping_sub(sites.address()));
        let pc = moved.is_multiple_of(4096).then(|| pc.wrapping_sub(moved))?;
        let symbols = file.symbol_map();
        // A Thumb function's symbol is odd.
        let symbol = symbols.containing(pc | 1).or(symbols.containing(pc));
        let named =
            symbol.map(|symbol| addr2line::demangle_auto(symbol.name().into(), None).into());
        let place = from_debug_information(&file, pc).unwrap_or_default();
        Some(Place { function: place.function.or(named), ..place })
    }
}

fn from_debug_information(file: &object::File, pc: u64) -> Option<Place> {
    let section = |id: gimli::SectionId| {
        let bytes = file
            .section_by_name(id.name())
            .and_then(|section| section.data().ok())
            .unwrap_or_default();
        Ok::<_, gimli::Error>(gimli::EndianSlice::new(bytes, gimli::LittleEndian))
    };
    let debug = addr2line::Context::from_dwarf(gimli::Dwarf::load(section).ok()?).ok()?;
    let (mut frames, mut place) = (debug.find_frames(pc).skip_all_loads().ok()?, None);
    // The innermost is often an inlined function of the standard library, which tells nobody much.
    while let Some(frame) = frames.next().ok()? {
        let (file, line) =
            frame.location.map_or((None, None), |location| (location.file, location.line));
        let function = frame.function.and_then(|function| Some(function.demangle().ok()?.into()));
        place = Some(Place { function, file: file.map(|file| short(file.as_ref())), line });
        if !file.is_some_and(|file| file.contains("/library/core/")) {
            break;
        }
    }
    place
}

/// From the folder that holds `src`, as a tracepoint's file is given.
pub(super) fn short(file: &Path) -> String {
    let parts: Vec<_> = file.iter().collect();
    let first =
        parts.iter().rposition(|part| *part == "src").map_or(0, |index| index.saturating_sub(1));
    PathBuf::from_iter(&parts[first..]).display().to_string()
}
