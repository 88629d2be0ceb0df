//! `cargo xtask fuzz`: libFuzzer on each of `tracehost`'s parsers. It needs a C++ compiler.

use crate::{paths, process};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::process::Command;

const TARGETS: [&str; 12] = [
    "packets",
    "rings",
    "names",
    "dumps",
    "imports",
    "boots",
    "ftrace",
    "systemview",
    "ctf",
    "uris",
    "gdb",
    "budgets",
];

/// The coverage that libFuzzer follows. These flags work on stable Rust.
const FLAGS: &str = "--cfg fuzzing -Cpasses=sancov-module \
                     -Cllvm-args=-sanitizer-coverage-level=4 \
                     -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
                     -Cllvm-args=-sanitizer-coverage-pc-table \
                     -Cllvm-args=-sanitizer-coverage-trace-compares";

/// `cargo SUBCOMMAND` for the fuzzer.
pub(crate) fn cargo(subcommand: &str) -> Command {
    let mut cargo = process::cargo();
    cargo.current_dir(paths::root().join("tests/fuzz")).args([subcommand, "--locked"]);
    cargo.env("CARGO_TARGET_DIR", paths::target().join("fuzz"));
    cargo
}

/// Searches `only`, or each target in turn, for a panic, a hang or more than 512 MiB.
pub fn run(only: Option<&str>, minutes: u32) -> Result<()> {
    let is_known = only.is_none_or(|name| TARGETS.contains(&name));
    ensure!(is_known, "there is no such target. Choose from: {}", TARGETS.join(", "));
    let (folder, mut build) = (paths::target().join("fuzz"), cargo("build"));
    // With a target named, the flags leave build scripts alone.
    let host = process::output(Command::new("rustc").args(["--print", "host-tuple"]))?;
    process::run(build.args(["--release", "--target", host.trim()]).env("RUSTFLAGS", FLAGS))?;
    let program = folder.join(host.trim()).join("release/fuzz");
    for target in TARGETS.into_iter().filter(|&target| only.is_none_or(|name| name == target)) {
        let corpus = folder.join("corpus").join(target);
        fs::create_dir_all(&corpus)?;
        let mut fuzz = Command::new(&program);
        fuzz.env("FUZZ_TARGET", target).env("FUZZ_CORPUS", &corpus).arg(&corpus);
        fuzz.args(["-rss_limit_mb=512", "-timeout=10", "-print_final_stats=1"]);
        fuzz.arg(format!("-max_total_time={}", minutes * 60));
        fuzz.arg(format!("-artifact_prefix={}/{target}-", folder.display()));
        process::run(&mut fuzz).with_context(|| format!("`{target}` has a finding"))?;
    }
    Ok(())
}
