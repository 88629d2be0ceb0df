//! Masks and unmasks the running hart's interrupts, and keeps books of that.

use crate::books::{Stretches, timed};
use crate::{CLOCK, HARTS, trap};
use core::arch::asm;
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use riscv_board::hart;
use tracecore::clock::Clock;

struct Books {
    stretches: Stretches,
    /// The clock before and after the end of a stretch that is not booked yet, or 0.
    ended: [AtomicU64; 2],
}

static BOOKS: [Books; HARTS] =
    [const { Books { stretches: Stretches::new(), ended: [const { AtomicU64::new(0) }; 2] } };
        HARTS];

/// By hart: whether the tick was due already when interrupts last came on.
static HAS_TICK_WAITED: [AtomicBool; HARTS] = [const { AtomicBool::new(false) }; HARTS];

pub(crate) fn note_whether_tick_waits() {
    HAS_TICK_WAITED[hart()].store(trap::is_tick_due(), Relaxed);
}

pub(crate) fn has_tick_waited() -> bool {
    HAS_TICK_WAITED[hart()].swap(false, Relaxed)
}

/// Interrupts must be on.
#[inline(always)]
pub(crate) fn mask() {
    // SAFETY: it only holds interrupts back.
    unsafe { asm!("csrci sstatus, 2") };
    note_masked(tracecore::caller());
}

/// The hardware has masked them, or `mask` has.
pub(crate) fn note_masked(caller: usize) {
    begin(|| tracecore::interrupts_off(caller));
}

#[inline(always)]
pub(crate) fn unmask() {
    note_whether_tick_waits();
    unmask_after_sleep();
}

#[inline(always)]
pub(crate) fn unmask_after_sleep() {
    // The unmasking must follow its record at once, so only the next stretch's beginning books this end.
    let books = &BOOKS[hart()];
    books.ended[0].store(CLOCK.read(), Relaxed);
    tracecore::interrupts_on();
    books.ended[1].store(CLOCK.read(), Relaxed);
    // SAFETY: the caller holds no lock.
    unsafe { asm!("csrsi sstatus, 2") };
}

/// `record` begins a stretch in which the hart is awake with its interrupts off.
pub(crate) fn begin(record: impl FnOnce()) {
    let (Books { stretches, ended }, begun) = (&BOOKS[hart()], timed(record));
    let ended = ended.each_ref().map(|time| time.swap(0, Relaxed));
    if ended[0] != 0 {
        stretches.end(ended);
    }
    stretches.begin(begun);
}

/// `record` ends it.
pub(crate) fn end(record: impl FnOnce()) {
    BOOKS[hart()].stretches.end(timed(record));
}

pub(crate) fn print_books() {
    BOOKS.iter().for_each(|books| books.stretches.print(format_args!("masked")));
}
