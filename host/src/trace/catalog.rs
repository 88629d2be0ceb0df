//! The catalog of names, sites, cores and stack frames. Events refer to them by index, which keeps events small.
//!
//! The readers add to one catalog. The model may run on another thread, so it has its own copy. Each batch of events
//! comes with the [`News`] that bring the copy up to date, so every id in the batch can be looked up there. Entries
//! are never removed or reordered, since ids are indices.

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
    /// The label of the argument that says how a bus transaction failed.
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
    /// The site that the `End` events of this site's spans carry. Usually that is this site itself. For a site that
    /// `--group-by` has split off, it is the original site. For a trap, it is the site at which all traps of its role
    /// end.
    pub(crate) whole: SiteId,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Plain,
    /// The site's interrupt handler counts as a task.
    Task,
    /// The site's spans are transactions on a bus.
    Bus,
    /// The site's instants measure what it costs to record an event.
    Probe,
    /// The site's spans are traps, as are those of `Exception`. The record of a trap's end does not say which trap
    /// ends, so all system calls share one site for their ends, and all exceptions share another.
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
    /// Whether this is a lane: a row of events that is not a CPU. In a hosted program, one lane may be used by
    /// several threads in turn.
    pub(crate) is_lane: bool,
    /// For a lane of an imported trace, the name of the one thread that runs on it.
    pub(crate) thread: Option<NameId>,
}

/// What is true of the inputs as a whole.
#[derive(Clone, Copy, Default)]
pub(crate) struct Remarks {
    /// Whether any input comes from another tool. Such a trace may leave out events, and advice about tracecore's
    /// hooks would not help its user.
    pub(crate) has_import: bool,
    /// Whether any site was named by an event rather than by a table of sites. If so, a name that the capture never
    /// shows may still exist in the program.
    pub(crate) has_run_time_sites: bool,
    /// Whether `--group-by` has split any site.
    pub(crate) has_groups: bool,
    /// This and the next two say whether any site has the role of a bus, a probe or a trap.
    pub(crate) has_buses: bool,
    pub(crate) has_probes: bool,
    pub(crate) has_traps: bool,
}

/// What has been added to a catalog or changed in it since the last `take_news`.
#[derive(Default)]
pub(crate) struct News {
    names: Vec<Arc<str>>,
    /// New and changed sites, in the order of the changes. `learn` appends an unknown site, so new ones must come in
    /// the order of their ids.
    sites: Vec<(SiteId, Site)>,
    cores: Vec<Core>,
    frames: Vec<Frame>,
    remarks: Remarks,
    warnings: Warnings,
}

/// How many names, cores and frames earlier `News` have already carried.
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
    /// For each recording that has a file for each core: its device, and how many of its files have been opened.
    recordings: FxHashMap<u64, (Option<u32>, u32)>,
    cpus: usize,
    longest_name: usize,
    told: Told,
    untold_sites: Vec<SiteId>,
    pub(crate) remarks: Remarks,
    pub(crate) warnings: Warnings,
}

impl Catalog {
    /// The readers' catalog, with the predefined names of `NameId`. The model's copy must start from `default`
    /// instead, since the first `News` bring those names.
    pub(crate) fn new() -> Self {
        // The order must match the constants of `NameId`. These names stay out of `name_ids`, so that a user's own
        // label `flow_start` gets another id and is not taken for a flow.
        Self {
            names: ["flow_start", "flow_end", "error", "dropped", "result", "address"]
                .map(Arc::from)
                .into(),
            ..Self::default()
        }
    }

    /// Returns what has changed since the last call. The warnings are moved into the result, not copied.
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

    /// Makes `check_limits` count a name that is still arriving in pieces, which could otherwise grow without bound.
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

    /// Finds or adds the site with this name and domain.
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

    /// Finds or adds the site of the system call or exception `name`. With no name, returns the site at which all
    /// traps of this `role` end.
    pub(crate) fn trap(&mut self, role: Role, name: Option<&str>) -> SiteId {
        let domain = if role == Role::SystemCall { "system call" } else { "exception" };
        let [site, whole] = [name.unwrap_or(domain), domain].map(|own| self.site(own, domain));
        if self[site].role != role {
            self.remarks.has_traps = true;
            self.describe_site(site, Site { role, whole, ..self[site].clone() });
        }
        site
    }

    /// Finds or adds the site called `name` that `--group-by` splits off from `site`.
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

    /// The name of the function that `frame` is in.
    pub(crate) fn function_name(&self, frame: FrameId) -> &str {
        &self[self[frame].function]
    }

    pub(crate) fn describe_site(&mut self, id: SiteId, site: Site) {
        self.remarks.has_probes |= site.role == Role::Probe;
        self.remarks.has_buses |= site.role == Role::Bus;
        self.sites[id.0 as usize] = site;
        self.untold_sites.push(id);
    }

    /// Finds or adds a core. `device` is `None` if there is only one device, and the core's name then omits it.
    pub(crate) fn core(&mut self, device: Option<u32>, number: u32, is_lane: bool) -> CoreId {
        *self.core_ids.entry((device, number, is_lane)).or_insert_with(|| {
            self.cpus += usize::from(!is_lane);
            let name = format!("{} {number}", if is_lane { "lane" } else { "core" });
            add_core(&mut self.cores, device, &name, is_lane)
        })
    }

    /// Adds the next core of a recording that has a file for each core, as ESP-IDF's do. `key` identifies the
    /// recording. Each file is a separate input, but all the cores are put on the device of the first file.
    pub(crate) fn next_core_of(&mut self, key: u64, device: Option<u32>) -> CoreId {
        // Device 0 may turn out to be the only device, so its cores are called `core 0`, not `device 0 core 0`.
        let (device, cores) =
            self.recordings.entry(key).or_insert((device.filter(|&own| own > 0), 0));
        let (device, number) = (*device, std::mem::replace(cores, *cores + 1));
        self.core(device, number, false)
    }

    /// A thread of an imported trace.
    pub(crate) fn add_thread(&mut self, device: Option<u32>, name: &str, thread: &str) -> CoreId {
        // The results identify a core by its name, so a second `worker` becomes `worker (2)`.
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

    /// Finds or adds the lane of the thread with this name.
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
