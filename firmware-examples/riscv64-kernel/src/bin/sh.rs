//! A shell that becomes a compiler. Both run in user mode, at the same addresses.
#![no_std]
#![no_main]

use riscv64_kernel::{Call, call};

riscv64_kernel::program!(main, parse);

fn main() {
    parse(150_000);
    call(Call::Exec, 0);
}
