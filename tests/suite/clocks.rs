//! Counters that stop, change their rate or differ between cores.

use harness::decoding::{
    decode, events, load, options, run, run_time, span, summary, times_of, warns,
};
use harness::frames;
use harness::target::{SCRIPT, Script, advance, clock_starts, on_core, sleep, switch_clock_off};
use std::cell::Cell;
use tracecore::clock::{Clock, ClockSpec, Rate};
use tracecore::{Flow, idle, instant, interrupt, span, task_switch};
use tracehost::Format;

const MS: u64 = 1_000_000;

/// Ten times 10 ms of work and 90 ms of sleep, on a 64 MHz counter that stops in sleep.
fn work_and_sleep(reference: Option<(u64, u32)>) -> Vec<u8> {
    let target =
        Script { hz: 64_000_000, describe: ClockSpec::stops_in_sleep, reference, ..SCRIPT }.start();
    for _ in 0..10 {
        {
            let _span = span!("work");
            advance(9 * 64_000);
        }
        idle(|| {
            sleep(90 * 64_000);
            let _interrupt = interrupt!("wake");
            tracecore::heartbeat();
            advance(64_000);
        });
    }
    target.flush()
}

#[test]
fn alone_a_counter_that_stops_in_sleep_labels_its_load() {
    assert!(warns(&summary(&work_and_sleep(None)), "clock_stops_in_sleep"));
}

#[test]
fn paired_with_a_slow_narrow_clock_it_gives_the_true_load_and_exact_durations() {
    let capture = work_and_sleep(Some((32_768, 12)));
    let summary = summary(&capture);
    let run = &summary.runs[0];
    let [busy, idle, _] = load(run, 0);
    assert_eq!((busy, run_time(run, "wake"), &summary.warnings[..]), (100 * MS, 10 * MS, &[][..]));
    assert_eq!((span(run, "work").min_ns, span(run, "work").max_ns), (9 * MS, 9 * MS));
    let uncertainty = run.clock.as_ref().unwrap().uncertainty_ns.unwrap();
    assert!(
        uncertainty < 62_000 && idle.abs_diff(900 * MS) <= uncertainty,
        "idle {idle}, within {uncertainty}"
    );
    let wakes = times_of(&events(&capture), "wake");
    assert!(
        wakes[0].abs_diff(99 * MS) <= uncertainty,
        "the sleep comes before the handler: {wakes:?}"
    );
}

#[test]
fn a_counter_that_is_switched_off_in_mid_run_is_reported() {
    let mut target = SCRIPT.start();
    advance(1000);
    target.drain();
    switch_clock_off();
    target.drain();
    drop(span!("too short"));
    let summary = summary(&target.flush());
    assert!(warns(&summary, "clock_stopped") && summary.inconclusive);
}

/// One span of 1 ms at 16 MHz and 1 ms at 64 MHz, and a later one of 1 ms.
fn speed_up(flood: u32) -> Vec<u8> {
    let mut target = Script { hz: 16_000_000, ..SCRIPT }.start();
    let across = span!("across");
    advance(16_000);
    target.send_all();
    (0..flood).for_each(|_| instant!("flood"));
    tracecore::set_rate(Rate::hz(64_000_000));
    advance(64_000);
    drop(across);
    target.send_all();
    {
        let _span = span!("after");
        advance(64_000);
    }
    target.flush()
}

#[test]
fn a_change_of_rate_inside_a_span_converts_piecewise() {
    assert_eq!(times_of(&events(&speed_up(0)), "across"), [0, 2 * MS]);
}

#[test]
fn a_change_of_rate_whose_record_is_dropped_or_lost_still_gives_the_right_times() {
    assert_eq!(times_of(&events(&speed_up(1000)), "after"), [2 * MS, 3 * MS]);
    let whole = speed_up(0);
    let frames = frames::split(&whole);
    let change = frames
        .iter()
        .position(|frame| frames::checkpoints(frame).iter().any(|own| own.generation == 2))
        .unwrap();
    let without_change = [&frames[..change], &frames[change + 1..]].concat().concat();
    assert_eq!(run(&without_change).duration_ns, 3 * MS);
}

#[test]
fn a_lost_change_of_rate_is_repeated_before_the_run_closes() {
    let mut target = Script { hz: 16_000_000, ..SCRIPT }.start();
    advance(16_000);
    tracecore::set_rate(Rate::hz(64_000_000));
    for _ in 0..1000 {
        {
            let _span = span!("after");
            advance(64);
        }
        target.drain();
    }
    let sent = frames::without_site_names(&target.sent);
    let mut frames = frames::split(&sent);
    frames.remove(
        frames
            .iter()
            .position(|frame| frames::checkpoints(frame).iter().any(|own| own.generation == 2))
            .unwrap(),
    );
    let capture = frames.concat();
    let (run, times) = (run(&capture), times_of(&events(&capture), "after"));
    let after = span(&run, "after");
    assert!(!run.closed && run.loss.in_transit > 0 && after.count > 900);
    assert_eq!((after.min_ns, after.max_ns), (1000, 1000));
    let edges_until_last = run.events + run.loss.in_transit;
    assert_eq!(times.last(), Some(&(MS + edges_until_last / 2 * 1000)));
}

#[test]
fn each_core_starts_its_clock_once() {
    let _target = Script { cores: 2, ..SCRIPT }.power_on();
    assert_eq!(clock_starts(), 0);
    tracecore::start();
    tracecore::start();
    assert_eq!(clock_starts(), 1);
    on_core(1);
    tracecore::start_core();
    assert_eq!(clock_starts(), 2);
}

#[test]
fn a_deadline_from_before_the_start_does_not_fire() {
    let target = Script { overwrites: true, ..SCRIPT }.power_on();
    let deadline = tracecore::post_mortem::Deadline::new(1000, 0);
    tracecore::start();
    drop(deadline);
    instant!("not frozen");
    assert_eq!(times_of(&events(&target.image()), "not frozen"), [0]);
}

#[test]
fn the_user_can_replace_every_rate() {
    let mut options = options();
    options.clock_hz = Some(8_000_000);
    let (summary, _) = decode([&speed_up(0)[..]], options, Format::Json).unwrap();
    assert_eq!((span(&summary.runs[0], "across").total_ns, summary.inconclusive), (10 * MS, false));
}

#[test]
fn a_rate_that_is_learned_late_holds_from_the_start() {
    let mut target = Script { hz: 0, ..SCRIPT }.start();
    for _ in 0..200 {
        let _span = span!("early");
        advance(4);
        target.drain();
    }
    assert!(
        decode([&target.sent[..]], options(), Format::Json)
            .unwrap_err()
            .to_string()
            .contains("set_rate")
    );
    tracecore::set_rate(Rate::ratio(4_000_000, 3));
    assert_eq!(span(&run(&target.flush_with_names()), "early").total_ns, 200 * 3000);
}

/// Every millisecond, core 0 causes something on core 1 100 ns later, and a task moves over.
fn two_cores(script: Script) -> Vec<u8> {
    let target = Script {
        cores: 2,
        bytes: 1 << 20,
        describe: ClockSpec::per_core,
        first: Some(1 << 20),
        ..script
    }
    .start();
    on_core(1);
    tracecore::start_core();
    for id in 0..500 {
        advance(MS - 200);
        on_core(0);
        task_switch(1);
        let moving = span!("moving");
        instant!("cause", Flow::start(id));
        task_switch(0);
        tracecore::pair_clocks();
        advance(100);
        on_core(1);
        task_switch(1);
        instant!("effect", Flow::end(id));
        drop(moving);
        advance(100);
        task_switch(0);
        tracecore::pair_clocks();
    }
    target.flush()
}

#[test]
fn unaligned_cores_are_flagged_and_no_duration_is_negative_or_wrapped() {
    let summary = summary(&two_cores(Script {
        skew: |core, ticks| ticks.wrapping_sub(500 * core as u64),
        ..SCRIPT
    }));
    let run = &summary.runs[0];
    assert!(
        warns(&summary, "clock_skew")
            && warns(&summary, "cores_not_aligned")
            && summary.inconclusive
    );
    assert_eq!((run.flows[0].count, run.flows[0].unmeasured, run.flows[0].early_ns), (0, 500, 400));
    assert_eq!(span(run, "moving").count, 0);
}

#[test]
fn pairs_take_out_offset_and_drift() {
    // Core 1 is far ahead, and runs 200 parts in a million fast.
    let skew = |core, ticks| ticks + core as u64 * (3_000_000_000 + ticks / 5000);
    let summary =
        summary(&two_cores(Script { skew, reference: Some((100_000_000, 64)), ..SCRIPT }));
    let run = &summary.runs[0];
    let uncertainty = run.clock.as_ref().unwrap().uncertainty_ns.unwrap();
    assert!(uncertainty <= 50 && !summary.inconclusive, "{uncertainty} ns, {:?}", summary.warnings);
    for nanos in [
        run.flows[0].min_ns,
        run.flows[0].max_ns,
        span(run, "moving").min_ns,
        span(run, "moving").max_ns,
    ] {
        assert!(nanos.abs_diff(100) <= uncertainty, "{nanos} ns for 100");
    }
    assert_eq!(span(run, "moving").count, 500);
}

#[test]
fn a_rate_that_its_reference_contradicts_is_named() {
    let capture = two_cores(Script {
        skew: |_, ticks| ticks * 2,
        reference: Some((100_000_000, 64)),
        ..SCRIPT
    });
    assert!(warns(&summary(&capture), "clock_rate"));
}

#[test]
fn perfetto_draws_each_flow() {
    let capture = two_cores(SCRIPT);
    let exports = [Format::Perfetto, Format::Chrome]
        .map(|format| decode([&capture[..]], options(), format).unwrap().1);
    let query = "select count(*), max(b.ts - a.ts) from flow join slice a on a.id = slice_out join slice b on b.id = slice_in \
        where a.name = 'cause' and b.name = 'effect'";
    let expected = serde_json::json!([[500, 100]]);
    assert_eq!(
        harness::programs::perfetto_rows(&[&exports[0], &exports[1]], query),
        [expected.clone(), expected]
    );
}

/// Each reading of either takes a microsecond.
struct Counter<'a>(&'a Cell<u64>, ClockSpec, fn(u64) -> u64);

impl Clock for Counter<'_> {
    fn spec(&self) -> ClockSpec {
        self.1
    }

    fn read(&self) -> u64 {
        self.2(self.0.replace(self.0.get() + 1))
    }
}

#[test]
fn a_rate_can_be_measured_across_wraps_and_a_dead_clock_gives_none() {
    let micros = Cell::new(0);
    let fast =
        Counter(&micros, ClockSpec::new("", Rate::UNKNOWN).bits(16).counts_down(), |micros| {
            !(micros * 48) & 0xFFFF
        });
    let reference =
        Counter(&micros, ClockSpec::new("", Rate::hz(1_000_000)).period(1000), |micros| {
            micros % 1000
        });
    let dead = Counter(&micros, ClockSpec::new("", Rate::hz(1)), |_| 7);
    assert_eq!(Rate::measure(&fast, &reference, 100_000), Some(Rate::hz(48_000_000)));
    assert_eq!(
        (Rate::measure(&fast, &dead, 10), Rate::measure(&dead, &reference, 10)),
        (None, None)
    );
}

#[test]
fn the_rate_comes_from_a_real_device_tree_and_no_damage_to_it_panics() {
    let folder = tempfile::tempdir().unwrap();
    xtask::setup::require(&[xtask::setup::Tool::QEMU_RISCV]).unwrap();
    let mut qemu = std::process::Command::new("qemu-system-riscv64");
    xtask::process::output(
        qemu.args(["-M", "sifive_u,dumpdtb=tree", "-display", "none", "-nic", "none"])
            .current_dir(&folder),
    )
    .unwrap();
    let mut tree = std::fs::read(folder.path().join("tree")).unwrap();
    tree.truncate(8192);
    assert_eq!(Rate::from_device_tree(&tree), Some(Rate::hz(1_000_000)));
    for offset in 0..2048 {
        assert_eq!(Rate::from_device_tree(&tree[..offset]), None);
        tree[offset] ^= 0xFF;
        Rate::from_device_tree(&tree);
        tree[offset] ^= 0xFF;
    }
}
