//! An output folder, such as that of the Parquet tables.
//!
//! The files are written in a temporary folder, which `commit` renames, so the folder appears whole or not at all. It
//! replaces an existing folder only if that holds nothing but the files of an earlier export.

use super::destination::folder_of;
use crate::error::{Error, Result, fail};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub(super) struct Folder {
    path: PathBuf,
    /// A temporary folder beside `path`. The files go in its subfolder `new`, so that a glob such as
    /// `*/spans.parquet` does not find unfinished ones.
    scratch: TempDir,
}

impl Folder {
    /// Prepares to write the folder `path`. Fails if it exists and holds a file for which `is_replaceable` is false.
    pub(super) fn begin(path: &Path, is_replaceable: fn(&Path) -> bool) -> Result<Self> {
        // If `path` is a symbolic link, replace the folder that it points to, and not the link.
        let path = fs::canonicalize(path).unwrap_or(path.into());
        let shown = path.display();
        match fs::read_dir(&path) {
            Ok(entries) => {
                if let Some(other) = entries.flatten().find(|entry| !is_replaceable(&entry.path()))
                {
                    fail!(
                        "{shown} holds {:?}, which is no table of an earlier export. Name a new folder",
                        other.file_name()
                    );
                }
            }
            Err(cause) if cause.kind() == ErrorKind::NotFound && path.file_name().is_some() => {}
            Err(cause) => fail!("{shown} cannot be a folder of tables: {cause}. Name a new folder"),
        }
        if fs::canonicalize(".").is_ok_and(|current| current == path) {
            fail!(
                "the tables would replace the folder that you are in. Name a new one: -o tables/today"
            );
        }
        let cannot_create = |cause| {
            Error::new(format!(
                "cannot create {shown}: {cause}. Choose a place that you can write to"
            ))
        };
        fs::create_dir_all(folder_of(&path)).map_err(cannot_create)?;
        let scratch =
            TempDir::with_prefix_in(".tracehost-", folder_of(&path)).map_err(cannot_create)?;
        fs::create_dir(scratch.path().join("new")).map_err(cannot_create)?;
        Ok(Self { path, scratch })
    }

    /// Where to write the files.
    pub(super) fn unfinished(&self) -> PathBuf {
        self.scratch.path().join("new")
    }

    pub(super) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub(super) fn commit(self) -> Result<()> {
        let earlier = self.scratch.path().join("earlier");
        let moved_aside =
            if self.path.exists() { fs::rename(&self.path, &earlier) } else { Ok(()) };
        let put_back = |_: &_| _ = fs::rename(&earlier, &self.path);
        moved_aside
            .and_then(|()| fs::rename(self.unfinished(), &self.path).inspect_err(put_back))
            .map_err(|cause| Error::cannot_write(cause).about(self.path.display()))
    }
}
