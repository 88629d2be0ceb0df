//! The HTML report of a long capture, in Chromium.

use super::RUNS;
use super::capture::Capture;
use crate::bench::Figure;
use crate::tracehost::Tracehost;
use crate::{paths, process, setup};
use anyhow::{Context, Result};
use std::fs;

pub(super) fn measure(tracehost: &Tracehost, capture: &Capture) -> Result<Vec<Figure>> {
    let folder = tempfile::tempdir_in(paths::target())?;
    let report = folder.path().join("report.html");
    process::output(capture.decode(tracehost).arg("-o").arg(&report))?;
    let (mut open, mut redraw) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..RUNS {
        let printed =
            process::output(setup::node_tool("node")?.arg("tests/browser/speed.js").arg(&report))?;
        let (seconds, millis) = printed.trim().split_once(' ').context("a figure is missing")?;
        (open, redraw) = (open.min(seconds.parse()?), redraw.min(millis.parse()?));
    }
    Ok(vec![
        Figure::new("report_bytes", "tracehost", fs::metadata(&report)?.len() as f64),
        Figure::new("report_open_seconds", "tracehost", open),
        Figure::new("report_redraw_ms", "tracehost", redraw),
    ])
}
