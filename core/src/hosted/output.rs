//! The trace file, and the frames on their way to it.
//!
//! Frames gather in a buffer inside the mapped rings file, whose header says which bytes of the trace they are. If
//! the program is killed, the host uses the two to complete the trace. So the header's `end` may only cover bytes
//! that are already in the buffer, and its `start` moves only once the buffer has been written out.

use super::memory::{self, Memory};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Relaxed, Release};
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{format, process, slice, thread};
use tracecore_wire::remains::{self, FRAMES_OFFSET, RINGS_OFFSET};

/// A flush gives up on a pipe that takes nothing for so many milliseconds.
const PATIENCE: u32 = 2000;
const CAPACITY: usize = RINGS_OFFSET - FRAMES_OFFSET;

/// The layout of [`remains::Header`], with atomics to order the stores. Only `Output` writes it, and the host reads
/// it after the program has died. `start` and `end` are the offsets in the trace of the buffered frames.
#[repr(C)]
struct Header {
    magic: u64,
    process: u64,
    start: AtomicU64,
    end: AtomicU64,
}

pub(super) struct Output {
    file: File,
    header: &'static Header,
    frames: &'static mut [u8],
    /// How much of `frames` is filled, and how much of that is in the file.
    filled: usize,
    written: usize,
}

/// `path` with this process's id after it.
pub(super) fn own_path(path: &Path) -> PathBuf {
    let mut own = path.as_os_str().to_os_string();
    own.push(format!(".{}", process::id()));
    own.into()
}

/// Opens `path` for the trace. A regular file is locked, for as long as it stays open, and emptied. Returns `None`
/// if another running program has locked the file, or if this process wrote it before an `exec`.
fn claim(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().write(true).create(true).truncate(false).open(path)?;
    if !file.metadata()?.is_file() {
        // SAFETY: it only sets a flag on our own descriptor, so that a stalled reader cannot hang us.
        unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
    } else if matches!(file.try_lock(), Err(TryLockError::WouldBlock))
        || memory::is_own_from_before_exec(path)
    {
        return Ok(None);
    } else {
        file.set_len(0)?;
    }
    Ok(Some(file))
}

impl Output {
    pub(super) fn create(path: &Path) -> io::Result<(Self, Memory)> {
        let mut path = path.to_path_buf();
        let file = loop {
            if let Some(file) = claim(&path)? {
                break file;
            }
            let taken = path;
            path = own_path(&taken);
            let _ = writeln!(
                io::stderr(),
                "tracecore: {} is in use, so this trace goes to {}",
                taken.display(),
                path.display()
            );
        };
        let memory = Memory::beside(file.metadata()?.is_file().then_some(&path));
        let start = memory.first_part()?;
        // SAFETY: the memory is ours alone, aligned to a page and long enough, and is never unmapped.
        let (header, frames) = unsafe {
            let frames = slice::from_raw_parts_mut(start.add(FRAMES_OFFSET).as_ptr(), CAPACITY);
            (start.cast::<Header>().as_mut(), frames)
        };
        header.process = process::id().into();
        header.magic = remains::MAGIC;
        Ok((Self { file, header, frames, filled: 0, written: 0 }, memory))
    }

    pub(super) fn descriptor(&self) -> RawFd {
        self.file.as_raw_fd()
    }

    /// Whether enough has gathered to be worth a system call.
    pub(super) fn is_half_full(&self) -> bool {
        self.filled >= CAPACITY / 2
    }

    /// Writes all that has gathered, unless a pipe is full.
    pub(super) fn write_out(&mut self) -> io::Result<()> {
        while self.written < self.filled {
            match self.file.write(&self.frames[self.written..self.filled]) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(count) => self.written += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.header.start.store(self.header.end.load(Relaxed), Release);
        self.filled = 0;
        self.written = 0;
        Ok(())
    }

    /// As `write_out`, but waits while a pipe is full. It gives up once the reader has taken nothing for `PATIENCE`
    /// milliseconds.
    pub(super) fn write_out_patiently(&mut self) -> io::Result<()> {
        let mut waits = 0;
        loop {
            let before = self.written;
            match self.write_out() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
            waits = if self.written == before { waits + 1 } else { 0 };
            if waits == PATIENCE {
                return Err(io::Error::new(ErrorKind::TimedOut, "the pipe's reader has stalled"));
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

impl embedded_io::ErrorType for Output {
    type Error = io::Error;
}

impl embedded_io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.filled + bytes.len() > CAPACITY {
            self.write_out_patiently()?;
        }
        self.frames[self.filled..][..bytes.len()].copy_from_slice(bytes);
        self.filled += bytes.len();
        self.header.end.store(self.header.start.load(Relaxed) + self.filled as u64, Release);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write_out_patiently()
    }
}
