//! Turns the addresses that a program records into the names of functions and variables.
//!
//! An ELF is used only if it is of the very build that ran, since another build's ELF would give wrong names. Without
//! one, addresses are shown as numbers. The test is the *anchor*, the run-time address of the table of sites, which
//! the recorder sends in its setup.

use super::Elf;
use super::places::Place;
use crate::trace::catalog::{Catalog, Frame, FrameId, Role, Site, SiteId};
use crate::trace::warning::Code;
use rustc_hash::FxHashMap;

/// A system call's operand below this is the call's number. Any other operand is its handler's address.
const SYSTEM_CALL_NUMBERS: u64 = 4096;
/// A function with one of these in its name only takes a lock or masks interrupts for its caller, so the caller is
/// reported instead.
const GO_BETWEENS: [&str; 3] =
    ["tracecore_here", "critical_section::", "embassy_sync::blocking_mutex::"];

#[derive(Default)]
pub(super) struct Addresses {
    /// The ELFs that have the same tracepoints as the running program. There may be several, since all boot stages
    /// with no tracepoints match each other.
    elves: Vec<Elf>,
    /// Where the table of sites is at run time.
    anchor: Option<u64>,
    /// The index in `elves` of the very build that ran, and its load offset: a run-time address less the ELF's.
    build: Option<(usize, u64)>,
    frames: FxHashMap<(u64, Option<FrameId>), FrameId>,
    functions: FxHashMap<u64, SiteId>,
    callers: FxHashMap<u64, FrameId>,
    system_calls: FxHashMap<u64, SiteId>,
}

impl Addresses {
    pub(super) fn new(elves: Vec<Elf>) -> Self {
        Self { elves, ..Self::default() }
    }

    /// Takes the anchor from a setup, and chooses the ELF that fits it. `is_whole` is false for format 1, which sends
    /// only the anchor's low 32 bits.
    #[inline(always)]
    pub(super) fn place_at(&mut self, anchor: u64, is_whole: bool) {
        if self.anchor.replace(anchor) != Some(anchor) {
            self.take_build(self.find_build(anchor, is_whole));
        }
    }

    fn take_build(&mut self, build: Option<(usize, u64)>) {
        self.build = build;
        self.frames.clear();
        self.functions.clear();
        self.callers.clear();
        self.system_calls.clear();
    }

    /// The index of the ELF that fits `anchor`, and its load offset. A relocatable program is moved by whole pages,
    /// so any other difference between the anchors means different code that has the same tracepoints.
    fn find_build(&self, anchor: u64, is_whole: bool) -> Option<(usize, u64)> {
        let moves = || {
            let moved =
                |(index, elf): (usize, &Elf)| Some((index, anchor.wrapping_sub(elf.anchor?)));
            self.elves.iter().enumerate().filter_map(moved)
        };
        let stands_still =
            |&(_, moved): &(usize, u64)| moved == 0 || (!is_whole && moved as u32 == 0);
        let may_move = |index: usize| {
            self.elves[index].may_move || self.build.is_some_and(|(known, _)| known == index)
        };
        let moved =
            || moves().find(|&(index, moved)| may_move(index) && moved.is_multiple_of(4096));
        moves().find(stands_still).or_else(moved)
    }

    /// The ELF of the very build that ran. If an ELF has the same tracepoints but other addresses, this warns and
    /// returns `None`.
    pub(super) fn same_build(&self, catalog: &mut Catalog) -> Option<&Elf> {
        if let (Some(elf), None) = (self.elves.first(), self.build) {
            catalog.warnings.add(Code::OTHER_BUILD, || {
                format!(
                    "{} has the capture's tracepoints, but is stripped or of another build, so it names no \
                     task, handler, function or log message. Pass the very ELF that was flashed, for each stage",
                    elf.label
                )
            });
        }
        Some(&self.elves[self.build?.0])
    }

    /// The function and the source line of a fault at `pc`. A fault's record carries its own `anchor`, which is used
    /// in place of the setup's.
    pub(super) fn place(&self, pc: u64, anchor: u64) -> Place {
        let find = || {
            let (index, moved) = self.find_build(anchor, true)?;
            self.elves[index].places.functions(pc.wrapping_sub(moved)).into_iter().next()
        };
        find().unwrap_or_default()
    }

    fn functions(&self, pc: u64, catalog: &mut Catalog) -> Vec<Place> {
        if self.elves.is_empty() {
            let advice = || {
                "functions are shown by address. For their names, pass the firmware with --elf"
                    .into()
            };
            catalog.warnings.add(Code::NO_NAMES, advice);
        }
        match (self.same_build(catalog), self.build) {
            (Some(elf), Some((_, moved))) => elf.places.functions(pc.wrapping_sub(moved)),
            _ => Vec::new(),
        }
    }

    /// The stack frame of the innermost function at `pc`. Its parents are the functions that it is inlined in, and
    /// then `caller`.
    #[inline(always)]
    pub(super) fn frame(
        &mut self,
        pc: u64,
        caller: Option<FrameId>,
        catalog: &mut Catalog,
    ) -> FrameId {
        match self.frames.get(&(pc, caller)) {
            Some(&frame) => frame,
            None => self.first_frame(pc, caller, catalog),
        }
    }

    fn first_frame(&mut self, pc: u64, caller: Option<FrameId>, catalog: &mut Catalog) -> FrameId {
        let frame = frames_of(self.functions(pc, catalog), pc, "", caller, catalog);
        *self.frames.entry((pc, caller)).or_insert(frame)
    }

    /// The frame of the call instruction whose return address is `address`.
    pub(super) fn call(
        &mut self,
        address: u64,
        caller: Option<FrameId>,
        catalog: &mut Catalog,
    ) -> FrameId {
        // Clear the Thumb bit, and step back into the call. The return address itself may be on the next source line.
        self.frame((address & !1).wrapping_sub(1), caller, catalog)
    }

    /// As `call`, for the code that took a lock or masked interrupts. It skips the wrappers in `GO_BETWEENS`.
    pub(super) fn caller(&mut self, address: u64, catalog: &mut Catalog) -> FrameId {
        if let Some(&frame) = self.callers.get(&address) {
            return frame;
        }
        let mut frame = self.call(address, None, catalog);
        let name = |frame: FrameId| catalog.function_name(frame);
        let outer = |frame: FrameId| catalog[frame].caller.unwrap_or(frame);
        // `tracecore::caller()` returns an address inside its own `address_here`, both inlined in the function that
        // asks who its caller is. So three frames are skipped: `address_here`, `caller` and that function.
        if name(frame).ends_with("address_here") && name(outer(frame)).ends_with("caller") {
            frame = outer(outer(outer(frame)));
        }
        while outer(frame) != frame && GO_BETWEENS.iter().any(|own| name(frame).contains(own)) {
            frame = outer(frame);
        }
        *self.callers.entry(address).or_insert(frame)
    }

    pub(super) fn system_call(&mut self, call: u64, catalog: &mut Catalog) -> SiteId {
        if let Some(&site) = self.system_calls.get(&call) {
            return site;
        }
        let name = match call {
            ..SYSTEM_CALL_NUMBERS => format!("system call {call}"),
            _ => {
                self.check_that_function_begins_at(call & !1);
                let handler =
                    self.functions(call & !1, catalog).pop().and_then(|place| place.function);
                handler.unwrap_or_else(|| format!("system call {call:#x}"))
            }
        };
        *self.system_calls.entry(call).or_insert(catalog.trap(Role::SystemCall, Some(&name)))
    }

    /// Stops using the ELF if `address`, where a handler must begin, is in the middle of one of its functions. The
    /// anchor alone can miss a wrong ELF: a kernel aligns its sections to pages, so two builds can have the same
    /// anchor.
    fn check_that_function_begins_at(&mut self, address: u64) {
        let Some((index, moved)) = self.build else { return };
        let (elf, address) = (&self.elves[index], address.wrapping_sub(moved));
        if elf.has_code_at(address) && elf.places.symbol(address).is_some_and(|own| own.1 != 0) {
            self.elves[index].anchor = None;
            self.take_build(None);
        }
    }

    pub(super) fn has_code_at(&self, pc: u64) -> bool {
        self.build
            .is_some_and(|(index, moved)| self.elves[index].has_code_at(pc.wrapping_sub(moved)))
    }

    /// The site of the spans of the function that begins at `address`.
    pub(super) fn function(&mut self, address: u64, catalog: &mut Catalog) -> SiteId {
        if let Some(&site) = self.functions.get(&address) {
            return site;
        }
        let place = self.functions(address & !1, catalog).pop().unwrap_or_default();
        let text = place.function.clone().unwrap_or_else(|| format!("{address:#x}"));
        let (site, domain) = (catalog.add_site(&text, None), Some(catalog.name("function")));
        let (name, source) = (catalog[site].name, source_of(&place));
        catalog.describe_site(
            site,
            Site { name, domain, labels: Vec::new(), source, role: Role::Plain, whole: site },
        );
        *self.functions.entry(address).or_insert(site)
    }

    /// The name of the static variable at `address`. An address inside a static called `heap` gives `None`, since
    /// that name says nothing about the object which was allocated there.
    pub(super) fn variable(&self, address: u64) -> Option<String> {
        let (index, moved) = self.build?;
        let (elf, address) = (&self.elves[index], address.wrapping_sub(moved));
        let is_static = elf.ram.iter().any(|range| range.contains(&address));
        let name = is_static.then(|| elf.places.variable(address))??;
        let is_in_heap = name.contains('+') && name.to_lowercase().contains("heap");
        (!is_in_heap).then_some(name)
    }

    /// `name`, `name+0x10`, or else the address.
    pub(super) fn symbol(&self, address: u64) -> String {
        let find = || {
            let (index, moved) = self.build?;
            let elf = &self.elves[index];
            let (name, offset) = elf.places.symbol(address.wrapping_sub(moved))?;
            // A pointer to a Thumb function is odd.
            let is_start = offset == 0 || (offset == 1 && elf.is_thumb_code(address));
            Some(if is_start { name } else { format!("{name}+{offset:#x}") })
        };
        find().unwrap_or_else(|| format!("{address:#x}"))
    }
}

/// Adds a frame for each of `places`, which are the functions at `pc` from the innermost outwards, and returns the
/// innermost frame. `prefix` is put before each function's name.
pub(super) fn frames_of(
    mut places: Vec<Place>,
    pc: u64,
    prefix: &str,
    caller: Option<FrameId>,
    catalog: &mut Catalog,
) -> FrameId {
    let mut add = |place: Place, caller| {
        let source = source_of(&place).map(|source| catalog.name(&source));
        let function = place.function.unwrap_or_else(|| format!("{pc:#x}"));
        let function = catalog.name(&format!("{prefix}{function}"));
        catalog.frame(Frame { function, source, caller })
    };
    let mut frame = add(places.pop().unwrap_or_default(), caller);
    while let Some(inlined) = places.pop() {
        frame = add(inlined, Some(frame));
    }
    frame
}

fn source_of(place: &Place) -> Option<String> {
    Some(format!("{}:{}", place.file.as_ref()?, place.line?))
}
