//! `cargo xtask bench`. `docs/performance.md` gives the method.

mod chips;
mod host;
mod peers;
mod recorder;
mod rocket;
mod search;
mod sizes;
mod steps;
mod worst;

pub use peers::record_peers;
pub use recorder::{FIRMWARE, measure as repeatable};

use crate::paths;
use crate::tracehost::Tracehost;
use anyhow::{Result, ensure};
use serde::Serialize;
use std::fs;

/// One line of `target/bench.json`.
#[derive(Serialize)]
pub struct Figure {
    /// What was measured.
    pub metric: String,
    /// Whose it is.
    pub subject: &'static str,
    /// In the unit that `docs/performance.md` gives.
    pub value: f64,
}

impl Figure {
    fn new(metric: impl Into<String>, subject: &'static str, value: f64) -> Self {
        Self { metric: metric.into(), subject, value }
    }
}

type Measure = fn(&Tracehost) -> Result<Vec<Figure>>;

const PARTS: [(&str, Measure); 6] = [
    ("recorder", recorder::measure),
    ("chips", chips::measure),
    ("peers", peers::measure),
    ("rocket", rocket::measure),
    ("host", host::measure),
    ("search", search::measure),
];

/// Prints the figures of one part, or those of all and writes `target/bench.json`.
pub fn run(only: Option<&str>) -> Result<()> {
    let names = PARTS.map(|(name, _)| name);
    ensure!(only.is_none_or(|part| names.contains(&part)), "the parts are {}", names.join(", "));
    let (tracehost, mut figures) = (Tracehost::build()?, Vec::new());
    for (_, measure) in PARTS.iter().filter(|(name, _)| only.is_none_or(|part| part == *name)) {
        figures.extend(measure(&tracehost)?);
    }
    figures.sort_by(|left, right| left.metric.cmp(&right.metric));
    for Figure { metric, subject, value } in &figures {
        println!("{metric:<36} {subject:<12} {value:>14.2}");
    }
    if only.is_none() {
        fs::write(paths::target().join("bench.json"), serde_json::to_string_pretty(&figures)?)?;
    }
    Ok(())
}
