//! The system calls. Interrupts are on in them.

use crate::books::{self, Account, Tally};
use crate::masking::{mask, unmask};
use crate::spinlock::Spinlock;
use crate::trap::Frame;
use crate::{memory, process};
use riscv_board::spend;
use riscv64_kernel::BLOCKS;
use tracecore::rtos;

pub(crate) static DISK: Spinlock = Spinlock::new("disk");

/// In the order of [`riscv64_kernel::Call`].
const HANDLERS: [fn(&mut Frame) -> isize; 3] = [exec, read, exit];

pub(crate) fn dispatch(frame: &mut Frame) {
    let handler = HANDLERS[frame.registers[17]];
    rtos::system_call_enter(handler as usize);
    let result = handler(frame);
    rtos::system_call_exit(result);
    frame.registers[10] = result as usize;
}

fn exec(frame: &mut Frame) -> isize {
    books::count(Tally::Execs);
    mask();
    DISK.lock();
    spend(10_000);
    DISK.unlock();
    process::rename(Account::Cc);
    frame.begin_program(process::own_space().load(memory::CC));
    unmask();
    0
}

fn read(frame: &mut Frame) -> isize {
    let block = frame.registers[10];
    books::count(Tally::Reads);
    mask();
    DISK.lock();
    spend(110_000);
    DISK.unlock();
    unmask();
    process::sleep(block as u32);
    if block >= BLOCKS {
        books::count(Tally::FailedReads);
        return -1;
    }
    512
}

fn exit(_: &mut Frame) -> isize {
    process::exit()
}
