//! Where a result goes: stdout or a file.
//!
//! A file is written under a temporary name and renamed by `commit`, so it appears whole or not at all. An output
//! that is also one of the inputs is refused.

use crate::error::{Error, Result, fail};
use same_file::Handle;
use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use tempfile::TempPath;

pub(super) struct Destination {
    /// The temporary file, and the path to which `commit` renames it. `None` for stdout, a device or a named pipe.
    pending: Option<(TempPath, PathBuf)>,
    reader_left: Rc<Cell<bool>>,
}

impl Destination {
    pub(super) fn open(
        path: Option<&Path>,
        inputs: &[&Path],
    ) -> Result<(Self, impl Write + use<>)> {
        let (pending, writer): (_, Box<dyn Write>) =
            match path.filter(|&path| path != Path::new("-")) {
                None => {
                    refuse_input(Path::new("-"), inputs)?;
                    (None, Box::new(io::stdout()))
                }
                Some(path) => {
                    let (pending, file) =
                        create(path, inputs).map_err(|error| error.about(path.display()))?;
                    (pending, Box::new(file))
                }
            };
        let reader_left = Rc::default();
        let pipe = QuietPipe { writer, reader_left: Rc::clone(&reader_left) };
        Ok((Self { pending, reader_left }, pipe))
    }

    /// Like `open`, but returns the bare file, on which a closed pipe is an error. It does not check for inputs.
    pub(super) fn create(path: &Path) -> Result<(Self, File)> {
        let (pending, file) = create(path, &[])?;
        Ok((Self { pending, reader_left: Rc::default() }, file))
    }

    /// Whether the output is a pipe that was closed, as by `head`.
    pub(super) fn reader_left(&self) -> bool {
        self.reader_left.get()
    }

    pub(super) fn write_whole(self, mut writer: impl Write, text: &str) -> Result<()> {
        writer
            .write_all(text.as_bytes())
            .and_then(|()| writer.flush())
            .map_err(Error::cannot_write)?;
        drop(writer);
        self.commit()
    }

    pub(super) fn commit(self) -> Result<()> {
        let Some((temporary, path)) = self.pending else { return Ok(()) };
        temporary
            .persist(&path)
            .map_err(|failure| Error::cannot_write(failure.error).about(path.display()))
    }
}

fn create(path: &Path, inputs: &[&Path]) -> Result<(Option<(TempPath, PathBuf)>, File)> {
    let cannot_create = |cause| {
        Error::new(format!(
            "cannot create it: {cause}. Choose a file in a folder that you can write to"
        ))
    };
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A device or a named pipe cannot be replaced by a rename, so it is written directly.
        return Ok((None, File::options().write(true).open(path).map_err(cannot_create)?));
    }
    refuse_input(path, inputs)?;
    // If `path` is a symbolic link, replace the file that it points to, and not the link.
    let path = fs::canonicalize(path).unwrap_or(path.into());
    let temporary = tempfile::Builder::new()
        .prefix(".tracehost-")
        .make_in(folder_of(&path), |path| File::create_new(path));
    let (file, temporary) =
        temporary.map_err(|cause| cannot_create(cause.kind().into()))?.into_parts();
    if let Some(metadata) = existing {
        file.set_permissions(metadata.permissions()).map_err(cannot_create)?;
    }
    Ok((Some((temporary, path)), file))
}

/// The path's extension, in lower case.
pub(super) fn extension_of(path: Option<&Path>) -> Option<String> {
    Some(path?.extension()?.to_string_lossy().to_lowercase())
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(super) fn refuse_input(output: &Path, inputs: &[&Path]) -> Result<()> {
    // Open only regular files: opening a named pipe could block.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let open_input =
        |input: &&Path| if *input == Path::new("-") { Handle::stdin().ok() } else { open(input) };
    // Only a regular file can be spoilt. A terminal is both stdin and stdout, and must not be refused for that.
    let is_file = |handle: &Handle| handle.as_file().metadata().is_ok_and(|own| own.is_file());
    let output = if output == Path::new("-") { Handle::stdout().ok() } else { open(output) };
    if output
        .filter(is_file)
        .is_some_and(|output| inputs.iter().filter_map(open_input).any(|input| input == output))
    {
        fail!("the output is also an input, and would spoil it. Choose another");
    }
    Ok(())
}

/// A writer that ignores a closed pipe, as after `| head`. That is no error, and must not change the exit code.
struct QuietPipe {
    writer: Box<dyn Write>,
    reader_left: Rc<Cell<bool>>,
}

impl QuietPipe {
    fn forgive<T>(&self, result: io::Result<T>, instead: T) -> io::Result<T> {
        match result {
            Err(cause) if cause.kind() == ErrorKind::BrokenPipe => {
                self.reader_left.set(true);
                Ok(instead)
            }
            other => other,
        }
    }
}

impl Write for QuietPipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.writer.write(bytes);
        self.forgive(result, bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.writer.flush();
        self.forgive(result, ())
    }
}
