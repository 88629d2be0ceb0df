//! The clocks that `docs/clocks.md` offers for riscv64. A feature makes one of them `CLOCK`.

use crate::board::CORE_HZ;
use tracecore::clock::Rate;
use tracecore::clock::riscv::{Mcycle, Mtime, Time};

/// The design's timer counts one in 100 cycles.
pub const TIMEBASE: Rate = Rate::hz(CORE_HZ / 100);

pub const MCYCLE: Mcycle = Mcycle::in_machine_mode(Rate::hz(CORE_HZ));
// SAFETY: that is where the design has it.
pub const MTIME: Mtime = unsafe { Mtime::at(0x200_BFF8, TIMEBASE) };
/// Rocket has no such register, so OpenSBI emulates each reading.
pub const TIME: Time = Time::below_machine_mode(TIMEBASE);

#[cfg(feature = "mcycle")]
pub use MCYCLE as CLOCK;
#[cfg(feature = "mtime")]
pub use MTIME as CLOCK;
#[cfg(feature = "time")]
pub use TIME as CLOCK;
#[cfg(feature = "paired")]
pub const CLOCK: tracecore::clock::Paired<Mcycle, Mtime> =
    tracecore::clock::Paired::new(MCYCLE, MTIME);
#[cfg(feature = "under-sbi")]
pub const CLOCK: tracecore::clock::riscv::UnderSbi =
    tracecore::clock::riscv::UnderSbi::new(TIMEBASE);
