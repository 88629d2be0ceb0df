//! Finds what a job needs and installs what is missing.

mod browser;
mod kernel;
mod packages;
mod python;
mod renode;
mod rocket;
mod sysroot;
pub(crate) mod u_boot;

pub use browser::{node_tool, perfetto_ui};
pub use kernel::linux_image;
pub use packages::{Tool, require};
pub use python::python_tool;
pub use renode::renode;
pub use rocket::rocket_simulator;
pub use sysroot::{cross_cargo, cross_environment};

use anyhow::Result;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::Write;
use std::path::{Path, PathBuf};

/// Where to keep something that is built from `inputs`, so that it is built again when they change.
fn cached(name: &str, inputs: impl Hash) -> PathBuf {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(inputs);
    crate::paths::cache().join(format!("{name}-{hash:016x}"))
}

fn append(file: &Path, line: &str) -> Result<()> {
    Ok(writeln!(File::options().append(true).open(file)?, "{line}")?)
}

/// Keeps parallel tests from installing the same thing twice. Dropping the file unlocks it.
pub fn lock(name: &str) -> Result<File> {
    let cache = crate::paths::cache();
    fs::create_dir_all(&cache)?;
    let file = File::create(cache.join(format!("{name}.lock")))?;
    file.lock()?;
    Ok(file)
}
