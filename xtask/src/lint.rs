//! `cargo xtask lint`: formatting, clippy and the API docs, with warnings denied.

use crate::{bench, examples, paths, process, setup};
use anyhow::Result;
use std::collections::HashSet;
use std::process::Command;

/// Every target that the core must build for, beside the host.
const CORE_TARGETS: [&str; 7] = [
    "aarch64-unknown-none",
    "aarch64-unknown-linux-gnu",
    "thumbv6m-none-eabi",
    "thumbv7em-none-eabi",
    "riscv32imc-unknown-none-elf",
    "riscv64gc-unknown-none-elf",
    "riscv64gc-unknown-linux-gnu",
];
const CORE_FEATURES: [&str; 3] =
    ["", "off", "async,counters,defmt-logger,masking,names-in-stream,rtt,staging,text-safe"];

/// Fails on the first complaint.
pub fn run() -> Result<()> {
    for workspace in [paths::root(), &paths::firmware(), &paths::fixtures()] {
        process::run(process::cargo().current_dir(workspace).args(["fmt", "--all", "--check"]))?;
    }
    deny(process::cargo().args(["clippy", "--locked", "--workspace", "--all-targets"]))?;
    deny(process::cargo().args(["clippy", "--package", "tracehost", "--no-default-features"]))?;
    let mut loom = process::cargo();
    loom.env("RUSTFLAGS", "--cfg loom").env("CARGO_TARGET_DIR", paths::target().join("loom"));
    deny(loom.args(["clippy", "--package", "tracecore", "--lib", "--profile", "test"]))?;

    for target in CORE_TARGETS {
        for features in
            CORE_FEATURES.into_iter().chain(target.contains("linux").then_some("counters,std"))
        {
            deny(setup::cross_cargo("clippy", target)?.args([
                "--package",
                "tracecore",
                "--features",
                features,
            ]))?;
        }
    }
    deny(
        process::cargo()
            .current_dir(paths::fixtures())
            .env("CARGO_TARGET_DIR", paths::target().join("fixtures"))
            .args(["clippy", "--workspace"]),
    )?;
    let mut seen = HashSet::new();
    for example in examples::ALL.iter().chain([&bench::FIRMWARE, &examples::COMPILED_OUT]) {
        if seen.insert((example.package, example.features, example.board.target)) {
            deny(&mut example.cargo("clippy")?)?;
        }
    }
    process::run(setup::node_tool("eslint")?.args([
        "--config",
        "tests/browser/eslint.config.js",
        "tests/browser",
    ]))?;
    process::run(setup::node_tool("tsc")?.args(["--project", "tests/browser"]))?;
    let mut doc = process::cargo();
    process::run(
        doc.args(["doc", "--workspace", "--lib", "--no-deps"]).env("RUSTDOCFLAGS", "-D warnings"),
    )
}

fn deny(clippy: &mut Command) -> Result<()> {
    process::run(clippy.args(["--", "-D", "warnings"]))
}
