//! Memory for the rings, and for the frames that have left the rings but are not yet in the trace file.
//!
//! Where possible it is a mapped file beside the trace, `TRACE.rings`, so that the host can still read the last
//! events of a program that was killed. Where that fails it is anonymous memory. Nothing is ever unmapped.

use core::ptr::{self, NonNull};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process;
use tracecore_wire::remains::{self, Header, RING_STRIDE, RINGS_OFFSET};

/// Each ring in the file takes its full size on the disk, so rings beyond this many are anonymous memory.
const MAX_RINGS_IN_FILE: usize = 64;

pub(super) struct Memory {
    file: Option<(File, PathBuf)>,
}

fn path_beside(trace: &Path) -> PathBuf {
    let mut path = std::path::absolute(trace).unwrap_or(trace.into()).into_os_string();
    path.push(remains::SUFFIX);
    path.into()
}

/// Whether the rings file beside `trace` has this process's id. That happens after `exec`, which keeps the id: the
/// trace is then that of the program before, and must not be overwritten.
pub(super) fn is_own_from_before_exec(trace: &Path) -> bool {
    let mut bytes = [0; size_of::<Header>()];
    let read = File::open(path_beside(trace)).and_then(|mut file| file.read_exact(&mut bytes));
    read.is_ok() && bytemuck::pod_read_unaligned::<Header>(&bytes).process == process::id().into()
}

impl Memory {
    /// Creates the rings file beside `trace`. With no `trace`, or if that fails, all the memory is anonymous.
    pub(super) fn beside(trace: Option<&Path>) -> Self {
        let create = |path: PathBuf| {
            // Unlink an old file and make a new one. A child of an earlier run may still have the old one mapped,
            // and would get SIGBUS if it were truncated.
            let _ = fs::remove_file(&path);
            Some((File::create_new(&path).ok()?, path))
        };
        Self { file: trace.map(path_beside).and_then(create) }
    }

    /// Maps the start of the file, which holds the [`Header`] and the buffer of frames.
    pub(super) fn first_part(&self) -> io::Result<NonNull<u8>> {
        self.map(0, RINGS_OFFSET)
    }

    pub(super) fn ring(&self, index: usize) -> io::Result<NonNull<u8>> {
        if index < MAX_RINGS_IN_FILE {
            self.map(RINGS_OFFSET + index * RING_STRIDE, RING_STRIDE)
        } else {
            map(RING_STRIDE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)
        }
    }

    /// Deletes the rings file. Call it only when everything has been written to the trace.
    pub(super) fn remove_file(&self) {
        if let Some((_, path)) = &self.file {
            let _ = fs::remove_file(path);
        }
    }

    /// Maps `length` zeroed bytes for good: those at `offset` in the file if possible, and otherwise anonymous
    /// memory.
    fn map(&self, offset: usize, length: usize) -> io::Result<NonNull<u8>> {
        // Allocate the disk space first. A store to a mapped hole on a full disk kills the program with SIGBUS.
        let has_room = |file: &&File| {
            // SAFETY: it only works on our own file.
            unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as _, length as _) == 0 }
        };
        let file = self.file.as_ref().map(|(file, _)| file).filter(has_room);
        let shared =
            file.and_then(|file| map(length, libc::MAP_SHARED, file.as_raw_fd(), offset).ok());
        shared.map_or_else(|| map(length, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0), Ok)
    }
}

fn map(length: usize, flags: i32, descriptor: i32, offset: usize) -> io::Result<NonNull<u8>> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the system chooses the address, so no other memory is touched.
    let start =
        unsafe { libc::mmap(ptr::null_mut(), length, access, flags, descriptor, offset as _) };
    NonNull::new(start.cast())
        .filter(|_| start != libc::MAP_FAILED)
        .ok_or_else(io::Error::last_os_error)
}
