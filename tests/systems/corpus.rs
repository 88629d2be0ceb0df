//! Measures the findings and the gates on the systems of `firmware-examples/corpus`.
//!
//! Each test prints its rate and each miss, which `--nocapture` shows.

use harness::cli::tracehost;
use harness::decoding::decode;
use harness::frames;
use std::fs;
use std::sync::LazyLock;
use tempfile::TempDir;
use tracehost::{Elf, Finding, Format, Options};
use xtask::corpus::{self, Bug, System};

const CUTS: usize = 10;

/// What the host makes of a capture, or of its first part.
struct View {
    duration_ms: u64,
    findings: Vec<Finding>,
}

/// One run of a system.
struct Capture {
    bytes: Vec<u8>,
    whole: View,
    cuts: Vec<View>,
}

/// A system, with two captures if it is healthy and one if it is not.
struct Measured {
    system: System,
    elf: &'static [u8],
    captures: Vec<Capture>,
}

/// The tests share the runs, since the emulator takes most of their time.
static CORPUS: LazyLock<Vec<Measured>> = LazyLock::new(|| {
    let (folder, mut corpus) = (TempDir::new().unwrap(), Vec::new());
    let trace = folder.path().join("capture.trace");
    for program in [corpus::FREERTOS, corpus::EMBASSY] {
        let path = program.build(folder.path()).unwrap();
        let elf: &[u8] = fs::read(&path).unwrap().leak();
        let names = Elf::parse("firmware.elf", elf.to_vec()).unwrap();
        for system in corpus::systems().into_iter().filter(|one| one.program.name == program.name) {
            let run = |seed| {
                system.run(&path, seed, &trace).expect(system.name);
                Capture::new(system.name, fs::read(&trace).unwrap(), &names)
            };
            let captures = (1..=if system.bug.is_some() { 1 } else { 2 }).map(run).collect();
            corpus.push(Measured { system, elf, captures });
        }
    }
    corpus
});

impl Capture {
    fn new(name: &str, bytes: Vec<u8>, elf: &Elf) -> Self {
        let frames = frames::split(&bytes);
        let view = |count: usize| {
            let mut options = Options::default();
            options.elves.push(elf.clone());
            let prefix = frames[..count].iter().copied();
            let mut summary = decode(prefix, options, Format::Json).unwrap().0;
            // The rules hold back where a trace is incomplete, which would flatter the healthy systems.
            let is_incomplete =
                |code| ["damaged", "dropped", "in_transit", "missing_hook"].contains(&code);
            let warnings = &summary.warnings;
            assert!(!warnings.iter().any(|one| is_incomplete(one.code)), "{name}: {warnings:?}");
            let run = summary.runs.remove(0);
            View { duration_ms: run.duration_ns / 1_000_000, findings: run.findings }
        };
        let cuts = (1..=CUTS).map(|cut| view(frames.len() * cut / (CUTS + 1))).collect();
        let whole = view(frames.len());
        // The firmware counts two seconds in ticks, so a longer run means that the emulator lost some.
        assert!(whole.duration_ms < 2100, "{name} ran for {} ms", whole.duration_ms);
        Self { bytes, whole, cuts }
    }

    fn views(&self) -> impl Iterator<Item = &View> {
        self.cuts.iter().chain([&self.whole])
    }
}

impl View {
    /// A line for each finding that `is_wanted` accepts.
    fn describe(&self, system: &System, is_wanted: fn(&Finding) -> bool) -> Vec<String> {
        let line = |finding: &Finding| {
            format!("{}, up to {} ms: {}", system.name, self.duration_ms, finding.message)
        };
        self.findings.iter().filter(|finding| is_wanted(finding)).map(line).collect()
    }
}

fn healthy() -> Vec<&'static Measured> {
    let healthy: Vec<_> = CORPUS.iter().filter(|one| one.system.bug.is_none()).collect();
    assert!(healthy.len() >= 30);
    healthy
}

fn buggy() -> Vec<(&'static System, &'static Bug, &'static Capture)> {
    let with_bug =
        |one: &'static Measured| Some((&one.system, one.system.bug.as_ref()?, &one.captures[0]));
    let buggy: Vec<_> = CORPUS.iter().filter_map(with_bug).collect();
    assert!(buggy.len() >= 20);
    buggy
}

#[test]
fn no_healthy_system_has_a_certain_finding_wherever_its_capture_ends() {
    let (mut views, mut wrong) = (0, Vec::new());
    for Measured { system, captures, .. } in healthy() {
        for view in captures.iter().flat_map(Capture::views) {
            views += 1;
            wrong.extend(view.describe(system, |finding| finding.certain));
        }
    }
    println!("{} certain findings in {views} healthy captures and cuts", wrong.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn at_most_three_healthy_systems_in_ten_have_any_finding() {
    let (healthy, mut suspected) = (healthy(), 0);
    for Measured { system, captures, .. } in &healthy {
        let lines = captures.iter().flat_map(|capture| capture.whole.describe(system, |_| true));
        let lines: Vec<_> = lines.collect();
        suspected += usize::from(!lines.is_empty());
        lines.iter().for_each(|line| println!("{line}"));
    }
    let captures = healthy.iter().flat_map(|one| &one.captures);
    let cuts: Vec<_> = captures.flat_map(|capture| &capture.cuts).collect();
    let suspected_cuts = cuts.iter().filter(|cut| !cut.findings.is_empty()).count();
    println!("{suspected} of {} healthy systems have a finding with either seed", healthy.len());
    println!("{suspected_cuts} of their {} cuts have one", cuts.len());
    assert!(suspected * 10 <= healthy.len() * 3);
}

#[test]
fn nine_bugs_in_ten_are_named() {
    let (buggy, mut named) = (buggy(), 0);
    for (system, bug, capture) in &buggy {
        let names_it = |finding: &Finding| {
            bug.codes.contains(&finding.code) && finding.message.contains(bug.mentions)
        };
        if capture.whole.findings.iter().any(names_it) {
            named += 1;
        } else {
            println!("{}: none of {:?} mentions {}", system.name, bug.codes, bug.mentions);
            capture.whole.describe(system, |_| true).iter().for_each(|line| println!("  {line}"));
        }
    }
    println!("{named} of {} bugs are named", buggy.len());
    assert!(named * 10 >= buggy.len() * 9);
}

#[test]
fn nothing_is_certain_before_a_bug_begins() {
    let (buggy, mut early_cuts, mut wrong) = (buggy(), 0, Vec::new());
    for (system, bug, capture) in &buggy {
        for cut in capture.cuts.iter().filter(|cut| cut.duration_ms < bug.begins_ms) {
            early_cuts += 1;
            wrong.extend(cut.describe(system, |finding| finding.certain));
        }
    }
    println!("{} certain findings in {early_cuts} cuts that end before their bug", wrong.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    // Most bugs begin about halfway, so about five cuts of each should have been looked at.
    assert!(early_cuts >= 4 * buggy.len());
}

/// Runs the commands on each healthy system's two captures, and fails unless all exit with 0.
fn assert_each_healthy_system_passes(commands: &[&str]) {
    let (healthy, mut failed) = (healthy(), Vec::new());
    for Measured { system, elf, captures } in &healthy {
        let (first, second) = (&captures[0].bytes[..], &captures[1].bytes[..]);
        assert!(first != second, "the seed changes nothing in {}", system.name);
        let folder = TempDir::new().unwrap();
        for (file, bytes) in [("firmware.elf", *elf), ("1.trace", first), ("2.trace", second)] {
            fs::write(folder.path().join(file), bytes).unwrap();
        }
        let run = |command| tracehost(folder.path(), &format!("{command} --elf firmware.elf"));
        if let Some((code, stdout, stderr)) = commands.iter().map(run).find(|exit| exit.0 != 0) {
            println!("{} exits with {code}:\n{stdout}{stderr}", system.name);
            failed.push(system.name);
        }
    }
    println!("{} of {} pass {commands:?}", healthy.len() - failed.len(), healthy.len());
    assert!(failed.is_empty(), "{failed:?}");
}

#[test]
fn a_budget_drafted_from_one_healthy_run_passes_another() {
    assert_each_healthy_system_passes(&[
        "check 1.trace --draft -o budget.toml",
        "check 2.trace --budget budget.toml",
    ]);
}

#[test]
fn two_healthy_runs_have_no_difference_that_fails() {
    assert_each_healthy_system_passes(&["diff 1.trace 2.trace"]);
}
