//! Narrow counters, and what sleep does to a clock. A time is right, or it is withheld.

use crate::verdicts::{FAIL, INCONCLUSIVE, PASS, verdict};
use harness::decoding::{events, run, span, summary, times_of, timing, warns};
use harness::target::{SCRIPT, Script, advance, on_core, sleep};
use tracecore::clock::ClockSpec;
use tracecore::post_mortem::{Fault, record_fault};
use tracecore::{Flow, heartbeat, idle, idle_begin, instant, interrupt, span, task_switch};

const MS: u64 = 1_000_000;
const TICKS_A_MS: u64 = 64_000;
/// It wraps every 262 ms.
const NARROW: Script = Script { hz: 64_000_000, period: Some(1 << 24), bytes: 1 << 20, ..SCRIPT };
const SLEEPY: Script =
    Script { hz: 64_000_000, describe: ClockSpec::stops_in_sleep, bytes: 1 << 20, ..SCRIPT };
/// An RTC that wraps every 512 s.
const RTC: Option<(u64, u32)> = Some((32_768, 24));

#[test]
fn an_overrun_by_a_wrap_fails_with_a_heartbeat_and_is_no_pass_without() {
    for (has_heartbeat, longest, expected) in
        [(true, 1, PASS), (true, 263, FAIL), (false, 263, INCONCLUSIVE)]
    {
        let target = NARROW.start();
        for millis in [1, longest, 1] {
            let guard = span!("control");
            for _ in 0..millis {
                advance(TICKS_A_MS);
                if has_heartbeat {
                    heartbeat();
                }
            }
            drop(guard);
            idle(|| advance(TICKS_A_MS));
        }
        let capture = target.flush_with_names();
        assert_eq!(warns(&summary(&capture), "clock_may_have_wrapped"), !has_heartbeat);
        assert_eq!(verdict(&capture, "[span.control]\nmax = '2ms'", ""), expected);
    }
}

#[test]
fn a_steady_traced_interrupt_vouches_for_the_wraps_too() {
    let target = NARROW.start();
    for _ in 0..1000 {
        drop(interrupt!("tick"));
        idle(|| advance(TICKS_A_MS));
    }
    assert_eq!(summary(&target.flush()).warnings, []);
}

/// A 32-bit counter at `megahertz`. `control` takes 100 us, but once `hang_ms`, and then the core sleeps `nap_ms`.
fn without_heartbeat(megahertz: u64, hang_ms: u64, nap_ms: u64) -> Vec<u8> {
    let target = Script { hz: megahertz * 1_000_000, bytes: 1 << 20, ..SCRIPT }.start();
    for round in 0..10 {
        let guard = span!("control");
        advance(megahertz * (100 + if round == 5 { hang_ms * 1000 } else { 0 }));
        drop(guard);
        idle(|| {
            advance(megahertz * nap_ms * 1000);
            drop(interrupt!("wake"));
        });
    }
    target.flush_with_names()
}

#[test]
fn with_no_heartbeat_only_a_silence_that_is_a_tiny_part_of_the_period_is_trusted() {
    for (megahertz, hang_ms, nap_ms, expected) in [
        (168, 0, 10, PASS),
        (1000, 0, 10, PASS),
        // It reads as 435 ms.
        (168, 26_000, 10, INCONCLUSIVE),
        // These read as 52.9 s and as 2.9 s, and the handler that ends each seems steady.
        (64, 0, 120_000, INCONCLUSIVE),
        (64, 0, 70_000, INCONCLUSIVE),
        // A wrap can only have made it longer.
        (168, 600, 10, FAIL),
    ] {
        let capture = without_heartbeat(megahertz, hang_ms, nap_ms);
        assert_eq!(warns(&summary(&capture), "clock_may_have_wrapped"), expected != PASS);
        assert_eq!(verdict(&capture, "[span.control]\nmax = '500ms'", ""), expected, "{hang_ms}");
    }
}

#[test]
fn a_steady_interrupt_that_is_too_rare_vouches_for_nothing() {
    let target = NARROW.start();
    for _ in 0..100 {
        drop(interrupt!("tick"));
        idle(|| advance(300 * TICKS_A_MS));
    }
    assert!(warns(&summary(&target.flush()), "clock_may_have_wrapped"));
}

#[test]
fn a_sleep_that_may_have_outlasted_the_reference_needs_a_heartbeat() {
    let target = Script { reference: RTC, ..SLEEPY }.start();
    idle(|| sleep(600_000 * TICKS_A_MS));
    assert!(warns(&summary(&target.flush()), "clock_may_have_wrapped"));
}

#[test]
fn a_core_that_starts_late_on_a_shared_narrow_timer_has_the_same_time() {
    let target = Script { cores: 2, ..NARROW }.start();
    for _ in 0..10 {
        advance(100 * TICKS_A_MS);
        instant!("early");
    }
    on_core(1);
    tracecore::start_core();
    instant!("late");
    // One core's heartbeat serves both.
    on_core(0);
    for _ in 0..10 {
        advance(100 * TICKS_A_MS);
        heartbeat();
    }
    on_core(1);
    instant!("late");
    assert_eq!(times_of(&events(&target.flush()), "late"), [1000 * MS, 2000 * MS]);
}

#[test]
fn three_ticks_back_are_never_a_period() {
    for boundary in [1 << 22, 1 << 23, 1 << 24, 12_345] {
        let target = Script { first: Some(boundary - 1000), ..NARROW }.start();
        advance(1001);
        let guard = span!("short");
        advance(3u64.wrapping_neg());
        instant!("back");
        advance(67);
        drop(guard);
        let run = run(&target.flush());
        assert_eq!((span(&run, "short").max_ns, run.duration_ns / 1000), (1000, 16), "{boundary}");
    }
}

#[test]
fn a_run_goes_on_past_the_targets_count_of_wraps() {
    const PERIOD: u64 = 1 << 16;
    let mut target = Script { hz: 64_000_000, period: Some(PERIOD), ..SCRIPT }.start();
    for _ in 0..20 {
        // As if heartbeats had seen 2^26 wraps. The ring's third word counts them from its bit 3.
        let mut image = target.image();
        image[11] = image[11].wrapping_add(1 << 5);
        target.load(&image);
        advance(PERIOD / 2);
        instant!("later");
        advance(PERIOD / 2);
        heartbeat();
        target.drain();
    }
    let times = times_of(&events(&target.flush()), "later");
    let ticks = |round: u64| round * ((1 << 26) + 1) * PERIOD - PERIOD / 2;
    assert_eq!(times, (1..=20).map(|round| ticks(round) * 125 / 8).collect::<Vec<_>>());
}

/// 110 us of `control` every 10 ms, with `nap` in between. One period lasts `longest` ms.
fn sleepy_loop(script: Script, longest: u64, nap: fn(u64)) -> Vec<u8> {
    let target = script.start();
    for round in 0..20 {
        let guard = span!("control");
        advance(110 * 64);
        drop(guard);
        nap(if round == 10 { longest } else { 10 } * TICKS_A_MS - 110 * 64);
    }
    target.flush_with_names()
}

const ELEVEN_MS: &str = "[span.control]\nmax_period = '11ms'";

#[test]
fn a_paired_clock_measures_a_sleep_however_it_ends() {
    let by_a_switch: fn(u64) = |ticks| {
        task_switch(2);
        idle_begin();
        sleep(ticks);
        task_switch(1);
    };
    let with_handlers_inside: fn(u64) = |ticks| {
        idle(|| {
            for part in [ticks / 4, ticks - ticks / 4] {
                sleep(part);
                drop(interrupt!("wake"));
            }
        })
    };
    for nap in [by_a_switch, with_handlers_inside] {
        let paired = Script { reference: RTC, ..SLEEPY };
        let capture = sleepy_loop(paired, 10, nap);
        let period = timing(&run(&capture), "control").period.clone().unwrap();
        let errors = [period.min_ns, period.max_ns].map(|own| own.abs_diff(10 * MS));
        assert!(period.count == 19 && errors.iter().all(|&own| own < 62_000), "{period:?}");
        assert_eq!(verdict(&capture, ELEVEN_MS, ""), PASS);
        assert_eq!(verdict(&sleepy_loop(paired, 500, nap), ELEVEN_MS, ""), FAIL);
    }
}

#[test]
fn with_no_pairs_nothing_that_lasted_through_a_sleep_is_measured() {
    let undeclared = Script { describe: |spec| spec, ..SLEEPY };
    for script in [SLEEPY, undeclared] {
        let capture = sleepy_loop(script, 500, |ticks| idle(|| sleep(ticks)));
        assert!(warns(&summary(&capture), "clock_stops_in_sleep"));
        assert!(timing(&run(&capture), "control").period.is_none());
        assert_eq!(verdict(&capture, ELEVEN_MS, ""), INCONCLUSIVE);
        assert_eq!(verdict(&capture, "[span.control]\nmax = '120us'", ""), PASS);
    }
    let running = sleepy_loop(undeclared, 10, |ticks| idle(|| advance(ticks)));
    assert_eq!(verdict(&running, ELEVEN_MS, ""), PASS);
}

#[test]
fn a_flight_recorder_keeps_the_wraps_of_its_reference() {
    let target = Script { reference: RTC, overwrites: true, bytes: 4096, ..SLEEPY }.start();
    for _ in 0..700 {
        idle(|| sleep(1000 * TICKS_A_MS));
    }
    record_fault(Fault::riscv(5, 0, 0));
    let fault = events(&target.image()).into_iter().find(|event| event["kind"] == "fault");
    assert_eq!(fault.unwrap()["ts_ns"], 700_000 * MS);
}

#[test]
fn a_sleep_that_outlasts_the_reference_is_whole_with_a_heartbeat() {
    let target = Script { reference: RTC, ..SLEEPY }.start();
    idle(|| {
        for _ in 0..12 {
            sleep(100_000 * TICKS_A_MS);
            heartbeat();
        }
    });
    instant!("awake");
    assert_eq!(times_of(&events(&target.flush()), "awake"), [1_200_000 * MS]);
}

#[test]
fn a_flow_between_cores_whose_counters_differ_is_judged_only_once_they_are_aligned() {
    let cases = [(None, 5, INCONCLUSIVE), (RTC, 5, FAIL), (RTC, 0, PASS)];
    for (reference, millis, expected) in cases {
        let skew = |core, ticks: u64| ticks.wrapping_sub(core as u64 * 4_900_000);
        let describe = ClockSpec::per_core;
        let target = Script { cores: 2, skew, describe, reference, ..SCRIPT }.start();
        on_core(1);
        tracecore::start_core();
        for id in 0..5 {
            on_core(0);
            instant!("sent", Flow::start(id));
            advance(millis * MS + 1000);
            on_core(1);
            instant!("got", Flow::end(id));
            idle(|| advance(MS));
        }
        let budget = "[flow.got]\nmax_latency = '1ms'";
        assert_eq!(verdict(&target.flush_with_names(), budget, ""), expected, "{reference:?}");
    }
}
