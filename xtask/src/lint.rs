//! `cargo xtask lint`: formatting, clippy, the API and its docs, with warnings denied.

use crate::{api, bench, chips, corpus, examples, fuzz, paths, process, rocket, setup, steps};
use anyhow::{Result, ensure};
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
const CORE_FEATURES: [&str; 3] = [
    "",
    "off,c-api,callbacks,critical-section-single-core,embassy-0-10,embassy-sync,embassy-time,hal,riscv-rt-0-18,rtic-2,rtos-trace",
    OPTIONAL_PARTS,
];
pub(crate) const OPTIONAL_PARTS: &str = "async,c-api,callbacks,counters,defmt-logger,embassy-0-10,embassy-sync,hal,masking,\
                              names-in-stream,riscv-rt-0-18,rtic-2,rtos-trace,rtt,staging,text-safe,uart";

const WORKSPACES: [&str; 8] = [
    ".",
    "core/c",
    "core/c/recorder",
    "firmware-examples",
    "firmware-examples/c-sources",
    "tests/chips",
    "tests/fixtures",
    "tests/fuzz",
];
const PAGE: &str = "host/src/output/html/page";

/// Runs every check, and fails if any complains.
pub fn run() -> Result<()> {
    setup::require(&[setup::Tool::CPPCHECK, setup::Tool::NPM, setup::Tool::RISCV_LINUX_GCC])?;
    steps::run(&[
        ("formatting", formatting),
        ("clippy and rustdoc on the workspace", workspace),
        ("clippy on the examples", firmware),
        ("the API", api::compare),
        ("clippy on loom, the fixtures and the fuzzer", test_programs),
        ("clippy on the chips", chip_projects),
        ("C", lint_c),
        ("JavaScript", javascript),
    ])
}

fn formatting() -> Result<()> {
    for workspace in WORKSPACES.map(|folder| paths::root().join(folder)) {
        process::quietly(
            process::cargo().current_dir(workspace).args(["fmt", "--all", "--check"]),
        )?;
    }
    Ok(())
}

fn workspace() -> Result<()> {
    deny(process::cargo().args(["clippy", "--locked", "--workspace", "--all-targets"]))?;
    // `--all-targets` leaves out a test program that has `test = false`.
    deny(process::cargo().args(["clippy", "--locked", "--workspace", "--test", "systems"]))?;
    deny(process::cargo().args(["clippy", "--package", "tracehost", "--no-default-features"]))?;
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
    let mut doc = process::cargo();
    process::quietly(
        doc.args(["doc", "--workspace", "--lib", "--no-deps", "--features", "tracecore/rtic-2"])
            .env("RUSTDOCFLAGS", "-D warnings"),
    )
}

fn test_programs() -> Result<()> {
    let mut loom = process::cargo();
    loom.env("RUSTFLAGS", "--cfg loom").env("CARGO_TARGET_DIR", paths::target().join("loom"));
    deny(loom.args([
        "clippy",
        "--package",
        "tracecore",
        "--features",
        "callbacks",
        "--lib",
        "--profile",
        "test",
    ]))?;
    deny(
        process::cargo()
            .current_dir(paths::fixtures())
            .env("CARGO_TARGET_DIR", paths::target().join("fixtures"))
            .args(["clippy", "--workspace"]),
    )?;
    deny(fuzz::cargo("clippy").arg("--no-default-features").env("RUSTFLAGS", "--cfg fuzzing"))
}

fn firmware() -> Result<()> {
    let mut seen = HashSet::new();
    for example in examples::ALL.iter().chain(&bench::FIRMWARE).chain(&rocket::FIRMWARE).chain([
        &examples::COMPILED_OUT,
        &examples::PROBE_ONLY,
        &examples::CONSOLE,
        &corpus::EMBASSY,
    ]) {
        if example.builder == examples::Builder::Cargo
            && seen.insert((example.package, example.features, example.board.target))
        {
            deny(&mut example.cargo("clippy")?)?;
        }
    }
    Ok(())
}

fn chip_projects() -> Result<()> {
    for chip in chips::LINKED {
        deny_in_build(&mut chip.cargo("build")?)?;
    }
    for chip in chips::ONLY_ON_MODELS {
        deny_in_build(chip.cargo("build")?.arg("--release"))?;
    }
    Ok(())
}

fn javascript() -> Result<()> {
    process::quietly(setup::node_tool("eslint")?.args([
        "--config",
        "tests/browser/eslint.config.js",
        "tests/browser",
        PAGE,
    ]))?;
    for project in ["tests/browser", PAGE] {
        process::quietly(setup::node_tool("tsc")?.args(["--project", project]))?;
    }
    Ok(())
}

/// The library for C, with each kind of clock, and the C sources.
fn lint_c() -> Result<()> {
    for (target, options) in [
        ("thumbv6m-none-eabi", "CLOCK=function CORES=2 REFERENCE=function REFERENCE_HZ=1000"),
        ("thumbv6m-none-eabi", "CLOCK=shared_systick CLOCK_HZ=64000000 TICK_HZ=1000"),
        (
            "thumbv7em-none-eabi",
            "CLOCK=dwt REFERENCE=0x40011504 REFERENCE_PERIOD=1000 REFERENCE_HZ=32768",
        ),
        ("thumbv7em-none-eabi", "CLOCK=systick STOPS_IN_SLEEP=1"),
        ("riscv32imc-unknown-none-elf", "CLOCK=mcycle"),
        ("riscv64gc-unknown-none-elf", "CLOCK=cycle CORES=4 REFERENCE=time REFERENCE_HZ=1000000"),
    ] {
        let mut clippy = setup::cross_cargo("clippy", target)?;
        clippy.current_dir(paths::root().join("core/c/recorder")).arg("--locked");
        let options = options.split(' ').filter_map(|option| option.split_once('='));
        clippy.envs(options.map(|(name, value)| (format!("TRACECORE_{name}"), value)));
        deny(clippy.env("CARGO_TARGET_DIR", paths::target().join("c")))?;
    }
    let mut packer = process::cargo();
    packer
        .current_dir(paths::root().join("core/c"))
        .env("CARGO_TARGET_DIR", paths::target().join("c"));
    packer
        .envs([("TRACECORE_CLOCK", "dwt")])
        .envs(setup::cross_environment("thumbv7em-none-eabi")?);
    deny(packer.args(["clippy", "--locked", "--release", "--target", "thumbv7em-none-eabi"]))?;
    let mut cppcheck = Command::new("cppcheck");
    cppcheck.args(["--quiet", "--error-exitcode=1", "--enable=warning,performance,portability"]);
    cppcheck.args([
        "-U__ASSEMBLER__",
        "-Icore/include",
        "core/include",
        "firmware-examples",
        "tests/c",
        "tests/rigs",
    ]);
    process::quietly(cppcheck.current_dir(paths::root()))
}

fn deny(clippy: &mut Command) -> Result<()> {
    process::quietly(clippy.args(["--", "-D", "warnings"]))
}

/// Runs clippy inside a `cargo build`, and fails on any warning. A build reuses the HALs that the
/// tests compiled, where `cargo clippy` would take minutes to check them all again.
fn deny_in_build(build: &mut Command) -> Result<()> {
    build.env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver");
    // Cargo repeats the warnings of a crate that it need not build again. So the first run shows
    // errors as text, and the second, which builds nothing, lists the warnings.
    process::quietly(build)?;
    let mut warnings = String::new();
    for line in process::output(build.arg("--message-format=json"))?.lines() {
        let line: serde_json::Value = serde_json::from_str(line)?;
        warnings.extend(line["message"]["rendered"].as_str());
    }
    ensure!(warnings.is_empty(), "{warnings}");
    Ok(())
}
