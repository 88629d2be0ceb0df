//! What the end of a run shows of its clocks: how exact its times are, and whether to trust them.

use super::align::Aligner;
use super::core_clock::CoreClock;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::Nanos;
use crate::trace::facts::{RunFacts, Watch, WrapDoubt};
use crate::trace::units::duration;
use crate::trace::warning::Code;

/// The host reads a target now and then, so a shorter silence may only be the time between two reads.
const LEAST_SILENCE: Nanos = 100_000_000;

pub(super) fn judge_clocks(cores: &mut [CoreClock], facts: &mut RunFacts, catalog: &mut Catalog) {
    let aligners: Vec<_> = cores.iter().filter_map(|clock| clock.aligner.as_deref()).collect();
    aligners.iter().for_each(|aligner| warn_of_counter(aligner, facts, catalog));
    record_accuracy(&aligners, facts);
    let recorded = time_recorded(cores);
    facts.unvouched = doubt_wraps(cores, facts, recorded);
    if let Some(watch) = facts.watch {
        facts.silent_ns = silence_at_end(watch, recorded, facts);
    }
}

fn warn_of_counter(aligner: &Aligner, facts: &mut RunFacts, catalog: &mut Catalog) {
    let name = facts.counter.as_ref().map_or("the fine counter", |counter| &counter.name);
    match (aligner.checks.stopped_at, aligner.accuracy.wrong_rate) {
        (Some(_), _) if !aligner.checks.has_moved => catalog.warnings.add(Code::CLOCK_STUCK, || {
            format!(
                "{name} never counted, so all that the core did while awake reads as 0. Check that \
                 this chip has that counter, or use the reference alone as the clock"
            )
        }),
        (Some(time), _) => catalog.warnings.add(Code::CLOCK_STOPPED, || {
            format!(
                "{name} stopped counting at about {}, so later times are too short. A debugger that \
                 detaches switches the DWT off: leave it attached, or use the reference alone as the clock",
                duration(time.max(0) as u64)
            )
        }),
        (None, Some(gain)) if !facts.clock_faults.was_switched_off => {
            catalog.warnings.add(Code::CLOCK_RATE, || {
                format!(
                    "the reference counted {:.3} times what {name} did while the core was awake. \
                     Check both rates, that all sleep is inside `tracecore::idle`, and that a counter \
                     which stops there is declared with `stops_in_sleep`",
                    1.0 + gain
                )
            })
        }
        (None, _) => return,
    }
    // The recorder may have flagged the same stop. Clearing its flag prevents a second, vaguer warning.
    facts.clock_faults.was_switched_off &= aligner.checks.stopped_at.is_none();
}

fn record_accuracy(aligners: &[&Aligner], facts: &mut RunFacts) {
    let accuracies = || aligners.iter().map(|aligner| aligner.accuracy);
    let uncertainties: Option<Vec<_>> = accuracies().map(|own| own.uncertainty).collect();
    let Some(mut uncertainties) = uncertainties.filter(|all| !all.is_empty()) else { return };
    let has_unmeasured_sleep = accuracies().any(|own| own.has_unmeasured_sleep);
    facts.clock_faults.stops_in_sleep = has_unmeasured_sleep;
    facts.clock_faults.cores_disagree &= has_unmeasured_sleep;
    if has_unmeasured_sleep {
        return;
    }
    // A time between two cores has the errors of both, so the two worst are added.
    uncertainties.sort_unstable_by(|a, b| b.total_cmp(a));
    facts.uncertainty_ns = Some(uncertainties.iter().take(2).sum::<f64>().ceil() as u64);
    let stopping = aligners.iter().filter(|aligner| aligner.stops_in_sleep);
    let across_sleep = stopping.map(|aligner| aligner.accuracy.across_sleep());
    facts.sleep_uncertainty_ns = across_sleep.fold(0.0, f64::max).ceil() as u64;
}

/// From the first event to the last, by the target's clock.
fn time_recorded(cores: &[CoreClock]) -> Nanos {
    cores.iter().map(CoreClock::time_recorded).max().unwrap_or(0)
}

/// Each core whose counter may have wrapped unseen, unless other evidence rules that out.
fn doubt_wraps(
    cores: &mut [CoreClock],
    facts: &RunFacts,
    recorded: Nanos,
) -> Vec<(CoreId, WrapDoubt)> {
    // With a drain, the wraps of a shared counter are seen for all cores together. So one core that is never silent
    // for long clears the others. A dump or a host that reads the rings has no drain.
    let has_drain = facts.found_at.is_empty()
        && !facts.was_still_recording
        && !facts.watch.is_some_and(|own| own.reads_rings);
    let is_bounded_by_another = has_drain && cores.iter().any(|clock| clock.bounds_all(recorded));
    // A wrap that the target missed would make the run a whole period shorter by its clock than by the host's.
    let agrees_with_host = |doubt: &WrapDoubt| {
        let watched = facts.watch.and_then(|watch| watch.heard_for);
        watched.is_some_and(|watched| (watched - recorded).abs() < doubt.period_ns / 2)
    };
    let doubts = (0..).map(CoreId).zip(cores).filter_map(|(core, clock)| {
        let is_open = |doubt: &WrapDoubt| !is_bounded_by_another && !agrees_with_host(doubt);
        let possible_hang = clock.aligner.as_ref().and_then(|aligner| aligner.checks.possible_hang);
        Some((core, possible_hang.or(clock.wrap_doubt().filter(is_open))?))
    });
    doubts.collect()
}

/// For how long the host heard nothing at the end, in the target's time.
fn silence_at_end(watch: Watch, recorded: Nanos, facts: &RunFacts) -> Nanos {
    // An emulator, or a core that is halted for each read, runs slower than the host's clock, so the host's time is
    // scaled down.
    let speed = match watch.heard_for {
        Some(watched) if watched >= LEAST_SILENCE && !facts.clock_faults.stops_in_sleep => {
            (recorded as f64 / watched as f64).min(1.0)
        }
        _ => 1.0,
    };
    let silence = (watch.silent_for as f64 * speed) as Nanos;
    if silence < LEAST_SILENCE { 0 } else { silence }
}
