//! Tracks what each CPU runs, from ftrace's events for switches, wake-ups, interrupts and idling.

use super::line::{digits, split};
use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::{Event, GapCause, Interrupt, Kind, Nanos, Phase, Reason, TimeLimit};
use crate::trace::warning::Code;
use rustc_hash::FxHashMap;

/// A task as an event names it.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub(super) name: &'a str,
    pub(super) pid: u32,
}

pub(super) struct Switch<'a> {
    from: Task<'a>,
    state: State,
    to: Task<'a>,
}

/// What becomes of the task that leaves.
#[derive(Clone, Copy)]
enum State {
    Runnable,
    Blocked,
    Dead,
}

impl State {
    /// From the kernel's letters, or from the bits that `trace-cmd report -R` prints.
    fn parse(text: &str) -> Self {
        match (text.bytes().next(), digits(text)) {
            // No state bit is set in the low byte, so the task can still run. A higher bit only marks a preemption,
            // and which bit that is depends on the release.
            (_, Some((bits, _))) if bits & 0xFF == 0 => Self::Runnable,
            // 16 and 32 are a dead task and a zombie. Since Linux 4.14, 64 is a parked thread, which comes back as a
            // new task of the same name.
            (_, Some((16 | 32 | 64, _))) | (Some(b'X' | b'Z' | b'x'), _) => Self::Dead,
            (Some(b'R') | None, _) => Self::Runnable,
            _ => Self::Blocked,
        }
    }
}

impl<'a> Switch<'a> {
    /// As the kernel prints it, or as trace-cmd does: `cat:12 [120] S ==> swapper/0:0 [120]`.
    /// Raw fields have no arrow.
    pub(super) fn parse(fields: &'a str) -> Option<Self> {
        let (from, to) =
            split(fields, " ==>").or_else(|| Some(fields.split_at(fields.find(" next_comm=")?)))?;
        // If the line ends with `next_pid=`, the priority that should follow is missing, so the line may have been
        // cut inside the id. NuttX prints no priorities at all, so its lines do end there.
        if to.rsplit(' ').next()?.starts_with("next_pid=") && from.contains(" prev_prio=") {
            return None;
        }
        let state = State::parse(from.rsplit([' ', '=']).next()?);
        let from = task(from, "prev_comm=", " prev_pid=")?;
        Some(Self { from, state, to: task(to.trim_ascii_start(), "next_comm=", " next_pid=")? })
    }
}

/// The task of a wake-up, and the CPU that it is to run on.
pub(super) fn parse_wake_up(fields: &str) -> Option<(Task<'_>, Option<u32>)> {
    let cpu = fields
        .rsplit(['=', ':'])
        .next()
        .filter(|_| fields.contains("cpu=") || fields.contains("CPU:"));
    Some((task(fields, "comm=", " pid=")?, cpu.and_then(|cpu| cpu.parse().ok())))
}

fn task<'a>(fields: &'a str, name_key: &str, pid_key: &str) -> Option<Task<'a>> {
    let (name, pid) = match fields.strip_prefix(name_key) {
        Some(rest) => split(rest, pid_key)?,
        None => fields.rsplit_once(" [")?.0.rsplit_once(':')?,
    };
    Some(Task { name, pid: digits(pid)?.0.try_into().ok()? })
}

pub(super) struct Cpu {
    pub(super) core: CoreId,
    pub(super) latest: Nanos,
    /// The id of the running task. `None` before the CPU's first event, and after a loss.
    running: Option<u32>,
    /// The task that left at the latest switch, until a later line shows the new task running.
    leaving: Option<u32>,
    depth: u8,
}

impl Cpu {
    pub(super) fn new(core: CoreId, time: Nanos) -> Self {
        Self { core, latest: time, running: None, leaving: None, depth: 0 }
    }

    fn event(&self, kind: Kind) -> Event {
        Event::new(self.latest, self.core, kind)
    }

    /// Some kernels take interrupts in the middle of a switch. Those lines still have the id of the task that leaves.
    pub(super) fn is_leaving(&self, pid: u32) -> bool {
        self.leaving == Some(pid)
    }

    pub(super) fn running(&self) -> Option<u32> {
        self.running
    }

    pub(super) fn lose(&mut self, cause: GapCause, count: u64, events: &mut Vec<Event>) {
        self.running = None;
        self.leaving = None;
        events.push(self.event(Kind::Gap { cause, events: count }));
    }

    pub(super) fn enter(&mut self, name: NameId, events: &mut Vec<Event>) {
        self.depth = self.depth.saturating_add(1);
        let interrupt = Interrupt::Named(name);
        events.push(self.event(Kind::Enter { interrupt, depth: self.depth, priority: None }));
    }

    pub(super) fn begin_waking(&self, task: Task, is_in_interrupt: bool, events: &mut Vec<Event>) {
        let is_hidden = is_in_interrupt && self.depth == 0;
        events.push(self.event(Kind::TaskWaking { task: task.pid.into(), is_hidden }));
    }

    /// Ends the innermost handler. An exit with no entry is ignored, since that handler began before the trace did.
    pub(super) fn exit(&mut self, events: &mut Vec<Event>) {
        if let Some(depth) = self.depth.checked_sub(1) {
            self.depth = depth;
            events.push(self.event(Kind::Exit { depth }));
        }
    }
}

#[derive(Default)]
pub(super) struct Tasks {
    names: FxHashMap<u32, NameId>,
    /// The handler depth of each task that was preempted inside a softirq, to restore when the task runs again.
    depths: FxHashMap<u32, u8>,
}

impl Tasks {
    /// Notes that a line at `time` shows `task` running on `cpu`. If another task was running, a switch is missing,
    /// and this marks a gap.
    pub(super) fn see(
        &mut self,
        cpu: &mut Cpu,
        time: Nanos,
        task: Task,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) {
        if cpu.running.is_some_and(|running| running != task.pid) {
            catalog.warnings.add(Code::MISSING_HOOK, || {
                "a CPU changed tasks with no sched_switch. Trace without a filter on tasks or on that event".into()
            });
            cpu.lose(GapCause::MissingHook, 0, events);
        }
        cpu.latest = cpu.latest.max(time);
        cpu.leaving = None;
        if cpu.running.replace(task.pid).is_none() {
            cpu.depth = 0;
            self.introduce(cpu, task, catalog, events);
            let (task, idle) = (task.pid.into(), task.pid == 0);
            events.push(cpu.event(Kind::State { task, depth: 0, idle, phase: Phase::Recording }));
        }
    }

    pub(super) fn switch(
        &mut self,
        cpu: &mut Cpu,
        switch: &Switch,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) {
        let Switch { from, state, to } = *switch;
        self.rename(cpu, from, catalog, events);
        match state {
            _ if from.pid == 0 => {}
            State::Runnable => {}
            State::Dead => {
                self.names.remove(&from.pid);
                events.push(cpu.event(Kind::TaskStop { task: from.pid.into(), is_end: true }));
            }
            State::Blocked => {
                events.push(cpu.event(Kind::TaskWait(Reason::Event, 0, TimeLimit::Unknown)))
            }
        }
        if cpu.depth > 0 {
            self.depths.insert(from.pid, cpu.depth);
        }
        cpu.depth =
            if self.depths.is_empty() { 0 } else { self.depths.remove(&to.pid).unwrap_or(0) };
        cpu.running = Some(to.pid);
        cpu.leaving = Some(from.pid);
        self.introduce(cpu, to, catalog, events);
        events.push(cpu.event(Kind::TaskSwitch { task: to.pid.into(), is_now: true }));
        events.extend((to.pid == 0).then(|| cpu.event(Kind::Idle(true))));
    }

    pub(super) fn wake(
        &mut self,
        cpu: &Cpu,
        task: Task,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) {
        self.introduce(cpu, task, catalog, events);
        events.extend((task.pid != 0).then(|| cpu.event(Kind::TaskReady(task.pid.into()))));
    }

    fn introduce(&mut self, cpu: &Cpu, task: Task, catalog: &mut Catalog, events: &mut Vec<Event>) {
        if !self.names.contains_key(&task.pid) {
            self.rename(cpu, task, catalog, events);
        }
    }

    pub(super) fn rename(
        &mut self,
        cpu: &Cpu,
        task: Task,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) {
        let is_known = self.names.get(&task.pid).is_some_and(|&name| catalog[name] == *task.name);
        if !is_known && task.pid != 0 && !task.name.is_empty() {
            let name = catalog.name(task.name);
            self.names.insert(task.pid, name);
            events.push(cpu.event(Kind::TaskName {
                task: task.pid.into(),
                name,
                is_repeat: false,
            }));
        }
    }
}
