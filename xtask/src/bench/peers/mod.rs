//! What other recorders cost on the same core, with the same clock and workloads as ours.

mod count;
mod sources;

use super::{Figure, sizes, steps};
use crate::board::{self, Board};
use crate::examples::{self, Example};
use crate::setup::Tool;
use crate::tracehost::Tracehost;
use crate::{paths, rocket};
use anyhow::{Context, Result, ensure};
use count::Count;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// The package that holds a program for each peer.
pub(super) const FIRMWARE: Example =
    Example { features: "mps2", ..Example::new("peers", Board::MPS2) };

/// Each subject, a feature that makes a variant of it, and the reader of its trace.
const PEERS: [(&str, &str, Count); 5] = [
    ("floor", "", count::floor),
    ("systemview", "", count::systemview),
    ("barectf", "", count::barectf),
    ("defmt", "", count::defmt),
    ("defmt", "drop-on-contention", count::defmt),
];

/// The setting of the jumper that chooses each.
#[derive(Clone, Copy)]
enum Workload {
    Cost,
    Wire,
    Steps,
    Scheduler,
    ManyTasks,
}

pub(super) fn measure(_: &Tracehost) -> Result<Vec<Figure>> {
    let sources = sources::fetch(Tool::ARM_GCC)?;
    let flash = |binary, feature| -> Result<f64> {
        let elf = build(binary, &format!("size,{feature}"), "size", &sources)?;
        Ok(sizes::flash(&object::File::parse(&*fs::read(elf)?)?))
    };
    let (empty, mut figures) = (flash("empty", "")?, Vec::new());
    for (subject, feature, count) in PEERS {
        let elf = build(subject, feature, "release", &sources)?;
        let mut values =
            measured(&elf, count).with_context(|| format!("cannot measure {subject}"))?;
        if subject == "systemview" {
            values.extend(scheduled(&elf, count)?);
        }
        values.insert("flash".into(), flash(subject, feature)? - empty);
        figures.extend(values.into_iter().map(|(metric, value)| {
            let metric = if feature.is_empty() { metric } else { format!("{metric}_{feature}") };
            Figure::new(metric.replace('-', "_"), subject, value)
        }));
    }
    Ok(figures)
}

/// The figures of SystemView and barectf in Rocket's cycles.
pub(super) fn measure_on_rocket() -> Result<Vec<Figure>> {
    let (sources, mut figures) = (sources::fetch(Tool::RISCV_GCC)?, Vec::new());
    for (subject, count) in
        [("systemview", count::systemview as Count), ("barectf", count::barectf)]
    {
        let mut cargo = rocket::PEERS.cargo("build")?;
        cargo.envs(sources.clone()).args([examples::MESSAGES, "--bin", subject]);
        let folder = paths::target().join("bench").join(format!("{subject}_rocket"));
        let elf = examples::build_and_copy(&mut cargo, &folder.join("firmware.elf"))?;
        let capture = folder.join("capture.trace");
        rocket::simulate(&elf, &capture)?;
        let (mut values, _) = verified(&capture, &elf, count)?;
        values.insert("scheduler_record_and_drain".into(), values["scheduler_record"]);
        figures.extend(
            values
                .into_iter()
                .map(|(metric, value)| Figure::new(metric + "_rocket", subject, value)),
        );
    }
    Ok(figures)
}

/// Leaves in `folder` SystemView's recording of the scheduler's workload, as `scheduler.svdat`,
/// and barectf's of its span edges and values, as the trace `barectf`.
pub fn record_peers(folder: &Path) -> Result<()> {
    let (sources, trace) = (sources::fetch(Tool::ARM_GCC)?, folder.join("barectf"));
    fs::create_dir(&trace)?;
    fs::copy(sources::barectf_output().join("metadata"), trace.join("metadata"))?;
    for (peer, workload, file) in [
        ("systemview", Workload::Scheduler, "scheduler.svdat"),
        ("barectf", Workload::Cost, "barectf/stream"),
    ] {
        board::capture(
            example(workload).emulator(&build(peer, "", "release", &sources)?)?,
            &folder.join(file),
        )?;
        let sent = fs::read(folder.join(file))?;
        fs::write(folder.join(file), text_and_trace(&sent)?.1)?;
    }
    Ok(())
}

fn text_and_trace(sent: &[u8]) -> Result<(&str, &[u8])> {
    let end = sent.windows(2).position(|pair| pair == b"\n\n").context("the run sent no trace")?;
    Ok((str::from_utf8(&sent[..end])?, &sent[end + 2..]))
}

fn build(
    binary: &str,
    features: &str,
    profile: &'static str,
    sources: &[(&str, PathBuf)],
) -> Result<PathBuf> {
    let mut cargo = Example { profile, ..FIRMWARE }.cargo("build")?;
    // As much room as the other peers have.
    cargo.envs(sources.iter().cloned()).env("DEFMT_RTT_BUFFER_SIZE", (128 << 10).to_string());
    cargo.args([examples::MESSAGES, "--bin", binary, "--features", features]);
    let folder = paths::target().join("bench").join(binary);
    examples::build_and_copy(&mut cargo, &folder.join(profile).with_extension("elf"))
}

fn measured(elf: &Path, count: Count) -> Result<BTreeMap<String, f64>> {
    let folder = elf.parent().context("the program has no folder")?;
    let capture = folder.join("capture.trace");
    let run = |workload| run(workload, elf, count);
    let (mut values, _) = run(Workload::Cost)?;
    // The peers serialise as they record, so nothing is left for a drain.
    values.insert("record_and_drain".into(), values["record_span_edge"]);
    values.insert("wire_bytes".into(), run(Workload::Wire)?.1);
    let steps = steps::follow(&example(Workload::Steps), elf, folder)?;
    let masked = steps::longest_masked(&steps, &object::File::parse(&*fs::read(elf)?)?)?;
    verified(&capture, elf, count)?;
    values.insert("masked".into(), masked.into());
    Ok(values)
}

/// The figures of the scheduler's workloads.
fn scheduled(elf: &Path, count: Count) -> Result<BTreeMap<String, f64>> {
    let mut figures = BTreeMap::new();
    for (name, workload) in
        [("scheduler", Workload::Scheduler), ("many_tasks", Workload::ManyTasks)]
    {
        let (values, bytes) = run(workload, elf, count)?;
        figures.insert(format!("{name}_record"), values["record"]);
        figures.insert(format!("{name}_record_and_drain"), values["record"]);
        figures.insert(format!("{name}_wire_bytes"), bytes);
    }
    Ok(figures)
}

fn example(workload: Workload) -> Example {
    Example { jumper: Some(workload as u32), ..FIRMWARE }
}

fn run(workload: Workload, elf: &Path, count: Count) -> Result<(BTreeMap<String, f64>, f64)> {
    let capture = elf.with_file_name("capture.trace");
    board::capture(example(workload).emulator(elf)?, &capture)?;
    verified(&capture, elf, count)
}

/// The figures that a run printed and its bytes an event, if its trace holds every event.
fn verified(capture: &Path, elf: &Path, count: Count) -> Result<(BTreeMap<String, f64>, f64)> {
    let bytes = fs::read(capture)?;
    let (text, trace) = text_and_trace(&bytes)?;
    let mut values = BTreeMap::<_, f64>::new();
    for (metric, value) in text.lines().filter_map(|line| line.split_once(' ')) {
        values.insert(metric.to_owned(), value.parse()?);
    }
    let (attempted, recorded) = (values.remove("events"), count(trace, elf)? as f64);
    ensure!(attempted == Some(recorded), "it recorded {recorded} of {attempted:?} events");
    Ok((values, trace.len() as f64 / recorded))
}
