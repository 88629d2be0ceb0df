//! A compiler, in user mode. Each round touches a new page, and the last reads past the end of the disk.
#![no_std]
#![no_main]

use riscv64_kernel::{BLOCKS, Call, HEAP, PAGE, call};

riscv64_kernel::program!(main, compile);

fn main() {
    for block in 0..=BLOCKS {
        compile(400_000);
        let result = call(Call::Read, block);
        // SAFETY: the kernel gives each program three pages there.
        unsafe { ((HEAP + block * PAGE) as *mut isize).write_volatile(result) };
    }
}
