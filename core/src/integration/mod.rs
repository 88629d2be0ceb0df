//! Thin layers that record what other people's code does. Each only calls `record`.

#[cfg(feature = "c-api")]
mod c;
#[cfg(feature = "embassy-0-10")]
mod embassy;
#[cfg(feature = "hal")]
pub mod hal;
#[cfg(any(cortex_m, all(feature = "riscv-rt", riscv)))]
pub mod interrupts;
#[cfg(feature = "rtic")]
pub(crate) mod rtic;
