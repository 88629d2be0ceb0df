//! Long captures, from `tests/fixtures/workload`.

use crate::tracehost::Tracehost;
use crate::{paths, process};
use anyhow::{Result, ensure};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use tempfile::NamedTempFile;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) events: u64,
    pub(super) sites: u64,
    pub(super) tasks: u64,
    pub(super) cores: u64,
    /// As the workload takes it.
    pub(super) kind: &'static str,
}

impl Shape {
    pub(super) const BASE: Self =
        Self { events: 10_000_000, sites: 100, tasks: 20, cores: 1, kind: "spans" };
}

pub(super) struct Capture {
    pub(super) shape: Shape,
    file: NamedTempFile,
    elf: PathBuf,
}

impl Capture {
    /// Fails unless `tracehost` finds in it all that `shape` asks for.
    pub(super) fn record(tracehost: &Tracehost, shape: Shape) -> Result<Self> {
        let Shape { events, sites, tasks, cores, kind } = shape;
        let elf = super::fixture("workload", &format!("cores-{cores}"))?;
        let file = NamedTempFile::new_in(paths::target())?;
        let arguments = [events, sites, tasks].map(|number| number.to_string());
        process::run(Command::new(&elf).args(arguments).arg(kind).stdout(file.reopen()?))?;
        let capture = Self { shape, file, elf };
        if ["lossy", "samples"].contains(&kind) {
            return Ok(capture);
        }

        let run = whole_run(&mut capture.decode(tracehost), events)?;
        let rows = |table: &str| run[table].as_array().into_iter().flatten();
        let is_task = |row: &&Value| row["kind"] == "task" && row["name"] != "main";
        let found = [
            rows("spans").count(),
            rows("contexts").filter(is_task).count(),
            rows("cores").count(),
        ];
        ensure!(
            found.map(|count| count as u64) == [sites, tasks, cores],
            "tracehost found {found:?} sites, tasks and cores, not [{sites}, {tasks}, {cores}]"
        );
        Ok(capture)
    }

    /// `tracehost diff`, with itself.
    pub(super) fn diff(&self, tracehost: &Tracehost) -> Command {
        let mut diff = tracehost.command();
        diff.arg("diff").args([self.file.path(); 2]).arg("--elf").arg(&self.elf);
        diff
    }

    /// `tracehost decode`, which fails on any loss that is not meant.
    pub(super) fn decode(&self, tracehost: &Tracehost) -> Command {
        let mut decode = tracehost.command();
        decode.arg("decode").arg(self.file.path()).arg("--elf").arg(&self.elf);
        decode.args((self.shape.kind != "lossy").then_some("--strict"));
        decode
    }
}

/// The summary of the run that `decode` reads, which must have so many events.
pub(super) fn whole_run(decode: &mut Command, events: u64) -> Result<Value> {
    let mut summary: Value =
        serde_json::from_str(&process::output(decode.args(["--format", "json"]))?)?;
    let run = summary["runs"][0].take();
    ensure!(run["events"] == events, "tracehost decoded {} events of {events}", run["events"]);
    Ok(run)
}
