//! `cargo xtask`.

use anyhow::Result;
use clap::Parser;
use std::process::ExitCode;
use xtask::{api, bench, demo, examples, fuzz, lint, paths, picture, release, systems, test};

/// Each job first installs what it needs
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Job {
    /// Trace the example firmware in QEMU, print its summary and write its report
    Demo,
    /// Run every test but those of `systems`
    Test,
    /// Run the slow tests, on Linux, U-Boot, models of chips and a core's RTL
    Systems,
    /// Send a million faults through the simulated link, where the tests send a few thousand
    Simulate,
    /// Search the decoder's parsers for a panic, a hang or too much memory
    Fuzz {
        /// Only one: packets, rings, names, dumps, imports, boots, ftrace, systemview, ctf, uris, gdb or budgets
        target: Option<String>,
        /// How long to search each
        #[arg(long, default_value_t = 10)]
        minutes: u32,
    },
    /// Build and run one example, into target/traces/EXAMPLE
    Run { example: String },
    /// Measure the cost of tracing, and write target/bench.json
    Bench {
        /// Only one part: recorder, peers, host or search
        part: Option<String>,
    },
    /// Check formatting, clippy, the API and its docs
    Lint,
    /// Write the lists of the public API in tests/api/ again
    Api,
    /// Make the README's picture of the report again
    Picture,
    /// Package the crates, and install and try tracehost as a user would. Slow
    ReleaseCheck,
}

fn main() -> ExitCode {
    let result = match Job::parse() {
        Job::Demo => demo::run(),
        Job::Test => test::run(),
        Job::Systems => systems::run(),
        Job::Simulate => test::simulate(),
        Job::Fuzz { target, minutes } => fuzz::run(target.as_deref(), minutes),
        Job::Run { example } => run_example(&example),
        Job::Bench { part } => bench::run(part.as_deref()),
        Job::Lint => lint::run(),
        Job::Api => api::write(),
        Job::Picture => picture::run(),
        Job::ReleaseCheck => release::run(),
    };
    result
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run_example(name: &str) -> Result<()> {
    let traced = examples::find(name)?.run()?;
    let (capture, elf) =
        (paths::short(&traced.capture).display(), paths::short(&traced.elf).display());
    let flag =
        |name: &String| format!(" --elf {}", paths::short(&traced.folder.join(name)).display());
    let more: String = examples::other_elves(&traced.folder).iter().map(flag).collect();
    println!(
        "Decode it with:\n    cargo run --release -p tracehost -- decode {capture} --elf {elf}{more}"
    );
    Ok(())
}
