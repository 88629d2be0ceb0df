//! Switching off a class of event, or all recording.
//!
//! The host must be able to tell "nothing happened" from "it was not recorded". So each change is announced in a
//! checkpoint, and a class's events are left out only after that checkpoint has been requested on every core.

use crate::bind::{calls, sharing};
use crate::ring::switches::{self, Setting};
use tracecore_wire::event_class;

/// Events of one kind that come from a kernel's hooks, and can be left out together. Each class starts enabled.
///
/// ```
/// # use tracecore::clock::{Rate, Scripted};
/// # static CLOCK: Scripted = Scripted::new(Rate::hz(1));
/// # tracecore::recorder! { clock: &CLOCK, bytes: 512 }
/// # fn main() {
/// tracecore::Class::Spinlocks.disable();
/// # }
/// ```
///
/// To compile classes out, list their names in an environment variable:
/// `TRACECORE_CLASSES_OFF=spinlocks,heap cargo build`. Either way the host knows what was off, and does not report a
/// limit as met if checking it would need those events.
///
/// # Context
///
/// Any, and also before [`start`](crate::start). A switch holds for all cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u8)]
pub enum Class {
    /// Switches, polls, wake-ups, waits, priorities and cycles. Idling is still recorded.
    Scheduler = event_class::SCHEDULER,
    /// The entries and exits of handlers, and so the tasks of RTIC.
    Interrupts = event_class::INTERRUPTS,
    /// What goes into and out of queues, semaphores and event groups.
    Queues = event_class::QUEUES,
    /// Mutexes.
    Locks = event_class::LOCKS,
    /// Spinlocks.
    Spinlocks = event_class::SPINLOCKS,
    /// Allocations and frees.
    Heap = event_class::HEAP,
    /// Samples of the program counter.
    Samples = event_class::SAMPLES,
    /// Changes between user and kernel mode, system calls and exceptions.
    Traps = event_class::TRAPS,
    /// The masking and unmasking of interrupts.
    InterruptsOff = event_class::INTERRUPTS_OFF,
    /// The callers of locks.
    Callers = event_class::CALLERS,
    /// What firmware does beneath this program.
    Firmware = event_class::FIRMWARE,
}

impl Class {
    /// Lets its events be recorded, unless it is compiled out.
    #[inline]
    pub fn enable(self) {
        switch_class(self as usize, true);
    }

    /// Leaves its events out.
    #[inline]
    pub fn disable(self) {
        switch_class(self as usize, false);
    }

    /// Whether it is compiled in and switched on.
    #[inline(always)]
    pub fn is_enabled(self) -> bool {
        switches::is_recorded(self as usize)
    }

    #[inline(always)]
    pub(crate) fn is_compiled_out(self) -> bool {
        switches::is_compiled_out(self as usize)
    }
}

/// Stops all recording until [`enable`]. Nothing counts as lost, and the host shows the time as unknown.
///
/// A fault or a panic is still recorded, and switches recording on again.
///
/// # Context
///
/// As for a [`Class`].
#[inline]
pub fn disable() {
    switch_everything(false);
}

/// Undoes [`disable`]. Each class and each domain keeps its own setting.
#[inline]
pub fn enable() {
    switch_everything(true);
}

pub(crate) fn switch_everything(is_on: bool) {
    if !cfg!(inert) {
        switches::set_all_off(!is_on);
        make_checkpoints_due();
        calls::mark_time();
    }
}

/// Switches the class with the number `class`, a constant of `event_class`, on or off.
///
/// It goes off in two steps. At `GoingOff`, checkpoints say that it is off while its events are still recorded. Only
/// at `Off` are they left out, so the host never misses an event that it still expects.
pub(crate) fn switch_class(class: usize, is_on: bool) {
    if switches::is_compiled_out(class) {
        return;
    }
    let steps: &[Setting] = if is_on { &[Setting::On] } else { &[Setting::GoingOff, Setting::Off] };
    // The host treats the time between the last record before the switch and the switch as unknown. A record just
    // before the switch keeps that time short.
    calls::mark_time();
    for &setting in steps {
        switches::set(class, setting);
        make_checkpoints_due();
    }
    // If the ring was too full for that checkpoint, the class may be switched on again before any checkpoint has
    // said that it was off. Changing the count of switches makes the next checkpoint tell the host that events may
    // be missing.
    let is_told = calls::checkpoint();
    if !is_told && !is_on && calls::rings().any(|ring| ring.is_ready() && !ring.overwrites()) {
        switches::count_switch();
        sharing::share_switches();
    }
}

/// Makes each core write a checkpoint before its next record. A checkpoint tells the host what is switched off.
fn make_checkpoints_due() {
    sharing::share_switches();
    calls::rings().filter(|ring| ring.is_ready()).for_each(|ring| ring.request_checkpoint());
}
