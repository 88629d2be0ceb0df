//! `check` on the simulated kernel, over each kind of clock. Its verdicts are held against the books.

use super::audit::Audit;
use super::books::{Account, Books, Interval};
use super::state::{Design, Kernel};
use super::{design, for_each_seed};
use crate::cli::tracehost;
use fastrand::Rng;
use harness::target::{SCRIPT, Script, advance, on_core, sleep};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use tempfile::TempDir;
use tracecore::clock::ClockSpec;

#[derive(Clone, Copy, Debug, PartialEq)]
enum ClockKind {
    Wide,
    CountsDown,
    NarrowWithHeartbeat,
    NarrowAlone,
    StopsInSleep,
    StopsUndeclared,
    StopsAndPaired,
    PerCore,
    PerCoreAndPaired,
}

use ClockKind::*;

const NARROW_PERIOD: u64 = 1 << 14;
/// 100 MHz. It wraps every 43 s.
const REFERENCE: Option<(u64, u32)> = Some((100_000_000, 32));

impl ClockKind {
    const ALL: [Self; 9] = [
        Wide,
        CountsDown,
        NarrowWithHeartbeat,
        NarrowAlone,
        StopsInSleep,
        StopsUndeclared,
        StopsAndPaired,
        PerCore,
        PerCoreAndPaired,
    ];

    fn script(self) -> Script {
        let stops = Script { describe: ClockSpec::stops_in_sleep, ..SCRIPT };
        let skew = |core, ticks: u64| ticks + core as u64 * (30_000 + ticks / 20_000);
        let per_core = Script { describe: ClockSpec::per_core, first: Some(0), skew, ..SCRIPT };
        match self {
            Wide | StopsUndeclared => SCRIPT,
            CountsDown => Script { counts_down: true, ..SCRIPT },
            NarrowWithHeartbeat | NarrowAlone => Script { period: Some(NARROW_PERIOD), ..SCRIPT },
            StopsInSleep => stops,
            StopsAndPaired => Script { reference: REFERENCE, ..stops },
            PerCore => per_core,
            PerCoreAndPaired => Script { reference: REFERENCE, ..per_core },
        }
    }

    fn stops_in_sleep(self) -> bool {
        matches!(self, StopsInSleep | StopsUndeclared | StopsAndPaired)
    }

    /// Whether a capture has all that is needed to know every time.
    fn is_sound(self, design: Design) -> bool {
        match self {
            Wide | CountsDown | NarrowWithHeartbeat | PerCoreAndPaired => true,
            // A poll that a deferred switch has left looks to the recorder like a core at work.
            StopsAndPaired => design.switches_in_trap || !design.has_polls,
            _ => false,
        }
    }
}

fn simulate(design: Design, clock: ClockKind, random: &mut Rng) -> (Books, Vec<u8>) {
    let mut target = Script { cores: design.cores, ..clock.script() }.start();
    for core in 1..design.cores {
        on_core(core);
        tracecore::start_core();
    }
    let (mut kernel, steps, mut sleeps) = (Kernel::boot(design), random.u32(200..2000), 0);
    for number in 0.. {
        // A counter that stops undeclared shows by three sleeps of no length.
        if number >= steps && (clock != StopsUndeclared || sleeps >= 4) {
            break;
        }
        let core = random.usize(..design.cores);
        // Now and then nothing happens for longer than a narrow counter's period.
        for _ in 0..if random.u8(..200) == 0 { random.u32(100..400) } else { 1 } {
            let step = random.u64(1..200);
            let stands_still = clock.stops_in_sleep() && kernel.is_asleep(0);
            if stands_still {
                sleep(step)
            } else {
                advance(step)
            }
            kernel.pass_time(step);
            if clock == NarrowWithHeartbeat {
                tracecore::heartbeat();
            }
        }
        on_core(core);
        let was_asleep = kernel.is_asleep(core);
        kernel.act(core, random);
        sleeps += u32::from(was_asleep && !kernel.is_asleep(core));
        if random.u8(..20) == 0 {
            tracecore::pair_clocks();
        }
        target.drain();
    }
    (kernel.close_books(), target.flush_with_names())
}

/// By table and key, the true worst of each figure. What is unfinished counts for what it has taken so far.
fn true_figures(books: &Books) -> BTreeMap<(String, &'static str), f64> {
    let mut figures = BTreeMap::new();
    let mut note = |table: &str, key, values: &mut dyn Iterator<Item = u64>| {
        figures.extend(values.max().map(|worst| ((table.to_owned(), key), worst as f64)));
    };
    let all = |account: &Account| [account.finished.clone(), account.unfinished.clone()].concat();
    for (name, account) in books.spans.iter().filter(|(_, own)| own.finished.len() > 1) {
        let (table, since_latest) =
            (format!("span.{name}"), books.now - books.latest_beginnings[name]);
        note(&table, "max", &mut all(account).iter().map(Interval::length));
        note(&table, "max_execution", &mut all(account).iter().map(|own| own.net));
        note(&table, "max_period", &mut account.periods.iter().copied().chain([since_latest]));
    }
    let handlers = books.activations.iter().filter(|(who, _)| who.kind == "interrupt");
    for (who, account) in handlers.filter(|(_, own)| !own.finished.is_empty()) {
        let table = format!("interrupt.{}", who.name);
        note(&table, "max", &mut all(account).iter().map(Interval::length));
    }
    if !books.flows.is_empty() {
        let mut flows = books.flows.iter().chain(&books.unanswered_flows).copied();
        note("flow.reply", "max_latency", &mut flows);
    }
    for (core, idle) in books.idle.iter().enumerate().filter(|(_, idle)| **idle > 0) {
        let load = 1.0 - *idle as f64 / books.now as f64;
        figures.insert((format!("core.core {core}"), "max_load"), load);
    }
    figures
}

/// The verdict on each figure, for limits of `factor` times the truth. `slack_ns` moves them further.
fn verdicts(
    books: &Books,
    capture: &[u8],
    factor: f64,
    slack_ns: f64,
) -> Result<Vec<Value>, String> {
    let (mut budget, mut latest_table) = (String::new(), String::new());
    for ((table, key), truth) in true_figures(books) {
        let (kind, name) = table.split_once('.').unwrap();
        let limit = match key {
            "max_load" => format!("{:.4}%", (truth * factor * 100.0).min(100.0)),
            _ if truth * factor + slack_ns < 1.0 => continue,
            _ => format!("{:.0}ns", truth * factor + slack_ns),
        };
        if table != latest_table {
            budget += &format!("[{kind}.'{name}']\n");
        }
        budget += &format!("{key} = '{limit}'\n");
        latest_table = table;
    }
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("run"), capture).unwrap();
    fs::write(folder.path().join("budget"), budget).unwrap();
    let (_, json, errors) = tracehost(folder.path(), "check run -b budget -f json");
    let result: Value = serde_json::from_str(&json).map_err(|_| errors)?;
    Ok(result["budgets"].as_array().unwrap().clone())
}

fn audit(books: &Books, capture: &[u8], is_sound: bool) -> Audit {
    for judged in verdicts(books, capture, 0.95, -60.0)? {
        if judged["verdict"] == "pass" || (is_sound && judged["verdict"] != "fail") {
            return Err(format!("a broken limit: {judged}"));
        }
    }
    for judged in verdicts(books, capture, 1.05, 60.0)? {
        if judged["verdict"] == "fail" || (is_sound && judged["verdict"] != "pass") {
            return Err(format!("a limit that is met: {judged}"));
        }
    }
    Ok(())
}

#[test]
fn over_each_kind_of_clock_check_gives_no_false_pass_and_no_false_failure() {
    for_each_seed(|random| {
        let (clock, mut design) = (random.choice(ClockKind::ALL).unwrap(), design(random, None));
        // The scripted board's counter stops for all cores at once.
        if clock.stops_in_sleep() {
            design.cores = 1;
        }
        let (books, capture) = simulate(design, clock, random);
        audit(&books, &capture, clock.is_sound(design))
            .map_err(|fault| format!("{clock:?}, {design:?}: {fault}"))
    });
}
