//! A capture that is saved as it arrives.

use super::destination::{Destination, folder_of, refuse_input};
use crate::error::{Error, Result, fail};
use std::fs::File;
use std::io::Write;
use std::path::Path;

pub(super) struct RawFile<'a> {
    pub(super) path: &'a Path,
    force: bool,
    /// Opened with the first bytes, so that a silent device replaces nothing.
    writer: Option<Box<dyn Write>>,
    pub(super) bytes: u64,
}

impl<'a> RawFile<'a> {
    /// `force` lets it replace a file.
    pub(super) fn new(path: &'a Path, force: bool, inputs: &[&Path]) -> Result<Self> {
        check(path, force, inputs).map_err(|error| error.about(path.display()))?;
        Ok(Self { path, force, writer: None, bytes: 0 })
    }

    /// With no buffer, so that the file is whole up to here however the program ends.
    pub(super) fn save(&mut self, bytes: &[u8]) -> Result<()> {
        let cannot_write = |cause| Error::cannot_write(cause).about(self.path.display());
        self.bytes += bytes.len() as u64;
        let mut replacement = None;
        let writer = match &mut self.writer {
            Some(writer) => writer,
            // An old capture goes only once the new one has begun.
            None if self.force || self.path == Path::new("-") || !is_plain(self.path) => {
                let (destination, writer) = Destination::open(Some(self.path), &[])?;
                replacement = Some(destination);
                self.writer.insert(Box::new(writer))
            }
            None => {
                self.writer.insert(Box::new(File::create_new(self.path).map_err(cannot_write)?))
            }
        };
        writer.write_all(bytes).and_then(|()| writer.flush()).map_err(cannot_write)?;
        replacement.map_or(Ok(()), Destination::commit)
    }
}

/// Whether it is a file, or will be one.
fn is_plain(path: &Path) -> bool {
    path.is_file() || !path.exists()
}

fn check(path: &Path, force: bool, inputs: &[&Path]) -> Result<()> {
    refuse_input(path, inputs)?;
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
