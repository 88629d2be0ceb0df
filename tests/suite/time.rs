//! Time stays right across wraps, at any magnitude, with the ring full and with no drain.

use harness::decoding::{events, load, run, span, summary, times_of, warns};
use harness::target::{SCRIPT, Script, advance};
use tracecore::{heartbeat, instant, span};

/// Counters of every shape, each with the ticks in which its count or its stamp comes round.
fn clocks() -> impl Iterator<Item = (Script, u64)> {
    let narrow = [1 << 16, 1 << 24, 1 << 32, 1 << 40, 64_000, (1 << 31) + 1];
    let shapes = narrow
        .map(|period| (Some(period), period))
        .into_iter()
        .chain([(None, 1 << 26), (None, 1 << 32)]);
    shapes.flat_map(|(period, lap)| {
        [false, true].map(|counts_down| (Script { period, counts_down, bytes: 512, ..SCRIPT }, lap))
    })
}

/// Lets 2.5 laps pass, with the heartbeat that a clock with a period needs.
fn wait(script: Script, lap: u64) -> u64 {
    for _ in 0..5 {
        advance(lap / 2);
        if script.period.is_some() {
            heartbeat();
        }
    }
    lap / 2 * 5
}

#[test]
fn a_span_across_the_wrap_has_its_exact_duration() {
    for (script, _) in clocks() {
        let target = script.start();
        advance(40);
        let guard = span!("across");
        advance(250);
        drop(guard);
        assert_eq!(times_of(&events(&target.flush()), "across"), [40, 290]);
    }
}

#[test]
fn time_survives_two_and_a_half_wraps_with_the_drain_stalled() {
    for (script, lap) in clocks() {
        let target = script.start();
        instant!("mark");
        let waited = wait(script, lap);
        instant!("mark");
        assert_eq!(times_of(&events(&target.flush()), "mark"), [0, waited]);
    }
}

#[test]
fn time_survives_two_and_a_half_wraps_with_the_ring_full() {
    for (script, lap) in clocks() {
        let mut target = script.start();
        (0..300).for_each(|_| instant!("filler"));
        let waited = wait(script, lap);
        target.drain();
        instant!("mark");
        let capture = target.flush();
        assert_eq!(times_of(&events(&capture), "mark"), [waited]);
        assert_eq!(load(&run(&capture), 0), [0, 0, waited]);
    }
}

#[test]
fn a_flight_recorder_keeps_time_through_two_and_a_half_wraps_and_tells_its_period() {
    for (script, lap) in clocks() {
        let target = Script { overwrites: true, ..script }.start();
        (0..400).for_each(|_| instant!("filler"));
        instant!("mark");
        let waited = wait(script, lap);
        instant!("mark");
        let image = target.image();
        assert_eq!(times_of(&events(&image), "mark"), [0, waited]);
        let run = run(&image);
        assert!(run.loss.overwritten > 100 && run.clock.unwrap().period == script.period);
    }
}

#[test]
fn a_counter_that_steps_back_holds_time_still_and_is_named() {
    let in_one_slice = clocks().map(|(script, _)| Script { first: Some(0), ..script });
    let over_a_boundary = [Some(1 << 32), None].map(|period| Script {
        period,
        first: Some((1 << 26) - 10),
        ..SCRIPT
    });
    for script in in_one_slice.chain(over_a_boundary) {
        // With a flush after each, the step is also the sum of its packet.
        for flushes in [false, true] {
            let skew = |_, ticks| if ticks == 20 { 9 } else { ticks };
            let mut target = Script { skew, ..script }.start();
            for _ in 0..3 {
                advance(10);
                instant!("mark");
                if flushes {
                    target.send_all();
                }
            }
            let capture = target.flush_with_names();
            assert_eq!(times_of(&events(&capture), "mark"), [10, 10, 30], "{:?}", script.period);
            // Where it would look like a wrap, the recorder holds time still itself.
            let is_held = script.first != Some(0) && script.period.is_some();
            assert_eq!(warns(&summary(&capture), "clock_backwards"), !is_held);
        }
    }
}

#[test]
fn a_counter_that_is_in_another_era_at_each_reading_holds_up_no_writer() {
    for overwrites in [false, true] {
        let target = Script { period: Some(256), step: 70, overwrites, ..SCRIPT }.start();
        (0..20).for_each(|_| instant!("mark"));
        let run = run(&target.image());
        assert_eq!((run.events, run.loss), (20, Default::default()));
    }
}

#[test]
fn events_keep_the_time_without_a_heartbeat_even_when_dropped() {
    for (script, lap) in clocks() {
        let mut target = script.start();
        for _ in 0..200 {
            advance(lap / 3);
            instant!("beat");
        }
        target.drain();
        instant!("mark");
        let capture = target.flush();
        assert!(run(&capture).loss.dropped > 100);
        let (beats, marks) =
            (times_of(&events(&capture), "beat"), times_of(&events(&capture), "mark"));
        assert!(beats.iter().zip(1..).all(|(&time, count)| time == lap / 3 * count), "{beats:?}");
        assert_eq!(marks, [lap / 3 * 200]);
    }
}

#[test]
fn large_counts_convert_without_overflow_or_summed_rounding() {
    for first in [1 << 35, 1 << 48, 1 << 63] {
        let target =
            Script { hz: 48_000_000, period: None, first: Some(first), bytes: 1 << 20, ..SCRIPT }
                .start();
        for _ in 0..3000 {
            advance(1);
            instant!("tick");
        }
        advance((48_000_000 << 12) - 3000);
        instant!("much later");
        let events = events(&target.flush());
        assert!(
            times_of(&events, "tick").iter().zip(1..).all(|(&time, ticks)| time == ticks * 125 / 6)
        );
        assert_eq!(times_of(&events, "much later"), [4_096_000_000_000]);
    }
}

#[test]
fn a_run_whose_product_of_ticks_and_nanoseconds_needs_128_bits_is_exact() {
    let target = Script { hz: 2_999_999_999, period: None, ..SCRIPT }.start();
    let guard = span!("a year");
    advance(2_999_999_999 * 31_536_000);
    drop(guard);
    assert_eq!(span(&run(&target.flush()), "a year").total_ns, 31_536_000_000_000_000);
}

#[test]
fn a_clock_that_never_moves_is_named_and_order_is_kept() {
    let target = SCRIPT.start();
    instant!("first");
    drop(span!("second"));
    let capture = target.flush();
    let summary = summary(&capture);
    assert!(warns(&summary, "clock_stuck") && summary.inconclusive);
    assert_eq!(
        events(&capture).iter().map(|event| event["name"].as_str().unwrap()).collect::<Vec<_>>(),
        ["first", "second", "second"]
    );
    assert!(!harness::decoding::text(&capture, tracehost::Format::Summary).contains("NaN"));
}
