//! Other tools' traces, and samples.

use super::RUNS;
use super::capture::{Capture, Shape, whole_run};
use crate::bench::Figure;
use crate::bench::search::{fastest, peak_bytes};
use crate::tracehost::Tracehost;
use crate::{paths, zephyr};
use anyhow::{Result, ensure};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

const FTRACE_LINES: u64 = 10_000_000;
const ZEPHYR_ROUNDS: u32 = 300_000;

pub(super) fn measure(tracehost: &Tracehost) -> Result<Vec<Figure>> {
    let folder = tempfile::tempdir_in(paths::target())?;
    let decode = |input: &Path| {
        let mut decode = tracehost.command();
        decode.arg("decode").arg(input).arg("--strict");
        decode
    };
    let mut figures = Vec::new();
    let mut add = |metric: &str, unit: &str, count: u64, mut command: Command| -> Result<()> {
        figures.push(Figure::new(
            format!("{metric}_{unit}_per_s"),
            "tracehost",
            count as f64 / fastest(RUNS, &mut command)?,
        ));
        figures.push(Figure::new(
            format!("{metric}_peak_bytes"),
            "tracehost",
            peak_bytes(&command)?,
        ));
        Ok(())
    };

    let text = folder.path().join("ftrace.txt");
    write_ftrace(&text)?;
    add("ftrace", "lines", FTRACE_LINES, decode(&text))?;
    fs::remove_file(text)?;

    let shape = Shape { kind: "samples", sites: 0, ..Shape::BASE };
    let samples = Capture::record(tracehost, shape)?;
    let functions = whole_run(&mut samples.decode(tracehost), shape.events)?["profile"]
        .as_array()
        .map_or(0, Vec::len);
    ensure!(functions > 100, "the samples fell in only {functions} functions");
    add("profile", "samples", shape.events, samples.decode(tracehost))?;

    fs::write(folder.path().join("metadata"), zephyr::metadata(16))?;
    fs::write(folder.path().join("stream"), zephyr::stream(16, ZEPHYR_ROUNDS))?;
    let events = u64::from(ZEPHYR_ROUNDS) * zephyr::EVENTS_A_ROUND;
    add("zephyr", "events", events, decode(folder.path()))?;
    let theirs =
        fastest(RUNS, Command::new("babeltrace2").arg(folder.path()).args(["-o", "dummy"]))?;
    figures.push(Figure::new("zephyr_events_per_s", "babeltrace2", events as f64 / theirs));
    Ok(figures)
}

/// On each of four CPUs in turn, an interrupt wakes one of 200 tasks, which runs and sleeps.
fn write_ftrace(path: &Path) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "# tracer: nop")?;
    for round in 0..FTRACE_LINES / 5 {
        let (cpu, pid) = (round % 4, 100 + round * 7 % 200);
        let (idle, task) = (format!("swapper/{cpu}"), format!("worker/{pid}"));
        let lines = [
            ("<idle>", 0, "irq_handler_entry: irq=27 name=virtio0".into()),
            (
                "<idle>",
                0,
                format!("sched_wakeup: comm={task} pid={pid} prio=120 target_cpu={cpu:03}"),
            ),
            ("<idle>", 0, "irq_handler_exit: irq=27 ret=handled".into()),
            (
                "<idle>",
                0,
                format!(
                    "sched_switch: prev_comm={idle} prev_pid=0 prev_prio=120 prev_state=R ==> next_comm={task} next_pid={pid} next_prio=120"
                ),
            ),
            (
                &task,
                pid,
                format!(
                    "sched_switch: prev_comm={task} prev_pid={pid} prev_prio=120 prev_state=S ==> next_comm={idle} next_pid=0 next_prio=120"
                ),
            ),
        ];
        for (step, (name, pid, event)) in (0..).zip(lines) {
            let micros = 1_000_000 + 50 * round + 7 * step;
            writeln!(
                file,
                "{name:>16}-{pid:<7} [{cpu:03}] d.h2. {:5}.{:06}: {event}",
                micros / 1_000_000,
                micros % 1_000_000
            )?;
        }
    }
    Ok(file.flush()?)
}
