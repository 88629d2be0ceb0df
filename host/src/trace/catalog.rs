//! Names, sites and cores. Events refer to them by index, which keeps events small.
//!
//! The readers add to one catalog. The model may run on another thread, so it has a copy, which
//! [`News`] keep up to date.

use super::limits::Limit;
use super::warning::Warnings;
use crate::error::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::num::NonZeroU32;
use std::ops::Index;
use std::sync::Arc;

/// Equal names have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct NameId(pub(crate) u32);

impl NameId {
    /// The labels of the arguments that tie a flow to an event.
    pub(crate) const FLOW_START: Self = Self(0);
    pub(crate) const FLOW_END: Self = Self(1);
    /// The label of the word for how a transaction failed.
    pub(crate) const ERROR: Self = Self(2);
    /// The label that marks the end of a future which was dropped before it finished.
    pub(crate) const DROPPED: Self = Self(3);
    /// The labels of a system call's result, and of the address that an exception concerns.
    pub(crate) const RESULT: Self = Self(4);
    pub(crate) const ADDRESS: Self = Self(5);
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
#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) name: NameId,
    pub(crate) domain: Option<NameId>,
    pub(crate) labels: Vec<NameId>,
    /// `file:line`.
    pub(crate) source: Option<String>,
    pub(crate) role: Role,
    /// The site that its spans' ends have. That is itself, unless `--group-by` has split it from another, or it is a trap.
    pub(crate) whole: SiteId,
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
    /// Its spans are traps. All of one role end at one site, since an end does not say which trap it is of.
    SystemCall,
    Exception,
}

impl Role {
    pub(crate) fn is_trap(self) -> bool {
        matches!(self, Self::SystemCall | Self::Exception)
    }
}

/// Where events happen: a CPU, or a thread that an operating system preempts unseen.
#[derive(Clone)]
pub(crate) struct Core {
    pub(crate) name: String,
    /// Task ids and interrupt numbers mean something only within a device.
    pub(crate) device: u32,
    /// Whether it is no CPU. A hosted program's lane passes from thread to thread.
    pub(crate) is_lane: bool,
    /// The name of its one thread, in another tool's trace.
    pub(crate) thread: Option<NameId>,
}

/// What is true of the inputs as a whole.
#[derive(Clone, Copy, Default)]
pub(crate) struct Remarks {
    /// Whether one is another tool's. It may then leave out events, and advice on our hooks would not help.
    pub(crate) has_import: bool,
    /// Whether any site's name came with an event, so that a name which never came may still exist.
    pub(crate) has_run_time_sites: bool,
    /// Whether `--group-by` has split any site.
    pub(crate) has_groups: bool,
    /// Whether any site has each of these roles.
    pub(crate) has_buses: bool,
    pub(crate) has_probes: bool,
    pub(crate) has_traps: bool,
}

/// What has been added to a catalog or changed in it.
#[derive(Default)]
pub(crate) struct News {
    names: Vec<Arc<str>>,
    /// In order, so that each new one comes after those with lower ids.
    sites: Vec<(SiteId, Site)>,
    cores: Vec<Core>,
    frames: Vec<Frame>,
    remarks: Remarks,
    warnings: Warnings,
}

/// What the news so far have told of.
#[derive(Default)]
struct Told {
    names: usize,
    cores: usize,
    frames: usize,
}

#[derive(Default)]
pub(crate) struct Catalog {
    names: Vec<Arc<str>>,
    name_ids: FxHashMap<Arc<str>, NameId>,
    sites: Vec<Site>,
    cores: Vec<Core>,
    core_ids: FxHashMap<(Option<u32>, u32, bool), CoreId>,
    lane_names: FxHashMap<(Option<u32>, String), u32>,
    threads: FxHashMap<(Option<u32>, NameId), CoreId>,
    /// By name and domain.
    named_sites: FxHashMap<(NameId, &'static str), SiteId>,
    /// The parts that `--group-by` has split a site into.
    groups: FxHashMap<(SiteId, NameId), SiteId>,
    frames: Vec<Frame>,
    frame_ids: FxHashMap<Frame, FrameId>,
    /// Of each recording that comes in several files: its device, and how many cores have come.
    recordings: FxHashMap<u64, (Option<u32>, u32)>,
    cpus: usize,
    longest_name: usize,
    told: Told,
    untold_sites: Vec<SiteId>,
    pub(crate) remarks: Remarks,
    pub(crate) warnings: Warnings,
}

impl Catalog {
    /// One for the readers. Its copy starts from `default`.
    pub(crate) fn new() -> Self {
        // They are not in `name_ids`, so that a user's label of the same spelling is no flow.
        Self {
            names: ["flow_start", "flow_end", "error", "dropped", "result", "address"]
                .map(Arc::from)
                .into(),
            ..Self::default()
        }
    }

    /// What has changed since the last call. The warnings move with it.
    pub(crate) fn take_news(&mut self) -> News {
        let now =
            Told { names: self.names.len(), cores: self.cores.len(), frames: self.frames.len() };
        let told = std::mem::replace(&mut self.told, now);
        let sites = self.untold_sites.drain(..).map(|id| (id, self.sites[id.0 as usize].clone()));
        News {
            names: self.names[told.names..].to_vec(),
            sites: sites.collect(),
            cores: self.cores[told.cores..].to_vec(),
            frames: self.frames[told.frames..].to_vec(),
            remarks: self.remarks,
            warnings: std::mem::take(&mut self.warnings),
        }
    }

    /// Brings a copy up to date. Ids can be looked up in a copy, but nothing may be added to it.
    pub(crate) fn learn(&mut self, news: News) {
        self.names.extend(news.names);
        for (id, site) in news.sites {
            match self.sites.get_mut(id.0 as usize) {
                Some(known) => *known = site,
                None => self.sites.push(site),
            }
        }
        self.cores.extend(news.cores);
        self.frames.extend(news.frames);
        self.remarks = news.remarks;
        self.warnings.absorb(news.warnings);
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
        let (id, text) = (NameId(self.names.len() as u32), Arc::<str>::from(text));
        self.names.push(text.clone());
        self.name_ids.insert(text, id);
        id
    }

    /// A site that is known only by its name.
    pub(crate) fn add_site(&mut self, name: &str, domain: Option<NameId>) -> SiteId {
        let name = self.name(name);
        let whole = SiteId(self.sites.len() as u32);
        self.sites.push(Site {
            name,
            domain,
            labels: Vec::new(),
            source: None,
            role: Role::Plain,
            whole,
        });
        self.untold_sites.push(whole);
        whole
    }

    /// The one site of this name and domain.
    pub(crate) fn site(&mut self, name: &str, domain: &'static str) -> SiteId {
        let key = (self.name(name), domain);
        if let Some(&site) = self.named_sites.get(&key) {
            return site;
        }
        self.remarks.has_run_time_sites = true;
        let domain = self.name(domain);
        let site = self.add_site(name, Some(domain));
        *self.named_sites.entry(key).or_insert(site)
    }

    /// The site of the traps of this `role` and `name`. With no name, it is the one at which they all end.
    pub(crate) fn trap(&mut self, role: Role, name: Option<&str>) -> SiteId {
        let domain = if role == Role::SystemCall { "system call" } else { "exception" };
        let [site, whole] = [name.unwrap_or(domain), domain].map(|own| self.site(own, domain));
        if self[site].role != role {
            self.remarks.has_traps = true;
            self.describe_site(site, Site { role, whole, ..self[site].clone() });
        }
        site
    }

    /// The part of `site` that is called `name`.
    pub(crate) fn group(&mut self, site: SiteId, name: &str) -> SiteId {
        let key = (site, self.name(name));
        if let Some(&group) = self.groups.get(&key) {
            return group;
        }
        let group = self.add_site(name, self[site].domain);
        let Site { source, whole, role, .. } = self[site].clone();
        let own = &mut self.sites[group.0 as usize];
        own.source = source;
        own.whole = whole;
        if role.is_trap() {
            own.role = role;
        }
        self.remarks.has_groups = true;
        *self.groups.entry(key).or_insert(group)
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
        self.remarks.has_probes |= site.role == Role::Probe;
        self.remarks.has_buses |= site.role == Role::Bus;
        self.sites[id.0 as usize] = site;
        self.untold_sites.push(id);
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
        // A first file's recording may turn out to be the only device, whose cores have plain names.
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
