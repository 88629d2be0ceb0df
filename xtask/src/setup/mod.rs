//! Finds what a job needs and installs what is missing.

mod browser;
mod kernel;
mod packages;
mod sysroot;

pub use browser::{node_tool, perfetto_ui};
pub use kernel::linux_image;
pub use packages::{Tool, require};
pub use sysroot::{cross_cargo, cross_environment};

use anyhow::Result;
use std::fs::{self, File};

/// Keeps parallel tests from installing the same thing twice. Dropping the file unlocks it.
pub fn lock(name: &str) -> Result<File> {
    let cache = crate::paths::cache();
    fs::create_dir_all(&cache)?;
    let file = File::create(cache.join(format!("{name}.lock")))?;
    file.lock()?;
    Ok(file)
}
