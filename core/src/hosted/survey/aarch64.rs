//! The counters of AArch64 Linux. The generic timer is always safe to read: where the kernel makes it trap to work
//! round an erratum, the kernel also emulates the read.

use super::Candidate;
use crate::clock::Clock;
use crate::clock::aarch64::GenericTimer;
use std::vec;
use std::vec::Vec;

pub(super) fn hardware() -> Vec<Candidate> {
    const TIMER: GenericTimer = GenericTimer::new();
    let hz = Some(TIMER.spec().rate.ticks).filter(|&hz| hz != 0);
    vec![Candidate { name: "cntvct", read: Some(|| TIMER.read()), hz, reason: "Linux always allows it; rate from cntfrq_el0".into() }]
}
