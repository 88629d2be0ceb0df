//! Finding a ring at the end of a 1 GiB image, beside `cksum` on the same file.

use super::Figure;
use crate::setup::{self, Tool};
use crate::tracehost::Tracehost;
use crate::{examples, paths, process};
use anyhow::{Result, ensure};
use std::fs;
use std::io::Write;
use std::process::Command;
use std::time::Instant;

const BLOCK: usize = 16 << 20;

pub(super) fn measure(tracehost: &Tracehost) -> Result<Vec<Figure>> {
    setup::require(&[Tool::debian("/usr/bin/time", "time")])?;
    let crash = examples::find("crash")?.run()?;
    let mut image = tempfile::NamedTempFile::new_in(paths::target())?;
    let (mut random, mut block) = (fastrand::Rng::with_seed(1), vec![0; BLOCK]);
    for index in 1..(1 << 30) / BLOCK {
        // Half of it is noise and half is zeros.
        if index % 2 == 0 {
            random.fill(&mut block)
        } else {
            block.fill(0)
        }
        image.write_all(&block)?;
    }
    image.write_all(&fs::read(crash.folder.join("ram.bin"))?)?;

    let mut decode = tracehost.command();
    decode.arg("decode").arg(image.path()).arg("--elf").arg(&crash.elf);
    ensure!(process::output(&mut decode)?.starts_with("FAULT"), "the ring was not found");
    let peak = Command::new("/usr/bin/time")
        .args(["-f", "%M"])
        .arg(decode.get_program())
        .args(decode.get_args())
        .output()?;
    let peak_kib: f64 =
        String::from_utf8_lossy(&peak.stderr).lines().last().unwrap_or_default().parse()?;
    let figure = |metric: &str, subject, value| Figure { metric: metric.into(), subject, value };
    Ok(vec![
        figure("search_1gib_seconds", "tracehost", fastest(&mut decode)?),
        figure("search_1gib_seconds", "cksum", fastest(Command::new("cksum").arg(image.path()))?),
        figure("search_peak_bytes", "tracehost", peak_kib * 1024.0),
    ])
}

/// The seconds of the best of five runs.
fn fastest(command: &mut Command) -> Result<f64> {
    (0..5).try_fold(f64::INFINITY, |best, _| {
        let started = Instant::now();
        process::output(command).map(|_| best.min(started.elapsed().as_secs_f64()))
    })
}
