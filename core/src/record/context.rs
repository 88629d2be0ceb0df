//! What each core is running: a task or idling, and above that any interrupts.

use crate::link::calls;
use crate::link::sites::Site;
use crate::ring::names::Name;
use crate::ring::slot::{Label, Prefix};
use crate::wire::{Context, change, code, numbering, subject};
use core::marker::PhantomData;
use core::sync::atomic::Ordering::Relaxed;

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
            change_context(site.tag(change::ENTER_SITE), 1);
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
    enter_numbered(number.into(), numbering::APPLICATION);
}

#[inline(always)]
pub(crate) fn enter_numbered(number: u32, numbering: u32) {
    change_context((number << 2 | numbering) << 2 | change::ENTER_NUMBER, 1);
}

/// Records that the innermost handler ends. An exit with no entry is harmless.
#[inline(always)]
pub fn interrupt_exit() {
    change_context(change::EXIT, -1);
}

/// Counts the time that `sleep` takes as idle, less any interrupt that runs meanwhile.
#[inline(always)]
pub fn idle<T>(sleep: impl FnOnce() -> T) -> T {
    idle_begin();
    let result = sleep();
    idle_end();
    result
}

/// Records that the core has nothing to do, until [`idle_end`] or a [`task_switch`].
#[inline]
pub fn idle_begin() {
    set_idle(true);
    change_context(1 << 2 | change::IDLE, 0);
}

/// Records that the core has work again.
#[inline]
pub fn idle_end() {
    set_idle(false);
    change_context(change::IDLE, 0);
    if calls::current_ring().is_some_and(|ring| !ring.is_paused()) {
        calls::pair_clocks();
    }
}

#[inline(always)]
fn change_context(operand: u32, step: i32) {
    if let Some(depth) = move_depth(step) {
        calls::labelled(Label::context(operand, depth));
    }
}

/// The depth moves first and the record carries it, so a checkpoint in between tells no lie.
#[inline(always)]
pub(super) fn move_depth(step: i32) -> Option<u32> {
    let header = calls::current_ring()?.header;
    let depth = (i32::from(header.depth.load(Relaxed)) + step).max(0) as u32;
    header.depth.store(depth as u8, Relaxed);
    Some(depth.min(Context::DEPTH))
}

#[inline(always)]
fn set_idle(idle: bool) {
    if let Some(ring) = calls::current_ring() {
        ring.header.idle.store(if idle { Context::IDLE as u8 } else { 0 }, Relaxed);
    }
}

/// Records that this core now runs `task`, once any running interrupts have ended.
///
/// An id is any number, such as the address of the task's control block. Each core starts in
/// task 0, which is called `main`.
#[inline]
pub fn task_switch(task: u64) {
    set_idle(false);
    if let Some(ring) = calls::current_ring() {
        ring.header.task.store(&task);
    }
    record_task(code::TASK_SWITCH, task);
}

/// Records that `task` can run, and waits only for a core.
#[inline]
pub fn task_ready(task: u64) {
    record_task(code::TASK_READY, task);
}

#[inline(always)]
fn record_task(code: u32, task: u64) {
    match u32::try_from(task) {
        Ok(narrow) => {
            calls::labelled_word(Label::system(code), narrow >> 8, Prefix::new(4, narrow as u8))
        }
        Err(_) => _ = calls::write(Label::system(code), &task.to_le_bytes()),
    }
}

/// Names `task`, with up to 27 bytes. Call it after [`start`](crate::start).
///
/// The name is sent once. It also repeats, for a host that attaches late, if the `names` of
/// [`recorder!`](crate::recorder) has room for it.
#[inline]
pub fn name_task(task: u64, name: &str) {
    record_name(subject::TASK, task, name.as_bytes());
}

/// Names an interrupt that [`interrupt_enter`] knows by number, as [`name_task`] names a task.
#[inline]
pub fn name_interrupt(number: u16, name: &str) {
    record_name(subject::INTERRUPT, number.into(), name.as_bytes());
}

#[inline]
pub(crate) fn record_name(subject: u8, id: u64, text: &[u8]) {
    if let Some(ring) = calls::current_ring() {
        let name = Name::new(subject, id, text);
        ring.keep_name(name);
        calls::write(Label::system(code::NAME), name.payload());
    }
}
