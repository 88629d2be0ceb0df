//! Names, sites and cores. Events refer to them by index, which keeps events small.

use super::limits::Limit;
use super::warning::Warnings;
use crate::error::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::num::NonZeroU32;
use std::ops::Index;
use std::rc::Rc;

/// Equal names have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct NameId(pub(crate) u32);

impl NameId {
    /// The labels of the arguments that tie a flow to an event.
    pub(crate) const FLOW_START: Self = Self(0);
    pub(crate) const FLOW_END: Self = Self(1);
    /// The label of the word for how a transaction failed.
    pub(crate) const ERROR: Self = Self(2);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SiteId(u32);

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub(crate) struct CoreId(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FrameId(NonZeroU32);

/// A place in a function, as it was reached from its callers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub(crate) function: NameId,
    /// `file:line`.
    pub(crate) source: Option<NameId>,
    pub(crate) caller: Option<FrameId>,
}

/// One tracepoint in the source.
pub(crate) struct Site {
    pub(crate) name: NameId,
    pub(crate) domain: Option<NameId>,
    pub(crate) labels: Vec<NameId>,
    /// `file:line`.
    pub(crate) source: Option<String>,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Plain,
    /// Its handler is a task.
    Task,
    /// Its spans are transactions.
    Bus,
    /// Its instants measure what an event costs.
    Probe,
}

/// Where events happen: a CPU, or a thread that an operating system preempts unseen.
pub(crate) struct Core {
    pub(crate) name: String,
    /// Task ids and interrupt numbers mean something only within a device.
    pub(crate) device: u32,
    /// Whether it is no CPU. A hosted program's lane passes from thread to thread.
    pub(crate) is_lane: bool,
    /// The name of its one thread, in another tool's trace.
    pub(crate) thread: Option<NameId>,
}

pub(crate) struct Catalog {
    names: Vec<Rc<str>>,
    name_ids: FxHashMap<Rc<str>, NameId>,
    sites: Vec<Site>,
    cores: Vec<Core>,
    core_ids: FxHashMap<(Option<u32>, u32, bool), CoreId>,
    lane_names: FxHashMap<(Option<u32>, String), u32>,
    threads: FxHashMap<(Option<u32>, NameId), CoreId>,
    /// By name and domain.
    named_sites: FxHashMap<(NameId, &'static str), SiteId>,
    /// The parts that `--group-by` has split a site into, and the other way round.
    groups: FxHashMap<(SiteId, NameId), SiteId>,
    grouped_from: FxHashMap<SiteId, SiteId>,
    frames: Vec<Frame>,
    frame_ids: FxHashMap<Frame, FrameId>,
    /// Of each recording that comes in several files: its device, and how many cores have come.
    recordings: FxHashMap<u64, (Option<u32>, u32)>,
    cpus: usize,
    longest_name: usize,
    /// Whether an input is another tool's, so that advice on our own hooks would not help.
    pub(crate) has_import: bool,
    pub(crate) warnings: Warnings,
}

impl Catalog {
    pub(crate) fn new() -> Self {
        Self {
            // Not in `name_ids`, so that a user's label of the same spelling is no flow.
            names: vec!["flow_start".into(), "flow_end".into(), "error".into()],
            name_ids: FxHashMap::default(),
            sites: Vec::new(),
            cores: Vec::new(),
            core_ids: FxHashMap::default(),
            lane_names: FxHashMap::default(),
            threads: FxHashMap::default(),
            named_sites: FxHashMap::default(),
            groups: FxHashMap::default(),
            grouped_from: FxHashMap::default(),
            frames: Vec::new(),
            frame_ids: FxHashMap::default(),
            recordings: FxHashMap::default(),
            cpus: 0,
            longest_name: 0,
            has_import: false,
            warnings: Warnings::default(),
        }
    }

    pub(crate) fn check_limits(&self) -> Result<()> {
        Limit::NAME_BYTES.check(self.longest_name)?;
        Limit::SITES.check(self.sites.len())?;
        Limit::CORES.check(self.cpus)?;
        Limit::THREADS.check(self.cores.len())
    }

    /// Holds a name that is still arriving to the limit too.
    pub(crate) fn note_name_length(&mut self, bytes: usize) {
        self.longest_name = self.longest_name.max(bytes);
    }

    pub(crate) fn name(&mut self, text: &str) -> NameId {
        if let Some(&id) = self.name_ids.get(text) {
            return id;
        }
        self.note_name_length(text.len());
        let (id, text) = (NameId(self.names.len() as u32), Rc::<str>::from(text));
        self.names.push(text.clone());
        self.name_ids.insert(text, id);
        id
    }

    /// A site that is known only by its name.
    pub(crate) fn add_site(&mut self, name: &str, domain: Option<NameId>) -> SiteId {
        let name = self.name(name);
        self.sites.push(Site { name, domain, labels: Vec::new(), source: None, role: Role::Plain });
        SiteId(self.sites.len() as u32 - 1)
    }

    /// Whether any site's name came with an event, so that a name which never came may still exist.
    pub(crate) fn has_run_time_sites(&self) -> bool {
        !self.named_sites.is_empty()
    }

    /// The one site of this name and domain.
    pub(crate) fn site(&mut self, name: &str, domain: &'static str) -> SiteId {
        let key = (self.name(name), domain);
        if let Some(&site) = self.named_sites.get(&key) {
            return site;
        }
        let domain = self.name(domain);
        let site = self.add_site(name, Some(domain));
        *self.named_sites.entry(key).or_insert(site)
    }

    /// The part of `site` that is called `name`.
    pub(crate) fn group(&mut self, site: SiteId, name: &str) -> SiteId {
        let key = (site, self.name(name));
        if let Some(&group) = self.groups.get(&key) {
            return group;
        }
        let group = self.add_site(name, self[site].domain);
        self.sites[group.0 as usize].source = self[site].source.clone();
        self.grouped_from.insert(group, site);
        *self.groups.entry(key).or_insert(group)
    }

    /// The site that `site` is a part of, or else itself.
    pub(crate) fn ungrouped(&self, site: SiteId) -> SiteId {
        self.grouped_from.get(&site).copied().unwrap_or(site)
    }

    pub(crate) fn has_groups(&self) -> bool {
        !self.groups.is_empty()
    }

    pub(crate) fn frame(&mut self, frame: Frame) -> FrameId {
        *self.frame_ids.entry(frame).or_insert_with(|| {
            self.frames.push(frame);
            FrameId(NonZeroU32::MIN.saturating_add(self.frames.len() as u32 - 1))
        })
    }

    /// `frame` and its callers, innermost first.
    pub(crate) fn call_stack(&self, frame: FrameId) -> impl Iterator<Item = &Frame> {
        std::iter::successors(Some(&self[frame]), |own| Some(&self[own.caller?]))
    }

    pub(crate) fn describe_site(&mut self, id: SiteId, site: Site) {
        self.sites[id.0 as usize] = site;
    }

    /// `device` is `None` if there is only one.
    pub(crate) fn core(&mut self, device: Option<u32>, number: u32, is_lane: bool) -> CoreId {
        *self.core_ids.entry((device, number, is_lane)).or_insert_with(|| {
            self.cpus += usize::from(!is_lane);
            let name = format!("{} {number}", if is_lane { "lane" } else { "core" });
            add_core(&mut self.cores, device, &name, is_lane)
        })
    }

    /// The next core of the recording that `key` stands for, on the device of its first file.
    pub(crate) fn next_core_of(&mut self, key: u64, device: Option<u32>) -> CoreId {
        let (device, cores) =
            self.recordings.entry(key).or_insert((device.filter(|&own| own > 0), 0));
        let (device, number) = (*device, std::mem::replace(cores, *cores + 1));
        self.core(device, number, false)
    }

    /// A thread of an imported trace.
    pub(crate) fn add_thread(&mut self, device: Option<u32>, name: &str, thread: &str) -> CoreId {
        // Results tell cores apart by name.
        let twins = self
            .lane_names
            .entry((device, name.into()))
            .and_modify(|twins| *twins += 1)
            .or_insert(1);
        let name = if *twins == 1 { name.into() } else { format!("{name} ({twins})") };
        let id = add_core(&mut self.cores, device, &name, true);
        self.cores[id.0 as usize].thread = Some(self.name(thread));
        id
    }

    /// The one thread of this name.
    pub(crate) fn thread(&mut self, device: Option<u32>, name: &str) -> CoreId {
        let key = (device, self.name(name));
        if let Some(&thread) = self.threads.get(&key) {
            return thread;
        }
        let thread = self.add_thread(device, name, name);
        *self.threads.entry(key).or_insert(thread)
    }

    pub(crate) fn site_name(&self, site: SiteId) -> &str {
        &self[self[site].name]
    }
}

fn add_core(cores: &mut Vec<Core>, device: Option<u32>, name: &str, is_lane: bool) -> CoreId {
    let name = device.map_or(name.into(), |device| format!("device {device} {name}"));
    cores.push(Core { name, device: device.unwrap_or(0), is_lane, thread: None });
    CoreId(cores.len() as u32 - 1)
}

impl Index<NameId> for Catalog {
    type Output = str;

    fn index(&self, id: NameId) -> &str {
        &self.names[id.0 as usize]
    }
}

impl Index<SiteId> for Catalog {
    type Output = Site;

    fn index(&self, id: SiteId) -> &Site {
        &self.sites[id.0 as usize]
    }
}

impl Index<FrameId> for Catalog {
    type Output = Frame;

    fn index(&self, id: FrameId) -> &Frame {
        &self.frames[id.0.get() as usize - 1]
    }
}

impl Index<CoreId> for Catalog {
    type Output = Core;

    fn index(&self, id: CoreId) -> &Core {
        &self.cores[id.0 as usize]
    }
}

/// The entry at `index` of a table that grows on demand.
#[inline(always)]
pub(crate) fn entry<T: Default>(table: &mut Vec<T>, index: u32) -> &mut T {
    let index = index as usize;
    if index >= table.len() {
        grow(table, index + 1);
    }
    &mut table[index]
}

#[cold]
#[inline(never)]
fn grow<T: Default>(table: &mut Vec<T>, length: usize) {
    table.resize_with(length, T::default);
}
