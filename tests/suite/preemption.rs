//! A handler runs after each instruction of the portable recording path in turn.

use harness::decoding::{parse_lines, run, run_time, warns};
use harness::stepping::{at_every_step, interrupt_after};
use harness::target::{SCRIPT, Script, Target, advance};
use tracecore::{instant, interrupt, span};
use tracehost::Format;

/// Each takes another way through the recorder, and records one event.
const PATHS: [fn(); 4] = [
    || instant!("outer"),
    || instant!("outer", 7u32),
    || instant!("outer", 7u32, "text"),
    || {
        advance(200); // past the wrap, so it needs a checkpoint
        instant!("outer");
    },
];

fn start() -> Target {
    Script { step: 1, bytes: 512, ..SCRIPT }.start()
}

#[test]
fn a_nested_record_at_any_step_leaves_both_whole_and_in_time_order() {
    for path in PATHS {
        at_every_step(|steps| {
            let target = start();
            let nested = || {
                let _interrupt = interrupt!("handler");
                advance(1000);
                instant!("nested", 9u32);
            };
            if !interrupt_after(steps, path, nested) {
                return false;
            }
            let (summary, lines) = harness::decoding::decode(
                [&target.flush()[..]],
                harness::decoding::options(),
                Format::Jsonl,
            )
            .unwrap();
            let (run, events) = (&summary.runs[0], parse_lines(&lines));
            assert!(!summary.inconclusive, "at step {steps}: {:?}", summary.warnings);
            assert_eq!(run.events, 4);
            assert!(run.duration_ns < 1300, "a step back was taken for a wrap");
            assert!((1000..1010).contains(&run_time(run, "handler")));
            assert!(events.is_sorted_by(|a, b| a["ts_ns"].as_u64() <= b["ts_ns"].as_u64()));
            assert!(
                events.iter().any(|event| event["name"] == "outer" && event["context"] == "main")
            );
            assert!(
                events.iter().any(|event| event["name"] == "nested" && event["args"]["9u32"] == 9)
            );
            true
        });
    }
}

#[test]
fn a_span_that_loses_a_nested_event_at_any_step_is_never_counted_as_complete() {
    at_every_step(|steps| {
        let mut target = start();
        let guard = span!("victim");
        let too_many = || {
            let _interrupt = interrupt!("handler");
            (0..200).for_each(|_| instant!("flood"));
            advance(5000);
            drop(_interrupt);
            target.drain();
        };
        if !interrupt_after(steps, || drop(guard), too_many) {
            return false;
        }
        let run = run(&target.flush());
        let victim = harness::decoding::span(&run, "victim");
        assert!(victim.count == 0 || victim.total_ns < 100, "at step {steps}: {victim:?}");
        assert!(run_time(&run, "main") < 100, "the handler's time was given to the thread");
        true
    });
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn on_the_masking_port_an_nmi_at_any_step_is_recorded_or_counted() {
    let recording = harness::programs::Recording::of_fixture(&[
        "--package",
        "masking",
        "--bin",
        "nmi",
        "--profile",
        "lto",
    ]);
    let (summary, events) = recording.events();
    let (run, last) = (&summary.runs[0], events.iter().rfind(|event| event["name"] == "attempted"));
    assert_eq!(last.unwrap()["args"]["value"], run.events + run.loss.dropped);
    assert!(run.loss.dropped > 0 && run.closed && !warns(&summary, "stalled"));
}

#[test]
fn on_the_masking_port_a_task_that_moves_takes_no_event_from_the_core_that_it_left() {
    let arguments = ["--package", "masking", "--bin", "moved", "--profile", "lto"];
    let (summary, _) = harness::programs::Recording::of_fixture(&arguments).events();
    assert_eq!((summary.runs[0].events, summary.runs[0].loss.dropped), (200, 0));
}
