//! Records what each core is running: a task or idling, and on top of that any interrupt handlers.
//!
//! Each ring also keeps its core's task, nesting depth and idle state, which every checkpoint repeats for the host.
//! These must stay right even while a class of events is switched off at run time.

use super::class::Class;
use crate::bind::calls;
use crate::bind::recorder::write_number;
use crate::bind::sites::Site;
use crate::ring::Ring;
use crate::ring::label::Label;
use crate::ring::names::Name;
use core::marker::PhantomData;
use tracecore_wire::{code, edge, metadata, switch};

/// A running interrupt handler, from [`interrupt!`](crate::interrupt). Dropping it records the exit.
///
/// It is not `Send`, since the exit belongs to the core that was interrupted.
#[must_use = "the interrupt ends when this is dropped: write `let _interrupt = interrupt!(..)`"]
pub struct Interrupt(PhantomData<*const ()>);

impl Interrupt {
    #[doc(hidden)]
    #[inline(always)]
    pub fn enter(site: Option<&'static Site>) -> Self {
        if let Some(site) = site {
            enter_handler(|| calls::enter_site(site.tag(edge::HANDLER)));
        }
        Self(PhantomData)
    }
}

impl Drop for Interrupt {
    #[inline(always)]
    fn drop(&mut self) {
        interrupt_exit();
    }
}

/// Records that the handler of interrupt `number` begins. Pair it with [`interrupt_exit`].
///
/// This suits a dispatcher that learns the number at run time; [`name_interrupt`] names it.
#[inline(always)]
pub fn interrupt_enter(number: u16) {
    enter_numbered(number, code::INTERRUPT);
}

#[inline(always)]
pub(crate) fn enter_numbered(number: u16, code: u32) {
    enter_handler(|| calls::enter_numbered(number, Label::system(code, 0)));
}

#[inline(always)]
fn enter_handler(record: impl FnOnce()) {
    if Class::Interrupts.is_enabled() {
        record();
    } else if !Class::Interrupts.is_compiled_out() {
        enter_unrecorded();
    }
}

/// Records that the innermost handler ends. To the host, an exit with no entry shows a missing hook.
#[inline(always)]
pub fn interrupt_exit() {
    exit(Class::Interrupts);
}

/// Ends the innermost handler or poll, which is of `class`.
#[inline(always)]
pub(super) fn exit(class: Class) {
    if class.is_enabled() {
        calls::exit();
    } else if !class.is_compiled_out() {
        exit_unrecorded();
    }
}

// While a class is off, the next three functions keep the ring's depth and task up to date. The class may be
// switched on at any moment, and the checkpoint at that moment must say what is really running.

#[cold]
#[inline(never)]
pub(super) fn enter_unrecorded() {
    change_context(|ring| _ = ring.map(Ring::deepen));
}

#[cold]
#[inline(never)]
fn exit_unrecorded() {
    calls::current_ring().map(Ring::unwind);
}

/// Follows a task switch while `Class::Scheduler` is off, without recording the switch. A switch also ends idling
/// and, if `is_now`, the running handlers. The host would have inferred that from the switch, so those ends are
/// recorded.
#[cold]
#[inline(never)]
fn follow_switch(task: u64, is_now: bool) {
    change_context(|ring| {
        let Some(ring) = ring else { return };
        if ring.is_idle() {
            calls::idle(false);
        }
        ring.set_task(task);
        if is_now {
            (0..ring.depth()).for_each(|_| exit(Class::Interrupts));
            ring.clear_depth();
        }
    });
}

/// Counts the time that `sleep` takes as idle, less any interrupt that runs meanwhile.
#[inline(always)]
pub fn idle<T>(sleep: impl FnOnce() -> T) -> T {
    calls::prepare_for_wake_up();
    idle_begin();
    let result = sleep();
    idle_end();
    result
}

/// Records that the core has nothing to do, until [`idle_end`] or a [`task_switch`].
#[inline]
pub fn idle_begin() {
    calls::idle(true);
}

/// Records that the core has work again.
#[inline]
pub fn idle_end() {
    calls::idle(false);
    if calls::current_ring().is_some_and(|ring| !ring.is_paused()) {
        calls::pair_clocks();
    }
}

/// Records that this core now runs `task`, once any running interrupts have ended.
///
/// An id is any number, such as the address of the task's control block. Each core starts in
/// task 0, which is called `main`.
#[inline]
pub fn task_switch(task: u64) {
    if !Class::Scheduler.is_enabled() {
        return follow_switch(task, false);
    }
    if let Ok(task) = usize::try_from(task) {
        return calls::switch(task);
    }
    change_context(|ring| {
        ring.inspect(|ring| ring.set_task(task));
        write_number(Label::system(code::TASK_SWITCH, switch::DEFERRED), task);
    });
}

/// Runs `record`, which changes what the core is running. If the core was asleep, this then records a clock pair,
/// from which the host restores the time for which a paired clock's fine counter stood still.
#[inline(always)]
pub(super) fn change_context(record: impl FnOnce(Option<Ring>)) {
    let ring = calls::current_ring();
    let wakes = ring.is_some_and(|ring| ring.is_asleep());
    record(ring);
    if wakes {
        calls::pair_clocks();
    }
}

/// Records that this core runs `task` from this moment, for a kernel that switches inside its trap.
///
/// The running handlers and polls stay with the task that leaves, and end when it has come back,
/// on any core. Call it with interrupts off.
#[inline]
pub fn task_switch_now(task: u64) {
    if !Class::Scheduler.is_enabled() {
        return follow_switch(task, true);
    }
    change_context(|ring| {
        if let Some(ring) = ring {
            ring.set_task(task);
            ring.clear_depth();
        }
        record_id(code::TASK_SWITCH, switch::NOW, task);
    });
}

/// Records that `task` can run, and waits only for a core.
#[inline]
pub fn task_ready(task: u64) {
    record_id_of(Class::Scheduler, code::TASK_READY, 0, task);
}

/// As [`record_id`], if `class` is switched on.
#[inline(always)]
pub(crate) fn record_id_of(class: Class, code: u32, detail: u8, id: u64) {
    if class.is_enabled() {
        record_id(code, detail, id);
    }
}

/// Records an event about the task, object or address `id`. `code` and `detail` are as in `docs/wire-format.md`. An
/// id that is wider than a pointer takes the general path.
#[inline(always)]
pub(crate) fn record_id(code: u32, detail: u8, id: u64) {
    let label = Label::system(code, detail);
    match usize::try_from(id) {
        Ok(id) => calls::labelled_id(label, id),
        Err(_) => write_number(label, id),
    }
}

/// Records a message of one of the format's own types.
#[inline]
pub(crate) fn record_message(kind: u32, message: &impl serde::Serialize) {
    // No such message has more than three numbers, and a varint takes at most 10 bytes.
    if let Some(payload) = encode(message, &mut [0; 32]) {
        calls::write(Label::message(kind), payload);
    }
}

/// Never inlined, so that its stack frame is gone before writing the record needs more stack.
#[inline(never)]
fn encode<'a>(message: &impl serde::Serialize, buffer: &'a mut [u8]) -> Option<&'a mut [u8]> {
    postcard::to_slice(message, buffer).ok()
}

/// Names `task`, with up to 27 bytes. Call it after [`start`](crate::start).
///
/// The name is sent once. It also repeats, for a host that attaches late, if the `names` of
/// [`recorder!`](crate::recorder) has room for it.
#[inline]
pub fn name_task(task: u64, name: &str) {
    record_name(metadata::Name::TASK, task, name.as_bytes());
}

/// Names an interrupt that [`interrupt_enter`] knows by number, as [`name_task`] names a task.
#[inline]
pub fn name_interrupt(number: u16, name: &str) {
    record_name(metadata::Name::INTERRUPT, number.into(), name.as_bytes());
}

#[inline]
pub(crate) fn record_name(subject: u8, id: u64, text: &[u8]) {
    let _pinned = calls::pin();
    if let Some(ring) = calls::current_ring() {
        let name = Name::new(subject, id, text);
        ring.keep_name(name);
        calls::write(Label::metadata(metadata::NAME), name.payload());
    }
}

#[inline]
pub(super) fn forget_name(subject: u8, id: u64) {
    let _pinned = calls::pin();
    calls::current_ring().inspect(|ring| ring.forget_name(subject, id));
}
