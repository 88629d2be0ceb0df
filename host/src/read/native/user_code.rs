//! Names the functions in profiler samples of user mode.
//!
//! Different user programs occupy the same addresses, so a pc alone does not say which ELF to look in. That is chosen
//! by the running task's *image*, the name of the program that it runs, or else by the task's own name.

use super::Elf;
use super::addresses::frames_of;
use crate::trace::catalog::{Catalog, CoreId, FrameId, NameId, entry};
use crate::trace::event::{Event, Kind};
use crate::trace::objects::Place;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;

/// A name of this length or more may have been truncated by the kernel, so it also matches a file whose name begins
/// with it.
const SHORTEST_CUT_NAME: usize = 15;

pub(in crate::read) struct UserCode {
    elves: Vec<Elf>,
    /// Each name that a task or an image has had, in any run.
    names: FxHashSet<NameId>,
    frames: FxHashMap<(Option<NameId>, u64), FrameId>,
    /// The state of each core, by core id. This and `tasks` are cleared at the end of each run.
    cores: Vec<Core>,
    tasks: FxHashMap<Place, Task>,
}

#[derive(Default)]
struct Core {
    task: u64,
    gaps: u64,
}

#[derive(Default)]
struct Task {
    name: Option<Given>,
    image: Option<Given>,
}

#[derive(Clone, Copy)]
struct Given {
    /// `None` once the task has ended.
    name: Option<NameId>,
    /// The core that recorded the name, and how many gaps that core had had by then.
    by: (CoreId, u64),
}

impl UserCode {
    pub(in crate::read) fn new(elves: Vec<Elf>) -> Self {
        Self {
            elves,
            names: FxHashSet::default(),
            frames: FxHashMap::default(),
            cores: Vec::new(),
            tasks: FxHashMap::default(),
        }
    }

    #[inline]
    pub(in crate::read) fn follow(&mut self, event: &mut Event, catalog: &mut Catalog) {
        match event.kind {
            Kind::TaskSwitch { task, .. } | Kind::State { task, .. } => {
                entry(&mut self.cores, event.core.0).task = task
            }
            Kind::Gap { .. } => entry(&mut self.cores, event.core.0).gaps += 1,
            Kind::TaskName { task, name, is_repeat } => {
                self.give(event.core, task, |own| &mut own.name, (Some(name), is_repeat), catalog)
            }
            Kind::ImageName { task, name, is_repeat } => {
                self.give(event.core, task, |own| &mut own.image, (Some(name), is_repeat), catalog)
            }
            Kind::TaskStop { task, is_end: true } => {
                self.give(event.core, task, |own| &mut own.name, (None, false), catalog);
                self.give(event.core, task, |own| &mut own.image, (None, false), catalog);
            }
            Kind::UserSample(pc) => {
                let frame = self.frame(event.core, pc, catalog);
                event.kind = Kind::Sample { is_in_sampler: true, is_late: false, frame, pc };
            }
            Kind::RunEnd(_) => {
                self.cores.clear();
                self.tasks.clear();
            }
            _ => {}
        }
    }

    fn give(
        &mut self,
        core: CoreId,
        task: u64,
        field: fn(&mut Task) -> &mut Option<Given>,
        (name, is_repeat): (Option<NameId>, bool),
        catalog: &Catalog,
    ) {
        let gaps = entry(&mut self.cores, core.0).gaps;
        let known = field(self.tasks.entry((catalog[core].device, task)).or_default());
        // Each core's ring repeats the last name that this core gave, which may be out of date if another core has
        // renamed the task. So a repeat counts only if no name is known, or if the known name is from the same core
        // and that core has lost events since.
        if !is_repeat || known.is_none_or(|Given { by, .. }| by.0 == core && by.1 < gaps) {
            *known = Some(Given { name, by: (core, gaps) });
            self.names.extend(name);
        }
    }

    fn frame(&mut self, core: CoreId, pc: u64, catalog: &mut Catalog) -> FrameId {
        let task = self.tasks.get(&(catalog[core].device, entry(&mut self.cores, core.0).task));
        let image =
            task.and_then(|own| [own.image, own.name].into_iter().find_map(|own| own?.name));
        *self.frames.entry((image, pc)).or_insert_with(|| {
            let name = image.map(|own| &catalog[own]);
            let elf = name.and_then(|name| elf_of(&self.elves, name));
            let places = elf.map(|elf| elf.places.functions(pc)).unwrap_or_default();
            frames_of(places, pc, &format!("{}: ", name.unwrap_or("user")), None, catalog)
        })
    }

    /// Whether any task has had `elf` as its image.
    pub(in crate::read) fn uses(&self, elf: &Elf, catalog: &Catalog) -> bool {
        self.names.iter().any(|&name| is_image(elf, &catalog[name], true))
    }
}

/// The ELF of the program called `image`. An exact match is preferred to a file whose name only begins with `image`.
fn elf_of<'a>(elves: &'a [Elf], image: &str) -> Option<&'a Elf> {
    let find = |may_be_cut| elves.iter().find(|elf| is_image(elf, image, may_be_cut));
    find(false).or_else(|| find(true))
}

/// Whether `elf` is the program called `image`. Folders, leading `_` and a trailing `.elf` are ignored in both.
fn is_image(elf: &Elf, image: &str, may_be_cut: bool) -> bool {
    fn bare(path: &str) -> &str {
        let name = Path::new(path).file_name().and_then(|own| own.to_str()).unwrap_or(path);
        name.trim_start_matches('_').trim_end_matches(".elf")
    }
    let (file, image) = (bare(&elf.label), bare(image));
    file == image || (may_be_cut && image.len() >= SHORTEST_CUT_NAME && file.starts_with(image))
}
