//! One process's trace: its start, the drain thread and the flushes.
//!
//! Each process writes a file of its own. A forked child must never touch its parent's file, rings or locks, so it
//! forgets them at the fork and starts a new session at its first event.

use super::memory::Memory;
use super::output::{self, Output};
use super::{clock, lanes};
use crate::bind::calls;
use crate::bind::starting::first_setup;
use crate::clock::epoch::Slicing;
use crate::clock::{Clock, cost};
use crate::ring::label::Label;
use crate::{Drain, Progress};
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::boxed::Box;
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::string::String;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{panic, process, thread};
use tracecore_wire::MAX_PAYLOAD;
use tracecore_wire::metadata::{self, Setup};

pub use lanes::Hosted;

struct Session {
    writing: Mutex<(Drain, Output)>,
    descriptor: RawFd,
}

/// This process's session, which is never freed. It is null before the start, and in a forked child until the child
/// records. A `Mutex` would not do: at the fork, a thread that the child does not have may be holding it.
static SESSION: AtomicPtr<Session> = AtomicPtr::new(ptr::null_mut());
/// The path that was given to `start`, and the reason for the choice of clock. A forked child inherits both.
static FIRST: OnceLock<(PathBuf, String)> = OnceLock::new();

/// What `trace_to_file!` calls, once it has declared the recorder.
pub fn start(path: &Path) -> io::Result<()> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _starting = STARTING.lock().unwrap_or_else(PoisonError::into_inner);
    if FIRST.get().is_some() {
        return Err(io::Error::new(io::ErrorKind::AlreadyExists, "tracing has started already"));
    }
    let (path, opened) = (std::path::absolute(path)?, Output::create(path)?);
    let drain = Drain::take()
        .ok_or_else(|| io::Error::other("trace_to_file! needs the drain: do not take it"))?;
    begin(drain, opened, &FIRST.get_or_init(|| (path, clock::choose())).1)?;
    lanes::when_forked_child_records(begin_in_child);

    let previous_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        flush().unwrap_or_else(complain);
        previous_hook(panic);
    }));
    // SAFETY: the functions stay valid, and do not unwind.
    unsafe {
        libc::atexit(close);
        libc::pthread_atfork(None, None, Some(leave_the_parents_trace));
    }
    Ok(())
}

fn begin(drain: Drain, (output, memory): (Output, Memory), reason: &str) -> io::Result<()> {
    let check = cost::check(&clock::Chosen);
    let (spec, count) = (clock::spec(), clock::Chosen.read());
    let setup = first_setup(&spec, count, 0, Setup::HOSTED);
    let (run, epoch) =
        ((process::id() ^ count as u32) & 0x1F_FFFF, Slicing::of(&spec).advance(0, count));
    lanes::begin(memory, |ring| {
        ring.set_clock_check(check);
        ring.initialise(0, run, epoch, &setup);
    })?;
    calls::write(
        Label::metadata(metadata::CLOCK_REASON),
        &reason.as_bytes()[..reason.len().min(MAX_PAYLOAD)],
    );
    let session = Session { descriptor: output.descriptor(), writing: Mutex::new((drain, output)) };
    let session = &*Box::leak(Box::new(session));
    // Drain now, before the thread exists, so that the sites' names are in the file even if the program is killed at
    // once. Without them the host could not name the events that it recovers from the rings.
    (0..16).find(|_| !session.drain_some());
    SESSION.store(ptr::from_ref(session).cast_mut(), Release);
    thread::Builder::new().name("tracecore".into()).spawn(|| session.drain_for_ever()).map(drop)
}

/// Runs in the child after each `fork`. It makes no file yet, since many children only go on to call `exec`.
extern "C" fn leave_the_parents_trace() {
    lanes::forget_all();
    // SAFETY: a session is never freed. The swap removes the child's only pointer to it, so nothing uses the
    // descriptor after it is closed.
    unsafe {
        if let Some(parents) = SESSION.swap(ptr::null_mut(), AcqRel).as_ref() {
            libc::close(parents.descriptor);
        }
    }
}

fn begin_in_child() {
    let Some((path, reason)) = FIRST.get() else { return };
    let opened = Output::create(&output::own_path(path));
    opened.and_then(|opened| begin(Drain::new(), opened, reason)).unwrap_or_else(complain);
}

/// Writes all that has been recorded, and closes the run. Recording goes on.
///
/// It happens by itself at exit and at a panic. It does not wait for a thread that is in mid-record.
///
/// # Errors
///
/// If the file cannot be written, or it is a pipe whose reader takes nothing for two seconds.
pub fn flush() -> io::Result<()> {
    // SAFETY: a session is never freed.
    let Some(session) = (unsafe { SESSION.load(Acquire).as_ref() }) else { return Ok(()) };
    let (drain, output) = &mut *session.lock();
    drain.flush(output)
}

extern "C" fn close() {
    flush().map_or_else(complain, |()| lanes::remove_file());
}

fn complain(error: io::Error) {
    let _ = writeln!(io::stderr(), "tracecore: the trace is incomplete: {error}");
}

impl Session {
    fn lock(&self) -> MutexGuard<'_, (Drain, Output)> {
        self.writing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Moves a batch of packets from the rings to the file, and returns whether more may be waiting. While the file
    /// cannot be written, the rings fill and count the events that they drop.
    fn drain_some(&self) -> bool {
        let (drain, output) = &mut *self.lock();
        let mut is_busy = true;
        while is_busy && !output.is_half_full() {
            is_busy = drain.send(output).is_ok_and(|progress| progress == Progress::Sent);
        }
        output.write_out().is_ok() && is_busy
    }

    fn drain_for_ever(&self) {
        lanes::share_the_first();
        loop {
            // Sleep briefly even when busy. The mutex is not fair, so taking it again at once could starve a thread
            // that waits to flush. This uses `sleep` because a wait with a timeout reads the system's clock, which
            // traps in a process that is forbidden to read the TSC.
            thread::sleep(Duration::from_micros(if self.drain_some() { 1 } else { 1000 }));
        }
    }
}
