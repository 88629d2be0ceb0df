//! ThreadX, ESP-IDF's FreeRTOS and the kernels that call `rtos-trace`, none of which is built here.
//!
//! A played kernel checks the hooks. A capture of the real one checks the host, against the counts on its console.

use crate::c_library::run_on_the_board;
use harness::decoding::{decode, load, parse_lines, run_time, span, timing};
use harness::programs::Recording;
use serde_json::{Value, json};
use std::fs;
use tracehost::{Format, Lock, Options, Queue, Run};
use xtask::paths;

fn lock<'a>(run: &'a Run, name: &str) -> &'a Lock {
    run.locks.iter().find(|lock| lock.name == name).expect(name)
}

fn queue<'a>(run: &'a Run, name: &str) -> &'a Queue {
    run.queues.iter().find(|queue| queue.name == name).expect(name)
}

fn uses(run: &Run, name: &str) -> [u64; 4] {
    let queue = queue(run, name);
    [queue.sends, queue.receives, queue.failed_sends, queue.timeouts]
}

/// The hooks and the played kernel add some microseconds.
#[track_caller]
fn assert_near(nanos: u64, microseconds: u64) {
    assert!(nanos.abs_diff(microseconds * 1000) < 50_000, "{nanos} ns for {microseconds} us");
}

/// No ELF is kept with it.
fn stored(name: &str) -> (Run, Vec<Value>) {
    let capture = fs::read(paths::root().join("tests/captures").join(name)).unwrap();
    let (mut summary, lines) = decode([&capture[..]], Options::default(), Format::Jsonl).unwrap();
    (summary.runs.remove(0), parse_lines(&lines))
}

/// Each line of the console is a kind, a name and counts.
fn books(run: &Run) -> impl Iterator<Item = (&str, &str, Vec<u64>)> {
    run.console.iter().map(|line| {
        let mut fields = line.split(',');
        let [kind, name] = [(); 2].map(|()| fields.next().unwrap());
        (kind, name, fields.map(|count| count.parse().unwrap()).collect())
    })
}

#[test]
fn a_played_threadx_has_its_hand_overs_and_its_idling() {
    let recording =
        run_on_the_board("-Itests/c/played tests/c/played/threadx.c core/c/tracecore_threadx.c");
    let (summary, _) = recording.events();
    let run = &summary.runs[0];
    assert_eq!(summary.warnings, []);

    // The second hold begins with the hand-over, before its thread runs.
    let bus = lock(run, "bus");
    assert_eq!((bus.count, bus.contended), (2, 1));
    assert_near(bus.wait_ns, 2000);
    assert_near(bus.hold_ns, 3000);
    let inversion = run.findings.iter().find(|own| own.code == "priority_inversion").unwrap();
    assert!(inversion.message.contains("while middle kept its holder lowly"));

    assert_eq!((uses(run, "inbox"), queue(run, "inbox").peak), ([2, 2, 1, 1], Some(1)));
    assert_eq!((uses(run, "ready"), queue(run, "ready").capacity), ([1, 1, 0, 0], None));
    assert_eq!((uses(run, "frames"), uses(run, "flags")), ([1, 1, 0, 0], [1, 0, 0, 0]));
    assert_near(span(run, "blink").max_ns, 300);
    assert_near(load(run, 0)[1], 5000);
    assert_eq!(timing(run, "lowly").priority, Some(9));

    let failure = run.findings.iter().find(|own| own.code == "out_of_memory").unwrap();
    assert_eq!(failure.subjects, ["urgent"]);
    let run = json!(run);
    assert_eq!(run["heap"]["live_bytes"], 40, "{run}");
    let stacks = run["stacks"].as_array().unwrap();
    assert!(
        stacks.iter().any(|stack| stack["size_bytes"] == 256 && stack["left_bytes"] == 192),
        "{stacks:?}"
    );
}

#[test]
fn a_capture_of_threadx_agrees_with_its_performance_counters() {
    let (run, events) = &stored("threadx.trace");
    assert_eq!(books(run).count(), 18);
    for (kind, name, counts) in books(run) {
        match (kind, &counts[..]) {
            ("switches", &[count]) => {
                let switches =
                    events.iter().filter(|own| own["kind"] == "task_switch" && own["name"] == name);
                assert_eq!(switches.count() as u64, count, "{name}");
            }
            // The kernel counts calls, and we count those that succeeded.
            ("queue", &[sends, receives, full, timeouts, waiting]) => {
                assert_eq!(
                    uses(run, name),
                    [sends - full, receives - timeouts - waiting, full, timeouts]
                );
            }
            ("mutex", &[gets, suspensions, 0, 0]) => {
                assert_eq!([lock(run, name).count, lock(run, name).contended], [gets, suspensions]);
            }
            ("flags", &[sets]) => assert_eq!(queue(run, name).sends, sets),
            ("timer", &[expiries]) => assert_eq!(span(run, name).count, expiries),
            _ => panic!("{kind} {name}"),
        }
    }
    assert_eq!(queue(run, "inbox").peak, Some(4));
    // `consumer` ran for 0.5 ms of it, and then `freer` and `user` for a moment.
    let inversion = run.findings.iter().find(|own| own.code == "priority_inversion").unwrap();
    assert!(inversion.message.contains("consumer and others kept"), "{}", inversion.message);
}

#[test]
fn a_played_esp_idf_has_its_takes_and_gives_and_no_false_wake_up() {
    let (summary, events) = run_on_the_board("tests/c/played/esp_idf.c").events();
    let run = &summary.runs[0];
    assert_eq!((lock(run, "bus").count, uses(run, "ready")), (1, [1, 1, 1, 0]));
    let is_telling = |event: &&Value| event["kind"] == "task_ready" || event["kind"] == "instant";
    let names = Vec::from_iter(events.iter().filter(is_telling).map(|event| &event["name"]));
    assert_eq!(names, ["suspended", "sleeper"]);
}

#[test]
fn a_capture_of_esp_idf_agrees_with_its_applications_counts() {
    let run = &stored("esp-idf.trace").0;
    assert_eq!((books(run).count(), run.findings.len()), (4, 0));
    for (kind, name, counts) in books(run) {
        match kind {
            "queue" => assert_eq!(uses(run, name)[..3], counts, "{name}"),
            _ => assert_eq!([lock(run, name).count], *counts, "{name}"),
        }
    }
}

#[test]
fn rtos_trace_bears_an_idle_hook_that_is_called_twice() {
    let program = ["--package", "linked", "--bin", "rtos-trace", "--features", "rtos-trace"];
    let (summary, _) = Recording::of_fixture(&program).events();
    let run = &summary.runs[0];
    assert_eq!(summary.warnings, []);
    let times = ["worker", "timer tick handler"].map(|name| run_time(run, name));
    assert_eq!((times, load(run, 0)[1]), ([3 * 100, 3 * 10], 3 * 900));
    let worker = timing(run, "worker");
    assert_eq!((worker.priority, worker.latency.as_ref().unwrap().max_ns), (Some(3), 10));
    assert_eq!(span(run, "checksum").total_ns, 3 * 40);
}
