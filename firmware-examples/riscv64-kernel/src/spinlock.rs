//! A spinlock that keeps books of its own. Interrupts must be off while it is held.

use crate::{CLOCK, trap};
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use riscv_board::Uart;
use tracecore::clock::Clock;
use tracecore::rtos;

pub(crate) struct Spinlock {
    name: &'static str,
    is_held: AtomicBool,
    taken_at: [AtomicU64; 2],
    /// How often, and the least and the most ticks that those can have taken.
    waits: [AtomicU64; 3],
    holds: [AtomicU64; 3],
}

impl Spinlock {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self {
            name,
            is_held: AtomicBool::new(false),
            taken_at: [const { AtomicU64::new(0) }; _],
            waits: [const { AtomicU64::new(0) }; _],
            holds: [const { AtomicU64::new(0) }; _],
        }
    }

    fn id(&self) -> u64 {
        core::ptr::from_ref(self).addr() as u64
    }

    pub(crate) fn introduce(&self) {
        rtos::name_object(self.id(), self.name);
    }

    pub(crate) fn lock(&self) {
        let waited_from = self.is_held.swap(true, SeqCst).then(|| {
            let since = timed(|| rtos::spin_wait(self.id()));
            while self.is_held.swap(true, SeqCst) {
                // QEMU runs the harts in turn, and with no timer due it gives a spinning one 100 ms.
                trap::set_next_tick();
            }
            since
        });
        let taken = timed(|| rtos::spin_lock(self.id()));
        waited_from.inspect(|&since| add(&self.waits, since, taken));
        self.taken_at.iter().zip(taken).for_each(|(kept, time)| kept.store(time, SeqCst));
    }

    pub(crate) fn unlock(&self) {
        let given = timed(|| rtos::spin_unlock(self.id()));
        add(&self.holds, self.taken_at.each_ref().map(|time| time.load(SeqCst)), given);
        self.is_held.store(false, SeqCst);
    }

    pub(crate) fn print_books(&self) {
        for (what, sums) in [("waits", &self.waits), ("holds", &self.holds)] {
            let [count, least, most] = sums.each_ref().map(|sum| sum.load(SeqCst));
            Uart::Virt.print(format_args!(
                "{what} {} {count} {} {}",
                self.name,
                least * 100,
                most * 100
            ));
        }
    }
}

/// The clock before and after.
fn timed(record: impl FnOnce()) -> [u64; 2] {
    let before = CLOCK.read();
    record();
    [before, CLOCK.read()]
}

fn add(sums: &[AtomicU64; 3], begin: [u64; 2], end: [u64; 2]) {
    for (sum, own) in sums.iter().zip([1, end[0] - begin[1], end[1] - begin[0]]) {
        sum.fetch_add(own, SeqCst);
    }
}
