//! Instructions and bytes that tracecore costs on the target. They are the same in every run.

use super::{Figure, steps};
use crate::board::Board;
use crate::examples::Example;
use crate::tracehost::Tracehost;
use crate::{paths, process};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::BTreeMap;

/// The package that holds the programs.
pub const FIRMWARE: Example = Example::new("bench", Board::MPS2);

pub(super) fn measure(tracehost: &Tracehost) -> Result<Vec<Figure>> {
    let mut values = reported("tracecore", tracehost)?;
    values.extend(reported("tracecore-wire", tracehost)?);
    values.extend(reported("tracecore-c", tracehost)?);
    values.insert("record_and_drain".into(), values["record_span_edge"] + values["drain"]);
    values.insert("masked".into(), steps::longest_masked(&program("tracecore-steps").0)? as f64);
    Ok(values.into_iter().map(|(metric, value)| Figure::new(metric, "tracecore", value)).collect())
}

pub(super) fn program(binary: &'static str) -> (Example, std::path::PathBuf) {
    (
        Example { binary, features: if binary.ends_with("-c") { "c" } else { "" }, ..FIRMWARE },
        paths::target().join("bench").join(binary),
    )
}

/// The figures that a program prints, once its trace has proved that it recorded every event.
fn reported(binary: &'static str, tracehost: &Tracehost) -> Result<BTreeMap<String, f64>> {
    let (example, folder) = program(binary);
    let json = process::output(
        tracehost.decode(&example.run_in(&folder)?).args(["--format", "json", "--strict"]),
    )?;
    let run = &serde_json::from_str::<Value>(&json)?["runs"][0];
    let figure = |line: &Value| {
        line.as_str()?
            .split_once(' ')
            .and_then(|(metric, value)| Some((metric.to_owned(), value.parse().ok()?)))
    };
    let mut values: BTreeMap<_, f64> =
        run["console"].as_array().context("no console")?.iter().filter_map(figure).collect();
    let attempted = values.remove("events");
    ensure!(
        attempted == run["events"].as_f64(),
        "{binary} recorded {} of {attempted:?} events",
        run["events"]
    );
    Ok(values)
}
