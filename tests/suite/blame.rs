//! A gate passes only what it measured, and a time is put down to whoever spent it.

use crate::suspicions::{WIDE, captured, rest, wake};
use crate::verdicts::{FAIL, INCONCLUSIVE, PASS, verdict};
use harness::cli::tracehost;
use harness::decoding::{run, run_with, timing};
use harness::programs::Recording;
use harness::target::{Script, advance};
use std::fs;
use std::time::Duration;
use tracecore::post_mortem::{Fault, record_fault};
use tracecore::rtos::{self, Wait};
use tracecore::{heap, interrupt, name_task, span, task_ready, task_switch};
use tracehost::PartKind;
use xtask::paths;

/// What `check` ends with, and all that it says.
fn check(capture: &[u8], budget: &str) -> (i32, String) {
    let folder = tempfile::TempDir::new().unwrap();
    fs::write(folder.path().join("run"), capture).unwrap();
    fs::write(folder.path().join("budget"), budget).unwrap();
    let (code, stdout, stderr) = tracehost(folder.path(), "check run -b budget");
    (code, stdout + &stderr)
}

fn forbid(code: &str) -> String {
    format!("[findings]\nforbid = ['{code}']")
}

#[test]
fn to_forbid_what_a_capture_cannot_show_is_inconclusive_and_says_what_is_missing() {
    let plain = captured(|| drop(span!("step")));
    for (code, missing) in [
        ("deadlock", "mutex_lock"),
        ("heap_leak", "allocation"),
        ("out_of_memory", "allocation"),
        ("queue_overflow", "queue_send"),
        ("missed_cycle", "cycle"),
        ("stack_low", "stack_left"),
    ] {
        let (verdict, said) = check(&plain, &forbid(code));
        assert!(verdict == INCONCLUSIVE && said.contains(missing), "{code}: {said}");
    }

    for described in [&[1][..], &[1, 2]] {
        let capture = captured(|| {
            for &task in described {
                rtos::task_priority(task, task as u8);
                rtos::stack_left(task, 900, 1000);
            }
            for task in [1, 2] {
                wake(task);
                rtos::mutex_lock(10);
                advance(100);
                rtos::mutex_unlock(10);
                rtos::task_wait(Wait::Delay);
            }
        });
        for code in ["priority_inversion", "stack_low"] {
            let (verdict, said) = check(&capture, &forbid(code));
            let expected = if described == [1] { (INCONCLUSIVE, true) } else { (PASS, false) };
            assert_eq!((verdict, said.contains("of second")), expected, "{said}");
        }
    }
}

#[test]
fn the_heap_and_the_stacks_carry_into_a_window() {
    let capture = captured(|| {
        wake(1);
        heap::allocated(0x1000, 6000, 0x400);
        rtos::stack_left(1, 20, 1000);
        advance(10_000);
        heap::allocated(0x9000, 500, 0x400);
        advance(10_000);
    });
    let run = run_with(&capture, |options| options.from_ns = Some(5_000_000));
    let heap = run.heap.unwrap();
    assert_eq!((heap.peak_bytes, heap.live_bytes, heap.users[0].allocations), (6500, 6500, 1));
    assert_eq!(run.stacks[0].left_bytes, Some(20));
    assert_eq!(verdict(&capture, "[heap]\nmax_peak = 6000", "--from 5ms"), FAIL);
}

#[test]
fn the_time_before_the_scheduler_starts_is_no_latency() {
    let capture = captured(|| {
        rtos::task_priority(1, 3);
        task_ready(1);
        advance(50_000);
        task_switch(1);
        rtos::task_wait(Wait::Delay);
        rest(1000);
        task_ready(1);
        advance(4);
        task_switch(1);
        rtos::task_wait(Wait::Delay);
        rest(1000);
    });
    assert_eq!(timing(&run(&capture), "first").latency.as_ref().unwrap().max_ns, 4000);
}

#[test]
fn the_first_releases_budget_passes_its_example_as_that_is_built_today() {
    let recording = Recording::of("freertos");
    let budget = fs::read_to_string(paths::root().join("tests/golden/v1/freertos.toml")).unwrap();
    let flags = format!("--elf {}", recording.elf.display());
    assert_eq!(verdict(&fs::read(&recording.capture).unwrap(), &budget, &flags), PASS);
}

#[test]
fn a_loop_that_waits_to_be_switched_on_is_judged_the_same_at_the_end_as_before_it() {
    for is_switched_on_again in [true, false] {
        let cycles = || {
            for _ in 0..30 {
                wake(1);
                advance(100);
                rtos::cycle_met();
                rtos::task_wait(Wait::Delay);
                rest(900);
            }
        };
        let capture = captured(|| {
            cycles();
            wake(1);
            advance(10);
            rtos::task_wait(Wait::Notification);
            rest(500_000);
            if is_switched_on_again {
                wake(1);
                rtos::task_wait(Wait::Delay);
                rest(900);
                cycles();
            }
        });
        assert_eq!(verdict(&capture, "[task.first]\nmax = '1ms'", ""), PASS);
    }
    // A cycle that the firmware itself has begun lasts through any wait.
    let hung = captured(|| {
        wake(1);
        std::mem::forget(rtos::cycle(Duration::from_millis(1)));
        rtos::task_wait(Wait::Notification);
        rest(500_000);
    });
    assert_eq!(verdict(&hung, "[task.first]\nmax = '1ms'", ""), FAIL);
}

#[test]
fn a_handler_that_spins_for_a_lock_is_the_one_that_waited() {
    let capture = captured(|| {
        rtos::name_object(10, "table");
        wake(1);
        let _interrupt = interrupt!("timer");
        rtos::spin_wait(10);
        advance(700);
        rtos::spin_lock(10);
        advance(100);
        rtos::spin_unlock(10);
    });
    let run = run_with(&capture, |options| options.explain = vec!["timer".into()]);
    assert_eq!((&*run.locks[0].waiters[0].name, run.locks[0].wait_ns), ("timer", 700_000));
    let parts = &timing(&run, "timer").worst[0].parts;
    let time_in = |kind| parts.iter().find(|part| part.kind == kind).unwrap().ns;
    assert_eq!([PartKind::Waiting, PartKind::Own].map(time_in), [700_000, 100_000]);
}

#[test]
fn the_longest_instance_is_explained_first_though_it_has_not_ended() {
    let capture = captured(|| {
        wake(1);
        for micros in [100, 300, 9000] {
            let request = span!("request");
            advance(micros);
            if micros == 9000 {
                std::mem::forget(request);
            }
        }
    });
    let run = run_with(&capture, |options| options.explain = vec!["request".into()]);
    let worst = timing(&run, "request").worst.iter().map(|own| (own.duration_ns, own.complete));
    assert_eq!(Vec::from_iter(worst), [(9_000_000, false), (300_000, true), (100_000, true)]);
}

#[test]
fn a_limit_on_a_task_that_never_ran_may_be_a_hang_and_one_on_an_unknown_span_is_a_mistake() {
    let capture = captured(|| {
        wake(1);
        drop(span!("step"));
    });
    let (code, said) = check(&capture, "[task.upload]\nmax = '1ms'");
    assert!(code == INCONCLUSIVE && said.contains("may have hung"), "{said}");
    assert_eq!(check(&capture, "[span.stpe]\nmax = '1ms'").0, 2);
}

#[test]
fn a_flight_recorders_fault_has_its_tasks_name_however_many_tasks_have_ended() {
    let target = Script { overwrites: true, bytes: 1024, ..WIDE }.start();
    for task in 100..400 {
        name_task(task, "worker");
        rtos::task_end(task);
    }
    name_task(0x2000_8000, "parser");
    task_switch(0x2000_8000);
    for _ in 0..1000 {
        let _step = span!("step");
        advance(10);
    }
    record_fault(Fault::other(1, 0));
    let run = run(&target.image());
    assert!(run.findings[0].message.ends_with("in parser"), "{:?}", run.findings);
}

#[test]
fn noise_is_no_regression_and_hides_neither_a_slowdown_nor_a_stall() {
    let diff = |old: fn(u64) -> u64, new: fn(u64) -> u64| {
        let folder = tempfile::TempDir::new().unwrap();
        for (file, micros) in [("old", old), ("new", new)] {
            let capture = captured(|| {
                for round in 0..200 {
                    let _step = span!("step");
                    advance(micros(round));
                }
            });
            fs::write(folder.path().join(file), capture).unwrap();
        }
        tracehost(folder.path(), "diff old new").0
    };
    let steady = |round| 100 + round % 3;
    let rarely_slow = |round| if round % 50 == 0 { 1000 } else { 100 };
    assert_eq!(diff(rarely_slow, |round| if round % 33 == 0 { 1000 } else { 100 }), PASS);
    let in_bursts = |round| if round % 100 < 20 { 300 } else { 100 };
    assert_eq!(diff(in_bursts, |round| if round % 100 < 45 { 300 } else { 100 }), PASS);
    assert_eq!(diff(rarely_slow, |round| if round % 50 == 0 { 1000 } else { 130 }), FAIL);
    assert_eq!(diff(steady, |round| if round < 100 { 100 } else { 150 }), FAIL);
    assert_eq!(diff(steady, |round| if round == 70 { 9000 } else { 100 }), INCONCLUSIVE);
}
