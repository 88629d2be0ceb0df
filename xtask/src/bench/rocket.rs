//! What recording costs in the cycles of Rocket's RTL. They are the same in every run.

use super::{Figure, peers, recorder};
use crate::tracehost::Tracehost;
use crate::{paths, rocket};
use anyhow::Result;

/// The feature that chooses each clock, and what is added to the names of its metrics.
/// `mcycle` adds no name of its own, because it is the clock that the peers have.
const CLOCKS: [(&str, &str); 5] = [
    ("mcycle", "_rocket"),
    ("mtime", "_mtime_rocket"),
    ("paired", "_paired_rocket"),
    ("under-sbi", "_under_sbi_rocket"),
    ("time", "_time_rocket"),
];

pub(super) fn measure(tracehost: &Tracehost) -> Result<Vec<Figure>> {
    let mut figures = peers::measure_on_rocket()?;
    for (clock, suffix) in CLOCKS {
        for binary in ["scheduler", "span-edge"] {
            let folder = paths::target().join("bench").join(format!("{binary}{suffix}"));
            let (traced, _) = rocket::run_in(&rocket::program(binary, clock), &folder)?;
            let mut values = recorder::reported(&traced, None, tracehost)?;
            // It is no count of cycles, and the longer runs in QEMU give it better.
            values.remove("scheduler_wire_bytes");
            figures.extend(
                values
                    .into_iter()
                    .map(|(metric, value)| Figure::new(metric + suffix, "tracecore", value)),
            );
        }
    }
    Ok(figures)
}
