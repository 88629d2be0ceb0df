//! The hosted recorder beside the `tracing` crate, each all the way to a file.

use super::{RUNS, capture, export};
use crate::bench::Figure;
use crate::tracehost::Tracehost;
use crate::{paths, process};
use anyhow::{Result, ensure};
use std::io::BufReader;
use std::process::Command;
use tempfile::NamedTempFile;

/// Of each thread.
const EVENTS: u64 = 2_000_000;

pub(super) fn measure(tracehost: &Tracehost) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for subject in ["tracecore", "tracing"] {
        let program = super::fixture("hosted-cost", &format!("with-{subject}"))?;
        for (threads, metric) in [(1, "hosted_ns_1_thread"), (2, "hosted_ns_2_threads")] {
            let mut seconds = f64::INFINITY;
            for _ in 0..RUNS {
                let file = NamedTempFile::new_in(paths::target())?;
                let mut run = Command::new(&program);
                run.arg(file.path()).args([threads, EVENTS].map(|number| number.to_string()));
                seconds = seconds.min(process::output(&mut run)?.trim().parse()?);
                let events = threads * EVENTS;
                if subject == "tracecore" {
                    capture::whole_run(tracehost.command().arg("decode").arg(file.path()), events)?;
                } else {
                    let lines = export::lines(&mut BufReader::new(file))?;
                    ensure!(lines == events, "tracing wrote {lines} events of {events}");
                }
            }
            figures.push(Figure::new(metric, subject, seconds * 1e9 / EVENTS as f64));
        }
    }
    Ok(figures)
}
