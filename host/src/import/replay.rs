//! Sorted records to events. Each thread is a lane, which is known only while a span is open on it.

use super::sorter::Sorted;
use super::{Gathered, Record, Shape, Title};
use crate::error::{Result, fail};
use crate::trace::args::{Args, Stated};
use crate::trace::catalog::{Catalog, CoreId, NameId, Site, SiteId};
use crate::trace::event::{Event, Kind, Nanos, Phase};
use crate::trace::facts::RunFacts;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// The lane and the site of a span that is yet to end.
type End = (usize, SiteId, Option<Stated>);

/// A batch ends after so many events, or so many bytes of their arguments.
const BATCH_EVENTS: usize = 1024;
const BATCH_BYTES: usize = 1 << 18;
const MAX_OPEN: usize = 1024;

struct Lane {
    core: CoreId,
    /// Each with its end, if that is known.
    open: Vec<(SiteId, u32, Option<Nanos>)>,
    /// Flows that wait for a slice to bind to.
    flows: Vec<Record>,
    is_shown: bool,
}

pub(crate) struct Replay {
    sorted: Sorted,
    device: Option<u32>,
    facts: Option<RunFacts>,
    base_ns: Nanos,
    origin: Option<Nanos>,
    threads: Vec<(String, String)>,
    names: Vec<(String, String)>,
    titles: FxHashMap<(String, Option<String>), Title>,

    lanes: Vec<Lane>,
    thread_lanes: FxHashMap<u32, usize>,
    /// An async id has a lane to itself while any of its spans is open.
    async_lanes: FxHashMap<u64, usize>,
    free_async_lanes: Vec<usize>,
    /// By name, and by which of its overlapping spans: the model matches an end by its site.
    sites: FxHashMap<(u32, usize), SiteId>,
    /// By time, and among equals the latest first.
    ends: BTreeMap<(Nanos, std::cmp::Reverse<u64>), End>,
    begun: u64,
    lanes_with_flows: Vec<usize>,
    now: Nanos,
    events: Vec<Event>,
}

impl Replay {
    pub(super) fn new(gathered: Gathered, device: Option<u32>) -> Result<Self> {
        let facts = RunFacts {
            closed: !gathered.is_cut_short,
            imported: Some(gathered.format),
            ..RunFacts::default()
        };
        Ok(Self {
            sorted: gathered.sorter.into_sorted()?,
            device,
            facts: Some(facts),
            base_ns: gathered.base_ns,
            origin: None,
            threads: gathered.threads.into_list(),
            names: gathered.names.into_list(),
            titles: gathered.titles,
            lanes: Vec::new(),
            thread_lanes: FxHashMap::default(),
            async_lanes: FxHashMap::default(),
            free_async_lanes: Vec::new(),
            sites: FxHashMap::default(),
            ends: BTreeMap::new(),
            begun: 0,
            lanes_with_flows: Vec::new(),
            now: 0,
            events: Vec::new(),
        })
    }

    /// Adds the next events to `timed`. Returns false if the run had ended.
    pub(crate) fn step(&mut self, catalog: &mut Catalog, timed: &mut Vec<Event>) -> Result<bool> {
        let (has_more, mut bytes) = (self.facts.is_some(), 0);
        while self.events.len() < BATCH_EVENTS && bytes < BATCH_BYTES && self.facts.is_some() {
            match self.sorted.next::<Record>()? {
                Some(record) => {
                    bytes += record.args.len();
                    self.follow(record, catalog)?
                }
                None => self.end_run(catalog),
            }
        }
        timed.append(&mut self.events);
        Ok(has_more)
    }

    fn follow(&mut self, mut record: Record, catalog: &mut Catalog) -> Result<()> {
        record.time -= *self.origin.get_or_insert(record.time);
        if record.time >= 1 << 60 {
            fail!("its events are more than 36 years apart. Check that all times have one unit");
        }
        self.advance_to(record.time, catalog);
        let lane = match record.shape {
            Shape::AsyncBegin(id) | Shape::AsyncEnd(id) => self.async_lane(id, catalog),
            _ => self.thread_lane(record.thread, catalog),
        };
        match record.shape {
            Shape::Complete { length, stated } => {
                let end = record.time + length.min(1 << 60);
                let site = self.begin(lane, &record, Some(end), catalog)?;
                let stated = stated.map(|(net, own, complete)| Stated { net, own, complete });
                self.begun += 1;
                self.ends.insert((end, std::cmp::Reverse(self.begun)), (lane, site, stated));
            }
            Shape::Begin | Shape::AsyncBegin(_) => _ = self.begin(lane, &record, None, catalog)?,
            Shape::End | Shape::EndOfName | Shape::AsyncEnd(_) => {
                let is_any = matches!(record.shape, Shape::End)
                    || self.names[record.name as usize].0.is_empty();
                let mut open = self.lanes[lane].open.iter().rev();
                let found =
                    open.find(|(_, name, end)| end.is_none() && (is_any || *name == record.name));
                // With no beginning, a site that no open span has.
                let site = found
                    .map(|(site, ..)| *site)
                    .unwrap_or_else(|| self.site(record.name, usize::MAX, catalog));
                self.end(lane, site, arguments(&record.args, catalog));
                if let (Shape::AsyncEnd(id), true) =
                    (record.shape, self.lanes[lane].open.is_empty())
                {
                    self.free_async_lanes.extend(self.async_lanes.remove(&id));
                }
            }
            Shape::Instant => {
                let mut args = arguments(&record.args, catalog);
                self.bind_flows(lane, &mut args);
                let site = self.site(record.name, 0, catalog);
                self.emit(lane, Kind::Instant(site), args);
            }
            Shape::Counter => self.count(lane, &record, catalog),
            Shape::Flow { .. } if self.lanes[lane].flows.len() < MAX_OPEN => {
                self.lanes[lane].flows.push(record);
                self.lanes_with_flows.push(lane);
            }
            Shape::Flow { .. } => {}
        }
        Ok(())
    }

    fn advance_to(&mut self, time: Nanos, catalog: &mut Catalog) {
        // A flow that no slice began with is an instant inside the one that is open.
        while let Some(lane) = self.lanes_with_flows.pop_if(|_| time > self.now) {
            let is_due =
                |flow: &mut Record| matches!(flow.shape, Shape::Flow { binds_to_next: false, .. });
            for flow in self.lanes[lane].flows.extract_if(.., is_due).collect::<Vec<_>>() {
                let (site, mut args) = (self.site(flow.name, 0, catalog), Args::default());
                bind(&flow, &mut args);
                self.emit(lane, Kind::Instant(site), args);
            }
        }
        while let Some(first) = self.ends.first_entry().filter(|first| first.key().0 <= time) {
            let ((end, _), (lane, site, stated)) = first.remove_entry();
            self.now = end;
            self.end(lane, site, stated.map(Args::stating).unwrap_or_default());
        }
        self.now = time;
    }

    fn begin(
        &mut self,
        lane: usize,
        record: &Record,
        end: Option<Nanos>,
        catalog: &mut Catalog,
    ) -> Result<SiteId> {
        let open = &self.lanes[lane].open;
        if open.len() == MAX_OPEN {
            fail!(
                "more than {MAX_OPEN} spans are open on one thread. Look for a span that never ends"
            );
        }
        let twins = || open.iter().filter(|(_, name, _)| *name == record.name);
        let is_free = |which: &usize| {
            twins().all(|(site, ..)| self.sites.get(&(record.name, *which)) != Some(site))
        };
        let site = self.site(record.name, (0..).find(is_free).unwrap_or(0), catalog);
        let mut args = arguments(&record.args, catalog);
        self.bind_flows(lane, &mut args);
        self.lanes[lane].open.push((site, record.name, end));
        self.emit(lane, Kind::Begin(site), args);
        Ok(site)
    }

    fn end(&mut self, lane: usize, site: SiteId, args: Args) {
        self.lanes[lane].open.retain(|(own, ..)| *own != site);
        self.emit(lane, Kind::End(site), args);
    }

    /// One counter for each series.
    fn count(&mut self, lane: usize, record: &Record, catalog: &mut Catalog) {
        let series: Map<String, Value> = serde_json::from_str(&record.args).unwrap_or_default();
        let (is_single, (name, category)) =
            (series.len() == 1, self.names[record.name as usize].clone());
        for (label, value) in series {
            let name = if is_single && label == "value" {
                name.clone()
            } else {
                format!("{name} {label}")
            };
            // Keyed apart from the records' own names.
            let site = *self
                .sites
                .entry((catalog.name(&name).0, usize::MAX - 1))
                .or_insert_with(|| new_site(&name, &category, catalog));
            let mut args = Args::default();
            args.push(catalog.name("value"), value);
            self.emit(lane, Kind::Counter(site), args);
        }
    }

    /// At most one start and one end, since slices that begin together each have their own.
    fn bind_flows(&mut self, lane: usize, args: &mut Args) {
        self.lanes[lane].flows.retain(|flow| {
            let Shape::Flow { is_start, is_end, .. } = flow.shape else { return false };
            let is_taken = |label| args.get(label).is_some();
            let must_wait = (is_start && is_taken(NameId::FLOW_START))
                || (is_end && is_taken(NameId::FLOW_END));
            if !must_wait {
                bind(flow, args);
            }
            must_wait
        });
    }

    fn emit(&mut self, index: usize, kind: Kind, args: Args) {
        let (lane, time) = (&mut self.lanes[index], self.now);
        let state = |task| {
            Event::new(
                time,
                lane.core,
                Kind::State { task, depth: 0, idle: false, phase: Phase::Recording },
            )
        };
        self.events.extend((!lane.is_shown).then(|| state(index as u64 + 1)));
        self.events.push(Event { time, core: lane.core, kind, args });
        self.events.extend(lane.open.is_empty().then(|| state(0)));
        lane.is_shown = !lane.open.is_empty();
    }

    fn site(&mut self, name: u32, which: usize, catalog: &mut Catalog) -> SiteId {
        let (text, category) = &self.names[name as usize];
        *self.sites.entry((name, which)).or_insert_with(|| new_site(text, category, catalog))
    }

    fn thread_lane(&mut self, thread: u32, catalog: &mut Catalog) -> usize {
        if let Some(&lane) = self.thread_lanes.get(&thread) {
            return lane;
        }
        let (pid, tid) = self.threads[thread as usize].clone();
        let process = self.titles.get(&(pid.clone(), None));
        let process = process.and_then(|title| title.labels.clone().or(title.name.clone()));
        let title =
            self.titles.get(&(pid.clone(), Some(tid.clone()))).and_then(|title| title.name.clone());
        let numbered = |what, id: String| {
            if id.parse::<i64>().is_ok() || id.is_empty() {
                format!("{what} {id}").trim().into()
            } else {
                id
            }
        };
        let name = title.unwrap_or_else(|| numbered("thread", tid));
        let lane = self.add_lane(
            &format!("{}: {name}", process.unwrap_or_else(|| numbered("process", pid))),
            &name,
            catalog,
        );
        *self.thread_lanes.entry(thread).or_insert(lane)
    }

    fn async_lane(&mut self, id: u64, catalog: &mut Catalog) -> usize {
        if let Some(&lane) = self.async_lanes.get(&id) {
            return lane;
        }
        let name = format!("async {}", self.async_lanes.len());
        let lane =
            self.free_async_lanes.pop().unwrap_or_else(|| self.add_lane(&name, &name, catalog));
        *self.async_lanes.entry(id).or_insert(lane)
    }

    fn add_lane(&mut self, name: &str, thread: &str, catalog: &mut Catalog) -> usize {
        let core = catalog.add_lane(self.device, name);
        self.lanes.push(Lane { core, open: Vec::new(), flows: Vec::new(), is_shown: false });
        self.events.push(Event::new(
            self.now,
            core,
            Kind::TaskName {
                task: self.lanes.len() as u64,
                name: catalog.name(thread),
                is_repeat: false,
            },
        ));
        self.lanes.len() - 1
    }

    fn end_run(&mut self, catalog: &mut Catalog) {
        self.advance_to(Nanos::MAX, catalog);
        let origin_ns = self.origin.and_then(|origin| origin.checked_add(self.base_ns));
        let cores = self.lanes.iter().map(|lane| lane.core).collect();
        let facts = self.facts.take().map(|facts| RunFacts { cores, origin_ns, ..facts });
        self.events
            .extend(facts.map(|facts| Event::new(0, CoreId(0), Kind::RunEnd(Box::new(facts)))));
    }
}

fn new_site(name: &str, category: &str, catalog: &mut Catalog) -> SiteId {
    let id = catalog.add_site(name);
    let domain = (!category.is_empty()).then(|| catalog.name(category));
    let site = Site { name: catalog[id].name, domain, labels: Vec::new(), source: None, kind: 0 };
    catalog.describe_site(id, site);
    id
}

fn arguments(json: &str, catalog: &mut Catalog) -> Args {
    let mut args = Args::default();
    for (label, value) in serde_json::from_str::<Map<String, Value>>(json).unwrap_or_default() {
        args.push(catalog.name(&label), value);
    }
    args
}

fn bind(flow: &Record, args: &mut Args) {
    if let Shape::Flow { id, is_start, is_end, .. } = flow.shape {
        let labels = [(is_end, NameId::FLOW_END), (is_start, NameId::FLOW_START)];
        labels
            .into_iter()
            .filter(|(applies, _)| *applies)
            .for_each(|(_, label)| args.push(label, id.into()));
    }
}
