//! `cargo xtask demo`.

use crate::examples::{self, Traced};
use crate::tracehost::Tracehost;
use crate::{paths, process, setup};
use anyhow::Result;
use std::process::Command;

/// Traces `control-loop`, prints the summary and writes the report and the timelines.
pub fn run() -> Result<()> {
    let example = examples::find("control-loop")?;
    let traced = match setup::require(&[example.board.qemu]) {
        Ok(()) => example.run()?,
        Err(reason) => {
            eprintln!(
                "{reason:#}\nWithout QEMU, the demo traces a workload on this machine instead of firmware."
            );
            trace_on_host()?
        }
    };
    let tracehost = Tracehost::build()?;
    println!();
    process::run(&mut tracehost.decode(&traced))?;
    println!();
    for (file, use_) in [
        ("report.html", "open it in a browser"),
        ("timeline.pftrace", "open it in ui.perfetto.dev"),
        ("timeline.json", "Chrome trace JSON"),
    ] {
        let path = traced.folder.join(file);
        process::output(tracehost.decode(&traced).arg("-o").arg(&path))?;
        println!("Wrote {}: {use_}", paths::short(&path).display());
    }
    Ok(())
}

fn trace_on_host() -> Result<Traced> {
    let folder = paths::target().join("traces/host");
    let mut cargo = process::cargo();
    cargo.args([
        "build",
        "--release",
        "--package",
        "tracecore",
        "--features",
        "std",
        "--example",
        "hosted",
        examples::MESSAGES,
    ]);
    let (elf, capture) = (
        examples::build_and_copy(&mut cargo, &folder.join("firmware.elf"))?,
        folder.join("capture.trace"),
    );
    process::run(Command::new(&elf).arg(&capture))?;
    Ok(Traced { folder, capture, elf })
}
