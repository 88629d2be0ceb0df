//! Traces interrupt handlers without a change to their source. `docs/interrupts.md` is the guide.
//!
//! The core's vector is pointed at a function that records the entry, calls the original handler and records the
//! exit.

#[cfg(cortex_m)]
pub(super) mod cortex_m;
#[cfg(riscv)]
mod riscv;

#[cfg(cortex_m)]
pub use cortex_m::{trace_all, trace_only};
#[cfg(riscv)]
pub use riscv::{Mode, trace_all, trace_only};

/// This core's interrupts cannot be redirected. Put [`interrupt!`](crate::interrupt) in each handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Unsupported;

impl core::fmt::Display for Unsupported {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        formatter.write_str(
            "this core's interrupts cannot be redirected: put `interrupt!` in each handler",
        )
    }
}

impl core::error::Error for Unsupported {}
