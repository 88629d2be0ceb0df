//! Lists the counters that this machine offers as clocks, and says of each whether it is fit to stamp events.
//!
//! Reading a forbidden counter kills the program, so the survey must never read one that might trap.
//!
//! Not part of the API. It is public so that `tracehost clocks` can print the list.
#![allow(missing_docs)]

use crate::clock::{Clock, ClockSpec, Rate, cost};
use std::string::String;
use std::sync::OnceLock;
use std::time::Instant;
use std::vec::Vec;
use tracecore_wire::metadata::ClockCheck;

/// One counter.
pub struct Candidate {
    pub name: &'static str,
    /// `None` unless it is certain that reading it cannot trap.
    pub read: Option<fn() -> u64>,
    /// `None` if it is not fit to stamp events, or its rate is not known.
    pub hz: Option<u64>,
    /// Why the counter is usable, or why it is not, in words for the user.
    pub reason: String,
}

core::cfg_select! {
    all(target_arch = "x86_64", target_os = "linux") => {
        mod x86_64;
        use x86_64::hardware;
    }
    all(target_arch = "riscv64", target_os = "linux") => {
        mod riscv64;
        use riscv64::hardware;
    }
    all(target_arch = "aarch64", target_os = "linux") => {
        mod aarch64;
        use aarch64::hardware;
    }
    _ => {
        fn hardware() -> Vec<Candidate> {
            Vec::new()
        }
    }
}

impl Candidate {
    /// Whether it can stamp events. The recorder takes the first candidate that can.
    pub fn is_usable(&self) -> bool {
        self.read.is_some() && self.hz.is_some()
    }

    /// Measures what a reading costs, as the recorder does at its start. `None` if the counter may not be read.
    pub fn check(&self) -> Option<ClockCheck> {
        Some(cost::check(&Function(self.read?)))
    }
}

struct Function(fn() -> u64);

impl Clock for Function {
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("", Rate::UNKNOWN)
    }

    fn read(&self) -> u64 {
        self.0()
    }
}

/// Every counter, the best first. At least one is usable.
pub fn candidates() -> Vec<Candidate> {
    let mut candidates = hardware();
    if candidates.iter().all(|candidate| candidate.name != MONOTONIC) {
        candidates.push(monotonic());
    }
    candidates
}

const MONOTONIC: &str = "monotonic";

fn monotonic() -> Candidate {
    let reason = "the system's own clock".into();
    Candidate { name: MONOTONIC, read: Some(read_monotonic), hz: Some(1_000_000_000), reason }
}

fn read_monotonic() -> u64 {
    static ORIGIN: OnceLock<Instant> = OnceLock::new();
    ORIGIN.get_or_init(Instant::now).elapsed().as_nanos() as u64
}
