//! The kernel's own count of what it did, and of where each hart's time went.
//!
//! A tracepoint reads the clock at some moment while it runs. So the books read it before and after,
//! and give the least and the most that each time can be.

use crate::{CLOCK, HARTS};
use core::fmt::Arguments;
use core::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use riscv_board::{Uart, hart};
use tracecore::clock::Clock;

#[derive(Clone, Copy)]
pub(crate) enum Account {
    Main,
    Idle,
    Timer,
    Init,
    Sh,
    Cc,
    /// The same two, in user mode.
    ShUser,
    CcUser,
}

const ACCOUNTS: [Account; 8] = [
    Account::Main,
    Account::Idle,
    Account::Timer,
    Account::Init,
    Account::Sh,
    Account::Cc,
    Account::ShUser,
    Account::CcUser,
];

impl Account {
    pub(crate) fn name(self) -> &'static str {
        ["main", "idle", "timer", "init", "sh", "cc", "sh-user", "cc-user"][self as usize]
    }

    /// That of the same process in the other mode.
    pub(crate) fn in_other_mode(self) -> Self {
        match self {
            Self::Sh => Self::ShUser,
            Self::Cc => Self::CcUser,
            Self::ShUser => Self::Sh,
            Self::CcUser => Self::Cc,
            _ => unreachable!("it has no user mode"),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Tally {
    Traps,
    WakeUps,
    Reads,
    Exits,
    Moves,
    FailedReads,
    Execs,
    CodeFaults,
    DataFaults,
    ShSamples,
    CcSamples,
    LateSamples,
}

const TALLIES: [&str; 12] = [
    "traps",
    "wake-ups",
    "reads",
    "exits",
    "moves",
    "failed-reads",
    "execs",
    "code-faults",
    "data-faults",
    "sh-samples",
    "cc-samples",
    "late-samples",
];

/// Only its own hart writes it, with interrupts off.
struct Page {
    account: AtomicUsize,
    /// The readings before and after the latest turn. 0 before the first.
    since: [AtomicU64; 2],
    /// The least and the most ticks, by account.
    times: [[AtomicU64; 2]; ACCOUNTS.len()],
}

static PAGES: [Page; HARTS] = [const {
    Page {
        account: AtomicUsize::new(0),
        since: [const { AtomicU64::new(0) }; 2],
        times: [const { [const { AtomicU64::new(0) }; 2] }; _],
    }
}; HARTS];
static COUNTS: [AtomicU64; TALLIES.len()] = [const { AtomicU64::new(0) }; _];

pub(crate) fn count(tally: Tally) {
    COUNTS[tally as usize].fetch_add(1, Relaxed);
}

pub(crate) fn present_account() -> Account {
    ACCOUNTS[PAGES[hart()].account.load(Relaxed)]
}

/// The hart's time goes to `account` from when `record` says so.
pub(crate) fn turn_to<T>(account: Account, record: impl FnOnce() -> T) -> T {
    let (before, result, after) = (CLOCK.read(), record(), CLOCK.read());
    PAGES[hart()].turn(account, before, after);
    result
}

/// Every hart's time ends while `flush` runs.
pub(crate) fn close<T>(flush: impl FnOnce() -> T) -> T {
    let (before, result, after) = (CLOCK.read(), flush(), CLOCK.read());
    PAGES.iter().for_each(|page| page.turn(Account::Idle, before, after));
    result
}

impl Page {
    fn turn(&self, account: Account, before: u64, after: u64) {
        let [least, most] = &self.times[self.account.swap(account as usize, Relaxed)];
        let (earliest, latest) =
            (self.since[0].swap(before, Relaxed), self.since[1].swap(after, Relaxed));
        if earliest != 0 {
            least.fetch_add(before - latest, Relaxed);
            most.fetch_add(after - earliest, Relaxed);
        }
    }
}

pub(crate) fn print() {
    for (name, count) in TALLIES.iter().zip(&COUNTS) {
        Uart::Virt.print(format_args!("count {name} {}", count.load(Relaxed)));
    }
    for (hart, page) in PAGES.iter().enumerate() {
        for (account, times) in ACCOUNTS.iter().zip(&page.times) {
            let [least, most] = times.each_ref().map(|ticks| ticks.load(Relaxed) * 100);
            Uart::Virt.print(format_args!("time {hart} {} {least} {most}", account.name()));
        }
    }
}

/// The clock before and after.
pub(crate) fn timed(record: impl FnOnce()) -> [u64; 2] {
    let before = CLOCK.read();
    record();
    [before, CLOCK.read()]
}

/// Stretches of time of which no two overlap. Each edge is as [`timed`] gives it.
pub(crate) struct Stretches {
    begun: [AtomicU64; 2],
    count: AtomicU64,
    /// The least and the most ticks that all of them can have taken, and that the longest can.
    total: [AtomicU64; 2],
    longest: [AtomicU64; 2],
}

impl Stretches {
    pub(crate) const fn new() -> Self {
        // SAFETY: it is all atomic integers.
        unsafe { core::mem::zeroed() }
    }

    pub(crate) fn begin(&self, edge: [u64; 2]) {
        self.begun.iter().zip(edge).for_each(|(kept, time)| kept.store(time, Relaxed));
    }

    pub(crate) fn end(&self, edge: [u64; 2]) {
        let begun = self.begun.each_ref().map(|time| time.load(Relaxed));
        self.count.fetch_add(1, Relaxed);
        for (bound, ticks) in [edge[0] - begun[1], edge[1] - begun[0]].into_iter().enumerate() {
            self.total[bound].fetch_add(ticks, Relaxed);
            self.longest[bound].fetch_max(ticks, Relaxed);
        }
    }

    pub(crate) fn print(&self, subject: Arguments) {
        let [[least, most], [shortest, longest]] = [&self.total, &self.longest]
            .map(|own| own.each_ref().map(|ticks| ticks.load(Relaxed) * 100));
        let count = self.count.load(Relaxed);
        Uart::Virt.print(format_args!("{subject} {count} {least} {most} {shortest} {longest}"));
    }
}
