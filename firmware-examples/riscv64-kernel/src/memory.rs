//! Each process's address space. Its pages come one by one, as it faults on them.

use crate::books::{self, Tally};
use core::arch::asm;
use core::cell::UnsafeCell;
use riscv64_kernel::PAGE;

/// Where the emulator has put the ELF file of each program.
pub(crate) const SH: usize = 0x8100_0000;
pub(crate) const CC: usize = 0x8120_0000;

const INSTRUCTION_PAGE_FAULT: usize = 12;
const SV39: usize = 8 << 60;
// The bits of an entry in a page table.
const TABLE: usize = 0x01;
const KERNEL: usize = 0xEF;
const USER_CODE: usize = 0x5B;
const USER_DATA: usize = 0xD7;

#[derive(Clone, Copy)]
#[repr(C, align(4096))]
struct Page([usize; PAGE / 8]);

pub(crate) struct Space {
    /// From the root down. They map the kernel, and the first 2 MiB for the program.
    tables: [Page; 3],
    pages: [Page; 4],
    used: usize,
    file: usize,
}

struct Spaces(UnsafeCell<[Space; crate::process::SLOTS]>);

// SAFETY: each is reached only by its own process, or while that does not run.
unsafe impl Sync for Spaces {}

// SAFETY: it is all integers.
static SPACES: Spaces = unsafe { core::mem::zeroed() };

/// # Safety
///
/// The caller is the process in `slot`, or that is not running.
pub(crate) unsafe fn space(slot: usize) -> &'static mut Space {
    // SAFETY: the caller's.
    unsafe { &mut *SPACES.0.get().cast::<Space>().add(slot) }
}

fn entry(address: usize, bits: usize) -> usize {
    address >> 12 << 10 | bits
}

fn set_root(value: usize) {
    // SAFETY: every root maps the kernel where it is without one.
    unsafe { asm!("csrw satp, {}", "sfence.vma", in(reg) value) };
}

/// The scheduler reaches the UART, which no process's tables map.
pub(crate) fn leave() {
    set_root(0);
}

impl Space {
    pub(crate) fn enter(&mut self) {
        let [root, middle, leaves] = &mut self.tables;
        root.0[0] = entry(middle.0.as_ptr().addr(), TABLE);
        root.0[2] = entry(0x8000_0000, KERNEL);
        middle.0[0] = entry(leaves.0.as_ptr().addr(), TABLE);
        set_root(SV39 | root.0.as_ptr().addr() >> 12);
    }

    /// Empties it for the program in `file`, and returns where that begins.
    pub(crate) fn load(&mut self, file: usize) -> usize {
        self.tables[2].0.fill(0);
        self.used = 0;
        self.file = file;
        self.enter();
        self.word_of_file(24)
    }

    pub(crate) fn handle_fault(&mut self, cause: usize, address: usize) {
        self.tables[2].0[address / PAGE] = if cause == INSTRUCTION_PAGE_FAULT {
            books::count(Tally::CodeFaults);
            entry(self.file + self.offset_of_code(address), USER_CODE)
        } else {
            books::count(Tally::DataFaults);
            let page = &mut self.pages[self.used].0;
            self.used += 1;
            page.fill(0);
            entry(page.as_ptr().addr(), USER_DATA)
        };
        self.enter();
    }

    /// The code is the first segment that the file's program headers list.
    fn offset_of_code(&self, address: usize) -> usize {
        let header = self.word_of_file(32);
        let [offset, start] = [8, 16].map(|field| self.word_of_file(header + field));
        offset + address - start
    }

    fn word_of_file(&self, offset: usize) -> usize {
        // SAFETY: the file is there, and these are fields of its headers.
        unsafe { ((self.file + offset) as *const usize).read() }
    }
}
