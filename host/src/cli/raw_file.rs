//! Saves a capture's raw bytes as they arrive, with the file of arrival times beside it.

use super::destination::{Destination, folder_of, refuse_input};
use crate::error::{Error, Result, fail};
use crate::input::arrivals;
use same_file::Handle;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

pub(super) struct RawFile<'a> {
    pub(super) path: &'a Path,
    force: bool,
    /// Opened only when the first bytes come, so that a silent device does not replace an older capture. The file is
    /// locked, so that another tracehost does not replace it meanwhile.
    file: Option<File>,
    arrivals: Option<arrivals::Writer>,
    pub(super) bytes: u64,
}

impl<'a> RawFile<'a> {
    /// Checks that `path` can be written, but creates nothing yet. Only with `force` may it replace a file.
    pub(super) fn new(path: &'a Path, force: bool, inputs: &[&Path]) -> Result<Self> {
        check(path, force, inputs).map_err(|error| error.about(path.display()))?;
        Ok(Self { path, force, file: None, arrivals: None, bytes: 0 })
    }

    /// Appends `bytes` with no buffering, so that they are in the file however the program ends.
    pub(super) fn save(&mut self, bytes: &[u8], arrival: Option<Duration>) -> Result<()> {
        self.bytes += bytes.len() as u64;
        let saved = match &mut self.file {
            Some(file) => file.write_all(bytes).map_err(Error::cannot_write),
            None if self.path == Path::new("-") => io::stdout()
                .write_all(bytes)
                .and_then(|()| io::stdout().flush())
                .map_err(Error::cannot_write),
            None => self.begin(bytes),
        };
        saved.map_err(|error| error.about(self.path.display()))?;
        match self.arrivals.as_mut().zip(arrival) {
            Some((writer, arrival)) => writer.note(bytes, arrival).map_err(Error::cannot_write),
            None => Ok(()),
        }
    }

    /// Saves the `time` at which the user stopped the capture. A long silence before it may show that the target
    /// hung.
    pub(super) fn note_stop(&mut self, time: Duration) -> Result<()> {
        match &mut self.arrivals {
            Some(writer) => writer.finish(time).map_err(Error::cannot_write),
            None => Ok(()),
        }
    }

    /// Creates the file with its first bytes. An old capture is replaced only after those have been written.
    fn begin(&mut self, bytes: &[u8]) -> Result<()> {
        let (replacement, mut file) = if self.force || !is_plain(self.path) {
            refuse_locked(self.path)?;
            Destination::create(self.path).map(|(destination, file)| (Some(destination), file))?
        } else {
            (None, File::create_new(self.path).map_err(Error::cannot_write)?)
        };
        // A failure is ignored, since not every file system has locks.
        let _ = file.try_lock();
        file.write_all(bytes).map_err(Error::cannot_write)?;
        self.file = Some(file);
        replacement.map_or(Ok(()), Destination::commit)?;
        self.arrivals = self.path.is_file().then(|| arrivals::Writer::beside(self.path));
        Ok(())
    }

    /// Fails if the path no longer names the file that was written. The lock cannot prevent that when two captures
    /// begin at the same moment, since both find the path free.
    pub(super) fn check_is_still_ours(&self) -> Result<()> {
        let Some(file) = self.file.as_ref().filter(|_| self.path.is_file()) else { return Ok(()) };
        if file.try_clone().and_then(Handle::from_file).ok() != Handle::from_path(self.path).ok() {
            fail!(
                "{}: another program has replaced it, and the capture is lost",
                self.path.display()
            );
        }
        Ok(())
    }
}

/// Whether `path` is a regular file, or does not exist yet. A device or a named pipe is not plain.
fn is_plain(path: &Path) -> bool {
    path.is_file() || !path.exists()
}

fn refuse_locked(path: &Path) -> Result<()> {
    let is_locked = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    if path.is_file() && File::open(path).is_ok_and(is_locked) {
        fail!("another capture is being written to it. Choose another name");
    }
    Ok(())
}

fn check(path: &Path, force: bool, inputs: &[&Path]) -> Result<()> {
    refuse_input(path, inputs)?;
    refuse_locked(path)?;
    if path.is_file() && !force {
        fail!("it exists already. Choose another name, or pass --force to replace it");
    } else if path != Path::new("-")
        && is_plain(path)
        && tempfile::tempfile_in(folder_of(path)).is_err()
    {
        fail!("cannot create it. Choose a file in a folder that you can write to");
    }
    Ok(())
}
