//! The table of subscribers, which any context may read or change without waiting.
//!
//! Each entry is a sequence lock. A reader skips an entry that is changing, because the writer may be a context that
//! the reader has preempted. Two things must hold: a subscriber's pointer is only ever used with the function that
//! was stored with it, and a span's exit goes only to the subscription that saw the span begin.

use super::{Call, Domain, MAX_DOMAINS, MAX_SUBSCRIBERS, Phases, Subscriber};
use crate::arch::{self, Word};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
#[cfg(not(loom))]
use core::sync::atomic::{AtomicPtr, fence};
#[cfg(loom)]
use loom::sync::atomic::{AtomicPtr, fence};

/// So many contexts can be inside callbacks at once. The spans of any more call nobody.
const MAX_CALLING: usize = 8;

// The low two bits of an entry's serial are its state: 0 free, 1 being filled in, 2 live. The serial only counts up
// (0, 1, 2, then 4, 5, 6 for the next subscriber), so each subscription has a live serial of its own.
const STATE: u32 = 3;
const FREE: u32 = 0;
const LIVE: u32 = 2;

/// Calls a subscriber through a type-erased pointer: `enter` if the last argument is `None`, and otherwise `exit`
/// with that slot.
type Invoke = unsafe fn(*const (), &Call, Option<usize>) -> usize;

#[derive(Default)]
struct Entry {
    /// Whoever swaps it from `FREE` owns the entry, and stores each later state with Release.
    serial: Word,
    subscriber: AtomicPtr<()>,
    invoke: AtomicPtr<()>,
    /// The `Phases` that are enabled, two bits for each domain. Domain number 1 has bits 0 and 1.
    phases: Word,
}

#[derive(Default)]
pub(super) struct Table {
    entries: [Entry; MAX_SUBSCRIBERS],
    /// The `Owner` numbers of the contexts that are inside a callback, with 0 in a free place. One flag for each
    /// core would not do: a task may be switched out in mid-callback, and the next task's spans would then call
    /// nobody.
    calling: [Word; MAX_CALLING],
    /// How many domain numbers have been handed out.
    domains: Word,
    /// The latest correlation id.
    correlations: Word,
}

/// What a span carries from its enter to its exit.
pub(crate) struct Entered {
    call: Call,
    /// For each entry of the table: the serial of the subscription that wants the exit, or 0 if none does, and what
    /// its `enter` returned.
    slots: [(u32, usize); MAX_SUBSCRIBERS],
}

struct Snapshot {
    serial: u32,
    subscriber: *const (),
    invoke: Invoke,
    phases: u32,
}

impl Table {
    pub(super) fn subscribe<S: Subscriber>(&self, subscriber: &'static S) -> Option<usize> {
        let invoke: Invoke = |subscriber, call, slot| {
            // SAFETY: it is only ever called with the pointer that is stored beside it.
            let subscriber = unsafe { &*subscriber.cast::<S>() };
            let Some(slot) = slot else { return subscriber.enter(call) };
            subscriber.exit(call, slot);
            0
        };
        self.entries.iter().position(|entry| {
            let serial = entry.serial.load(Acquire);
            if serial & STATE != FREE || !arch::swap_unwatched(&entry.serial, serial, serial + 1) {
                return false;
            }
            fence(AcqRel);
            entry.subscriber.store(core::ptr::from_ref(subscriber).cast_mut().cast(), Relaxed);
            entry.invoke.store(invoke as *mut (), Relaxed);
            entry.phases.store(0, Relaxed);
            entry.serial.store(serial + LIVE, Release);
            true
        })
    }

    pub(super) fn unsubscribe(&self, index: usize) {
        if let Some(Entry { serial, .. }) = self.entries.get(index) {
            serial.store((serial.load(Relaxed) | STATE).wrapping_add(1), Release);
        }
    }

    pub(super) fn enable(&self, index: usize, domain: &Domain, phases: Phases) -> Option<()> {
        let (shift, own) = (2 * (self.number(domain)? - 1), &self.entries.get(index)?.phases);
        own.store(own.load(Relaxed) & !(Phases::BOTH.0 << shift) | phases.0 << shift, Relaxed);
        Some(())
    }

    pub(super) fn enter(
        &self,
        domain: &'static Domain,
        name: &'static str,
        context: u32,
    ) -> Option<Entered> {
        let shift = 2 * domain.number.load(Relaxed).checked_sub(1)?;
        let wanted = self.entries.each_ref().map(|entry| {
            let entry = entry.read()?;
            let phases = entry.phases.wrapping_shr(shift) & Phases::BOTH.0;
            (phases != 0).then_some(Snapshot { phases, ..entry })
        });
        wanted.iter().find_map(Option::as_ref)?;
        let mark = self.mark(context)?;
        let call = Call { name, domain, correlation: self.count(&self.correlations) };
        let mut slots = [(0, 0); MAX_SUBSCRIBERS];
        for ((wanted, entry), (serial, slot)) in wanted.iter().zip(&self.entries).zip(&mut slots) {
            // An earlier callback may have ended this subscription.
            let Some(wanted) =
                wanted.as_ref().filter(|own| own.serial == entry.serial.load(Relaxed))
            else {
                continue;
            };
            if wanted.phases & Phases::ENTER.0 != 0 {
                *slot = wanted.call(&call, None);
            }
            if wanted.phases & Phases::EXIT.0 != 0 {
                *serial = wanted.serial;
            }
        }
        arch::swap_unwatched(mark, context, 0);
        Some(Entered { call, slots })
    }

    pub(super) fn exit(&self, Entered { call, slots }: &Entered, context: u32) -> u32 {
        // Make the calls even if `mark` fails, since a subscriber relies on getting its exit. A span that begins
        // inside one of them fails to get a mark for the same reason, and so calls nobody.
        let mark = self.mark(context);
        for (entry, &(serial, slot)) in self.entries.iter().zip(slots).rev() {
            if let Some(entry) = entry.read().filter(|entry| entry.serial == serial) {
                entry.call(call, Some(slot));
            }
        }
        if let Some(mark) = mark {
            arch::swap_unwatched(mark, context, 0);
        }
        call.correlation
    }

    /// Notes that `context` is inside a callback, and returns the word to clear afterwards. `None` if the context is
    /// inside one already, or if `calling` is full.
    fn mark(&self, context: u32) -> Option<&Word> {
        if self.calling.iter().any(|mark| mark.load(Relaxed) == context) {
            return None;
        }
        self.calling.iter().find(|mark| arch::swap_unwatched(mark, 0, context))
    }

    pub(super) fn unmark(&self, context: u32) {
        for mark in &self.calling {
            arch::swap_unwatched(mark, context, 0);
        }
    }

    /// The number of `domain`, which gets one now if it has none. `None` once `MAX_DOMAINS` numbers have been handed
    /// out.
    fn number(&self, domain: &Domain) -> Option<u32> {
        if domain.number.load(Relaxed) == 0 {
            let number = Some(self.count(&self.domains)).filter(|&n| n <= MAX_DOMAINS as u32)?;
            // If another context was first, its number stands.
            core::cfg_select! {
                loom => _ = domain.number.compare_exchange(0, number, Relaxed, Relaxed),
                _ => _ = arch::swap_unwatched(&domain.number, 0, number),
            }
        }
        Some(domain.number.load(Relaxed))
    }

    /// Adds one, and returns the sum.
    fn count(&self, word: &Word) -> u32 {
        loop {
            let old = word.load(Relaxed);
            if arch::swap_unwatched(word, old, old.wrapping_add(1)) {
                return old.wrapping_add(1);
            }
        }
    }
}

impl Entry {
    fn read(&self) -> Option<Snapshot> {
        let serial = Some(self.serial.load(Acquire)).filter(|serial| serial & STATE == LIVE)?;
        let (subscriber, invoke) = (self.subscriber.load(Relaxed), self.invoke.load(Relaxed));
        let phases = self.phases.load(Relaxed);
        fence(Acquire);
        (self.serial.load(Relaxed) == serial).then(|| Snapshot {
            serial,
            subscriber,
            // SAFETY: the entry was live throughout, and `subscribe` stored an `Invoke`.
            invoke: unsafe { core::mem::transmute::<*mut (), Invoke>(invoke) },
            phases,
        })
    }
}

impl Snapshot {
    fn call(&self, call: &Call, slot: Option<usize>) -> usize {
        // SAFETY: the two were stored together, and the subscriber is static.
        unsafe { (self.invoke)(self.subscriber, call, slot) }
    }
}
