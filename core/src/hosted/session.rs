//! The file, the drain thread and the flushes.

use super::{clock, lanes};
use crate::bind::calls;
use crate::bind::starting::first_setup;
use crate::clock::Clock;
use crate::clock::epoch::Slicing;
use crate::ring::slot::Label;
use crate::{Drain, Progress};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::vec::Vec;
use std::{panic, process, thread};
use tracecore_wire::MAX_PAYLOAD;
use tracecore_wire::metadata::{self, Setup};

const WRITE_AT: usize = 1 << 16;

struct Session {
    drain: Drain,
    buffer: Vec<u8>,
    file: File,
}

static SESSION: Mutex<Option<Session>> = Mutex::new(None);
/// A forked child has our buffers but not our thread, and must leave the file alone.
static PROCESS: std::sync::OnceLock<u32> = std::sync::OnceLock::new();

fn session() -> MutexGuard<'static, Option<Session>> {
    SESSION.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What `trace_to_file!` calls, once it has declared the recorder.
pub fn start(path: &Path) -> io::Result<()> {
    if cfg!(feature = "off") {
        return Ok(());
    }
    let mut session = session();
    if PROCESS.get().is_some() {
        return Err(io::Error::new(io::ErrorKind::AlreadyExists, "tracing has started already"));
    }
    let file = File::create(path)?;
    let drain = Drain::take()
        .ok_or_else(|| io::Error::other("trace_to_file! needs the drain: do not take it"))?;
    PROCESS.get_or_init(process::id);
    let reason = clock::choose();
    let (spec, count) = (clock::spec(), clock::Chosen.read());
    let setup = first_setup(&spec, count, 0, Setup::HOSTED);
    let (run, epoch) =
        ((process::id() ^ count as u32) & 0x1F_FFFF, Slicing::of(&spec).advance(0, count));
    lanes::add(|number, ring| ring.initialise(number, run, epoch, &setup));
    calls::write(
        Label::metadata(metadata::CLOCK_REASON),
        &reason.as_bytes()[..reason.len().min(MAX_PAYLOAD)],
    );
    *session = Some(Session { drain, buffer: Vec::new(), file });
    drop(session);

    thread::Builder::new().name("tracecore".into()).spawn(drain_for_ever)?;
    let previous_hook = panic::take_hook();
    panic::set_hook(std::boxed::Box::new(move |panic| {
        flush_or_complain();
        previous_hook(panic);
    }));
    // SAFETY: the function stays valid, and does not unwind.
    unsafe { libc::atexit(flush_or_complain) };
    Ok(())
}

/// Writes all that has been recorded, and closes the run. Recording goes on.
///
/// It happens by itself at exit and at a panic. Call it before any other end, such as `abort`.
///
/// # Errors
///
/// If the file cannot be written.
pub fn flush() -> io::Result<()> {
    if PROCESS.get() != Some(&process::id()) {
        return Ok(());
    }
    session().as_mut().map_or(Ok(()), |session| {
        let Ok(()) = session.drain.flush(&mut session.buffer);
        session.write()
    })
}

extern "C" fn flush_or_complain() {
    if let Err(error) = flush() {
        let _ = writeln!(io::stderr(), "tracecore: the trace is incomplete: {error}");
    }
}

/// While the file cannot be written, the rings fill and count what they drop.
fn drain_for_ever() {
    lanes::share_the_first();
    loop {
        let is_busy = session().as_mut().is_some_and(|session| {
            let mut is_busy = true;
            while is_busy && session.buffer.len() < WRITE_AT {
                is_busy = session.drain.send(&mut session.buffer) == Ok(Progress::Sent);
            }
            session.write().is_ok() && is_busy
        });
        // Even when busy, since a lock is not fair to a thread that waits to flush. Unlike the
        // waits with a timeout, `sleep` does not read the clock, which could trap.
        thread::sleep(Duration::from_micros(if is_busy { 1 } else { 1000 }));
    }
}

impl Session {
    fn write(&mut self) -> io::Result<()> {
        while !self.buffer.is_empty() {
            match self.file.write(&self.buffer) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => drop(self.buffer.drain(..written)),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
