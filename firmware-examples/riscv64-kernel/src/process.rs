//! Processes, and the scheduler that each hart runs as its task 0.

use crate::books::{self, Account, Tally};
use crate::masking::{mask, unmask};
use crate::memory::{self, Space};
use crate::spinlock::Spinlock;
use crate::{CLOCK, HARTS, trap};
use core::arch::naked_asm;
use core::cell::UnsafeCell;
use riscv_board::hart;
use tracecore::clock::Clock;
use tracecore::rtos::{self, Wait};
use tracecore::{task_ready, task_switch_now};

pub(crate) const SLOTS: usize = 6;
const STACK_WORDS: usize = 1024;

/// `ra`, `sp` and `s0` to `s11`.
type Registers = [usize; 14];

#[derive(Clone, Copy, PartialEq)]
enum State {
    Free,
    Runnable,
    Running,
    Sleeping { until: u64 },
}

struct Process {
    state: State,
    body: fn(),
    /// What it was doing when it left its hart.
    account: Account,
    last_hart: Option<usize>,
    registers: Registers,
    stack: Stack,
}

#[repr(align(16))]
struct Stack([usize; STACK_WORDS]);

impl Process {
    fn id(&self) -> u64 {
        core::ptr::from_ref(self).addr() as u64
    }
}

struct Table {
    processes: [Process; SLOTS],
    /// By hart.
    running: [Option<usize>; HARTS],
    schedulers: [Registers; HARTS],
    next: usize,
}

struct Locked(UnsafeCell<Table>);

// SAFETY: only the hart that holds the lock reaches the table.
unsafe impl Sync for Locked {}

/// Interrupts must be off. It is held across a switch, and whoever runs next releases it.
pub(crate) static LOCK: Spinlock = Spinlock::new("processes");
static TABLE: Locked = Locked(UnsafeCell::new(Table {
    processes: [const {
        Process {
            state: State::Free,
            body: || {},
            account: Account::Main,
            last_hart: None,
            registers: [0; _],
            stack: Stack([0; _]),
        }
    }; SLOTS],
    running: [None; HARTS],
    schedulers: [[0; _]; HARTS],
    next: 0,
}));

/// The lock must be held.
fn with_table<T>(work: impl FnOnce(&mut Table) -> T) -> T {
    // SAFETY: no call nests in another, or lasts across a switch.
    work(unsafe { &mut *TABLE.0.get() })
}

fn with_own<T>(work: impl FnOnce(&mut Process) -> T) -> T {
    with_table(|table| work(&mut table.processes[table.running[hart()].unwrap()]))
}

/// Interrupts must be off.
pub(crate) fn own_space() -> &'static mut Space {
    LOCK.lock();
    let slot = with_table(|table| table.running[hart()].unwrap());
    LOCK.unlock();
    // SAFETY: the caller is that process.
    unsafe { memory::space(slot) }
}

/// False if no slot is free. Interrupts must be off.
pub(crate) fn fork(body: fn(), account: Account) -> bool {
    LOCK.lock();
    let has_forked = with_table(|table| {
        let free = table.processes.iter_mut().find(|process| process.state == State::Free);
        let forked = free.map(|process| {
            (process.body, process.account, process.last_hart) = (body, account, None);
            process.registers[0] = begin as *const () as usize;
            process.registers[1] = process.stack.0.as_ptr_range().end.addr();
            tracecore::name_task(process.id(), account.name());
            wake(process);
        });
        forked.is_some()
    });
    LOCK.unlock();
    has_forked
}

fn wake(process: &mut Process) {
    process.state = State::Runnable;
    task_ready(process.id());
    books::count(Tally::WakeUps);
}

/// Its name is also that of its image. Interrupts must be off.
pub(crate) fn rename(account: Account) {
    LOCK.lock();
    let id = with_own(|process| process.id());
    books::turn_to(account, || tracecore::name_task(id, account.name()));
    LOCK.unlock();
}

pub(crate) fn sleep(milliseconds: u32) {
    mask();
    LOCK.lock();
    rtos::task_wait(Wait::Delay);
    leave(State::Sleeping { until: CLOCK.read() + u64::from(milliseconds) * 10_000 });
    LOCK.unlock();
    unmask();
}

/// Wakes those that are due, and preempts the running process.
pub(crate) fn tick() {
    LOCK.lock();
    let is_process = with_table(|table| {
        let now = CLOCK.read();
        let is_due = |process: &&mut Process| matches!(process.state, State::Sleeping { until } if until <= now);
        table.processes.iter_mut().filter(is_due).for_each(wake);
        table.running[hart()].is_some()
    });
    if is_process {
        leave(State::Runnable);
    }
    LOCK.unlock();
}

extern "C" fn begin() -> ! {
    let body = with_own(|process| process.body);
    LOCK.unlock();
    unmask();
    body();
    exit()
}

pub(crate) fn exit() -> ! {
    mask();
    LOCK.lock();
    rtos::task_end(with_own(|process| process.id()));
    books::count(Tally::Exits);
    leave(State::Free);
    unreachable!()
}

/// Gives the hart to its scheduler. It returns on whichever hart takes the process next.
fn leave(state: State) {
    let own = with_own(|process| {
        (process.state, process.account) = (state, books::present_account());
        &raw mut process.registers
    });
    let scheduler = with_table(|table| &raw const table.schedulers[hart()]);
    books::turn_to(Account::Main, || task_switch_now(0));
    // SAFETY: the scheduler saved its registers there when it switched to this process.
    unsafe { switch(own, scheduler) };
}

/// Runs processes until none is left. It calls `between` after each.
pub(crate) fn schedule(mut between: impl FnMut()) {
    loop {
        LOCK.lock();
        let has_run = run_next();
        let is_over =
            with_table(|table| table.processes.iter().all(|own| own.state == State::Free));
        LOCK.unlock();
        between();
        if is_over {
            return;
        } else if !has_run {
            trap::sleep();
        }
    }
}

/// False if no process can run.
fn run_next() -> bool {
    let registers = with_table(|table| {
        let mut slots = (table.next..table.next + SLOTS).map(|slot| slot % SLOTS);
        let slot = slots.find(|&slot| table.processes[slot].state == State::Runnable)?;
        (table.running[hart()], table.next) = (Some(slot), slot + 1);
        // SAFETY: its process is not running yet.
        unsafe { memory::space(slot) }.enter();
        let process = &mut table.processes[slot];
        process.state = State::Running;
        if process.last_hart.replace(hart()).is_some_and(|last| last != hart()) {
            books::count(Tally::Moves);
        }
        books::turn_to(process.account, || task_switch_now(process.id()));
        Some((&raw mut table.schedulers[hart()], &raw const process.registers))
    });
    let Some((own, process)) = registers else { return false };
    // SAFETY: `fork` or `leave` put the process's registers there.
    unsafe { switch(own, process) };
    memory::leave();
    with_table(|table| table.running[hart()] = None);
    true
}

#[unsafe(naked)]
unsafe extern "C" fn switch(save: *mut Registers, load: *const Registers) {
    naked_asm!(
        "sd ra, 0(a0)",
        "sd sp, 8(a0)",
        "ld ra, 0(a1)",
        "ld sp, 8(a1)",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11",
        "sd s\\n, 16+8*\\n(a0)",
        "ld s\\n, 16+8*\\n(a1)",
        ".endr",
        "ret",
    )
}
