//! Each thread's counters on Linux, through `perf_event_open`. They are read by system call, because the instruction
//! that reads one directly may be forbidden and would kill the program.

use super::{Counter, Readings};
use std::cell::OnceCell;
use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::sync::OnceLock;
use std::vec::Vec;

static SELECTED: OnceLock<Vec<Counter>> = OnceLock::new();

std::thread_local! {
    // This thread's open files: for each counter in `SELECTED`, what `open` returned.
    static OPENED: OnceCell<Vec<Vec<File>>> = const { OnceCell::new() };
}

/// Selects `counters` for every thread. Only the first call counts.
///
/// A thread opens them at its first span. One that the kernel refuses is reported as not available.
pub fn select_from_perf(counters: &[Counter]) {
    SELECTED.get_or_init(|| counters.to_vec());
    super::select(read);
}

fn read(readings: &mut Readings) {
    let selected = SELECTED.get().map_or(&[][..], Vec::as_slice);
    // `try_with` fails only while the thread is ending. Its last spans then carry no counters.
    let _ = OPENED.try_with(|opened| {
        let files = opened.get_or_init(|| selected.iter().map(|&counter| open(counter)).collect());
        let count = |mut file: &File| {
            let mut count = [0; 8];
            file.read_exact(&mut count).ok().map(|()| u64::from_ne_bytes(count))
        };
        for (&counter, files) in selected.iter().zip(files) {
            let sum: Option<u64> = files.iter().map(count).sum();
            readings.add(counter, sum.filter(|_| !files.is_empty()));
        }
    });
}

/// The first, and shortest, version of `perf_event_attr`.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sampling: [u64; 3],
    flags: u64,
    rest: [u64; 2],
}

/// Opens `counter` for the calling thread, with one file for each kind of core. The count is the sum of those files.
/// The list is empty if the counter is not available.
fn open(counter: Counter) -> Vec<File> {
    const HARDWARE: u32 = 0;
    const SOFTWARE: u32 = 1;
    let (kind, config) = match counter {
        Counter::CYCLES => (HARDWARE, 0),
        Counter::INSTRUCTIONS => (HARDWARE, 1),
        Counter::CACHE_MISSES => (HARDWARE, 3),
        Counter::BRANCH_MISSES => (HARDWARE, 5),
        Counter::CPU_TIME => (SOFTWARE, 1),
        Counter::PAGE_FAULTS => (SOFTWARE, 2),
        _ => return Vec::new(),
    };
    let mut units = if kind == HARDWARE { hybrid_units() } else { Vec::new() };
    if units.is_empty() {
        units.push(0);
    }
    let files = units.into_iter().map(|unit| open_event(kind, unit << 32 | config));
    files.collect::<Option<_>>().unwrap_or_default()
}

/// The type numbers of a hybrid Intel CPU's performance monitoring units (PMUs), or none on any other CPU. Each kind
/// of core has its own PMU, and an event counts only while the thread runs on that kind.
fn hybrid_units() -> Vec<u64> {
    let number = |name| {
        let path = std::format!("/sys/bus/event_source/devices/{name}/type");
        std::fs::read_to_string(path).ok()?.trim().parse().ok()
    };
    ["cpu_core", "cpu_atom", "cpu_lowpower"].into_iter().filter_map(number).collect()
}

fn open_event(kind: u32, config: u64) -> Option<File> {
    /// If the kernel has no hardware counter free for a pinned event, reading it fails. An event that is not pinned
    /// would be multiplexed, and count only part of the time.
    const PINNED: u64 = 1 << 2;
    const EXCLUDE_KERNEL_AND_HYPERVISOR: u64 = 3 << 5;
    const CLOSE_ON_EXEC: libc::c_ulong = 8;
    // Try without the kernel's share first, since an unprivileged user may not count that. Then try with it, since
    // some RISC-V cores cannot leave it out.
    [PINNED | EXCLUDE_KERNEL_AND_HYPERVISOR, PINNED].into_iter().find_map(|flags| {
        let attributes = Attributes {
            kind,
            size: size_of::<Attributes>() as u32,
            config,
            flags,
            ..Default::default()
        };
        // SAFETY: the kernel reads `size` bytes of the attributes. A descriptor that it returns is ours.
        unsafe {
            let descriptor = libc::syscall(
                libc::SYS_perf_event_open,
                &raw const attributes,
                0,
                -1,
                -1,
                CLOSE_ON_EXEC,
            );
            (descriptor >= 0).then(|| File::from_raw_fd(descriptor as i32))
        }
    })
}
