//! The `init` of a riscv64 Linux. Under each setting of `kernel.perf_user_access` it runs a traced
//! workload and a bare `rdcycle`, and then `tracehost` itself. The captures go to the console.

use std::ffi::CStr;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::{env, fs, mem, thread};
use tracecore::counters::{self, Counter};

const SETTING: &str = "/proc/sys/kernel/perf_user_access";
const CAPTURE: &str = "/app.trace";

fn main() -> io::Result<()> {
    match env::args().nth(1).as_deref() {
        Some("rdcycle") => {
            // SAFETY: it only reads a counter, or dies trying.
            unsafe { std::arch::asm!("rdcycle {}", out(reg) _) };
            Ok(())
        }
        Some(midway) => workload(midway),
        None => init(),
    }
}

/// Changes the setting to `midway` in the middle.
fn workload(midway: &str) -> io::Result<()> {
    tracecore::trace_to_file!(CAPTURE)?;
    counters::select_from_perf(&[Counter::INSTRUCTIONS, Counter::CPU_TIME]);
    steps();
    fs::write(SETTING, midway)?;
    thread::Builder::new().name("worker".into()).spawn(steps)?.join().expect("it does not panic");
    Ok(())
}

fn steps() {
    for _ in 0..20 {
        let _span = tracecore::span!("1,000,000 instructions");
        // SAFETY: it only counts down a register.
        unsafe {
            std::arch::asm!("2: addi {0}, {0}, -2", "bgtz {0}, 2b", inout(reg) 1_000_000usize => _)
        };
    }
}

fn init() -> io::Result<()> {
    prepare(c"/proc", c"proc")?;
    for (first, midway) in [("0", "0"), ("1", "1"), ("2", "2"), ("2", "0")] {
        fs::write(SETTING, first)?;
        let bare = Command::new("/init").arg("rdcycle").status()?;
        let traced = Command::new("/init").arg(midway).status()?;
        io::stdout().write_all(&fs::read(CAPTURE)?)?;
        let bare =
            if bare.signal() == Some(libc::SIGILL) { "SIGILL".into() } else { bare.to_string() };
        println!("perf_user_access {first} then {midway}: rdcycle {bare}; traced {traced}");
    }
    Command::new("/tracehost").arg("clocks").status()?;
    Command::new("/tracehost").args(["decode", CAPTURE, "--format", "csv"]).status()?;
    // SAFETY: neither call touches our memory.
    unsafe {
        libc::tcdrain(1);
        libc::reboot(libc::RB_POWER_OFF);
    }
    Err(io::Error::last_os_error())
}

/// Mounts a file system, and stops the console from changing the bytes of a capture.
fn prepare(folder: &CStr, kind: &CStr) -> io::Result<()> {
    fs::create_dir(&*folder.to_string_lossy())?;
    // SAFETY: the strings and the settings outlive the calls.
    unsafe {
        libc::mount(kind.as_ptr(), folder.as_ptr(), kind.as_ptr(), 0, std::ptr::null());
        let mut console = mem::zeroed();
        libc::tcgetattr(1, &raw mut console);
        libc::cfmakeraw(&raw mut console);
        libc::tcsetattr(1, libc::TCSANOW, &raw const console);
    }
    Ok(())
}
