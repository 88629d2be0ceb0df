//! A capture that is saved as it arrives.

use super::destination::{folder_of, refuse_input};
use crate::error::{Error, Result, fail};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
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
        let written = self.writer.take().map_or_else(|| self.open(), Ok).and_then(|writer| {
            let writer = self.writer.insert(writer);
            writer.write_all(bytes).and_then(|()| writer.flush())
        });
        self.bytes += bytes.len() as u64;
        written.or_else(|cause| match cause.kind() {
            ErrorKind::BrokenPipe => Ok(()),
            _ => Err(Error::cannot_write(cause).about(self.path.display())),
        })
    }

    fn open(&self) -> io::Result<Box<dyn Write>> {
        Ok(match self.path {
            path if path == Path::new("-") => Box::new(io::stdout()),
            path if self.force || (path.exists() && !path.is_file()) => {
                Box::new(File::create(path)?)
            }
            path => Box::new(File::create_new(path)?),
        })
    }
}

fn check(path: &Path, force: bool, inputs: &[&Path]) -> Result<()> {
    refuse_input(path, inputs)?;
    if path.is_file() && !force {
        fail!("it exists already. Choose another name, or pass --force to replace it");
    } else if !path.exists() && tempfile::tempfile_in(folder_of(path)).is_err() {
        fail!("cannot create it. Choose a file in a folder that you can write to");
    }
    Ok(())
}
