//! Opens inputs and reads them, with a progress bar on long ones.

use crate::decode::Elf;
use crate::error::{Error, Result};
use indicatif::{ProgressBar, ProgressStyle};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

const CHUNK: usize = 1 << 18;
const LONG_INPUT: u64 = 16 << 20;

pub(super) struct Input {
    pub(super) label: String,
    reader: Box<dyn Read>,
    length: Option<u64>,
}

impl Input {
    pub(super) fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self { label: "stdin".into(), reader: Box::new(io::stdin()), length: None });
        }
        let label = path.display().to_string();
        let file = File::open(path).map_err(|cause| cannot_read(&label, cause))?;
        let length =
            file.metadata().ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len());
        Ok(Self { label, reader: Box::new(file), length })
    }

    /// Gives each chunk to `take`, until the input ends or `take` returns false.
    pub(super) fn read(
        mut self,
        show_progress: bool,
        mut take: impl FnMut(&[u8]) -> Result<bool>,
    ) -> Result<()> {
        let mut chunk = vec![0; CHUNK];
        let (mut done, mut bar) = (0, None);
        loop {
            let count = match self.reader.read(&mut chunk) {
                Ok(count) => count,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                Err(cause) => return Err(cannot_read(&self.label, cause)),
            };
            if count == 0 || !take(&chunk[..count])? {
                return Ok(());
            }
            done += count as u64;
            if show_progress && self.length.unwrap_or(done) > LONG_INPUT {
                bar.get_or_insert_with(|| progress_bar(self.length)).set_position(done);
            }
        }
    }
}

/// It draws only on a terminal, and clears itself when dropped.
fn progress_bar(length: Option<u64>) -> ProgressBar {
    let template = if length.is_some() {
        "{wide_bar} {bytes}/{total_bytes} {eta}"
    } else {
        "{spinner} {bytes}"
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    length.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style)
}

pub(super) fn read_elf(path: &Path) -> Result<Elf> {
    let label = path.display().to_string();
    Elf::parse(&label, fs::read(path).map_err(|cause| cannot_read(&label, cause))?)
}

fn cannot_read(label: &str, cause: io::Error) -> Error {
    Error::new(match cause.kind() {
        ErrorKind::NotFound => format!("{label}: there is no such file. Check the path"),
        ErrorKind::IsADirectory => format!("{label}: this is a folder. Pass a file in it"),
        ErrorKind::PermissionDenied => {
            format!("{label}: permission denied. Check the file's owner and mode")
        }
        _ => format!("{label}: cannot read it: {cause}"),
    })
}
