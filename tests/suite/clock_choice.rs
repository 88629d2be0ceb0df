//! What a reading of the clock costs, and the supervisor's choice between `time` and `cycle`.

use harness::decoding::{run, span, stage, summary, warns};
use harness::programs::Recording;
use harness::target::{SCRIPT, Script, advance, switch_clock_off};
use tracecore::clock::ClockSpec;
use tracecore::{instant, post_mortem};
use tracehost::{Format, Run, Summary};
use xtask::board::Board;
use xtask::examples::{self, Example};

/// An instruction takes a nanosecond, so the example's span takes 2 ms.
fn under_opensbi(board: Board, features: &'static str) -> Summary {
    let example = Example { board, features, ..examples::find("riscv64-clock").unwrap() };
    let (summary, _) = Recording::of_example(example).decode(Format::Json);
    assert_is_2_ms(&summary.runs[0]);
    summary
}

fn assert_is_2_ms(run: &Run) {
    let measured = span(run, "2,000,000 instructions").total_ns;
    assert!(measured.abs_diff(2_000_000) < 20_000, "{measured}");
}

fn printed(run: &Run, label: &str) -> u64 {
    run.console.iter().find_map(|line| line.strip_prefix(label)).unwrap().parse().unwrap()
}

fn slow_clock(summary: &Summary) -> &str {
    &summary.warnings.iter().find(|warning| warning.code == "slow_clock").unwrap().message
}

#[test]
fn where_opensbi_emulates_time_an_event_takes_no_trap_and_times_are_right() {
    for features in ["", "overwrite"] {
        let summary = under_opensbi(Board::SIFIVE_U, features);
        let (run, clock) = (&summary.runs[0], summary.runs[0].clock.as_ref().unwrap());
        assert!(clock.name == "cycle" && clock.reason.as_ref().unwrap().contains("emulates"));
        // OpenSBI's trap alone takes over 300 instructions.
        assert!(printed(run, "instructions an event: ") < 150 && clock.reading_ns.unwrap() < 30.0);
        assert!(printed(run, "ticks in 2 ms: ").abs_diff(2_000_000) < 20_000);
        // The flight recorder's few slots may no longer hold the one sleep.
        let is_expected = |code| code == "no_idle" && features == "overwrite";
        assert!(summary.warnings.iter().all(|own| is_expected(own.code)), "{:?}", summary.warnings);
    }
}

#[test]
fn where_time_is_a_register_it_is_chosen() {
    let summary = under_opensbi(Board::RISCV64_SBI, "");
    let clock = summary.runs[0].clock.as_ref().unwrap();
    assert_eq!((clock.name.as_str(), clock.hz, &summary.warnings[..]), ("time", 1e7, &[][..]));
    assert_eq!(clock.reason.as_deref(), Some("reading it takes no trap"));
}

#[test]
fn an_emulated_time_gets_a_warning_with_its_cost_and_the_cure() {
    let summary = under_opensbi(Board::SIFIVE_U, "time");
    let run = &summary.runs[0];
    let reading = run.clock.as_ref().unwrap().reading_ns.unwrap();
    let event = printed(run, "instructions an event: ") as f64;
    assert!(event > 300.0 && (event - reading).abs() < 60.0, "{event} and {reading}");
    assert!(slow_clock(&summary).contains(&format!("takes {} ns", reading.round())));
    assert!(slow_clock(&summary).contains("`UnderSbi`") && !summary.inconclusive);
}

#[test]
fn stages_in_c_on_mtime_sbi_and_time_share_one_timeline_whether_or_not_cycle_is_allowed() {
    for (first_stage, traps) in [("monitor", 0), ("strict-monitor", 100), ("paired-monitor", 0)] {
        let example = examples::find("riscv64-stages").unwrap();
        let (summary, events) =
            Recording::of_example(Example { first_stage: Some(first_stage), ..example }).events();
        let [run] = &summary.runs[..] else { panic!("more than one run") };
        let counter = |name: &str| {
            events.iter().find(|event| event["name"] == name).unwrap()["args"]["value"]
                .as_i64()
                .unwrap()
        };
        // An event that opens a page reads the clock again.
        assert!((traps..=traps + traps / 30).contains(&counter("traps in 100 events")));
        assert_is_2_ms(run);

        // A tick of `time` is 100 ns.
        let [monitor, loader, payload] =
            ["monitor", "loader", "payload"].map(|own| stage(run, own));
        let end = loader.start_ns + loader.duration_ns as i64;
        assert!(loader.start_ns.abs_diff(100 * counter("loader began")) < 1000, "{loader:?}");
        assert!(end.abs_diff(100 * counter("loader ends")) < 5000, "{loader:?}");
        assert!(loader.gap_before_ns < 5000 && payload.gap_before_ns < 5000, "{:#?}", run.stages);
        assert!((1_000_000..1_050_000).contains(&monitor.duration_ns), "{monitor:?}");
        assert!((3_000_000..3_100_000).contains(&payload.duration_ns), "{payload:?}");
        assert!(
            slow_clock(&summary).contains("CLOCK sbi") && !summary.inconclusive,
            "{:?}",
            summary.warnings
        );
    }
}

#[test]
fn a_stage_on_a_shared_counter_refuses_a_trace_that_was_stamped_with_mcycle_alone() {
    let example = examples::find("riscv64-stages").unwrap();
    let example = Example { first_stage: Some("unpaired-monitor"), ..example };
    let error = example.run_in(Recording::empty().folder.path()).err().unwrap().to_string();
    // The loader exits with 10 more than TRACECORE_OTHER_CLOCK.
    assert!(error.contains("exit status: 13"), "{error}");
}

#[test]
fn the_cost_of_a_reading_outlives_a_flight_recorders_oldest_events() {
    let _target = Script { step: 700, bytes: 512, overwrites: true, ..SCRIPT }.start();
    (0..1000).for_each(|_| instant!("event"));
    let mut capture = Vec::new();
    let Ok(()) = post_mortem::dump(&mut capture);
    let summary = summary(&capture);
    assert_eq!(summary.runs[0].clock.as_ref().unwrap().reading_ns, Some(700.0));
    assert!(slow_clock(&summary).contains("700 ns") && summary.runs[0].loss.overwritten > 0);
}

#[test]
fn a_cycle_counter_that_is_switched_off_midway_is_named_without_a_heartbeat() {
    let stops_at_10_000: fn(usize, u64) -> u64 = |_, ticks| ticks.min(10_000);
    // A counter that is slower than its readings may well give many events one tick.
    let coarse: fn(usize, u64) -> u64 = |_, ticks| ticks / 100;
    for (skew, is_named) in [(stops_at_10_000, true), (SCRIPT.skew, false), (coarse, false)] {
        let target = Script { step: 3, describe: ClockSpec::per_core, skew, ..SCRIPT }.start();
        for _ in 0..10 {
            advance(2000);
            (0..5).for_each(|_| instant!("event"));
        }
        assert_eq!(warns(&summary(&target.flush()), "clock_stopped"), is_named);
    }
}

#[test]
fn a_pair_notices_that_the_fine_counter_has_stopped() {
    for is_off in [false, true] {
        let target = Script { reference: Some((32_768, 24)), ..SCRIPT }.start();
        instant!("before");
        advance(1_000_000);
        instant!("after");
        if is_off {
            switch_clock_off();
        }
        tracecore::pair_clocks();
        assert_eq!(warns(&summary(&target.image()), "clock_stopped"), is_off);
    }
}

#[test]
fn a_freeze_tells_how_long_the_silence_before_it_lasted() {
    let target = Script { overwrites: true, bytes: 4096, ..SCRIPT }.start();
    instant!("last sign of life");
    advance(800_000_000);
    post_mortem::freeze();
    advance(100_000_000);
    post_mortem::freeze();
    assert_eq!(run(&target.image()).duration_ns, 800_000_000);
}

#[test]
fn the_c_library_explains_a_clock_that_it_cannot_build() {
    let folder = tempfile::tempdir().unwrap();
    let build = |options: &str| {
        let options: Vec<_> = options.split(' ').map(|own| own.split_once('=').unwrap()).collect();
        xtask::c::build_library(Board::RISCV64.target, &options, &folder.path().join("archive"))
    };
    for (options, advice) in [
        ("CLOCK=mtime", "needs CLOCK_ADDRESS"),
        ("CLOCK=systick", "riscv64gc-unknown-none-elf does not have"),
        ("CLOCK=time CLOCK_BITS=32", "has its own width"),
        ("CLOCK=cycle REFERENCE=time", "Add REFERENCE_HZ"),
        ("CLOCK=time REFERENCE=cycle", "that all cores share"),
    ] {
        let error = build(options).unwrap_err().to_string();
        assert!(error.contains(advice), "{options}: {error}");
    }
}
