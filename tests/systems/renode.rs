//! Firmware on real HALs, run on Renode's models of the nRF52840, the STM32F407 and the STM32L072.
//!
//! What is expected comes from the firmware's own timers, and from Renode's virtual time and its
//! count of instructions. The firmware is in `tests/chips`.

mod captures;

use captures::{Capture, NRF, START_UP, STM32, bugs_by_gdb, steps_after_a_reset};
use serde_json::{Value, json};

const PASSED: i32 = 0;
const FAILED: i32 = 1;
const INCONCLUSIVE: i32 = 3;

/// A tick of Embassy's clock on the nRF52840 and the STM32L072.
const TICK_NS: f64 = 1e9 / 32_768.0;
/// What Embassy makes of 10 ms there.
const STEP_NS: f64 = 328.0 * TICK_NS;
/// The 6,400 instructions of a variant's step, at 64 MHz.
const WORK_NS: f64 = 100_000.0;

#[track_caller]
fn assert_near(measured: f64, expected: f64, tolerance: f64) {
    assert!((measured - expected).abs() <= tolerance, "{measured} is not {expected} ± {tolerance}");
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn warnings(summary: &Value) -> Vec<&str> {
    let warnings = summary["warnings"].as_array().unwrap().iter();
    warnings.map(|warning| warning["code"].as_str().unwrap()).collect()
}

/// The row called `name` in one of the run's tables.
fn row<'a>(summary: &'a Value, table: &str, name: &str) -> &'a Value {
    let rows = summary["runs"][0][table].as_array().unwrap();
    rows.iter().find(|row| row["name"] == name).unwrap_or_else(|| panic!("no {name} in {rows:#?}"))
}

/// The number that the firmware gave each step, and the time at which it began.
fn steps(capture: &Capture) -> Vec<(u64, f64)> {
    let events = capture.events();
    let begins = events.iter().filter(|event| event["kind"] == "span_begin");
    begins.map(|event| (event["args"]["step"].as_u64().unwrap(), number(&event["ts_ns"]))).collect()
}

/// Asserts that each step is as many periods after the first as its number says, even over a gap.
#[track_caller]
fn assert_on_time(steps: &[(u64, f64)], period_ns: f64, tolerance_ns: f64) {
    let (first, first_ns) = steps[0];
    for &(step, ns) in steps {
        assert_near(ns - first_ns, (step - first) as f64 * period_ns, tolerance_ns);
    }
}

/// Asserts what holds for each ordinary project, whose step comes every `period_ns`.
fn assert_healthy(capture: &Capture, count: usize, period_ns: f64, tolerance_ns: f64) {
    let summary = capture.summary(&format!("--from {}ms", START_UP.as_millis()));
    assert_eq!(warnings(&summary), [""; 0]);
    let steps = steps(capture);
    assert_eq!(steps.len(), count);
    assert_on_time(&steps[1..], period_ns, tolerance_ns);

    // What the core runs after it has stamped `idle_begin`, and before it stamps the interrupt
    // that wakes it, counts as idle. These steps do so little that this is a large part of them.
    let busy_ns = number(&row(&summary, "cores", "core 0")["busy_ns"]);
    let share = busy_ns / capture.awake_ns;
    assert!((0.75..=1.0).contains(&share), "{busy_ns} ns busy of {} awake", capture.awake_ns);
    capture.assert_verdict("span.step = { max = '100us', max_period = '10.2ms' }", "", PASSED);
    capture.assert_verdict("span.step.max_period = '9.8ms'", "", FAILED);
}

#[test]
fn the_readmes_project_has_true_times_and_load() {
    // Each delay starts in the tick in which the last one ended, since waking takes under a tick.
    assert_healthy(&NRF.readme, 31, STEP_NS, TICK_NS);
}

#[test]
fn an_stm32f4_has_true_times_and_load() {
    // Embassy's tick is 1 us here, and reading it takes a few more.
    assert_healthy(&STM32.f4, 30, 10e6, 5_000.0);
}

#[test]
fn an_stm32l0_has_true_times_and_load() {
    // Each of the two times is rounded to a tick.
    assert_healthy(&STM32.l0, 30, STEP_NS, 2.0 * TICK_NS);
}

#[test]
fn rtics_monotonic_is_a_true_clock() {
    let (summary, steps) = (STM32.rtic.summary(""), steps(&STM32.rtic));
    println!("{}", STM32.rtic.text(""));
    assert_eq!((warnings(&summary), steps.len()), (vec![], 30));
    assert_on_time(&steps, 10e6, 50_000.0);
    // Once for its spawn, and once for each delay.
    assert_eq!(row(&summary, "timing", "control")["latency"]["count"], 31);
}

#[test]
fn a_hals_uart_carries_a_stream_in_which_an_async_deadlock_is_named() {
    for capture in [&NRF.deadlock, &STM32.deadlock] {
        let (summary, text) = (capture.summary(""), capture.text(""));
        println!("{text}");
        assert_eq!(warnings(&summary), [""; 0]);
        let [finding] = &summary["runs"][0]["findings"].as_array().unwrap()[..] else { panic!() };
        // The circle closes within 7 ms of the update, which is at 100 ms. The bystander does not make it a new one.
        assert!(finding["code"] == "deadlock" && number(&finding["to_ns"]) < 110e6, "{finding}");
        let bus = row(&summary, "locks", "deadlock::BUS");
        assert!(bus["contended"] == 2 && number(&bus["unfinished_wait_ns"]) > 195e6, "{bus}");
        for part in [
            "logger holds deadlock::BUS and waits for deadlock::FLASH",
            "updater holds deadlock::FLASH and waits for deadlock::BUS",
        ] {
            assert!(text.contains(part), "{part}");
        }
        let counts = |name| {
            ["capacity", "peak", "sends", "receives"].map(|key| &row(&summary, "queues", name)[key])
        };
        assert_eq!(counts("deadlock::SAMPLES"), [2, 2, 90, 90]);
        assert_eq!(counts("deadlock::UPDATE"), [1, 1, 1, 1]);
    }
}

#[test]
fn a_hals_uart_carries_a_crash_from_the_fault_handler() {
    for capture in [&NRF.crash, &STM32.crash] {
        let text = capture.text("");
        assert!(capture.bytes.len() < 8192, "it is not from the UART: {text}");
        assert!(text.contains("undefined instruction") && text.contains("break_down"), "{text}");
        assert_eq!(Vec::from_iter(steps(capture).iter().map(|step| step.0)), [0, 1, 2, 3, 4]);
    }
}

#[test]
fn a_gdb_server_resets_the_chip() {
    assert_eq!(steps_after_a_reset(250), Vec::from_iter(0..250));
}

#[test]
fn a_flight_recorder_shows_the_true_load_wherever_its_ring_begins() {
    for capture in &NRF.flight {
        let summary = capture.summary("");
        assert!(number(&summary["runs"][0]["loss"]["overwritten"]) > 0.0);
        let core = row(&summary, "cores", "core 0");
        let [busy, idle] = ["busy_ns", "idle_ns"].map(|key| number(&core[key]));
        assert!(busy + idle > 300e6, "{core}");
        let true_load = capture.awake_ns / (capture.virtual_ns - START_UP.as_nanos() as f64);
        assert_near(busy / (busy + idle), true_load, true_load / 10.0);

        let steps = steps(capture);
        assert_on_time(&steps, STEP_NS, 2.0 * TICK_NS);
        // Times still count from the start of the run, though its events are gone.
        assert_near(steps[0].1, (steps[0].0 + 1) as f64 * STEP_NS, 500e3);
    }
}

#[test]
fn a_dead_dwt_is_named_and_passes_no_limit() {
    assert!(warnings(&NRF.dead.summary("")).contains(&"clock_stuck"));
    NRF.dead.assert_verdict("span.step.max = '1us'", "", INCONCLUSIVE);
    NRF.dead.assert_verdict("span.step.max = '1s'", "", INCONCLUSIVE);
}

#[test]
fn a_dwt_that_is_switched_off_midway_is_named_and_passes_no_limit() {
    assert!(warnings(&NRF.switched_off.summary("")).contains(&"clock_stopped"));
    NRF.switched_off.assert_verdict("span.step.max = '1s'", "", INCONCLUSIVE);
}

#[test]
fn pairing_adds_no_jitter_where_the_dwt_never_stops() {
    let summary = NRF.timer_never_stops.summary("");
    let timer = row(&summary, "timing", "TIMER0");
    assert_eq!(timer["period"]["count"], 99);
    assert_near(number(&timer["period"]["mean_ns"]), 1e6, 100.0);
    // Most entries begin a new slice of time, and are stamped a microsecond later than the others.
    // Pairing would add 30.
    assert!(number(&timer["jitter_ns"]) < 3000.0, "{timer}");
    NRF.timer_never_stops.assert_verdict("interrupt.TIMER0.max_jitter = '3us'", "", PASSED);
}

#[test]
fn a_limit_within_a_tick_of_a_period_that_spans_a_sleep_is_inconclusive() {
    // Each period is truly 1 ms, but the sleep in it is known only to a tick of 30.5 us.
    for (limit, verdict) in [
        ("max_jitter = '1us'", INCONCLUSIVE),
        ("max_period = '1001us'", INCONCLUSIVE),
        ("min_period = '999us'", INCONCLUSIVE),
        ("max_period = '1100us'", PASSED),
        ("min_period = '900us'", PASSED),
        ("max_period = '900us'", FAILED),
        ("min_period = '1100us'", FAILED),
    ] {
        NRF.timer_stops.assert_verdict(&format!("interrupt.TIMER0.{limit}"), "", verdict);
    }
}

/// Asserts that the summary has at least `count` periods of the stream's step, and that all are right.
#[track_caller]
fn assert_periods(summary: &Value, count: u64) {
    let step = row(summary, "timing", "step");
    assert!(step["period"]["count"].as_u64() >= Some(count), "{step}");
    for key in ["min_ns", "max_ns"] {
        assert_near(number(&step["period"][key]), STEP_NS, TICK_NS);
        assert_near(number(&step["response"][key]), WORK_NS, WORK_NS / 10.0);
    }
}

const STREAM_BUDGET: &str = "span.step = { min_period = '9.9ms', max_period = '10.1ms' }";

#[test]
fn periods_are_right_before_and_after_an_overflow() {
    let stream = &NRF.stream;
    assert_eq!(warnings(&stream.summary("")), ["dropped"]);
    let is_overflow = |event: &&Value| event["name"] == "dropped on the target";
    assert_eq!(stream.events().iter().filter(is_overflow).count(), 1);
    let steps = steps(stream);
    assert_eq!([steps[0].0, steps[steps.len() - 1].0], [0, 149]);
    assert_on_time(&steps, STEP_NS, TICK_NS);

    // The ring fills after 510 ms, and is drained again at 811 ms.
    assert_periods(&stream.summary("--to 505ms"), 49);
    assert_periods(&stream.summary("--from 825ms"), 67);
    stream.assert_verdict(STREAM_BUDGET, "--to 505ms", PASSED);
    stream.assert_verdict(STREAM_BUDGET, "--from 825ms", PASSED);
    stream.assert_verdict(STREAM_BUDGET, "", INCONCLUSIVE);
}

#[test]
fn the_async_drain_keeps_up_with_interrupts_and_leaves_an_idle_program_asleep() {
    let [early, late] = &NRF.asynchronous;
    let summary = late.summary("");
    assert_eq!(warnings(&summary), ["not_closed"]);
    assert_eq!(row(&summary, "timing", "TIMER0")["response"]["count"], 300);

    let seconds = (late.virtual_ns - early.virtual_ns) / 1e9;
    let bytes_a_second = (late.bytes.len() - early.bytes.len()) as f64 / seconds;
    let is_later = |event: &&Value| number(&event["ts_ns"]) > early.virtual_ns;
    let events = late.events();
    let sleeps =
        events.iter().filter(is_later).filter(|event| event["kind"] == "idle_begin").count();
    println!("{bytes_a_second} bytes a second, and {sleeps} sleeps in {seconds} s");
    assert!((20.0..200.0).contains(&bytes_a_second) && (3..=12).contains(&sleeps));
}

#[test]
fn a_late_attach_has_the_right_times() {
    // The first cut is before the overflow, and the second is after it.
    for (tenths, count) in [(1, 100), (6, 40)] {
        let mut late = NRF.stream.clone();
        late.bytes.drain(..late.bytes.len() * tenths / 10);
        let summary = late.summary("");
        assert!(warnings(&summary).contains(&"late_start"));
        assert_periods(&summary, count);
        let steps = steps(&late);
        assert_on_time(&steps, STEP_NS, TICK_NS);
        assert_near(steps[0].1, (steps[0].0 + 1) as f64 * STEP_NS, 500e3);
    }
}

#[test]
fn a_dump_taken_while_a_task_spins_passes_no_limit() {
    assert!(warnings(&NRF.spinning.summary("")).contains(&"ends_in_work"));
    NRF.spinning.assert_verdict("span.step.max = '100ms'", "", INCONCLUSIVE);
    // The second name is that of a budget for the last release.
    for name in ["main", "main task"] {
        NRF.spinning.assert_verdict(&format!("task.'{name}'.max = '100ms'"), "", INCONCLUSIVE);
    }
}

#[test]
fn a_hang_that_a_watchdog_froze_fails_its_limit() {
    let summary = NRF.frozen.summary("");
    assert!(!warnings(&summary).contains(&"ends_in_work"));
    // It spins from the tenth step until the timer fires, at 300 ms.
    let spun_ns = number(&row(&summary, "timing", "step")["response"]["unfinished_ns"]);
    assert_near(spun_ns, 300e6 - 10.0 * STEP_NS, 200e3);
    NRF.frozen.assert_verdict("span.step.max = '100ms'", "", FAILED);
}

/// Asserts that each task is at the line that has its name in a comment, and that each bug is plain.
fn assert_bugs_are_plain(capture: &Capture) {
    let source = include_str!("../chips/nrf52840-variants/src/bin/bugs.rs");
    let summary = capture.summary("");
    println!("{}", capture.text(""));
    for (name, on, behind, holds) in [
        ("logger", "mutex::lock on FLASH", Some("updater"), &["BUS"][..]),
        ("updater", "mutex::lock on BUS", Some("logger"), &["FLASH"]),
        ("sensor", "signal::wait on CALIBRATED", None, &[]),
        ("filter", "bugs::next_sample", None, &[]),
        ("display", "bugs::next_sample", None, &[]),
        ("main", "timer::next", None, &[]),
    ] {
        let task = row(&summary, "at_end", name);
        let line = 1 + source.lines().position(|own| own.ends_with(&format!("// {name}"))).unwrap();
        assert!(task["source"].as_str().unwrap().ends_with(&format!("bugs.rs:{line}")), "{task}");
        let stated = ["state", "on", "behind", "holds", "has_lost_waker"].map(|key| &task[key]);
        assert_eq!(json!(stated), json!(["blocked", on, behind, holds, name == "filter"]));
    }
    // The second of two tasks has the lock, which is a static inside their function.
    let [tuner, other] = ["tuner", "tuner+0x38"].map(|name| row(&summary, "at_end", name));
    assert_eq!([&tuner["holds"], &tuner["has_lost_waker"]], [&json!([]), &json!(false)]);
    assert_eq!(
        [&tuner["behind"], &other["holds"]],
        [&json!("tuner+0x38"), &json!(["tuner::GAIN"])]
    );
    let functions = row(&summary, "at_end", "logger")["awaits"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(functions.map(|own| &own["function"])), ["logger", "store"]);
}

#[test]
fn a_dump_shows_an_async_deadlock_a_signal_that_never_comes_and_a_lost_waker() {
    assert_bugs_are_plain(&NRF.bugs);
}

#[test]
fn a_gdb_server_shows_them_too() {
    assert_bugs_are_plain(&bugs_by_gdb());
}

#[test]
fn without_types_or_without_ram_it_says_which_is_missing() {
    for (capture, missing) in [(&NRF.readme, "debug = 2"), (&NRF.stream, "RAM")] {
        assert!(capture.text("--all").contains(missing), "{}", capture.text("--all"));
    }
}

#[test]
fn the_wake_ups_equal_the_firmwares_own_counts() {
    let summary = NRF.bugs.summary("");
    assert_eq!(summary["runs"][0]["wake_ups"].as_array().unwrap().len(), 2);
    for (handler, symbol) in [("RTC1", "TICKS"), ("TIMER0", "SAMPLES")] {
        let count = NRF.bugs.word(symbol);
        assert!(count > 10);
        assert_eq!(row(&summary, "wake_ups", handler)["count"], count);
    }
}

#[test]
fn embassys_main_and_its_executor_have_a_name_each() {
    assert!(number(&row(&NRF.readme.summary(""), "contexts", "executor")["run_ns"]) > 0.0);
    assert!(NRF.readme.text("--explain main").contains("span step"));
}

#[test]
fn no_time_is_negative() {
    let nrf = &*NRF;
    let timers = [&nrf.timer_never_stops, &nrf.timer_stops];
    let others = [&nrf.readme, &nrf.dead, &nrf.switched_off, &nrf.spinning, &nrf.frozen];
    for capture in timers.into_iter().chain(others) {
        // Both of these check every time that they return.
        capture.summary("");
        assert!(capture.events().len() > 50);
    }
}
