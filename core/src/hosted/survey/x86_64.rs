//! The counters of x86-64 Linux. The TSC is used only if it is invariant, the kernel uses it too, and this process
//! has not been forbidden to read it by `prctl(PR_SET_TSC)`.

use super::Candidate;
use crate::clock::x86_64::Tsc;
use crate::clock::{Clock, ClockSpec, Rate};
use std::vec::Vec;
use std::{format, vec};

pub(super) fn hardware() -> Vec<Candidate> {
    const TSC: Tsc = Tsc::in_ring_0(Rate::UNKNOWN);
    let unfit = |read, reason| vec![Candidate { name: "TSC", read, hz: None, reason }];
    if !tsc_is_allowed() {
        let mut candidates = unfit(None, "PR_GET_TSC does not allow this process to read it".into());
        let reason = "the system's clock, by system call, since the C library would read the TSC";
        candidates.push(Candidate { read: Some(monotonic_by_system_call), reason: reason.into(), ..super::monotonic() });
        return candidates;
    }
    let read: Option<fn() -> u64> = Some(|| TSC.read());
    let source = std::fs::read_to_string("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    let source = source.as_deref().map_or("unknown", str::trim);
    if !Tsc::is_invariant() {
        return unfit(read, "it is not invariant".into());
    } else if source != "tsc" {
        return unfit(read, format!("the kernel's clock is {source}, so cores may disagree"));
    }
    let reference = Monotonic;
    let hz = Rate::measure(&TSC, &reference, 10_000_000).map(|rate| rate.ticks);
    vec![Candidate { name: "TSC", read, hz, reason: "it is invariant and the kernel trusts it; rate measured for 10 ms".into() }]
}

struct Monotonic;

impl Clock for Monotonic {
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("monotonic", Rate::hz(1_000_000_000))
    }

    fn read(&self) -> u64 {
        super::read_monotonic()
    }
}

fn monotonic_by_system_call() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the kernel writes one `timespec`.
    unsafe { libc::syscall(libc::SYS_clock_gettime, libc::CLOCK_MONOTONIC, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn tsc_is_allowed() -> bool {
    let mut mode: libc::c_int = 0;
    // SAFETY: the kernel writes one `int`.
    unsafe { libc::prctl(libc::PR_GET_TSC, &raw mut mode) == 0 && mode == libc::PR_TSC_ENABLE }
}

