//! What the whole program has switched off: classes of events, or all recording. Each checkpoint reports this, so
//! that the host does not take missing events for things that did not happen.
//!
//! In a program that never switches anything, link-time optimisation removes every load of these statics.

use core::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU8, AtomicU16, AtomicU32, Ordering::Relaxed,
};
use tracecore_wire::Context;
use tracecore_wire::event_class::{COUNT, INTERRUPTS, SCHEDULER};

/// A class goes off in two steps, so that no event is left out before a checkpoint has said so.
#[derive(Clone, Copy)]
pub(crate) enum Setting {
    On = 0,
    /// Checkpoints say that it is off, and its events are still recorded. The host ignores those.
    GoingOff = 1,
    Off = 2,
}

/// A [`Setting`] for each class. Each has a byte of its own, since some cores cannot set one bit atomically.
static SETTINGS: [AtomicU8; COUNT] = [const { AtomicU8::new(Setting::On as u8) }; COUNT];
/// Counts the switches that the host could otherwise miss: see `Context::SWITCHES_SHIFT`. The increment is not
/// atomic, so two that race may count as one. That is enough, since the host only looks for a change.
static SWITCH_COUNT: AtomicU16 = AtomicU16::new(0);
static IS_ALL_OFF: AtomicBool = AtomicBool::new(false);

/// In firmware that records beneath a kernel: the word in which that kernel shares its switches. Both
/// write checkpoints to one ring, so both must say the same.
static FOLLOWED: AtomicPtr<AtomicU32> = AtomicPtr::new(core::ptr::null_mut());
/// The kernel's word holds what [`describe`] gives, and also this bit, which says that all recording is off.
pub(crate) const SHARED_ALL_OFF: u32 = 1;
/// The bit of the kernel's word that says that the kernel stamps with a paired clock.
pub(crate) const SHARED_CLOCK_IS_PAIRED: u32 = 2;

/// What `TRACECORE_CLASSES_OFF` names, in the order of the classes' numbers.
const COMPILED_OUT: [bool; COUNT] = [
    cfg!(class_off = "scheduler"),
    cfg!(class_off = "interrupts"),
    cfg!(class_off = "queues"),
    cfg!(class_off = "locks"),
    cfg!(class_off = "spinlocks"),
    cfg!(class_off = "heap"),
    cfg!(class_off = "samples"),
    cfg!(class_off = "traps"),
    cfg!(class_off = "interrupts_off"),
    cfg!(class_off = "callers"),
    cfg!(class_off = "firmware"),
];

#[inline(always)]
pub(crate) fn is_compiled_out(class: usize) -> bool {
    cfg!(inert) || COMPILED_OUT.get(class) != Some(&false)
}

/// Whether the hooks of `class` record.
#[inline(always)]
pub(crate) fn is_recorded(class: usize) -> bool {
    !is_compiled_out(class) && !is_at(class, Setting::Off)
}

#[inline(always)]
fn is_at(class: usize, setting: Setting) -> bool {
    SETTINGS.get(class).is_some_and(|own| own.load(Relaxed) == setting as u8)
}

#[inline]
pub(crate) fn set(class: usize, setting: Setting) {
    let Some(own) = SETTINGS.get(class) else { return };
    let is_change = is_at(class, Setting::On) != matches!(setting, Setting::On);
    own.store(setting as u8, Relaxed);
    // The host works out what each core runs from these two classes. If one goes off and on again between two
    // records of a quiet core, only the changed count tells the host that it may have missed something there.
    if is_change && [SCHEDULER, INTERRUPTS].contains(&(class as u8)) {
        count_switch();
    }
}

/// Makes the host take the time up to each core's next checkpoint as unknown.
#[inline]
pub(crate) fn count_switch() {
    SWITCH_COUNT.store(SWITCH_COUNT.load(Relaxed).wrapping_add(1), Relaxed);
}

/// For a checkpoint's context: a bit for each class that the host must not expect, and the count of switches.
#[inline(always)]
pub(crate) fn describe() -> u32 {
    if let Some(shared) = followed() {
        return shared & u32::MAX << Context::CLASSES_OFF_SHIFT;
    }
    #[inline(always)]
    fn bit(class: usize) -> u32 {
        u32::from(is_compiled_out(class) || !is_at(class, Setting::On)) << class
    }
    // This is unrolled by hand. A build for size would keep a loop, and then could not optimise `SETTINGS` away in
    // a program that never switches a class.
    let classes_off = bit(0)
        | bit(1)
        | bit(2)
        | bit(3)
        | bit(4)
        | bit(5)
        | bit(6)
        | bit(7)
        | bit(8)
        | bit(9)
        | bit(10);
    u32::from(SWITCH_COUNT.load(Relaxed)) << Context::SWITCHES_SHIFT
        | classes_off << Context::CLASSES_OFF_SHIFT
}

#[inline(always)]
pub(crate) fn is_all_off() -> bool {
    followed().map_or_else(|| IS_ALL_OFF.load(Relaxed), |shared| shared & SHARED_ALL_OFF != 0)
}

#[inline(always)]
pub(crate) fn set_all_off(is_off: bool) {
    IS_ALL_OFF.store(is_off, Relaxed);
}

/// From now on, the kernel's `word` stands for this program's own switches.
#[cfg(any(target_arch = "riscv64", all(doc, target_pointer_width = "64")))]
#[inline(always)]
pub(crate) fn follow(word: &'static AtomicU32) {
    FOLLOWED.store(core::ptr::from_ref(word).cast_mut(), Relaxed);
}

/// The kernel's word, if this program is firmware that has recorded beneath it.
#[inline(always)]
pub(crate) fn followed() -> Option<u32> {
    if !cfg!(target_arch = "riscv64") {
        return None;
    }
    // SAFETY: it is null, or the reference that `follow` was given.
    unsafe { FOLLOWED.load(Relaxed).as_ref() }.map(|word| word.load(Relaxed))
}
