//! Instructions and bytes that tracecore costs on the target. They are the same in every run.

use super::{Figure, peers, sizes, worst};
use crate::board::Board;
use crate::examples::{Example, Traced};
use crate::tracehost::Tracehost;
use crate::{paths, process};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::BTreeMap;

pub(super) const BENCH: Example = Example::new("bench", Board::MPS2);
const FROM_C: Example = Example { binary: "tracecore-c", features: "c", ..BENCH };
const CORTEX_M4: Example = costs("cortex-m4", Board::MPS2);
const CORTEX_M0: Example = Example { shift: Some(7), ..costs("cortex-m0", Board::MICROBIT) };
const RISCV64: Example = costs("riscv64", Board::RISCV64);

const WIRE: Example = Example { binary: "tracecore-wire", ..BENCH };
const SCHEDULER: Example = Example { binary: "tracecore-scheduler", ..BENCH };
const MANY_TASKS: Example = Example { features: "many", ..SCHEDULER };
const FLIGHT: Example = Example { binary: "tracecore-flight", ..BENCH };
const OWN_CLOCK: Example = Example { binary: "tracecore-set-ups", ..BENCH };
const PAIRED: Example = Example { features: "paired", ..OWN_CLOCK };
const SPARSE: Example = Example { features: "sparse", ..OWN_CLOCK };
const TWO_CORES: Example = Example { features: "two-cores", ..OWN_CLOCK };
const M0_STEPS: Example = Example { binary: "cortex-m0-steps", ..CORTEX_M0 };
const M0_STEPS_TWO_CORES: Example = Example { features: "cortex-m0,two-cores", ..M0_STEPS };
const SCHEDULER_RISCV64: Example = Example { binary: "riscv64-scheduler", ..RISCV64 };
const MANY_TASKS_RISCV64: Example = Example { features: "riscv64,many", ..SCHEDULER_RISCV64 };

/// Each build of the benchmark's firmware that has code of its own.
pub const FIRMWARE: [Example; 12] = [
    PAIRED,
    SPARSE,
    TWO_CORES,
    M0_STEPS_TWO_CORES,
    FROM_C,
    MANY_TASKS,
    MANY_TASKS_RISCV64,
    CORTEX_M4,
    CORTEX_M0,
    RISCV64,
    costs("board", Board::MPS2),
    peers::FIRMWARE,
];

/// Each program, what is added to the names of its metrics, and the kind of loss that it means to have.
const PROGRAMS: [(Example, &str, Option<&str>); 21] = [
    (CORTEX_M4, "", None),
    (WIRE, "", None),
    (Example { features: "many", ..WIRE }, "_200_sites", None),
    (Example { profile: "size", ..WIRE }, "_size", None),
    (SCHEDULER, "", None),
    (Example { profile: "size", ..SCHEDULER }, "_size", None),
    (MANY_TASKS, "", None),
    (FLIGHT, "_overwrite", Some("overwritten")),
    (OWN_CLOCK, "_own_clock", None),
    (PAIRED, "_paired", None),
    (SPARSE, "_sparse", None),
    (TWO_CORES, "_two_cores", None),
    (SCHEDULER_RISCV64, "_riscv64", None),
    (MANY_TASKS_RISCV64, "_riscv64", None),
    (FROM_C, "", None),
    (CORTEX_M0, "_cortex_m0", None),
    (RISCV64, "_riscv64", None),
    (Example { binary: "riscv64-traps", ..RISCV64 }, "_riscv64", None),
    (Example { features: "cortex-m4,full", ..CORTEX_M4 }, "", Some("dropped")),
    (Example { features: "cortex-m4,overwrite", ..CORTEX_M4 }, "_overwrite", Some("overwritten")),
    (Example { profile: "size-no-lto", ..CORTEX_M4 }, "_size_no_lto", None),
];

const fn costs(program: &'static str, board: Board) -> Example {
    Example { binary: program, features: program, ..Example::new("costs", board) }
}

/// Every figure of the recorder that does not depend on this machine.
pub fn measure(tracehost: &Tracehost) -> Result<Vec<Figure>> {
    let mut values = BTreeMap::new();
    for (example, suffix, loss) in PROGRAMS {
        let folder = paths::target().join("bench").join(format!("{}{suffix}", example.binary));
        let traced = example.run_in(&folder)?;
        if example.binary == FLIGHT.binary {
            let kept = first_run(&traced, tracehost)?["events"].as_f64().context("no events")?;
            values.insert("flight_recorder_events".into(), kept);
        }
        let reported = reported(&traced, loss, tracehost)?;
        values.extend(reported.into_iter().map(|(metric, value)| (metric + suffix, value)));
    }
    values.insert("record_and_drain".into(), values["record_span_edge"] + values["drain"]);
    let others = worst::measure()?.into_iter().chain(sizes::measure()?);
    values.extend(others.map(|(metric, value)| (metric.into(), value)));
    for (example, metric) in
        [(M0_STEPS, "masked_cortex_m0"), (M0_STEPS_TWO_CORES, "masked_cortex_m0_two_cores")]
    {
        values.insert(metric.into(), worst::longest_masked(&example)?);
    }
    // A timer's tick makes the last hundredths of an instruction noise.
    let round = |metric: &str, value: f64| {
        if metric.contains("wire_bytes") { value } else { (value * 10.0).round() / 10.0 }
    };
    Ok(values
        .iter()
        .map(|(metric, &value)| Figure::new(metric, "tracecore", round(metric, value)))
        .collect())
}

/// The figures that a program prints, once its trace has accounted for every event.
pub(super) fn reported(
    traced: &Traced,
    loss: Option<&str>,
    tracehost: &Tracehost,
) -> Result<BTreeMap<String, f64>> {
    let run = first_run(traced, tracehost)?;
    let figure = |line: &Value| {
        line.as_str()?
            .split_once(' ')
            .and_then(|(metric, value)| Some((metric.to_owned(), value.parse().ok()?)))
    };
    let mut values: BTreeMap<_, f64> =
        run["console"].as_array().context("no console")?.iter().filter_map(figure).collect();
    let lost = loss.map_or(Some(0.0), |loss| run["loss"][loss].as_f64());
    let counted = run["events"].as_f64().zip(lost).map(|(kept, lost)| kept + lost);
    let attempted = values.remove("events");
    ensure!(
        attempted == counted,
        "{} holds {counted:?} of {attempted:?} events",
        traced.folder.display()
    );
    Ok(values)
}

fn first_run(traced: &Traced, tracehost: &Tracehost) -> Result<Value> {
    let json = process::output(tracehost.decode(traced).args(["--format", "json"]))?;
    Ok(serde_json::from_str::<Value>(&json)?["runs"][0].take())
}
