//! A paired clock is right in every mode, adds no jitter of its own, and says how exact it is.

use crate::verdicts::{FAIL, INCONCLUSIVE, PASS, verdict};
use harness::decoding::{events, load, run, run_with, span, summary, timing, warns};
use harness::frames;
use harness::target::{SCRIPT, Script, Target, advance, miss, sleep};
use tracecore::clock::ClockSpec;
use tracecore::{idle, interrupt, span};
use tracehost::Run;

const US: u64 = 64;
const MS: u64 = 1000 * US;
/// A tick of the reference, in nanoseconds.
const TICK: u64 = 30_518;
/// A cycle counter at 64 MHz, paired with a wide count at 32,768 Hz.
const PAIRED: Script = Script {
    hz: 64_000_000,
    describe: ClockSpec::stops_in_sleep,
    reference: Some((32_768, 48)),
    bytes: 1 << 20,
    ..SCRIPT
};

/// A timer's handler of 10 us, and then 40 us of `step`, once in each `period`.
fn rounds(count: u32, period: u64, nap: fn(u64), mut between: impl FnMut()) {
    for _ in 0..count {
        idle(|| {
            nap(period - 50 * US);
            let _interrupt = interrupt!("timer");
            advance(10 * US);
        });
        let guard = span!("step");
        advance(40 * US);
        drop(guard);
        between();
    }
}

fn drained(target: &mut Target) -> impl FnMut() {
    || _ = target.drain()
}

/// Each period of `step` is 10 ms to within a tick of the reference, and each step takes 40 us exactly.
fn assert_steady(run: &Run, fewest_periods: u64) {
    let period = timing(run, "step").period.clone().unwrap();
    let errors = [period.min_ns, period.max_ns].map(|own| own.abs_diff(10_000_000));
    assert!(period.count >= fewest_periods && errors.iter().all(|&own| own <= TICK), "{period:?}");
    assert_eq!((span(run, "step").min_ns, span(run, "step").max_ns), (40_000, 40_000));
}

#[test]
fn a_flight_recorder_has_the_true_load_wherever_its_checkpoints_fall() {
    for count in 100..140 {
        let target = Script { overwrites: true, bytes: 4096, ..PAIRED }.start();
        rounds(count, 10 * MS, sleep, || ());
        let run = run(&target.image());
        let [busy, idle, _] = load(&run, 0);
        // The oldest round has lost its sleep.
        assert!((185..=210).contains(&(idle / busy)), "{busy} and {idle}");
        assert_steady(&run, 20);
    }
}

#[test]
fn an_overflow_at_any_record_spoils_no_period_before_it_or_after_it() {
    for filler in 0..16 {
        let mut target = Script { bytes: 4096, ..PAIRED }.start();
        rounds(50, 10 * MS, sleep, drained(&mut target));
        (0..filler).for_each(|_| tracecore::instant!("filler"));
        rounds(160, 10 * MS, sleep, || ());
        rounds(50, 10 * MS, sleep, drained(&mut target));
        let capture = target.flush_with_names();
        let summary = summary(&capture);
        assert!(warns(&summary, "dropped") && !warns(&summary, "clock_stops_in_sleep"));
        assert!(summary.runs[0].duration_ns.abs_diff(2_600_000_000) <= TICK);
        assert_steady(&summary.runs[0], 110);
        assert_steady(&run_with(&capture, |options| options.to_ns = Some(500_000_000)), 48);
        assert_eq!(verdict(&capture, "[span.step]\nmax_period = '11ms'", "--to 500ms"), PASS);
    }
}

#[test]
fn a_late_attach_and_an_early_end_give_the_times_of_the_whole_capture() {
    let mut target = PAIRED.start();
    rounds(1500, 10 * MS, sleep, drained(&mut target));
    let capture = target.flush();
    let frames = frames::split(&capture);
    for cut in 1..frames.len() / 3 {
        let part = frames[cut..frames.len() - cut].concat();
        assert!(!warns(&summary(&part), "clock_stops_in_sleep"), "{cut}");
        assert_steady(&run(&part), 40);
    }
}

#[test]
fn a_counter_that_does_not_stop_gains_no_jitter_even_if_it_drifts() {
    let drifting: [fn(usize, u64) -> u64; 3] =
        [|_, ticks| ticks, |_, ticks| ticks + ticks / 20_000, |_, ticks| ticks - ticks / 250];
    for skew in drifting {
        let target = Script { skew, ..PAIRED }.start();
        rounds(2000, MS, advance, || ());
        let capture = target.flush_with_names();
        let run = run(&capture);
        let timer = timing(&run, "timer");
        assert!(timer.jitter_ns.unwrap() < 400, "{:?}", timer.period);
        assert!(timer.period.as_ref().unwrap().mean_ns.abs_diff(1_000_000) < 50);
        assert_eq!(verdict(&capture, "[interrupt.timer]\nmax_jitter = '1us'", ""), PASS);
    }
}

#[test]
fn a_time_that_rests_on_the_reference_proves_only_what_a_tick_cannot_explain() {
    let target = PAIRED.start();
    rounds(500, MS, sleep, || ());
    let capture = target.flush_with_names();
    for (limit, expected) in [
        ("max_jitter = '1us'", INCONCLUSIVE),
        ("max_jitter = '200us'", PASS),
        ("max_period = '1001us'", INCONCLUSIVE),
        ("min_period = '999us'", INCONCLUSIVE),
        ("max_period = '900us'", FAIL),
        ("min_period = '1100us'", FAIL),
        ("min_period = '900us'\nmax_period = '1100us'", PASS),
        // No sleep is inside the handler, so the fine counter alone measures it.
        ("max = '10100ns'", PASS),
        ("max = '9900ns'", FAIL),
    ] {
        assert_eq!(
            verdict(&capture, &format!("[interrupt.timer]\n{limit}"), ""),
            expected,
            "{limit}"
        );
    }
}

#[test]
fn a_coarse_clock_alone_proves_nothing_within_its_tick() {
    let target = Script { hz: 32_768, bytes: 1 << 20, ..SCRIPT }.start();
    for _ in 0..10 {
        drop(span!("short"));
        idle(|| advance(328));
    }
    let capture = target.flush_with_names();
    assert_eq!(verdict(&capture, "[span.short]\nmax = '1us'", ""), INCONCLUSIVE);
    assert_eq!(verdict(&capture, "[span.short]\nmax = '40us'", ""), PASS);
}

#[test]
fn a_coarse_clock_proves_no_load_that_may_lie_between_its_ticks() {
    let target = Script { hz: 32_768, bytes: 1 << 20, ..SCRIPT }.start();
    for _ in 0..100 {
        drop(span!("short"));
        idle(|| advance(4));
    }
    let capture = target.flush_with_names();
    assert_eq!(verdict(&capture, "[core.'core 0']\nmax_load = '5%'", ""), INCONCLUSIVE);
    assert_eq!(verdict(&capture, "[core.'core 0']\nmax_load = '30%'", ""), PASS);
}

#[test]
fn no_heartbeat_vouches_for_a_hang_in_which_the_reference_saw_a_wrap() {
    for (millis, expected) in [(3_000, PASS), (70_000, INCONCLUSIVE)] {
        let target = PAIRED.start();
        rounds(20, 10 * MS, sleep, tracecore::heartbeat);
        let guard = span!("hang");
        advance(millis * MS);
        drop(guard);
        rounds(5, 10 * MS, sleep, tracecore::heartbeat);
        assert_eq!(verdict(&target.flush_with_names(), "[span.hang]\nmax = '5s'", ""), expected);
    }
}

#[test]
fn a_fine_counter_that_is_dead_or_is_switched_off_is_named() {
    for (live_rounds, code) in [(0, "clock_stuck"), (30, "clock_stopped")] {
        let target = PAIRED.start();
        rounds(live_rounds, 10 * MS, sleep, || ());
        for _ in 0..30 {
            idle(|| sleep(10 * MS));
            let _span = span!("step");
            advance(12 * US);
            miss(0, 12 * US);
        }
        let capture = target.flush_with_names();
        let codes: Vec<_> = summary(&capture).warnings.iter().map(|own| own.code).collect();
        assert_eq!(codes, [code]);
        assert_eq!(verdict(&capture, "[span.step]\nmax = '100us'", ""), INCONCLUSIVE);
    }
}

#[test]
fn no_time_is_negative_though_the_reference_rounds_down() {
    let target = Script { step: 100, ..PAIRED }.start();
    rounds(3, MS, sleep, || ());
    let capture = target.flush();
    assert_eq!(run(&capture).start_ns.min(0), 0);
    assert!(events(&capture).iter().all(|event| event["ts_ns"].is_u64()));
}

#[test]
fn the_spans_of_a_handler_that_is_not_traced_have_no_invented_period() {
    let target = PAIRED.start();
    for _ in 0..5 {
        idle(|| {
            for _ in 0..10 {
                sleep(MS);
                let _span = span!("unseen handler");
                advance(10 * US);
            }
        });
    }
    let capture = target.flush_with_names();
    assert_eq!(timing(&run(&capture), "unseen handler").period, None);
    for limit in ["min_period = '900us'", "max_period = '1100us'"] {
        let budget = format!("[span.'unseen handler']\n{limit}");
        assert_eq!(verdict(&capture, &budget, ""), INCONCLUSIVE);
    }
}

#[test]
fn the_reference_bounds_a_silence_unless_a_sleep_could_hide_a_wrap() {
    // The counter wraps every 67.1 s.
    for (millis, next_sleep, may_have_wrapped) in
        [(2_000, MS, false), (69_000, MS, true), (2_000, 120_000 * MS, true)]
    {
        let target = PAIRED.start();
        rounds(3, MS, sleep, || ());
        let guard = span!("hang");
        advance(millis * MS);
        drop(guard);
        rounds(1, next_sleep, sleep, || ());
        rounds(3, 120_000 * MS, sleep, || ());
        assert_eq!(warns(&summary(&target.flush()), "clock_may_have_wrapped"), may_have_wrapped);
    }
}
