//! The riscv64 clocks on Rocket's RTL, whose `mcycle` stops in `wfi` and whose `time` traps.
//!
//! The firmware is `firmware-examples/rocket/src/bin/sleeper.rs`. It puts each event between two
//! markers, so the simulator's own count of cycles says when that event really happened.

use harness::decoding::{load, run_time, span, timing, warns};
use harness::programs::Recording;
use std::ops::RangeInclusive;
use tracehost::{Clock, Run, Summary};
use xtask::rocket::{self, Marked};

/// The core runs at 100 MHz.
const CYCLE_NS: i64 = 10;
/// The timer counts at 1 MHz.
const TICK_NS: i64 = 1000;
const ROUNDS: usize = 16;

#[test]
fn mtime_is_right_to_a_tick() {
    let sleeper = Sleeper::run("mtime");
    assert_eq!(sleeper.clock().name, "mtime");
    sleeper.check_work(TICK_NS);
    sleeper.check_sleeps(TICK_NS);
}

#[test]
fn mcycle_paired_with_mtime_is_right_to_the_cycle_while_awake_and_restores_each_sleep() {
    let sleeper = Sleeper::run("paired");
    assert_eq!(sleeper.clock().name, "mcycle");
    sleeper.check_work(0);
    // Of two events, either may be off by a tick of the reference.
    sleeper.check_sleeps(2 * TICK_NS);
}

#[test]
fn mcycle_alone_misses_the_sleeps_and_the_summary_says_so() {
    let sleeper = Sleeper::run("mcycle");
    sleeper.check_work(0);
    let sleeps = sleeper.intervals("idle", &["wake"]);
    let counted: i64 = sleeps.iter().map(|(idle, wake)| wake.traced_ns - idle.traced_ns).sum();
    assert!(counted < total(&sleeps, 0).start() / 100, "it counted {counted} ns of sleep");
    assert!(warns(&sleeper.summary, "clock_stops_in_sleep"), "{:#?}", sleeper.summary.warnings);
}

/// This is one test because OpenSBI takes half a minute to boot.
#[test]
fn under_opensbi_the_clock_chooses_cycle_takes_no_trap_and_restores_each_sleep() {
    let sleeper = Sleeper::run("under-sbi");
    let clock = sleeper.clock();
    assert_eq!(clock.name, "cycle");
    assert!(clock.reason.as_ref().is_some_and(|reason| reason.contains("emulates")), "{clock:?}");
    assert!(!warns(&sleeper.summary, "slow_clock"));

    // An event that took a trap would last at least as long as the quickest reading of `time`. The
    // first half of the run fills the caches. A wake-up reads `time` on purpose, to measure its sleep.
    let readings = sleeper.timer_readings.iter().map(|reading| reading.after - reading.before);
    let trap_ns = readings.min().unwrap() as i64 * CYCLE_NS;
    let later = &sleeper.events[sleeper.events.len() / 2..];
    let is_slow =
        |event: &&Event| event.name != "wake" && event.after_ns - event.before_ns >= trap_ns;
    let slow: Vec<_> = later.iter().filter(is_slow).collect();
    // One of them may open a page.
    assert!(slow.len() <= 1 && later.len() > 30, "{slow:?}, and a trap takes {trap_ns} ns");

    // The recorder measures the rate of `cycle` over 1,000 ticks, so the 2 ms may be off by two.
    sleeper.check_work(2 * TICK_NS);
    // The emulation reads the timer at some moment in its trap.
    sleeper.check_sleeps(2 * TICK_NS + trap_ns / 2);
}

/// One event, in nanoseconds.
#[derive(Debug)]
struct Event {
    /// The name of its markers.
    name: String,
    /// Its time in the trace.
    traced_ns: i64,
    /// The simulator's times of its markers, which count from power-on.
    before_ns: i64,
    after_ns: i64,
}

type Interval<'a> = (&'a Event, &'a Event);

/// The least and the most that `intervals` can have taken in all, if each may be off by `slack_ns`.
fn total(intervals: &[Interval], slack_ns: i64) -> RangeInclusive<i64> {
    let least = intervals.iter().map(|(from, to)| to.before_ns - from.after_ns - slack_ns);
    let most = intervals.iter().map(|(from, to)| to.after_ns - from.before_ns + slack_ns);
    least.sum()..=most.sum()
}

#[track_caller]
fn assert_within(what: &str, traced_ns: i64, simulated_ns: RangeInclusive<i64>) {
    assert!(
        simulated_ns.contains(&traced_ns),
        "{what}: {traced_ns} ns in the trace, and {simulated_ns:?} in the simulator"
    );
}

fn one_percent_of(ns: i64) -> RangeInclusive<i64> {
    ns - ns / 100..=ns + ns / 100
}

/// A run of the firmware.
struct Sleeper {
    summary: Summary,
    events: Vec<Event>,
    /// The readings of the timer that it makes with no recorder.
    timer_readings: Vec<Marked>,
}

impl Sleeper {
    fn run(clock: &'static str) -> Self {
        let recording = Recording::empty();
        let program = rocket::program("sleeper", clock);
        let (_, marked) = rocket::run_in(&program, recording.folder.path()).unwrap();
        let (timer_readings, marked): (Vec<_>, Vec<_>) =
            marked.into_iter().partition(|marked| marked.name == "timer");
        let (summary, lines) = recording.events();
        assert_eq!(lines.len(), marked.len(), "each event has its markers");
        let events = lines.iter().zip(marked).map(|(line, marked)| Event {
            name: marked.name,
            traced_ns: line["ts_ns"].as_i64().unwrap(),
            before_ns: marked.before as i64 * CYCLE_NS,
            after_ns: marked.after as i64 * CYCLE_NS,
        });
        Self { summary, events: events.collect(), timer_readings }
    }

    fn summary_run(&self) -> &Run {
        &self.summary.runs[0]
    }

    fn clock(&self) -> &Clock {
        self.summary_run().clock.as_ref().unwrap()
    }

    /// From each event called `from` to the next that has one of the names `to`.
    fn intervals(&self, from: &str, to: &[&str]) -> Vec<Interval<'_>> {
        let starts = self.events.iter().enumerate().filter(|(_, event)| event.name == from);
        let end =
            |index: usize| self.events[index + 1..].iter().find(|event| to.contains(&&*event.name));
        starts.filter_map(|(index, start)| Some((start, end(index)?))).collect()
    }

    /// Checks the spans, in which the core never sleeps.
    fn check_work(&self, slack_ns: i64) {
        let spans = self.intervals("begin", &["end"]);
        assert_eq!(spans.len(), 1 + ROUNDS + ROUNDS / 4);
        for &(begin, end) in &spans {
            assert_within(
                "a span",
                end.traced_ns - begin.traced_ns,
                total(&[(begin, end)], slack_ns),
            );
        }
        let known = span(self.summary_run(), "2 ms").total_ns as i64;
        assert_within("the known 2 ms", known, one_percent_of(2_000_000));
    }

    /// Checks all that is right only if each sleep has its true length.
    fn check_sleeps(&self, slack_ns: i64) {
        let run = self.summary_run();
        assert!(!self.summary.inconclusive && !warns(&self.summary, "clock_stops_in_sleep"));
        for (index, from) in self.events.iter().enumerate() {
            for to in &self.events[index + 1..] {
                let what = format!("from {from:?} to {to:?}");
                assert_within(&what, to.traced_ns - from.traced_ns, total(&[(from, to)], slack_ns));
            }
        }

        let periods = self.intervals("wake", &["wake"]);
        let period = timing(run, "timer").period.as_ref().unwrap();
        assert_eq!((periods.len(), period.count as usize), (ROUNDS - 1, ROUNDS - 1));
        // A wake-up's second marker also waits for the clocks to be paired, so only the first says when it came.
        let mean = periods.iter().map(|(from, to)| to.before_ns - from.before_ns).sum::<i64>()
            / periods.len() as i64;
        assert_within(
            "the mean period",
            period.mean_ns as i64,
            mean - TICK_NS / 2..=mean + TICK_NS / 2,
        );

        let sleeps = self.intervals("idle", &["wake"]);
        let [_, idle, unknown] = load(run, 0);
        assert_within("idling", idle as i64, one_percent_of(*total(&sleeps, 0).start()));
        assert_eq!(unknown, 0);
        let control = self.intervals("exit", &["idle", "switch"]);
        assert_within(
            "the task control",
            run_time(run, "control") as i64,
            total(&control, slack_ns),
        );
    }
}
