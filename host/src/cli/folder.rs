//! A folder of results. It appears whole or not at all, and takes the place only of an earlier one.

use super::destination::folder_of;
use crate::error::{Error, Result, fail};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub(super) struct Folder {
    path: PathBuf,
    /// Beside `path`. The files lie one level deeper in it, so that no glob of finished folders finds them.
    scratch: TempDir,
}

impl Folder {
    /// A folder that is there already may hold only files of which `is_replaceable` is true.
    pub(super) fn begin(path: &Path, is_replaceable: fn(&Path) -> bool) -> Result<Self> {
        // Through a symbolic link, the folder that it names is replaced.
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
