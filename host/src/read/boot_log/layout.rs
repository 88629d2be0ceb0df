//! Turns a boot into events, on a lane for the programs, one for U-Boot's marks, and some for Linux and its services.

use super::axis::Axis;
use super::boot::Boot;
use super::calls::{Call, Calls};
use super::faults;
use super::line::Origin;
use super::programs::Program;
use super::services::{Service, Services};
use super::stages::{self, Stage};
use super::user_space::{self, UserSpace};
use crate::read::ftrace::Converter;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Certainty, Event, Fault, GapCause, Kind, Nanos, NewStage};
use crate::trace::facts::{BootFacts, RunFacts, Silence};
use crate::trace::units::{counted, duration};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

const SILENCES: usize = 5;

struct Layout<'a> {
    boot: &'a Boot,
    axis: &'a Axis,
    device: Option<u32>,
    catalog: &'a mut Catalog,
    events: Vec<Event>,
    /// The lanes that have spans on them.
    lanes: Vec<CoreId>,
    notes: Vec<String>,
    /// How many probes were deferred, and how long they took.
    deferred: (u64, u64),
}

/// The events of `boot`, in time order. What else the boot shows, such as its notes and silences, goes into `facts`.
pub(super) fn events(
    boot: &Boot,
    axis: &Axis,
    device: Option<u32>,
    facts: &mut RunFacts,
    catalog: &mut Catalog,
) -> Vec<Event> {
    if axis.trace.is_some() && !boot.has_own_times() {
        facts.boot = Some(BootFacts { untraced: boot.loaders(), ..BootFacts::default() });
        return Vec::new();
    }
    let notes = axis.describe(boot);
    let mut layout = Layout {
        boot,
        axis,
        device,
        catalog,
        events: Vec::new(),
        lanes: Vec::new(),
        notes,
        deferred: (0, 0),
    };
    layout.add_lines();
    let linux_end = layout.add_calls();
    let mut programs = stages::of_programs(boot, axis, linux_end);
    let user_space = UserSpace::of(boot, axis);
    programs.extend(user_space.as_ref().map(stages::of_user_space));
    layout.add_services();
    layout.advise(&programs);
    layout.add_stages("boot", programs);
    layout.add_stages("U-Boot", stages::of_marks(boot, axis));
    // Once Linux has a traced stage's cores, nothing records what they do. So each ends in a gap.
    if let Some(trace) = axis.trace.filter(|trace| !trace.is_later && boot.has_linux()) {
        let gap = || Kind::Gap { cause: GapCause::Ended, events: 0 };
        layout.events.extend(facts.cores.iter().map(|&core| Event::new(trace.last, core, gap())));
    }
    layout.add_dump(facts);
    facts.cores.extend(&layout.lanes);
    facts.boot = Some(BootFacts {
        has_ended: Some(boot.has_reached_init() || (axis.trace.is_some() && !boot.has_linux())),
        is_end_untimed: boot.has_reached_init()
            && user_space::start_of_init(boot, axis)
                .map_or(boot.has_printk_times() || !boot.has_calls, |own| own.is_only_a_bound()),
        has_unknown_gap: axis.trace.is_some_and(|trace| trace.is_later)
            || !axis.loader_restarts.is_empty(),
        last_landmark: user_space.and_then(|own| own.landmark),
        uncertainty_ns: axis.uncertainty.max(stages::uncertainty_of_banners(boot, axis)) as u64,
        untraced: if axis.marks.is_empty() && axis.trace.is_some() {
            boot.loaders()
        } else {
            Vec::new()
        },
        notes: layout.notes,
        silences: silences(boot, axis),
        accumulated: boot.report.as_ref().map_or(Vec::new(), |report| report.accumulated.clone()),
    });
    layout.events.sort_by_key(|event| event.time);
    layout.events
}

impl Layout<'_> {
    fn lane(&mut self, name: &str) -> CoreId {
        self.catalog.thread(self.device, name)
    }

    fn add_stages(&mut self, lane: &str, mut stages: Vec<Stage>) {
        // By a terminal's coarse stamps, a loader can seem to end after Linux has begun.
        let mut next_start = Nanos::MAX;
        for stage in stages.iter_mut().rev() {
            stage.end = stage.end.min(next_start);
            stage.start = stage.start.min(stage.end);
            next_start = stage.start;
        }
        for Stage { name, start, end, doubts } in stages {
            let (lane, name) = (self.lane(lane), self.catalog.name(&name));
            self.events.push(Event::new(
                start,
                lane,
                Kind::StageBegin(Box::new(NewStage { name, lead: None, doubts })),
            ));
            self.events.push(Event::new(end, lane, Kind::StageEnd));
        }
    }

    /// Adds the console's lines and the faults among them. A line with no time takes the time of the line before.
    fn add_lines(&mut self) {
        let linux = self.boot.start_of(Program::Linux).unwrap_or(usize::MAX);
        let mut latest = 0;
        for (place, line) in self.boot.lines.iter().enumerate() {
            let earliest = if place >= linux { self.axis.linux_origin } else { 0 };
            let own_time = self.axis.loader_time(place).or(self.axis.time_of(line));
            let time = own_time.unwrap_or(latest).max(earliest);
            if line.origin != Origin::Listing || self.boot.hand_over() == Some(place) {
                latest = time;
            }
            let lane = self.lane(if place >= linux { "Linux" } else { "boot" });
            if (line.is_claimed || self.axis.trace.is_none()) && !line.text.trim().is_empty() {
                self.events.push(Event::new(
                    time,
                    lane,
                    Kind::Console {
                        line: Box::new(line.text.clone()),
                        is_timed: own_time.is_some(),
                    },
                ));
            }
            if [self.boot.fault, self.boot.panic].contains(&Some(place)) {
                let fault = Fault {
                    is_untimed: own_time.is_none(),
                    ..faults::read(&self.boot.lines[place..])
                };
                self.events.push(Event::new(time, lane, Kind::Fault(Box::new(fault))));
            }
        }
    }

    /// Adds the spans of initcalls and probes. Returns the latest time that is known of Linux, up to any panic.
    fn add_calls(&mut self) -> Nanos {
        let (boot, origin) = (self.boot, self.axis.linux_origin);
        let lines = &boot.lines[..boot.panic.map_or(boot.lines.len(), |panic| panic + 1)];
        let mut calls = Calls::default();
        lines.iter().for_each(|line| calls.read(line));
        let end = calls.latest();
        let unfinished = calls.finish(end);
        self.notes.extend(unfinished.map(|name| format!("The log ends inside {name}.")));

        let Calls { in_turn, mut beside, .. } = calls;
        let mut free_from = origin;
        for call in in_turn {
            let start = (origin + call.start).max(free_from);
            free_from = (start + call.length).min(1 << 61);
            self.add_call(call, start, 0, &mut beside);
        }
        self.add_beside(beside);
        let (count, nanos) = self.deferred;
        self.notes.extend((count > 0).then(|| {
            format!(
                "{} had to be made again later, which cost {}.",
                counted(count, "probe"),
                duration(nanos)
            )
        }));
        let by_arrival = lines.last().and_then(|line| self.axis.time_of(line));
        by_arrival.unwrap_or(0).max(origin + end)
    }

    /// Adds calls that may overlap each other. Each goes on a numbered lane that is free for its whole length.
    fn add_beside(&mut self, mut calls: Vec<Call>) {
        let mut lanes = Lanes::default();
        while !calls.is_empty() {
            calls.sort_by_key(|call| call.start);
            // `add_call` hands back the probes that did not fit inside their parents. Those may begin before spans
            // that the last round has placed, so each round takes new lanes.
            lanes.free_from.clear();
            for call in std::mem::take(&mut calls) {
                let start = self.axis.linux_origin + call.start.max(0);
                let lane = lanes.take(start, start + call.length);
                self.add_call(call, start, lane, &mut calls);
            }
        }
    }

    /// Adds `call` and its nested probes on the lane `number`. A probe is shifted as needed to lie inside `call`, and
    /// goes to `beside` if there is no room for it.
    fn add_call(&mut self, mut call: Call, start: Nanos, number: usize, beside: &mut Vec<Call>) {
        let lane =
            self.lane(&if number == 0 { "Linux".into() } else { format!("Linux +{number}") });
        if !self.lanes.contains(&lane) {
            self.lanes.push(lane);
        }
        let site = match call.is_probe {
            _ if call.is_deferred() => {
                self.deferred =
                    (self.deferred.0 + 1, self.deferred.1.saturating_add(call.length as u64));
                self.catalog.site(&format!("probe {} (deferred)", call.name), "probe")
            }
            true => self.catalog.site(&format!("probe {}", call.name), "probe"),
            false => self.catalog.site(&call.name, "initcall"),
        };
        self.events.push(Event::new(start, lane, Kind::Begin(site)));
        let (mut free_from, end) = (start, start + call.length);
        let mut needed = call.inner.iter().map(|own| i128::from(own.length)).sum::<i128>();
        for inner in std::mem::take(&mut call.inner) {
            let latest = i128::from(end) - needed;
            needed -= i128::from(inner.length);
            if latest < free_from.into() {
                beside.push(inner);
                continue;
            }
            let start = (self.axis.linux_origin + inner.start).clamp(free_from, latest as Nanos);
            free_from = start + inner.length;
            self.add_call(inner, start, number, beside);
        }
        let mut event =
            Event::new(end, lane, call.result.map_or(Kind::Cut(site), |_| Kind::End(site)));
        call.result
            .inspect(|&result| event.args.push(self.catalog.name("returned"), result.into()));
        self.events.push(event);
    }

    fn add_services(&mut self) {
        let boot = self.boot;
        let Some(first) = boot.hand_over().or(boot.user_space) else { return };
        let end = boot.login.map_or(boot.lines.len(), |login| login + 1).max(first);
        let mut services = Services::of(&boot.lines[first..end], boot.login.is_some(), self.axis);
        if boot.login.is_none() && boot.startup.is_none() && self.axis.uncertainty > 0 {
            self.notes.extend(
                services.unfinished().map(|name| format!("The log ends while {name} is starting.")),
            );
        }
        let started_up = boot.startup.map_or(Nanos::MAX, |own| self.axis.linux_origin + own.end);
        services.timed.retain(|service| service.start < started_up);
        services.timed.sort_by_key(|service| service.start);
        let mut lanes = Lanes::default();
        for Service { name, start, end } in services.timed {
            let lane = self.lane(&format!("user space +{}", lanes.take(start, end)));
            if !self.lanes.contains(&lane) {
                self.lanes.push(lane);
            }
            let site = self.catalog.site(&name, "service");
            self.events.push(Event::new(start, lane, Kind::Begin(site)));
            self.events.push(Event::new(end, lane, Kind::End(site)));
        }
    }

    /// Adds the events of the ftrace dump in the log. They count from the same zero as printk's stamps.
    fn add_dump(&mut self, facts: &mut RunFacts) {
        let mut converter =
            Converter::beside_log(self.device, self.axis.linux_origin, self.boot.has_calls);
        for line in &self.boot.dump {
            converter.read(line, self.catalog, &mut self.events);
        }
        let dumped = converter.finish(self.catalog, &mut self.events);
        self.lanes.extend(dumped.cores.iter().filter(|core| !facts.cores.contains(core)));
        facts.dropped += dumped.dropped;
    }

    /// Says which settings would show more.
    fn advise(&mut self, programs: &[Stage]) {
        let (boot, is_traced) = (self.boot, self.axis.trace.is_some());
        let is_untimed =
            |stage: &Stage| stage.doubts.length == Certainty::AtLeast && stage.start == stage.end;
        let advice = [
            (
                boot.start_of(Program::UBoot).is_some() && boot.report.is_none() && !is_traced,
                "For U-Boot's steps, turn on CONFIG_BOOTSTAGE and CONFIG_BOOTSTAGE_REPORT.",
            ),
            (
                boot.has_linux() && !boot.has_calls && boot.dump.is_empty(),
                "For Linux's drivers, add `initcall_debug loglevel=8` to its command line.",
            ),
            (
                boot.has_linux() && !boot.has_printk_times(),
                "Linux printed no times, so its initcalls are put end to end. Add `printk.time=1`, or give journalctl `-o short-monotonic`.",
            ),
            (
                boot.has_linux()
                    && boot.has_reached_init()
                    && boot.hand_over().is_none()
                    && boot.startup.is_none(),
                "No line says when Linux started init. Add `loglevel=8` to its command line.",
            ),
            (
                boot.lines.iter().any(|line| line.origin == Origin::SomeSteps),
                "`dmesg -H` leaves out the step into each new minute, so later times are too early. Use plain `dmesg`.",
            ),
            (
                programs.iter().any(|stage| {
                    stage.doubts.is_after_init && stage.doubts.length == Certainty::AtLeast
                }) && self.axis.uncertainty == 0,
                "`tracehost record` times the lines of user space, which have no times of their own.",
            ),
            (
                programs.iter().any(is_untimed) && self.axis.uncertainty == 0 && !boot.has_linux(),
                "`tracehost record` times the programs that print no times.",
            ),
        ];
        self.notes.extend(
            advice.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into()),
        );
    }
}

/// Hands out lane numbers, from 1, so that spans which overlap are on different lanes. The spans must come in the
/// order of their starts.
#[derive(Default)]
struct Lanes {
    count: usize,
    free_from: BinaryHeap<Reverse<(Nanos, usize)>>,
}

impl Lanes {
    fn take(&mut self, start: Nanos, end: Nanos) -> usize {
        let is_free = self.free_from.peek().is_some_and(|Reverse((time, _))| *time <= start);
        let free = is_free.then(|| self.free_from.pop()).flatten();
        self.count += usize::from(free.is_none());
        let lane = free.map_or(self.count, |Reverse((_, lane))| lane);
        self.free_from.push(Reverse((end, lane)));
        lane
    }
}

/// The longest waits between two lines before the login prompt. Waits at a loader's prompt are left out, since those
/// are for a person.
fn silences(boot: &Boot, axis: &Axis) -> Vec<Silence> {
    // Without times of arrival, user space may have printed all through what looks like a silence.
    let before_login =
        boot.login.filter(|_| axis.uncertainty > 0).and_then(|login| login.checked_sub(1));
    let last = before_login.or(boot.hand_over()).or(boot.user_space).or(boot.panic);
    let end = last.map_or(boot.lines.len(), |last| last + 1);
    let time_of = |place: usize| axis.loader_time(place).or(axis.time_of(&boot.lines[place]));
    let is_at_prompt = |place: usize| {
        boot.prompts.is_some_and(|[first, last]| (first..=last + 1).contains(&(place + 1)))
    };
    let mut timed: Vec<_> = boot.lines[..end].iter().enumerate().collect();
    timed.retain(|(place, line)| time_of(*place).is_some() && !line.text.trim().is_empty());
    let mut silences = Vec::new();
    for &[(place, before), (next_place, after)] in timed.array_windows() {
        // Linux holds its lines back until it has a console, so `time_of` prefers a printk time to the time of
        // arrival. A printk time can be compared with another kind only if the clocks are joined.
        let is_one_clock =
            before.printk.is_some() == after.printk.is_some() || axis.is_linux_joined;
        if let (Some(start), Some(end)) = (time_of(place), time_of(next_place))
            && end > start
            && is_one_clock
            && !is_at_prompt(place)
        {
            silences.push((Reverse(end - start), start, &before.text));
        }
    }
    silences.sort_unstable();
    let silence = |(Reverse(length), start_ns, line): (Reverse<Nanos>, Nanos, &String)| Silence {
        start_ns,
        duration_ns: length as u64,
        after: line.trim().into(),
    };
    silences.into_iter().take(SILENCES).map(silence).collect()
}
