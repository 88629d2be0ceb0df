//! Thin layers that record what other people's code does.

#[cfg(feature = "c-api")]
pub(crate) mod c;
#[cfg(all(cortex_m, feature = "critical-section-single-core"))]
mod critical_section;
#[cfg(feature = "embassy-0-10")]
mod embassy;
#[cfg(feature = "embassy-sync")]
pub mod embassy_sync;
#[cfg(feature = "hal")]
pub mod hal;
#[cfg(any(cortex_m, all(feature = "riscv-rt-0-18", riscv)))]
pub mod interrupts;
#[cfg(feature = "rtic-2")]
pub mod rtic;
#[cfg(feature = "rtos-trace")]
pub mod rtos_trace;
#[cfg(cortex_m)]
pub mod sampling;
