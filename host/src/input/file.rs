//! The driver for a file, a named pipe or stdin.

use super::arrivals;
use super::remains::Remains;
use super::{Driver, Source, Target, Uri, read_some};
use crate::error::{Error, Result};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(super) const DRIVER: Driver = Driver {
    name: "file",
    description: "a saved capture: file:/tmp/a.trace",
    parameters: &[],
    can_reset: false,
    open,
    list: Vec::new,
};

struct Saved {
    file: File,
    path: PathBuf,
    arrivals: Option<arrivals::Reader>,
    arrival: Option<Duration>,
    /// Set when the file has been read to its end, if a killed program left more of its trace beside it.
    remains: Option<Remains>,
}

fn open(uri: &Uri, _: &Target) -> Result<Box<dyn Source>> {
    if uri.path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    let file = File::open(&uri.path).map_err(cannot_read)?;
    let (path, arrivals) = (uri.path.clone(), arrivals::Reader::beside(&uri.path));
    Ok(Box::new(Saved { file, path, arrivals, arrival: None, remains: None }))
}

impl Source for io::Stdin {
    fn read(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        read_some(self, bytes).map_err(cannot_read)
    }
}

impl Source for Saved {
    fn read(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        if let Some(remains) = &mut self.remains {
            return remains.read(bytes).map_err(cannot_read);
        }
        if let Some(arrivals) = &mut self.arrivals {
            self.arrival = arrivals.read(&self.file, bytes).map_err(cannot_read)?;
            if self.arrival.is_none() {
                self.arrivals = None;
            }
            return Ok(true);
        }
        if read_some(&mut self.file, bytes).map_err(cannot_read)? {
            return Ok(true);
        }
        self.remains = Remains::beside(&self.path, &mut self.file);
        Ok(self.remains.is_some())
    }

    fn arrival(&self) -> Option<Duration> {
        self.arrival
    }
}

pub(crate) fn cannot_read(cause: io::Error) -> Error {
    Error::new(match cause.kind() {
        ErrorKind::NotFound => "there is no such file. Check the path".into(),
        ErrorKind::IsADirectory => "this is a folder. Pass a file in it".into(),
        ErrorKind::PermissionDenied => "permission denied. Check the file's owner and mode".into(),
        _ => format!("cannot read it: {cause}"),
    })
}
