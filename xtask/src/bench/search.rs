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
    let mut cksum = Command::new("cksum");
    Ok(vec![
        Figure::new("search_1gib_seconds", "tracehost", fastest(5, &mut decode)?),
        Figure::new("search_1gib_seconds", "cksum", fastest(5, cksum.arg(image.path()))?),
        Figure::new("search_peak_bytes", "tracehost", peak_bytes(&decode)?),
    ])
}

/// The seconds of the best of so many runs.
pub(super) fn fastest(runs: usize, command: &mut Command) -> Result<f64> {
    (0..runs).try_fold(f64::INFINITY, |best, _| {
        let started = Instant::now();
        process::output(command).map(|_| best.min(started.elapsed().as_secs_f64()))
    })
}

/// The most memory that a run has resident.
pub(super) fn peak_bytes(command: &Command) -> Result<f64> {
    setup::require(&[Tool::debian("/usr/bin/time", "time")])?;
    let kib = tempfile::NamedTempFile::new_in(paths::target())?;
    let mut time = Command::new("/usr/bin/time");
    time.args(["-f", "%M", "-o"]).arg(kib.path());
    process::output(time.arg(command.get_program()).args(command.get_args()))?;
    Ok(fs::read_to_string(kib.path())?.trim().parse::<f64>()? * 1024.0)
}
