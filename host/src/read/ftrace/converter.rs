//! Turns ftrace's lines into events.
//!
//! How a line is read depends on which tracepoints were enabled: only `sched_switch` or `cpu_idle` says what a CPU is
//! doing. So the first lines are held back while `Survey` finds out which kinds there are. With switches, events go
//! on their CPU's timeline. Without them, each task's events go on a lane of its own.

use super::graph::{self, Call, Graphs};
use super::line::{self, Line, Stamp, digits, split};
use super::markers::Markers;
use super::scheduler::{Cpu, Switch, Task, Tasks, parse_wake_up};
use super::survey::Survey;
use super::syscalls::{self, Syscalls};
use crate::error::{Result, fail};
use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, GapCause, Kind, Nanos, limited};
use crate::trace::facts::RunFacts;
use crate::trace::warning::Code;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// How much text is held back for the survey once switches and wake-ups have both been seen. Until then the limit is
/// `MAX_HELD_BYTES`.
const FEWEST_HELD_BYTES: usize = 1 << 20;
const MAX_HELD_BYTES: usize = 8 << 20;
/// ftrace's default clock differs a little between CPUs, but on a single CPU it never goes back by this much.
const STEP_BACK: Nanos = 1_000_000;
/// For this long after a `sched_switch`, a line may still carry the id of the task that left.
const LONGEST_SWITCH: Nanos = 100_000;
/// The state in `cpu_idle` at the end of a sleep.
const AWAKE: [&str; 2] = ["state=4294967295", "state=-1"];

#[derive(Default)]
pub(in crate::read) struct Converter {
    device: Option<u32>,
    clock_hz: Option<u64>,
    lacks_rate: bool,
    /// The time that is subtracted from every stamp: that of the first event, unless `beside_log` has set it.
    origin: Option<Nanos>,
    skips_initcalls: bool,

    survey: Survey,
    held: String,
    is_decided: bool,

    cpus: BTreeMap<u32, Cpu>,
    tasks: Tasks,
    markers: Markers,
    syscalls: Syscalls,
    graphs: Graphs,
    /// The lanes, by name. A task's lane is also found under `-PID`, so that it stays the same if the task is
    /// renamed.
    lanes: FxHashMap<String, CoreId>,
    /// In a function graph: each CPU's task, as the latest switch names it.
    graph_tasks: FxHashMap<u32, String>,
    facts: RunFacts,
}

impl Converter {
    pub(super) fn new(device: Option<u32>, clock_hz: Option<u64>) -> Self {
        Self { device, clock_hz, ..Self::default() }
    }

    /// A converter for ftrace text inside a boot log or a Chrome trace. Times do not count from the first event:
    /// `start` is added to each. `skips_initcalls` is for a log that already shows the initcalls.
    pub(in crate::read) fn beside_log(
        device: Option<u32>,
        start: Nanos,
        skips_initcalls: bool,
    ) -> Self {
        Self { device, origin: Some(-start), skips_initcalls, ..Self::default() }
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.lacks_rate {
            fail!(
                "its times are a counter's. Pass --clock-hz, or set trace_clock to local or mono"
            );
        }
        Ok(())
    }

    pub(in crate::read) fn read(
        &mut self,
        text: &str,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) {
        // A trace that was copied from a web page has no-break spaces. In UTF-8 they begin with 0xC2, which is
        // quicker to look for.
        if memchr::memchr(0xC2, text.as_bytes()).is_some() && text.contains('\u{A0}') {
            return self.read(&text.replace('\u{A0}', " "), catalog, events);
        }
        // Before 2016, systrace's HTML held the trace as one JavaScript string, with `\n\` at the end of each line.
        let text = text.strip_suffix("\\n\\").unwrap_or(text);
        if self.is_decided {
            return self.convert(text, catalog, events);
        }
        // systrace's HTML begins with megabytes of its viewer, which must not use up the survey's allowance. So
        // nothing is held before the first event.
        if !self.survey.note(text) && self.held.is_empty() {
            return self.convert(text, catalog, events);
        }
        self.held.extend([text, "\n"]);
        let most = if self.survey.has_switches && self.survey.has_wake_ups {
            FEWEST_HELD_BYTES
        } else {
            MAX_HELD_BYTES
        };
        if self.held.len() > most {
            self.decide(catalog, events);
        }
    }

    pub(in crate::read) fn finish(
        &mut self,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) -> RunFacts {
        self.decide(catalog, events);
        // Tracing stops on all CPUs at once. Closing each says that nothing is missing after its last event.
        events.extend(self.cpus.values().map(|cpu| Event::new(cpu.latest, cpu.core, Kind::Close)));
        let mut facts = std::mem::take(&mut self.facts);
        facts.cores.splice(..0, self.cpus.values().map(|cpu| cpu.core));
        let (imported, untold) = (Some("ftrace log"), self.survey.untold());
        RunFacts { closed: true, imported, origin_ns: self.origin, untold, ..facts }
    }

    fn decide(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) {
        self.is_decided = true;
        self.graph_tasks.extend(self.survey.first_tasks.drain());
        std::mem::take(&mut self.held).lines().for_each(|text| self.convert(text, catalog, events));
    }

    fn convert(&mut self, text: &str, catalog: &mut Catalog, events: &mut Vec<Event>) {
        if let Some(line) = line::parse(text) {
            self.convert_event(&line, catalog, events);
        } else if let Some(line) = graph::parse(text) {
            line.task.map(|task| self.graph_tasks.insert(line.cpu, task.into()));
            let name = self.graph_tasks.get(&line.cpu).cloned();
            let name =
                name.filter(|name| !name.ends_with("-0")).unwrap_or(format!("CPU {}", line.cpu));
            let (lane, time) =
                (self.lane(&name, catalog), line.time.map(|time| self.since_origin(time)));
            self.graphs.read(lane, time, &line.call, catalog, events);
        } else if let Some((cpu, count)) = loss(text) {
            self.facts.dropped = self.facts.dropped.saturating_add(count);
            self.graphs.cut(events);
            self.markers = Markers::default();
            self.syscalls = Syscalls::default();
            match self.cpus.get_mut(&cpu) {
                Some(cpu) => cpu.lose(GapCause::Dropped, count, events),
                None => warn_of_loss(catalog),
            }
        } else if let Some((kept, written)) = entries(text) {
            self.facts.overwritten = written.saturating_sub(kept);
        }
    }

    fn since_origin(&mut self, time: Nanos) -> Nanos {
        limited(i128::from(time) - i128::from(*self.origin.get_or_insert(time)))
    }

    fn convert_event(&mut self, line: &Line, catalog: &mut Catalog, events: &mut Vec<Event>) {
        let time = match (line.stamp, self.clock_hz) {
            // systrace inserts this line for its own viewer. Its time of 0 is not real.
            (Stamp::Time(0), _) if line.fields.starts_with("trace_event_clock_sync") => return,
            (Stamp::Time(time), _) => time,
            (Stamp::Count(count), Some(hz)) => {
                limited(i128::from(count) * 1_000_000_000 / i128::from(hz.max(1)))
            }
            (Stamp::Count(_), None) => return self.lacks_rate = true,
        };
        let time = self.since_origin(time);
        if line.name.starts_with("initcall_") && self.skips_initcalls {
            return;
        }
        if self.survey.has_switches || self.survey.has_idling {
            self.see_cpu(line, time, catalog, events);
            if self.follow_cpu(line, catalog, events).is_some() {
                return;
            }
        }
        if line.name.starts_with("funcgraph_") {
            let lane = self.lane_of(line, catalog);
            Call::parse(line.fields)
                .inspect(|call| self.graphs.read(lane, Some(time), call, catalog, events));
        } else {
            self.convert_tracepoint(line, time, catalog, events);
        }
    }

    fn see_cpu(
        &mut self,
        line: &Line,
        time: Nanos,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) {
        let is_late = self.facts.overwritten > 0 && !self.cpus.is_empty();
        let cpu = self.cpus.entry(line.cpu).or_insert_with(|| {
            let mut cpu = Cpu::new(catalog.core(self.device, line.cpu, false), time);
            // The buffers have overflowed, and this CPU's begins later than another's. Any task may have run on it
            // before, so it begins with a gap.
            if is_late {
                cpu.lose(GapCause::Dropped, 0, events);
            }
            cpu
        });
        if time < cpu.latest - STEP_BACK {
            catalog.warnings.add(Code::CLOCK_BACKWARDS, || {
                "the times go back, as where two traces are joined. Decode each by itself".into()
            });
        }
        if cpu.is_leaving(line.pid)
            && line.name != "sched_switch"
            && time < cpu.latest + LONGEST_SWITCH
        {
            return cpu.latest = cpu.latest.max(time);
        }
        let task = match self.survey.has_switches {
            true if line.pid == line::EXITING => Task { name: "", pid: cpu.running().unwrap_or(0) },
            true => Task { name: line.task, pid: line.pid },
            // Without switches, all that the CPU does while it is not idle counts as one task.
            false => Task { name: "all tasks", pid: u32::MAX - line.cpu },
        };
        self.tasks.see(cpu, time, task, catalog, events);
    }

    /// Applies a line about scheduling, idling or an interrupt. `None` for any other line, which the caller then
    /// shows as a plain tracepoint.
    fn follow_cpu(
        &mut self,
        line: &Line,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) -> Option<()> {
        let Survey { has_switches: switches, has_wake_ups: wake_ups, .. } = self.survey;
        let is_wake_up = match line.name {
            "sched_wakeup" | "sched_wakeup_new" => switches,
            name => name == "sched_waking" && switches && !wake_ups,
        };
        // Who woke the task? `sched_wakeup` may be recorded on the woken task's CPU, and only `sched_waking` is
        // always recorded by the waker.
        let tells_waker = match line.name {
            "sched_waking" => switches,
            _ => is_wake_up && !self.survey.has_waking && line.is_in_interrupt(),
        };
        if tells_waker && let Some((task, _)) = parse_wake_up(line.fields) {
            self.cpus[&line.cpu].begin_waking(task, line.is_in_interrupt(), events);
        }
        if is_wake_up {
            let (task, target) = parse_wake_up(line.fields)?;
            // If the target CPU's events are overwritten or not traced, the task may run there unseen, and would seem
            // to wait for a CPU all that time. So such a wake-up is left out.
            let is_to_come = |cpu| self.facts.overwritten == 0 && self.survey.cpus.contains(&cpu);
            if target.is_none_or(|cpu| self.cpus.contains_key(&cpu) || is_to_come(cpu)) {
                self.tasks.wake(&self.cpus[&line.cpu], task, catalog, events);
            }
            return Some(());
        }
        let cpu = self.cpus.get_mut(&line.cpu)?;
        match (line.name, handler_edge(line)) {
            ("sched_switch", _) if switches => match Switch::parse(line.fields) {
                Some(switch) => self.tasks.switch(cpu, &switch, catalog, events),
                None => {
                    catalog.warnings.add(Code::UNREADABLE, || {
                        "a sched_switch lacks some of its fields. Check that no line was cut short or wrapped".into()
                    });
                    cpu.lose(GapCause::InTransit, 0, events);
                }
            },
            ("task_rename", _) if switches => {
                let (pid, _) = digits(line.fields.strip_prefix("pid=")?)
                    .filter(|(pid, _)| *pid == u64::from(line.pid))?;
                let (name, _) = split(split(line.fields, " newcomm=")?.1, " oom_score_adj=")?;
                self.tasks.rename(cpu, Task { name, pid: pid as u32 }, catalog, events);
            }
            ("cpu_idle", _) if !switches => events.push(Event::new(
                cpu.latest,
                cpu.core,
                Kind::Idle(!AWAKE.iter().any(|state| line.fields.starts_with(state))),
            )),
            (_, Some(true)) => cpu.enter(catalog.name(&handler_name(line)), events),
            (_, Some(false)) => cpu.exit(events),
            _ => return None,
        }
        Some(())
    }

    fn convert_tracepoint(
        &mut self,
        line: &Line,
        time: Nanos,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) {
        let marker = match line.name {
            "tracing_mark_write" | "0" => Some(line.fields),
            "print" => (line.fields.strip_prefix("tracing_mark_write: "))
                .or_else(|| Some(split(line.fields, " buf=")?.1)),
            _ => None,
        };
        let function = || line.fields.strip_prefix("func=")?.split(['+', ' ']).next();
        // The idle task makes initcalls too, before there is another.
        let is_on_cpu =
            self.survey.has_switches && !(line.pid == 0 && line.name.starts_with("initcall_"));
        let core = match self.cpus.get(&line.cpu).filter(|_| is_on_cpu) {
            Some(cpu) => cpu.core,
            None => self.lane_of(line, catalog),
        };
        let mut emit = |kind, args| events.push(Event { time, core, kind, args });
        match (line.name, marker, function()) {
            (_, Some(text), _) => self.markers.read(line.pid, text, catalog, emit),
            _ if self.survey.has_whole_syscalls()
                && let Some(edge) = syscalls::Edge::parse(line) =>
            {
                self.syscalls.read(line.pid, &edge, catalog, emit)
            }
            ("initcall_start", _, Some(name)) => {
                emit(Kind::Begin(catalog.site(name, "initcall")), Args::default())
            }
            ("initcall_finish", _, Some(name)) => {
                emit(Kind::End(catalog.site(name, "initcall")), Args::default())
            }
            _ => {
                let mut args = Args::default();
                if !line.fields.is_empty() {
                    args.push(catalog.name("fields"), line.fields.into());
                }
                emit(Kind::Instant(catalog.site(line.name, "event")), args);
            }
        }
    }

    /// The lane of the line's task. The idle tasks all have the id 0, so they get one lane for each CPU.
    fn lane_of(&mut self, line: &Line, catalog: &mut Catalog) -> CoreId {
        let key =
            if line.pid == 0 { format!("CPU {}", line.cpu) } else { format!("-{}", line.pid) };
        if let Some(&lane) = self.lanes.get(&key) {
            return lane;
        }
        let task = if line.task.is_empty() { "task" } else { line.task };
        let lane = self.lane(&format!("{}{key}", if line.pid == 0 { "" } else { task }), catalog);
        *self.lanes.entry(key).or_insert(lane)
    }

    fn lane(&mut self, name: &str, catalog: &mut Catalog) -> CoreId {
        if let Some(&lane) = self.lanes.get(name) {
            return lane;
        }
        let lane = catalog.thread(self.device, name);
        self.facts.cores.push(lane);
        *self.lanes.entry(name.into()).or_insert(lane)
    }
}

/// `Some(true)` if an interrupt handler begins at `line`, and `Some(false)` if one ends.
fn handler_edge(line: &Line) -> Option<bool> {
    let (family, edge) = line.name.rsplit_once('_')?;
    let is_handler =
        ["irq_handler", "softirq", "ipi"].contains(&family) || line.fields.starts_with("vector=");
    (is_handler && ["entry", "exit"].contains(&edge)).then_some(edge == "entry")
}

fn handler_name(line: &Line) -> String {
    let after = |key| split(line.fields, key).map_or(line.fields, |(_, value)| value);
    match line.name {
        "irq_handler_entry" => after(" name=").into(),
        "softirq_entry" => format!("softirq {}", after("[action=").trim_end_matches(']')),
        name => name.trim_end_matches("_entry").into(),
    }
}

/// The CPU and the count of `CPU:1 [LOST 12 EVENTS]`, or of trace-cmd's `CPU:1 [12 EVENTS DROPPED]`.
fn loss(text: &str) -> Option<(u32, u64)> {
    let (cpu, rest) =
        digits(text.trim_start().strip_prefix("CPU:")?).filter(|_| text.contains("EVENTS"))?;
    let count = digits(rest.trim_start_matches(|letter: char| !letter.is_ascii_digit()));
    Some((cpu.try_into().ok()?, count.map_or(0, |(count, _)| count)))
}

fn entries(text: &str) -> Option<(u64, u64)> {
    let (kept, rest) = digits(text.strip_prefix("# entries-in-buffer/entries-written: ")?)?;
    Some((kept, digits(rest.strip_prefix('/')?)?.0))
}

fn warn_of_loss(catalog: &mut Catalog) {
    catalog
        .warnings
        .add(Code::EXPORTED_LOSS, || "ftrace lost events. Enlarge buffer_size_kb".into());
}
