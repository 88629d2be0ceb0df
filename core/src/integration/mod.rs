//! Adapters that connect other code to the recorder: Embassy, RTIC, `rtos-trace`, `embedded-hal`, interrupt vectors
//! and C.
//!
//! Each turns another project's hooks or calls into the events of `record`, and is compiled only for its feature or
//! its architecture. An adapter must not change what the code that it traces does.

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
