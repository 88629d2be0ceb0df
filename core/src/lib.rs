//! Records timestamped events from firmware and kernels, for `tracehost` to decode.
//!
//! Recording never blocks, allocates or panics. It masks no interrupt, except
//! on a core without compare-and-swap. A tracepoint writes a few bytes to its core's
//! ring; the [`Drain`] sends them later, a page at a time and at low priority.
//!
//! ```
//! use tracecore::clock::{Rate, Scripted};
//!
//! static CLOCK: Scripted = Scripted::new(Rate::hz(1_000_000));
//! tracecore::recorder! { clock: &CLOCK, bytes: 4096 }
//!
//! fn control_step(error: i32) {
//!     let _span = tracecore::span!("control", error); // ends when dropped
//!     tracecore::counter!("queue depth", 3);
//!     tracecore::instant!("saturated");
//! }
//!
//! fn main() {
//!     tracecore::start();
//!     let mut drain = tracecore::Drain::take().unwrap();
//!     control_step(-4);
//!
//!     let mut capture = [0; 1024]; // or any `embedded_io::Write`, such as a UART
//!     drain.flush(&mut capture.as_mut_slice()).unwrap();
//! }
//! ```
//!
//! # Context
//!
//! Unless its page says otherwise, everything that records may be called from any context: a
//! thread, a nested interrupt, an NMI or a fault handler, on any core. Before [`start`] it does
//! nothing. When the ring is full the event is dropped and counted, and the host shows a gap.
//!
//! # Targets
//!
//! Recording needs a target that uses ELF: bare metal, or Linux. On Windows and macOS a traced
//! library builds and records nothing, and declaring a recorder needs the feature `off`.
//!
//! # Features
//!
//! | Feature | Effect |
//! |---|---|
//! | `off` | every tracepoint is compiled out, but still type-checked |
//! | `names-in-stream` | names stay in the binary and repeat in the stream: decoding needs no ELF |
//! | `masking` | reserves by masking interrupts, for memory where atomics fault |
//! | `counters` | hardware counters for each span |
//! | `rtt`, `staging` | the sinks for RTT, and for a UART that is fed by interrupt or DMA |
//! | `text-safe` | the sink that writes lines of text |
//! | `async` | draining to an `embedded-io-async` writer |
//! | `defmt` | `defmt::Format` for the public types |
//! | `defmt-logger` | the global `defmt` logger, which puts messages on the timeline |
//! | `embassy-0-10` | the trace hooks of that version of `embassy-executor` |
//! | `embassy-time` | Embassy's time driver as a clock |
//! | `embassy-sync` | that crate, with a traced `Mutex`, `Channel` and `Signal` |
//! | `rtos-trace` | the hooks of that crate, for esp-rtos and others |
//! | `uart` | `sink::Uart`, for the UARTs of Embassy's HALs |
//! | `rtic-2` | `#[trace_rtic]`, for an RTIC 2 application |
//! | `riscv-rt-0-18` | traces every interrupt that `riscv-rt` 0.18 dispatches |
//! | `critical-section-single-core` | a Cortex-M's `critical-section`, which records [`interrupts_off`] |
//! | `hal` | wrappers for `embedded-hal` buses and delays |
//! | `callbacks` | subscribers to spans; with `hal`, the GPIO marker |
//! | `c-api` | the functions of the C header |
//! | `std` | hosted programs; implies `names-in-stream` |
//!
//! `off`, `masking`, `defmt-logger`, `rtos-trace` and `critical-section-single-core` change the whole program, so only
//! an application may enable them, never a library.
#![no_std]

#[cfg(any(feature = "std", test))]
extern crate std;

#[cfg(target_endian = "big")]
compile_error!("tracecore supports little-endian targets only");

mod arch;
mod bind;
pub mod boot;
mod check;
pub mod clock;
mod drain;
#[cfg(any(target_arch = "riscv64", all(doc, target_pointer_width = "64")))]
pub mod firmware;
#[cfg(feature = "std")]
pub mod hosted;
mod integration;
pub mod post_mortem;
mod record;
mod ring;
pub mod sink;

pub use drain::{Drain, Progress};
/// The traits of the drain's writers, in the version that it needs.
pub use embedded_io;
#[cfg(feature = "embassy-sync")]
pub use integration::embassy_sync;
#[cfg(feature = "hal")]
pub use integration::hal;
#[cfg(any(cortex_m, all(feature = "riscv-rt-0-18", riscv)))]
pub use integration::interrupts;
#[cfg(feature = "rtos-trace")]
pub use integration::rtos_trace;
pub use record::argument::{Address, Argument};
#[cfg(feature = "callbacks")]
pub use record::callbacks;
pub use record::class::{Class, disable, enable};
pub use record::context::{
    Interrupt, idle, idle_begin, idle_end, interrupt_enter, interrupt_exit, name_interrupt,
    name_task, task_ready, task_switch, task_switch_now,
};
#[cfg(feature = "counters")]
pub use record::counters;
pub use record::domain::{DEFAULT, Domain};
pub use record::flow::Flow;
pub use record::interrupts_off::{caller, interrupts_off, interrupts_on, interrupts_on_at};
pub use record::named::{NamedSpan, named_span};
pub use record::profile::sample;
pub use record::run::{heartbeat, pair_clocks, set_rate, start, start_core, ticks_in};
pub use record::schedule::Schedule;
pub use record::span::Span;
pub use record::structured::Serde;
pub use record::{heap, profile, rtos};
#[cfg(feature = "rtic-2")]
pub use tracecore_macros::trace_rtic;
pub use tracecore_macros::{counter, instant, instrument, interrupt, measure_overhead, span};

/// What the macros and `tracehost` need. Not part of the API: it changes without notice.
#[doc(hidden)]
pub mod __private {
    #[cfg(all(cortex_m_mainline, not(masking)))]
    pub use crate::arch::thumb2;
    pub use crate::bind::memory::Retained;
    pub use crate::bind::recorder::{self, Recorder};
    pub use crate::bind::sites::{EmbeddedText, Site};
    pub use crate::bind::{starting, timeline};
    #[cfg(feature = "std")]
    pub use crate::clock::epoch::range_of_ticks;
    pub use crate::clock::internal::Internal;
    #[cfg(feature = "c-api")]
    pub use crate::integration::c::boot as c_boot;
    #[cfg(feature = "rtic-2")]
    pub use crate::integration::rtic;
    #[cfg(cortex_m)]
    pub use crate::integration::sampling;
    pub use crate::record::argument::Payload;
    pub use crate::record::span::{
        AsyncSpan, record, record_many, record_number, record_one, span_edge, span_edge_many,
        span_edge_one,
    };
    pub use crate::ring::{Draft, Next, Ring, Storage, halfwords_in_a_page, pages_in};
    #[cfg(feature = "rtic-2")]
    pub use tracecore_macros::rtic_task;
    pub use tracecore_wire::edge;
}
