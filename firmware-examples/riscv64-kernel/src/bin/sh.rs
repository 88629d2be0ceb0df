//! A shell that becomes a compiler. It runs in user mode, at the same addresses as that.
#![no_std]
#![no_main]

use riscv64_kernel::{Call, call};

riscv64_kernel::program!(main, parse);

fn main() {
    parse(150_000);
    call(Call::Exec, 0);
}
