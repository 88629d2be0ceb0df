//! Fetches the peers that are written in C. None of their code is in this repository.

use crate::setup::{self, Tool};
use crate::{c, paths, process};
use anyhow::Result;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// barectf and all that it imports. The PyYAML that it asks for no longer builds.
const PACKAGES: &str = "barectf==3.1.2 attrs==26.1.0 Jinja2==3.1.6 jsonschema==3.2.0 \
    MarkupSafe==3.0.4 pyrsistent==0.20.0 PyYAML==6.0.5 setuptools==80.9.0 six==1.17.0 \
    termcolor==3.4.0";

/// The variables that tell the firmware's build script where the C is.
pub(super) fn fetch() -> Result<[(&'static str, PathBuf); 2]> {
    setup::require(&[Tool::ARM_GCC, Tool::PIP])?;
    let systemview = c::package_folder("systemview-target")?.join("lib");
    generate_barectf()?;
    Ok([("PEERS_SYSTEMVIEW", systemview), ("PEERS_BARECTF", barectf_output())])
}

/// The folder of the generated tracer and its `metadata`.
pub(super) fn barectf_output() -> PathBuf {
    paths::target().join("bench/barectf-generated")
}

fn generate_barectf() -> Result<()> {
    let packages = paths::target().join("bench/barectf-packages");
    let _lock = setup::lock("barectf")?;
    fs::create_dir_all(barectf_output())?;
    if !packages.exists() {
        let scratch = tempfile::tempdir_in(paths::target())?;
        let unpacked = scratch.path().join("packages");
        let mut pip = Command::new("pip3");
        pip.args(["install", "--no-deps", "--target"]).arg(&unpacked);
        process::output(pip.args(PACKAGES.split(' ')))?;
        fs::rename(unpacked, &packages)?;
    }
    let mut barectf = Command::new(packages.join("bin/barectf"));
    barectf.env("PYTHONPATH", &packages).current_dir(barectf_output());
    process::output(barectf.arg("generate").arg(paths::firmware().join("peers/barectf.yaml")))?;
    Ok(())
}
