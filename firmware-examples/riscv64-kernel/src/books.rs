//! The kernel's own count of what it did, and of where each hart's time went.
//!
//! A tracepoint reads the clock at some moment while it runs. So the books read it before and after,
//! and give the least and the most that each time can be.

use crate::{CLOCK, HARTS};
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
}

const ACCOUNTS: [Account; 6] =
    [Account::Main, Account::Idle, Account::Timer, Account::Init, Account::Sh, Account::Cc];

impl Account {
    pub(crate) fn name(self) -> &'static str {
        ["main", "idle", "timer", "init", "sh", "cc"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Tally {
    Traps,
    WakeUps,
    Reads,
    Exits,
    Moves,
}

const TALLIES: [&str; 5] = ["traps", "wake-ups", "reads", "exits", "moves"];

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
