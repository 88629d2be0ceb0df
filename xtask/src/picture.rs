//! `cargo xtask picture`.

use crate::setup::{self, Tool};
use crate::tracehost::Tracehost;
use crate::{examples, paths, process};
use anyhow::Result;

/// Makes the README's picture again: the report of `missed-deadline`, at its worst instance.
pub fn run() -> Result<()> {
    setup::require(&[Tool::CHROMIUM])?;
    let traced = examples::find("missed-deadline")?.run()?;
    let (report, picture) =
        (traced.folder.join("report.html"), paths::root().join("docs/report.png"));
    process::run(Tracehost::build()?.decode(&traced).arg("-o").arg(&report))?;
    process::run(
        setup::node_tool("node")?
            .arg("tests/browser/picture.js")
            .args([&report, &picture])
            .arg("control"),
    )?;
    println!("Wrote {}", paths::short(&picture).display());
    Ok(())
}
