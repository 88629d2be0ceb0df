//! Makes one core's events agree with the event classes that the core reports as switched off.
//!
//! While the scheduler's or the interrupts' class is off, the recorder still tracks the running task and handlers,
//! and its packets' headers report them. But no event would ever end that task or those handlers, and they would seem
//! to run for ever. So they are hidden here, and one made-up task stands for all of the core's tasks.

use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::class::{Class, Classes};
use crate::trace::event::{Interrupt, Kind, ObjectChange};
use tracecore_wire::Context;

/// What has been switched between two packets.
pub(super) struct Change {
    /// The classes that have been switched on or off.
    pub(super) classes: Classes,
    /// Whether the events so far no longer say what the core runs.
    pub(super) loses_track: bool,
}

#[derive(Default)]
pub(super) struct ClassFilter {
    pub(super) off: Classes,
    is_idle: bool,
    /// The recorder's count of the switches of classes that may have hidden events. `None` before the first packet.
    switches: Option<u32>,
    /// How many handlers have been entered and not yet left. It is counted only while the scheduler's class is off.
    open_handlers: u32,
}

impl ClassFilter {
    /// Takes the `context` of a packet's header, and returns what has been switched since the packet before.
    pub(super) fn follow(&mut self, context: u32) -> Change {
        let (off, switches) = (Classes::off_in(context), context >> Context::SWITCHES_SHIFT);
        let has_switched = self.switches.replace(switches).is_some_and(|old| old != switches);
        let classes = std::mem::replace(&mut self.off, off).differences(off);
        // The recorder's count does not cover every case: a later boot stage may have other classes compiled out.
        let loses_track = has_switched || classes.iter().any(Class::tells_what_runs);
        if loses_track {
            self.open_handlers = 0;
        }
        Change { classes, loses_track }
    }

    /// Removes from a header's `state` the task and the handlers that no event would end. A lane keeps its task,
    /// since that is a hosted program's thread and does not come from the scheduler's hooks.
    pub(super) fn correct(&mut self, state: &mut Kind, core: CoreId, catalog: &Catalog) {
        let Kind::State { task, depth, idle, .. } = state else { return };
        self.is_idle = *idle;
        if self.off.iter().any(Class::tells_what_runs) {
            *depth = 0;
        }
        if self.hides_tasks(core, catalog) {
            *task = all_tasks(core);
        }
    }

    /// Names the one task that stands for all of a core's, if there is such a task.
    pub(super) fn name_all_tasks(&self, core: CoreId, catalog: &mut Catalog) -> Option<Kind> {
        self.hides_tasks(core, catalog).then(|| {
            let name = format!("tasks of {}", catalog[core].name);
            Kind::TaskName { task: all_tasks(core), name: catalog.name(&name), is_repeat: true }
        })
    }

    fn hides_tasks(&self, core: CoreId, catalog: &Catalog) -> bool {
        self.off.has(Class::Scheduler) && !catalog[core].is_lane
    }

    /// Whether to keep an event. It is dropped if its class is off, which happens to one that was being recorded at
    /// the switch. With the scheduler's class off, an exit with no entry is dropped too, and so is an idle event that
    /// changes nothing, since only a hidden task switch could explain those.
    pub(super) fn admits(&mut self, kind: &Kind, catalog: &Catalog) -> bool {
        if class_of(kind, catalog).is_some_and(|class| self.off.has(class)) {
            return false;
        }
        match *kind {
            _ if !self.off.has(Class::Scheduler) => true,
            Kind::Idle(is_idle) => std::mem::replace(&mut self.is_idle, is_idle) != is_idle,
            Kind::Exit { .. } if self.open_handlers == 0 => false,
            Kind::Exit { .. } => {
                self.open_handlers -= 1;
                true
            }
            Kind::Enter { .. } => {
                self.open_handlers = self.open_handlers.saturating_add(1);
                true
            }
            _ => true,
        }
    }
}

/// An id that no firmware's task has.
fn all_tasks(core: CoreId) -> u64 {
    u64::MAX - u64::from(core.0)
}

/// The class whose switch decides whether this event is recorded, or `None` if it is always recorded.
///
/// An `Exit` has no class, since it may end either a handler or a task's poll. An entry into firmware has none
/// here either, since its exit is recorded even if the class is switched off in between.
fn class_of(kind: &Kind, catalog: &Catalog) -> Option<Class> {
    use Kind::*;
    use ObjectChange::{FailedSend, Reset, Signalled, Timeout};
    Some(match kind {
        TaskSwitch { .. } | TaskEnter { .. } | TaskStop { .. } | TaskPriority { .. } => {
            Class::Scheduler
        }
        NamedTaskReady(_) => Class::Scheduler,
        TaskReady(_) | TaskNotify(_) | TaskWait(..) | AnnouncedWait(..) => Class::Scheduler,
        Cycle(_) | Object(Timeout, _) => Class::Scheduler,
        Enter { interrupt: Interrupt::Firmware(_), .. } => return None,
        Enter { .. } => Class::Interrupts,
        Queue { .. } | Object(FailedSend | Reset | Signalled, _) => Class::Queues,
        Mutex { .. } => Class::Locks,
        Spin(..) => Class::Spinlocks,
        Allocate { .. } | Free(_) => Class::Heap,
        Sample { .. } | UserSample(_) => Class::Samples,
        UserMode(_) => Class::Traps,
        &Begin(site) | &End(site) if catalog[site].role.is_trap() => Class::Traps,
        InterruptsOff(_) | InterruptsOn { .. } => Class::InterruptsOff,
        LockCaller(_) => Class::Callers,
        _ => return None,
    })
}
