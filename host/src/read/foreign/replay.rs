//! Turns the sorted records of an imported file into events. It gives each thread a lane, matches each span's end to
//! its beginning, and attaches flows to their spans.

use super::gathered::{Entry, Gathered, Record, Shape, Title};
use super::sorter::Sorted;
use crate::error::{Result, fail};
use crate::trace::args::{Args, ExportedTimes, Stated};
use crate::trace::catalog::{Catalog, CoreId, NameId, SiteId};
use crate::trace::event::{Event, Kind, Nanos};
use crate::trace::facts::RunFacts;
use crate::trace::warning::Code;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A batch ends after so many events, or so many bytes of their arguments.
const BATCH_EVENTS: usize = 1024;
const BATCH_BYTES: usize = 1 << 18;
const MAX_OPEN: usize = 1024;
/// Ten years. If every time but 0 is later than this, the file counts from 1970, and a time of 0 is one that its
/// writer never set.
const EPOCH_TIMES: Nanos = 10 * 365 * 86_400 * 1_000_000_000;

#[derive(Clone, Copy, PartialEq)]
struct Open {
    site: SiteId,
    begin: Nanos,
    /// Whether a later record is to end the span. If not, its own record gave its length or said that it has no end.
    awaits_end: bool,
}

struct Thread {
    core: CoreId,
    open: Vec<Open>,
    /// Flows that wait for a slice to bind to.
    flows: Vec<Record>,
    latest: Nanos,
    /// The run of a program that its latest zone was in.
    run: u64,
}

/// The end of a span whose record gave its length.
struct Due {
    thread: usize,
    span: Open,
    times: Option<ExportedTimes>,
}

pub(super) struct Replay {
    sorted: Sorted,
    device: Option<u32>,
    facts: Option<RunFacts>,
    base_ns: Nanos,
    origin: Option<Nanos>,
    has_epoch_times: bool,
    thread_ids: Vec<(String, String)>,
    titles: FxHashMap<(String, Option<String>), Title>,
    /// The site for each value of `Record::name`.
    sites: Vec<SiteId>,
    counters: FxHashMap<String, SiteId>,
    /// Whether any end has the name of some beginning. Some writers put another word, or none, on every end, and then
    /// names cannot be used to match the two.
    names_its_ends: bool,

    threads: Vec<Thread>,
    numbered_threads: FxHashMap<u32, usize>,
    /// An async id has a thread to itself while any of its spans is open.
    async_threads: FxHashMap<u64, usize>,
    free_async_threads: Vec<usize>,
    /// The ends that are still to be emitted, by time. Among equal times, the span that began last ends first, so
    /// that spans nest.
    due: BTreeMap<(Nanos, Reverse<u64>), Due>,
    begun: u64,
    threads_with_flows: Vec<usize>,
    now: Nanos,
    events: Vec<Event>,
}

impl Replay {
    pub(super) fn new(
        gathered: Gathered,
        device: Option<u32>,
        catalog: &mut Catalog,
    ) -> Result<Self> {
        let facts = RunFacts {
            closed: !gathered.is_cut_short,
            imported: Some(gathered.format),
            ..gathered.system
        };
        let site = |(name, category): (String, String)| {
            let domain = (!category.is_empty()).then(|| catalog.name(&category));
            catalog.add_site(&name, domain)
        };
        let sites: Vec<_> = gathered.names.into_list().into_iter().map(site).collect();
        let [beginnings, ends] = gathered.edge_names.map(|names| {
            names.iter().map(|&name| catalog[sites[name as usize]].name).collect::<FxHashSet<_>>()
        });
        Ok(Self {
            sorted: gathered.sorter.into_sorted()?,
            device,
            facts: Some(facts),
            base_ns: gathered.base_ns,
            origin: None,
            has_epoch_times: gathered.least_time > Some(EPOCH_TIMES),
            thread_ids: gathered.threads.into_list(),
            titles: gathered.titles,
            sites,
            counters: FxHashMap::default(),
            names_its_ends: !beginnings.is_disjoint(&ends),
            threads: Vec::new(),
            numbered_threads: FxHashMap::default(),
            async_threads: FxHashMap::default(),
            free_async_threads: Vec::new(),
            due: BTreeMap::new(),
            begun: 0,
            threads_with_flows: Vec::new(),
            now: 0,
            events: Vec::new(),
        })
    }

    /// Adds the next events to `timed`. Returns false if the run had ended.
    pub(super) fn step(&mut self, catalog: &mut Catalog, timed: &mut Vec<Event>) -> Result<bool> {
        let (has_more, mut bytes) = (self.facts.is_some(), 0);
        while self.events.len() < BATCH_EVENTS && bytes < BATCH_BYTES && self.facts.is_some() {
            match self.sorted.next()? {
                Some(Entry::Event(event)) => {
                    self.arrive_at(event.time)?;
                    self.events.push(Event { time: self.now, ..event });
                }
                Some(Entry::Record(Record { time: 0, .. })) if self.has_epoch_times => {
                    catalog.warnings.add(Code::UNREADABLE, || {
                        "events with the time 0 were left out, since all others count from 1970"
                            .into()
                    })
                }
                Some(Entry::Record(record)) => {
                    bytes += record.args.len();
                    self.follow(record, catalog)?
                }
                None => self.end_run(),
            }
        }
        timed.append(&mut self.events);
        Ok(has_more)
    }

    /// Moves on to `time`, which is by the file's own clock. The first call sets the origin.
    fn arrive_at(&mut self, time: Nanos) -> Result<()> {
        let time = time - *self.origin.get_or_insert(time);
        if time >= 1 << 60 {
            fail!("its events are more than 36 years apart. Check that all times have one unit");
        }
        self.advance_to(time);
        Ok(())
    }

    fn follow(&mut self, mut record: Record, catalog: &mut Catalog) -> Result<()> {
        self.arrive_at(record.time)?;
        record.time = self.now;
        let thread = match record.shape {
            Shape::AsyncBegin(id) | Shape::AsyncEnd(id) => self.async_thread(id, catalog),
            _ => self.numbered_thread(record.thread, catalog),
        };
        match record.shape {
            Shape::Complete { length, times } => {
                let span = self.begin(thread, &record, catalog)?;
                self.begun += 1;
                let end = record.time + length.min(1 << 60);
                self.due.insert((end, Reverse(self.begun)), Due { thread, span, times });
            }
            Shape::Begin | Shape::AsyncBegin(_) | Shape::Unfinished => {
                _ = self.begin(thread, &record, catalog)?
            }
            Shape::End => self.match_end(thread, &record, catalog),
            Shape::Zone { is_begin, run, too_long } => {
                let Thread { open, latest, .. } = &self.threads[thread];
                if !open.is_empty() && self.now - latest >= too_long {
                    catalog.warnings.add(Code::UNREADABLE, || {
                        "a zone would be longer than the device's counter can tell, so its end was left out".into()
                    });
                    self.cut_from(thread, 0);
                    if !is_begin {
                        return Ok(());
                    }
                }
                if std::mem::replace(&mut self.threads[thread].run, run) != run {
                    self.cut_from(thread, 0);
                }
                match is_begin {
                    true => _ = self.begin(thread, &record, catalog)?,
                    false => self.match_end(thread, &record, catalog),
                }
            }
            Shape::AsyncEnd(id) => {
                self.match_end(thread, &record, catalog);
                if self.threads[thread].open.is_empty() {
                    self.free_async_threads.extend(self.async_threads.remove(&id));
                }
            }
            Shape::Instant => {
                let mut args = arguments(&record.args, catalog);
                self.bind_flows(thread, &mut args);
                self.emit(thread, Kind::Instant(self.sites[record.name as usize]), args);
            }
            Shape::Counter => self.count(thread, &record, catalog),
            Shape::Flow { .. } if self.threads[thread].flows.len() < MAX_OPEN => {
                self.threads[thread].flows.push(record);
                self.threads_with_flows.push(thread);
            }
            Shape::Flow { .. } => {}
        }
        Ok(())
    }

    fn advance_to(&mut self, time: Nanos) {
        // Time moves on, so no more slices can begin together with the waiting flows. Each becomes an instant inside
        // the open slice, unless it is to bind to the next slice.
        while let Some(thread) = self.threads_with_flows.pop_if(|_| time > self.now) {
            let is_due =
                |flow: &mut Record| matches!(flow.shape, Shape::Flow { binds_to_next: false, .. });
            for flow in self.threads[thread].flows.extract_if(.., is_due).collect::<Vec<_>>() {
                let mut args = Args::default();
                bind(&flow, &mut args);
                self.emit(thread, Kind::Instant(self.sites[flow.name as usize]), args);
            }
        }
        while let Some(first) = self.due.first_entry().filter(|first| first.key().0 <= time) {
            let ((end, _), Due { thread, span, times }) = first.remove_entry();
            self.now = end;
            self.end(thread, span, times, Args::default());
        }
        self.now = time;
    }

    fn begin(&mut self, thread: usize, record: &Record, catalog: &mut Catalog) -> Result<Open> {
        if self.threads[thread].open.len() == MAX_OPEN {
            fail!(
                "more than {MAX_OPEN} spans are open on one thread. Look for a span that never ends"
            );
        }
        let awaits_end = !matches!(record.shape, Shape::Complete { .. } | Shape::Unfinished);
        let span = Open { site: self.sites[record.name as usize], begin: self.now, awaits_end };
        let mut args = arguments(&record.args, catalog);
        self.bind_flows(thread, &mut args);
        self.threads[thread].open.push(span);
        self.emit(thread, Kind::Begin(span.site), args);
        Ok(span)
    }

    fn match_end(&mut self, thread: usize, record: &Record, catalog: &mut Catalog) {
        let (site, args) = (self.sites[record.name as usize], arguments(&record.args, catalog));
        let must_nest = matches!(record.shape, Shape::End);
        let is_any = catalog.site_name(site).is_empty() || (must_nest && !self.names_its_ends);
        let is_its = |span: &Open| {
            span.awaits_end && (is_any || catalog[span.site].name == catalog[site].name)
        };
        let open = &self.threads[thread].open;
        let Some(position) = open.iter().rposition(is_its) else {
            // No open span matches, so this span began before the trace did.
            return self.end(thread, Open { site, begin: -1, awaits_end: true }, None, args);
        };
        let span = open[position];
        if must_nest {
            // The spans that are still open inside this one have lost their ends, and are cut off. The exception is a
            // span that began at this very time: it is the successor of the span that ends, and was only listed too
            // early.
            let now = self.now;
            self.cut(thread, position + 1, |inner| inner.begin < now);
        }
        self.end(thread, span, None, args);
    }

    /// Cuts off the thread's open spans from index `position` on, since their ends are missing.
    fn cut_from(&mut self, thread: usize, position: usize) {
        self.cut(thread, position, |_| true);
    }

    fn cut(&mut self, thread: usize, position: usize, is_unended: impl Fn(&Open) -> bool) {
        let Thread { open, core, latest, .. } = &mut self.threads[thread];
        let unended = open.extract_if(position.., |inner| inner.awaits_end && is_unended(inner));
        for inner in unended.collect::<Vec<_>>().into_iter().rev() {
            let mut cut = Event::new(*latest, *core, Kind::Cut(inner.site));
            cut.args.state(Stated { length: *latest - inner.begin, times: None });
            self.events.push(cut);
        }
    }

    fn end(&mut self, thread: usize, span: Open, times: Option<ExportedTimes>, mut args: Args) {
        let open = &mut self.threads[thread].open;
        if times.is_some() || open.last() != Some(&span) {
            args.state(Stated { length: self.now - span.begin, times });
        }
        if let Some(position) = open.iter().rposition(|own| *own == span) {
            open.remove(position);
        }
        self.emit(thread, Kind::End(span.site), args);
    }

    /// Emits a counter event for each series in the record's arguments.
    fn count(&mut self, thread: usize, record: &Record, catalog: &mut Catalog) {
        let series: Map<String, Value> = serde_json::from_str(&record.args).unwrap_or_default();
        let (is_single, whole) = (series.len() == 1, self.sites[record.name as usize]);
        for (label, value) in series {
            let site = if is_single && label == "value" {
                whole
            } else {
                let name = format!("{} {label}", catalog.site_name(whole));
                let domain = catalog[whole].domain;
                *self.counters.entry(name).or_insert_with_key(|name| catalog.add_site(name, domain))
            };
            let (mut args, quoted) =
                (Args::default(), value.as_str().and_then(|text| text.trim().parse().ok()));
            args.push(catalog.name("value"), quoted.map_or(value, Value::Number));
            self.emit(thread, Kind::Counter(site), args);
        }
    }

    /// Attaches the thread's waiting flows to the event that has these `args`. An event takes at most one flow's
    /// start and one flow's end. The others wait, since slices that begin together each have their own flows.
    fn bind_flows(&mut self, thread: usize, args: &mut Args) {
        self.threads[thread].flows.retain(|flow| {
            let Shape::Flow { is_start, is_end, .. } = flow.shape else { return false };
            let is_taken = |label| args.has(label);
            let must_wait = (is_start && is_taken(NameId::FLOW_START))
                || (is_end && is_taken(NameId::FLOW_END));
            if !must_wait {
                bind(flow, args);
            }
            must_wait
        });
    }

    fn emit(&mut self, thread: usize, kind: Kind, args: Args) {
        self.threads[thread].latest = self.now;
        self.events.push(Event { time: self.now, core: self.threads[thread].core, kind, args });
    }

    fn numbered_thread(&mut self, number: u32, catalog: &mut Catalog) -> usize {
        if let Some(&thread) = self.numbered_threads.get(&number) {
            return thread;
        }
        let (pid, tid) = std::mem::take(&mut self.thread_ids[number as usize]);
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
        let place = format!("{}: {name}", process.unwrap_or_else(|| numbered("process", pid)));
        let thread = self.add_thread(&place, &name, catalog);
        *self.numbered_threads.entry(number).or_insert(thread)
    }

    fn async_thread(&mut self, id: u64, catalog: &mut Catalog) -> usize {
        if let Some(&thread) = self.async_threads.get(&id) {
            return thread;
        }
        let name = format!("async {}", self.async_threads.len());
        let free = self.free_async_threads.pop();
        let thread = free.unwrap_or_else(|| self.add_thread(&name, &name, catalog));
        *self.async_threads.entry(id).or_insert(thread)
    }

    fn add_thread(&mut self, place: &str, name: &str, catalog: &mut Catalog) -> usize {
        let core = catalog.add_thread(self.device, place, name);
        self.threads.push(Thread {
            core,
            open: Vec::new(),
            flows: Vec::new(),
            latest: self.now,
            run: 0,
        });
        self.threads.len() - 1
    }

    fn end_run(&mut self) {
        self.advance_to(Nanos::MAX);
        let origin_ns = self.origin.and_then(|origin| origin.checked_add(self.base_ns));
        let mut facts = self.facts.take().map(|facts| RunFacts { origin_ns, ..facts });
        facts
            .iter_mut()
            .for_each(|facts| facts.cores.extend(self.threads.iter().map(|thread| thread.core)));
        self.events
            .extend(facts.map(|facts| Event::new(0, CoreId(0), Kind::RunEnd(Box::new(facts)))));
    }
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
