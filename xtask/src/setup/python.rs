//! Programs that are written in Python, each in a folder of its own.

use super::{Tool, cached, lock, require};
use crate::{paths, process};
use anyhow::Result;
use std::fs;
use std::process::Command;

/// `program`, from `packages`, which are as pip takes them.
pub fn python_tool(program: &str, packages: &str) -> Result<Command> {
    let (folder, _lock) = (cached(program, packages), lock(program)?);
    if !folder.exists() {
        require(&[Tool::PIP])?;
        let scratch = tempfile::tempdir_in(paths::cache())?;
        let unpacked = scratch.path().join("packages");
        process::output(
            Command::new("pip3")
                .args(["install", "--target"])
                .arg(&unpacked)
                .args(packages.split(' ')),
        )?;
        fs::rename(unpacked, &folder)?;
    }
    let mut command = Command::new(folder.join("bin").join(program));
    command.env("PYTHONPATH", folder);
    Ok(command)
}
