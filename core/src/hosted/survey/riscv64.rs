//! The counters of riscv64 Linux. Only `time` is safe to read: since Linux 6.6, `rdcycle` is by default an illegal
//! instruction in user mode.

use super::Candidate;
use crate::clock::{Clock, Rate};
use std::vec::Vec;
use std::{format, vec};

pub(super) fn hardware() -> Vec<Candidate> {
    let access = std::fs::read_to_string("/proc/sys/kernel/perf_user_access");
    let access = access.as_deref().map_or("unknown", str::trim);
    let cycle = match access {
        "2" => "kernel.perf_user_access is 2, but that can change at any moment, and then a read traps".into(),
        _ => format!("kernel.perf_user_access is {access}, so a read may trap"),
    };
    let (hz, reason) = match probed_time_hz() {
        Some(hz) => (Some(hz), "Linux always allows it; rate from riscv_hwprobe"),
        None => match device_tree_hz() {
            Some(hz) => (Some(hz), "Linux always allows it; rate from the device tree"),
            None => (None, "its rate is not known"),
        },
    };
    let read: fn() -> u64 = || crate::clock::riscv::Time::below_machine_mode(Rate::UNKNOWN).read();
    vec![
        Candidate { name: "time", read: Some(read), hz, reason: reason.into() },
        Candidate { name: "cycle", read: None, hz: None, reason: cycle },
    ]
}

/// The timebase from `/proc/device-tree`, which any user may read, unlike the whole tree in `/sys/firmware/fdt`.
fn device_tree_hz() -> Option<u64> {
    let big_endian = std::fs::read("/proc/device-tree/cpus/timebase-frequency").ok()?;
    Some(big_endian.iter().fold(0, |hz, &byte| hz << 8 | u64::from(byte))).filter(|&hz| hz > 0)
}

fn probed_time_hz() -> Option<u64> {
    const RISCV_HWPROBE: libc::c_long = 258;
    const TIME_CSR_FREQUENCY: i64 = 8;
    let mut pair = [TIME_CSR_FREQUENCY, 0];
    // SAFETY: the kernel fills one pair of a key and a value. It sets a key that it does not know to -1.
    let result = unsafe { libc::syscall(RISCV_HWPROBE, &raw mut pair, 1usize, 0usize, 0usize, 0usize) };
    (result == 0 && pair[0] == TIME_CSR_FREQUENCY && pair[1] > 0).then_some(pair[1] as u64)
}
