//! Fetches the peers that are written in C. None of their code is in this repository.

use crate::setup::{self, Tool};
use crate::{c, paths, process};
use anyhow::Result;
use std::fs;
use std::path::PathBuf;

/// barectf and all that it imports. The PyYAML that it asks for no longer builds.
const PACKAGES: &str = "--no-deps barectf==3.1.2 attrs==26.1.0 Jinja2==3.1.6 jsonschema==3.2.0 \
    MarkupSafe==3.0.4 pyrsistent==0.20.0 PyYAML==6.0.5 setuptools==80.9.0 six==1.17.0 \
    termcolor==3.4.0";

/// The variables that tell the firmware's build script where the C is.
pub(super) fn fetch(compiler: Tool) -> Result<[(&'static str, PathBuf); 2]> {
    setup::require(&[compiler])?;
    let systemview = c::package_folder("systemview-target")?.join("lib");
    generate_barectf()?;
    Ok([("PEERS_SYSTEMVIEW", systemview), ("PEERS_BARECTF", barectf_output())])
}

/// The folder of the generated tracer and its `metadata`.
pub(super) fn barectf_output() -> PathBuf {
    paths::target().join("bench/barectf-generated")
}

fn generate_barectf() -> Result<()> {
    let mut barectf = setup::python_tool("barectf", PACKAGES)?;
    let _lock = setup::lock("barectf")?;
    fs::create_dir_all(barectf_output())?;
    barectf.current_dir(barectf_output());
    process::output(barectf.arg("generate").arg(paths::firmware().join("peers/barectf.yaml")))?;
    Ok(())
}
