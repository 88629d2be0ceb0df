//! The host's side: decoding, exporting, the report and the hosted recorder.

mod capture;
mod ctf;
mod decode;
mod export;
mod hosted;
mod imports;
mod report;

use super::Figure;
use crate::setup::{self, Tool};
use crate::tracehost::Tracehost;
use crate::{paths, process};
use anyhow::Result;
use capture::{Capture, Shape};
use ctf::Ctf;
use std::path::PathBuf;

/// Each time is the best of so many runs.
const RUNS: usize = 3;

pub(super) fn measure(tracehost: &Tracehost) -> Result<Vec<Figure>> {
    setup::require(&[Tool::BABELTRACE, Tool::CHROMIUM])?;
    let (capture, ctf) = (Capture::record(tracehost, Shape::BASE)?, Ctf::write(Shape::BASE)?);
    let parts = [
        decode::measure(tracehost, &capture, &ctf)?,
        export::measure(tracehost, &capture, &ctf)?,
        imports::measure(tracehost)?,
        report::measure(tracehost, &capture)?,
        hosted::measure(tracehost)?,
    ];
    Ok(parts.into_iter().flatten().collect())
}

/// Builds a program of `tests/fixtures` for release, with the features of its own package only.
fn fixture(package: &str, program: &str) -> Result<PathBuf> {
    let folder = paths::target().join("fixtures");
    let mut cargo = process::cargo();
    cargo.current_dir(paths::fixtures()).env("CARGO_TARGET_DIR", &folder);
    process::output(cargo.args(["build", "--release", "--package", package]))?;
    Ok(folder.join("release").join(program))
}
