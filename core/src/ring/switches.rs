//! What the whole program has switched off. Each full checkpoint tells the host of it.
//!
//! In a program that never switches anything, link-time optimisation removes every look at these.

use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, Ordering::Relaxed};
use tracecore_wire::event_class::{COUNT, HEAP, SAMPLES};

/// A class goes off in two steps, so that no event is left out before a checkpoint has said so.
#[derive(Clone, Copy)]
pub(crate) enum Position {
    On = 0,
    /// Checkpoints say that it is off, and its events are still recorded. The host ignores those.
    GoingOff = 1,
    Off = 2,
}

/// A [`Position`] for each class. They are bytes apart, since some cores cannot set one bit atomically.
static POSITIONS: [AtomicU8; COUNT] = [const { AtomicU8::new(Position::On as u8) }; COUNT];
/// Two switches that race may count as one, which still changes it.
static SWITCHES: AtomicU16 = AtomicU16::new(0);
static IS_ALL_OFF: AtomicBool = AtomicBool::new(false);

/// What `TRACECORE_CLASSES_OFF` names, in the order of the classes' numbers.
const COMPILED_OUT: [bool; COUNT] = [
    cfg!(class_off = "scheduler"),
    cfg!(class_off = "interrupts"),
    cfg!(class_off = "queues"),
    cfg!(class_off = "locks"),
    cfg!(class_off = "spinlocks"),
    cfg!(class_off = "heap"),
    cfg!(class_off = "samples"),
];

#[inline(always)]
pub(crate) fn is_compiled_out(class: usize) -> bool {
    cfg!(inert) || COMPILED_OUT.get(class) != Some(&false)
}

/// Whether the hooks of `class` record.
#[inline(always)]
pub(crate) fn records(class: usize) -> bool {
    !is_compiled_out(class) && !is_at(class, Position::Off)
}

#[inline(always)]
fn is_at(class: usize, position: Position) -> bool {
    POSITIONS.get(class).is_some_and(|own| own.load(Relaxed) == position as u8)
}

#[inline]
pub(crate) fn set(class: usize, position: Position) {
    let Some(own) = POSITIONS.get(class) else { return };
    let is_change = is_at(class, Position::On) != matches!(position, Position::On);
    own.store(position as u8, Relaxed);
    // The host ends all that is open at each switch that is counted, and these two open nothing.
    if is_change && ![HEAP, SAMPLES].contains(&(class as u8)) {
        SWITCHES.store(SWITCHES.load(Relaxed).wrapping_add(1), Relaxed);
    }
}

/// A bit for each class that the host must not expect, and above those the count of switches.
#[inline(always)]
pub(super) fn describe() -> u16 {
    #[inline(always)]
    fn bit(class: usize) -> u16 {
        u16::from(is_compiled_out(class) || !is_at(class, Position::On)) << class
    }
    // A build for size would keep a loop, and with it the switches that the program never uses.
    let classes_off = bit(0) | bit(1) | bit(2) | bit(3) | bit(4) | bit(5) | bit(6);
    SWITCHES.load(Relaxed) << COUNT | classes_off
}

#[inline(always)]
pub(crate) fn is_all_off() -> bool {
    IS_ALL_OFF.load(Relaxed)
}

#[inline(always)]
pub(crate) fn set_all_off(is_off: bool) {
    IS_ALL_OFF.store(is_off, Relaxed);
}
