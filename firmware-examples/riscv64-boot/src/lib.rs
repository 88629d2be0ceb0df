//! What the two stages agree on. Each links its own copy.
#![no_std]

use tracecore::clock::Rate;
use tracecore::clock::riscv::UnderSbi;

/// The rings lie outside both images.
pub const RINGS: usize = 0x8060_0000;
pub const KERNEL: usize = 0x8040_0000;

tracecore::recorder! {
    clock: UnderSbi::new(Rate::UNKNOWN),
    cores: [2, 1, 0], // hart ids, in any order and with any holes
    core: riscv_board::hart,
    bytes: 4096,
    memory: handed_over,
}
