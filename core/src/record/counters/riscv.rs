//! Reads RISC-V's machine-mode counter CSRs (`mcycle`, `minstret` and `mhpmcounter3` to `mhpmcounter31`) for spans.

use super::{Counter, Readings};
use crate::clock::riscv::counter_csr;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Bit `n` is set if `Counter(n)` is selected, low word first. Counters from 32 up exist only on Linux, and are kept
/// so that they can be reported as not available.
static SELECTED: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];

/// Selects `counters`, for code that runs in machine mode.
///
/// The specification only says that these CSRs should exist, so select only those that the core
/// has: the ESP32-C3 traps even on `cycle`. The host reports one that stays zero as not available.
pub fn select_in_machine_mode(counters: &[Counter]) {
    let bits = counters.iter().fold(0u64, |bits, counter| bits | 1 << (counter.0 & 63));
    SELECTED[0].store(bits as u32, Relaxed);
    SELECTED[1].store((bits >> 32) as u32, Relaxed);
    super::select(read);
}

fn read(readings: &mut Readings) {
    let mut bits =
        u64::from(SELECTED[0].load(Relaxed)) | u64::from(SELECTED[1].load(Relaxed)) << 32;
    while bits != 0 {
        let number = bits.trailing_zeros() as u8;
        bits &= bits - 1;
        // A CSR's number is encoded in the instruction, so each counter needs a match arm with its own read.
        macro_rules! one_of {
            ($($number:literal)*) => {
                match number {
                    $($number => Some(counter_csr!(0xB00 + $number)),)*
                    _ => None,
                }
            };
        }
        let count = one_of!(0 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
        readings.add(Counter(number), count);
    }
}
