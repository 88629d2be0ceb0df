//! AArch64 Linux. Where an erratum makes the counter trap, the kernel emulates the read.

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
