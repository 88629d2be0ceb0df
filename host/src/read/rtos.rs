//! What a core runs, from another recorder's events, which say neither how handlers nest nor what ran first.

use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::{Event, GapCause, Interrupt, Kind, Nanos, Reason, TimeLimit};
use rustc_hash::FxHashMap;

struct Cpu {
    core: CoreId,
    latest: Nanos,
    /// `None` until a switch has shown it. 0 is no task.
    running: Option<u64>,
    depth: u8,
    is_idle: bool,
    /// A task goes on recording after it has said this, so it blocks only when it leaves.
    wait: Option<(Reason, u64)>,
}

#[derive(Default)]
pub(super) struct Rtos {
    pub(super) events: Vec<Event>,
    cpus: Vec<Cpu>,
    /// The one of which the next events tell.
    current: usize,
    names: FxHashMap<u64, NameId>,
}

impl Rtos {
    /// What follows happens on `core`, at `time`.
    #[inline(always)]
    pub(super) fn go_to(&mut self, core: CoreId, time: Nanos) {
        self.choose(core, time);
        self.cpu().latest = self.cpu().latest.max(time);
    }

    #[inline(always)]
    fn choose(&mut self, core: CoreId, time: Nanos) {
        self.current = self.cpus.iter().position(|cpu| cpu.core == core).unwrap_or_else(|| {
            self.cpus.push(Cpu {
                core,
                latest: time,
                running: None,
                depth: 0,
                is_idle: false,
                wait: None,
            });
            self.cpus.len() - 1
        });
    }

    fn cpu(&mut self) -> &mut Cpu {
        &mut self.cpus[self.current]
    }

    pub(super) fn cores(&self) -> Vec<CoreId> {
        self.cpus.iter().map(|cpu| cpu.core).collect()
    }

    pub(super) fn running(&self) -> Option<u64> {
        self.cpus.get(self.current)?.running
    }

    #[inline(always)]
    pub(super) fn emit(&mut self, kind: Kind) {
        self.emit_with(kind, Args::default());
    }

    #[inline(always)]
    pub(super) fn emit_with(&mut self, kind: Kind, args: Args) {
        let Cpu { core, latest: time, .. } = *self.cpu();
        self.events.push(Event { time, core, kind, args });
    }

    pub(super) fn enter(&mut self, interrupt: Interrupt) {
        let depth = self.cpu().depth.saturating_add(1);
        self.cpu().depth = depth;
        self.emit(Kind::Enter { interrupt, depth, priority: None });
    }

    pub(super) fn exit(&mut self) {
        let depth = self.cpu().depth.saturating_sub(1);
        self.cpu().depth = depth;
        self.emit(Kind::Exit { depth });
    }

    pub(super) fn switch(&mut self, task: u64) {
        self.hand_over(task, Kind::TaskSwitch { task, is_now: false });
    }

    /// The scheduler has the core.
    pub(super) fn leave(&mut self, catalog: &mut Catalog) {
        self.name(0, "scheduler", catalog);
        self.hand_over(0, Kind::TaskLeave);
    }

    fn hand_over(&mut self, task: u64, switch: Kind) {
        let cpu = self.cpu();
        cpu.is_idle = false;
        let is_other = cpu.running.replace(task) != Some(task);
        if is_other && let Some((reason, object)) = cpu.wait.take() {
            self.emit(Kind::TaskWait(reason, object, TimeLimit::Unknown));
        }
        self.emit(switch);
    }

    pub(super) fn begin_idling(&mut self) {
        if std::mem::replace(&mut self.cpu().is_idle, true) {
            self.emit(Kind::Idle(false));
        }
        self.emit(Kind::Idle(true));
    }

    /// The running task is about to block. The first that is said of a wait is the most exact.
    pub(super) fn expect_wait(&mut self, reason: Reason, object: u64) {
        let cpu = self.cpu();
        if cpu.depth == 0 && cpu.running.is_some_and(|task| task != 0) {
            cpu.wait.get_or_insert((reason, object));
        }
    }

    pub(super) fn cancel_wait(&mut self) {
        let cpu = self.cpu();
        if cpu.depth == 0 {
            cpu.wait = None;
        }
    }

    pub(super) fn wake(&mut self, task: u64) {
        self.cpus
            .iter_mut()
            .filter(|cpu| cpu.running == Some(task))
            .for_each(|cpu| cpu.wait = None);
        self.emit(Kind::TaskReady(task));
    }

    /// Returns false if it is the running task, which has yet to leave.
    pub(super) fn suspend(&mut self, task: u64, reason: Reason) -> bool {
        match self.cpus.iter_mut().find(|cpu| cpu.running == Some(task)) {
            Some(cpu) => _ = cpu.wait.get_or_insert((reason, 0)),
            None => self.emit(Kind::TaskStop { task, is_end: false }),
        }
        !self.cpus.iter().any(|cpu| cpu.running == Some(task))
    }

    pub(super) fn end(&mut self, task: u64) {
        self.names.remove(&task);
        self.cpus
            .iter_mut()
            .filter(|cpu| cpu.running == Some(task))
            .for_each(|cpu| cpu.wait = None);
        self.emit(Kind::TaskStop { task, is_end: true });
    }

    pub(super) fn name(&mut self, task: u64, name: &str, catalog: &mut Catalog) {
        if self.names.get(&task).is_none_or(|&known| catalog[known] != *name) {
            let name = catalog.name(name);
            self.names.insert(task, name);
            self.emit(Kind::TaskName { task, name, is_repeat: false });
        }
    }

    /// Events are missing after the latest of `core`.
    pub(super) fn lose(&mut self, core: CoreId, cause: GapCause, events: u64) {
        self.choose(core, 0);
        let cpu = self.cpu();
        *cpu = Cpu { running: None, depth: 0, is_idle: false, wait: None, ..*cpu };
        self.emit(Kind::Gap { cause, events });
    }
}
