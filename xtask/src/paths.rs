//! Where things live.

use std::env;
use std::path::{Path, PathBuf};

/// The top of the checkout.
pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

/// The workspace of the example firmware.
pub fn firmware() -> PathBuf {
    root().join("firmware-examples")
}

/// The workspace of the host programs that tests build.
pub fn fixtures() -> PathBuf {
    root().join("tests/fixtures")
}

/// The folder for build results.
pub fn target() -> PathBuf {
    root().join("target")
}

/// The user's cache folder, for what is slow to build and outlives a checkout.
pub fn cache() -> PathBuf {
    let home = || env::home_dir().unwrap_or_else(target).join(".cache");
    env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("tracecore")
}

/// `path` as the user would type it here.
pub fn short(path: &Path) -> &Path {
    env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path)
}
