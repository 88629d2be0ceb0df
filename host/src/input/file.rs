//! A file, a named pipe or stdin.

use super::{Driver, Source, Target, Uri, read_some};
use crate::error::{Error, Result};
use std::fs::File;
use std::io::{self, ErrorKind, Read};

pub(super) const DRIVER: Driver = Driver {
    name: "file",
    description: "a saved capture: file:/tmp/a.trace",
    parameters: &[],
    can_reset: false,
    open,
    list: Vec::new,
};

struct Reader(Box<dyn Read>);

fn open(uri: &Uri, _: &Target) -> Result<Box<dyn Source>> {
    let reader: Box<dyn Read> = match uri.path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(&uri.path).map_err(cannot_read)?),
    };
    Ok(Box::new(Reader(reader)))
}

impl Source for Reader {
    fn read(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        read_some(&mut self.0, bytes).map_err(cannot_read)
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
