//! A spinlock that keeps books of its own. Interrupts must be off while it is held.

use crate::books::{Stretches, timed};
use crate::trap;
use core::sync::atomic::{AtomicBool, Ordering::SeqCst};
use tracecore::rtos;

pub(crate) struct Spinlock {
    name: &'static str,
    is_held: AtomicBool,
    /// Only its holder writes these.
    waits: Stretches,
    holds: Stretches,
}

impl Spinlock {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self {
            name,
            is_held: AtomicBool::new(false),
            waits: Stretches::new(),
            holds: Stretches::new(),
        }
    }

    fn id(&self) -> u64 {
        core::ptr::from_ref(self).addr() as u64
    }

    pub(crate) fn introduce(&self) {
        rtos::name_object(self.id(), self.name);
    }

    #[inline(always)]
    pub(crate) fn lock(&self) {
        self.lock_for(tracecore::caller());
    }

    fn lock_for(&self, caller: usize) {
        let waited_from = self.is_held.swap(true, SeqCst).then(|| {
            let since = timed(|| rtos::spin_wait(self.id()));
            while self.is_held.swap(true, SeqCst) {
                // QEMU runs the harts in turn, and with no timer due it gives a spinning one 100 ms.
                trap::set_next_tick();
            }
            since
        });
        let taken = timed(|| rtos::spin_lock_from(self.id(), caller));
        if let Some(since) = waited_from {
            self.waits.begin(since);
            self.waits.end(taken);
        }
        self.holds.begin(taken);
    }

    pub(crate) fn unlock(&self) {
        self.holds.end(timed(|| rtos::spin_unlock(self.id())));
        self.is_held.store(false, SeqCst);
    }

    pub(crate) fn print_books(&self) {
        self.waits.print(format_args!("waits {}", self.name));
        self.holds.print(format_args!("holds {}", self.name));
    }
}
