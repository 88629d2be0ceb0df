//! Renode, which has models of real chips. Debian has no package of it.

use super::{cached, lock};
use crate::{paths, process};
use anyhow::{Context, Result};
use std::fs;
use std::process::Command;

const PACKAGE: &str = "renode-cli=1.16.1";
const ADVICE: &str = "Renode is missing. Install micromamba, and this command will fetch it from \
    conda-forge. Or install Renode 1.16 from its makers, Antmicro, and put `renode` on PATH";

/// The program `renode`: conda-forge's, or where there is no micromamba, the one on `PATH`.
pub fn renode() -> Result<Command> {
    let (folder, _lock) = (cached("renode", PACKAGE), lock("renode")?);
    if !folder.exists() {
        let Ok(micromamba) = which::which("micromamba") else {
            return Ok(Command::new(which::which("renode").ok().context(ADVICE)?));
        };
        eprintln!("missing: Renode. Installing it into {}", folder.display());
        // It is made aside and renamed, so that an interrupted install leaves no half of it.
        let scratch = tempfile::tempdir_in(paths::cache())?;
        let made = scratch.path().join("renode");
        let mut create = Command::new(micromamba);
        create.args(["create", "-y", "--override-channels", "-c", "conda-forge", PACKAGE, "-p"]);
        process::output(create.arg(&made))?;
        fs::rename(made, &folder)?;
    }
    // The package's script finds Renode and .NET by these two variables.
    let mut command = Command::new(folder.join("bin/renode"));
    command.env("DOTNET_ROOT", folder.join("lib/dotnet")).env("CONDA_PREFIX", folder);
    Ok(command)
}
