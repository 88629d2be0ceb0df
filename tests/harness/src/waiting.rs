//! Waits for other processes by watching what they do, never for a set time.

use std::fs::File;
use std::os::fd::FromRawFd;
use std::time::{Duration, Instant};
use xtask::board::TIME_LIMIT;
use xtask::process::Running;

/// What `attempt` gives, once it gives something.
pub fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        match attempt() {
            Some(result) => return result,
            None if started.elapsed() > TIME_LIMIT / 3 => panic!("it never happened"),
            None => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}

/// Sends `signal` to a process that the test started.
pub fn signal(process: &mut Running, signal: i32) {
    // SAFETY: it touches no memory.
    assert_eq!(unsafe { libc::kill(process.child().id() as i32, signal) }, 0);
}

/// A pseudo-terminal in its default mode: the end that plays the device, the other end, and that end's path.
pub fn pty() -> (File, File, String) {
    let (mut device, mut terminal) = (0, 0);
    // SAFETY: the call gives two new descriptors, which the files then own.
    unsafe {
        assert_eq!(
            libc::openpty(
                &raw mut device,
                &raw mut terminal,
                std::ptr::null_mut(),
                std::ptr::null(),
                std::ptr::null()
            ),
            0
        );
        // Other tests start programs, which must not keep these open.
        [device, terminal]
            .into_iter()
            .for_each(|descriptor| _ = libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC));
        let path = std::fs::read_link(format!("/proc/self/fd/{terminal}")).unwrap();
        (File::from_raw_fd(device), File::from_raw_fd(terminal), path.display().to_string())
    }
}
