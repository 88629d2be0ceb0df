//! `tracehost clocks`: lists and measures the counters that a hosted program on this machine could use as its clock.

use crate::analysis::slow_clock;
use crate::error::Result;
use crate::output::columns;
use crate::trace::facts::Reading;
use crate::trace::units::frequency;
use std::hint::black_box;
use std::time::Instant;
use tracecore::hosted::survey::{self, Candidate};

const READS: u32 = 20_000;

/// List this machine's counters, and the one that `trace_to_file!` would choose
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tracehost clocks")]
pub(super) struct Arguments {}

pub(super) fn run(_: Arguments) -> Result<u8> {
    let candidates = survey::candidates();
    let header = ["Counter", "Readable", "Rate", "Resolution", "A read"];
    let mut text = columns::render(2, &header, candidates.iter().map(row)) + "\n\n";
    for candidate in &candidates {
        text += &format!("{}: {}\n", candidate.name, candidate.reason);
    }
    if let Some(chosen) = candidates.iter().find(|candidate| candidate.is_usable()) {
        text += &format!("\nChosen: {}\n", chosen.name);
        let reading =
            chosen.check().zip(chosen.hz).and_then(|(check, hz)| Reading::new(check, hz as f64));
        if let Some(slow) = reading.filter(|reading| reading.is_slow) {
            text += &format!("Warning: {}.\n", slow_clock::on_linux(chosen.name, slow.nanos));
        }
    }
    super::print(&text)
}

fn row(candidate: &Candidate) -> Vec<String> {
    let Some(read) = candidate.read else {
        return [candidate.name, "no", "-", "-", "-"].map(Into::into).into();
    };
    let (started, mut last, mut smallest_step) = (Instant::now(), read(), u64::MAX);
    for _ in 0..READS {
        let step = black_box(read()).wrapping_sub(last);
        last = last.wrapping_add(step);
        smallest_step = if step == 0 { smallest_step } else { smallest_step.min(step) };
    }
    let cost = started.elapsed().as_nanos() as f64 / f64::from(READS);
    let resolution = match (smallest_step, candidate.hz) {
        (u64::MAX, _) => "it never moved".into(),
        (ticks, Some(hz)) => format!("{:.1} ns", ticks as f64 * 1e9 / hz as f64),
        (ticks, None) => format!("{ticks} ticks"),
    };
    let rate = candidate.hz.map_or("-".into(), |hz| frequency(hz as f64));
    vec![candidate.name.into(), "yes".into(), rate, resolution, format!("{cost:.1} ns")]
}
