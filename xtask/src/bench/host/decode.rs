//! Decoding to the summary: its speed, its memory, and how they grow.

use super::RUNS;
use super::capture::{Capture, Shape};
use super::ctf::Ctf;
use crate::bench::Figure;
use crate::bench::search::{fastest, peak_bytes};
use crate::process;
use crate::tracehost::Tracehost;
use anyhow::{Result, ensure};

pub(super) fn measure(tracehost: &Tracehost, base: &Capture, ctf: &Ctf) -> Result<Vec<Figure>> {
    let (shape, events) = (base.shape, base.shape.events);
    let counts = process::output(
        ctf.babeltrace2().args(["--component=sink.utils.counter", "--params=step=+0"]),
    )?;
    let all = format!("{events} Event messages");
    ensure!(counts.lines().any(|line| line.trim() == all), "babeltrace2 counted:\n{counts}");

    let ours = fastest(RUNS, &mut base.decode(tracehost))?;
    let theirs = fastest(RUNS, ctf.babeltrace2().args(["-o", "dummy"]))?;
    let mut figures = vec![
        Figure::new("decode_events_per_s", "tracehost", events as f64 / ours),
        Figure::new("decode_events_per_s", "babeltrace2", events as f64 / theirs),
        Figure::new(
            "ctf_events_per_s",
            "tracehost",
            events as f64 / fastest(RUNS, tracehost.command().arg("decode").arg(ctf.folder()))?,
        ),
        Figure::new("decode_peak_bytes", "tracehost", peak_bytes(&base.decode(tracehost))?),
    ];
    for (what, larger) in [
        ("sites", Shape { sites: 10 * shape.sites, ..shape }),
        ("tasks", Shape { tasks: 10 * shape.tasks, ..shape }),
        ("cores", Shape { cores: 10 * shape.cores, ..shape }),
        ("events", Shape { events: 10 * events, ..shape }),
    ] {
        let capture = Capture::record(tracehost, larger)?;
        let mut decode = capture.decode(tracehost);
        let growth = fastest(RUNS, &mut decode)? / ours;
        figures.push(Figure::new(format!("decode_growth_{what}"), "tracehost", growth));
        if larger.events > events {
            figures.push(Figure::new("decode_peak_bytes_100m", "tracehost", peak_bytes(&decode)?));
        }
    }
    figures.extend(kernels(tracehost)?);
    Ok(figures)
}

fn kernels(tracehost: &Tracehost) -> Result<Vec<Figure>> {
    let kernel = Shape { kind: "kernel", sites: 1, ..Shape::BASE };
    let seconds = |shape, arguments: &[&str]| {
        fastest(RUNS, Capture::record(tracehost, shape)?.decode(tracehost).args(arguments))
    };
    let growth = |kind, arguments| -> Result<f64> {
        let shape = Shape { kind, ..Shape::BASE };
        Ok(seconds(Shape { tasks: 20_000, ..shape }, arguments)? / seconds(shape, arguments)?)
    };
    let requests = Shape { kind: "requests", events: 1_000_000, tasks: 200, ..kernel };
    let to_explain = |shape| seconds(shape, &["--explain", "*"]);
    let chains = to_explain(requests)?;
    let crowded = Capture::record(tracehost, Shape { tasks: 60_000, ..kernel })?;
    let figures = [
        ("decode_kernel_events_per_s", kernel.events as f64 / seconds(kernel, &[])?),
        ("explain_growth_tasks", growth("spans", &["--explain", "site 1"])?),
        ("chains_growth_tasks", to_explain(Shape { tasks: 2000, ..requests })? / chains),
        ("chains_growth_events", to_explain(Shape { events: 10_000_000, ..requests })? / chains),
        ("gaps_growth_tasks", growth("lossy", &[])?),
        ("diff_peak_bytes", peak_bytes(&crowded.diff(tracehost))?),
    ];
    Ok(figures.map(|(metric, value)| Figure::new(metric, "tracehost", value)).into())
}
