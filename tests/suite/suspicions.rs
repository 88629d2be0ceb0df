//! Each rule names its bug, and says nothing of a healthy twin. Only what the trace proves is certain.

use crate::verdicts::{FAIL, INCONCLUSIVE, MICROS, PASS, verdict};
use harness::cli::tracehost;
use harness::decoding::{run, summary, warns};
use harness::target::{Script, advance};
use std::fs;
use tracecore::rtos::{self, ObjectKind, Wait};
use tracecore::{heap, idle, interrupt, name_task, span, task_ready, task_switch};

const IDLE: u64 = 99;
/// Its counter never wraps.
pub(crate) const WIDE: Script = Script { period: None, ..MICROS };

/// The capture of what `firmware` does, with the tasks 1 and 2 called `first` and `second`.
pub(crate) fn captured(firmware: impl FnOnce()) -> Vec<u8> {
    captured_in(WIDE.bytes, firmware)
}

/// The same, with a ring of so many `bytes`.
fn captured_in(bytes: usize, firmware: impl FnOnce()) -> Vec<u8> {
    let target = Script { bytes, ..WIDE }.start();
    name_task(1, "first");
    name_task(2, "second");
    firmware();
    target.flush_with_names()
}

/// The codes of its findings. That of a suspicion ends in a question mark.
fn found(capture: &[u8]) -> Vec<String> {
    let findings = run(capture).findings;
    findings.iter().for_each(|own| println!("{}", own.message));
    findings
        .iter()
        .map(|own| format!("{}{}", own.code, if own.certain { "" } else { "?" }))
        .collect()
}

pub(crate) fn rest(micros: u64) {
    task_switch(IDLE);
    idle(|| advance(micros));
}

pub(crate) fn wake(task: u64) {
    task_ready(task);
    task_switch(task);
}

/// The first task waits for 1 ms for a transfer, so many times. Its last wait lasts to the end.
fn transfers(count: u32, last_wait: u64) {
    wake(1);
    for round in 0..=count {
        let transfer = span!("transfer");
        rtos::task_wait(Wait::Notification);
        if round == count {
            rest(last_wait);
            return std::mem::forget(transfer);
        }
        rest(1000);
        wake(1);
    }
}

#[test]
fn a_wait_far_longer_than_any_before_it_is_hung() {
    assert_eq!(found(&captured(|| transfers(30, 5000))), [""; 0]);
    let capture = captured(|| transfers(30, 800_000));
    assert_eq!(found(&capture), ["hung?"]);
    let message = run(&capture).findings.remove(0).message;
    for words in ["Worth a look", "800.0 ms", "inside transfer", "30 waits", "Harmless if"] {
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_suspicion_fails_no_gate_unless_it_is_forbidden_and_not_allowed() {
    let [healthy, hung] = [1000, 800_000].map(|last| captured(|| transfers(30, last)));
    let forbid = "[findings]\nforbid = ['hung']\n";
    for (budget, expected) in [
        ("[span.transfer]\nmin_count = 1".into(), PASS),
        (forbid.into(), FAIL),
        (format!("{forbid}allow = ['hung:first']"), PASS),
        (format!("{forbid}allow = ['hung:f*']"), PASS),
        (format!("{forbid}allow = ['hung:second', 'stuck:first']"), FAIL),
        (format!("{forbid}allow = ['first']"), 2),
    ] {
        assert_eq!(verdict(&hung, &budget, ""), expected, "{budget}");
    }
    assert_eq!(verdict(&healthy, forbid, ""), PASS);

    let folder = tempfile::TempDir::new().unwrap();
    for (file, drops) in [("old", false), ("new", true)] {
        let capture = captured(|| {
            rtos::object_made(10, ObjectKind::Queue, 4);
            drops.then(|| rtos::send_failed(10));
            transfers(30, 1000);
        });
        fs::write(folder.path().join(file), capture).unwrap();
    }
    let (code, table, _) = tracehost(folder.path(), "diff old new");
    assert!(code == PASS && table.contains("queue_overflow"), "{table}");
}

#[test]
fn a_window_that_leaves_out_what_is_usual_does_not_pass_a_hang() {
    let capture = captured(|| {
        for wait in [1000; 30].into_iter().chain([800_000]) {
            wake(1);
            rtos::task_wait(Wait::Notification);
            rest(wait);
        }
    });
    let verdicts = ["--from 5ms", "--from 28ms"]
        .map(|from| verdict(&capture, "[findings]\nforbid = ['hung']", from));
    assert_eq!(verdicts, [FAIL, INCONCLUSIVE]);
}

#[test]
fn a_timers_callback_that_blocks_is_hung() {
    for (blocks, expected) in [(false, &[][..]), (true, &["hung?"])] {
        let capture = captured(|| {
            wake(1);
            rtos::timer_callback_begin(10);
            if blocks {
                rtos::task_wait(Wait::Delay);
                rest(20_000);
                wake(1);
            }
            rtos::timer_callback_end(10);
            rtos::task_wait(Wait::Delay);
            rest(1000);
        });
        assert_eq!(found(&capture), expected);
    }
}

/// Each task takes one of two mutexes, and waits for the other.
fn cross(wait: fn(Wait), lasts: u64) {
    for (task, mutex) in [(1, 10), (2, 11)] {
        wake(task);
        rtos::mutex_lock(mutex);
    }
    for (task, mutex) in [(1, 11), (2, 10)] {
        task_switch(task);
        wait(Wait::Mutex(mutex));
    }
    rest(lasts);
}

#[test]
fn a_circle_of_waits_is_certain_only_if_none_can_time_out() {
    let cases = [
        (rtos::task_wait_for_ever as fn(Wait), 1000, &["deadlock"][..]),
        (rtos::task_wait, 1000, &["deadlock?"]),
        (rtos::task_wait, 500_000, &["deadlock"]),
        (rtos::task_wait_with_limit, 500_000, &["deadlock?"]),
    ];
    for (wait, lasts, expected) in cases {
        let capture = captured(|| cross(wait, lasts));
        assert_eq!(found(&capture), expected);
        let fails = verdict(&capture, "[run]\nmax_faults = 0", "") == FAIL;
        assert_eq!(fails, expected == ["deadlock"]);
    }
    assert_eq!(found(&captured(|| cross(rtos::task_wait_with_limit, 1000))), [""; 0]);
}

#[test]
fn two_tasks_that_each_wait_for_room_in_the_others_queue_are_deadlocked() {
    let capture = captured(|| {
        for (task, own, other) in [(1, 10, 11), (2, 11, 10)] {
            rtos::object_made(own, ObjectKind::Queue, 2);
            wake(task);
            rtos::queue_receive(own, 1);
            rtos::queue_send(other, 2);
        }
        for (task, other) in [(1, 11), (2, 10)] {
            task_switch(task);
            rtos::task_wait_for_ever(Wait::Send(other));
        }
        rest(500_000);
    });
    assert_eq!(found(&capture), ["deadlock?"]);
}

#[test]
fn a_task_that_waits_for_a_handler_to_give_its_semaphore_is_not_deadlocked() {
    let capture = captured(|| {
        rtos::object_made(10, ObjectKind::Semaphore, 1);
        wake(1);
        rtos::queue_receive(10, 0);
        rtos::queue_send(10, 1);
        rtos::queue_receive(10, 0);
        rtos::task_wait_for_ever(Wait::Receive(10));
        rest(1000);
    });
    assert_eq!(found(&capture), [""; 0]);
}

#[test]
fn locks_that_are_taken_in_both_orders_are_named_unless_a_third_guards_them() {
    let cases: [(&[u64], &[u64], &[&str]); 4] = [
        (&[10, 11], &[10, 11], &[]),
        (&[10, 11, 10], &[10, 11, 10], &[]),
        (&[10, 11], &[11, 10], &["lock_order?"]),
        (&[12, 10, 11], &[12, 11, 10], &[]),
    ];
    for (of_first, of_second, expected) in cases {
        let capture = captured(|| {
            for (task, locks) in [(1, of_first), (2, of_second)] {
                wake(task);
                locks.iter().for_each(|&lock| rtos::mutex_lock(lock));
                advance(100);
                locks.iter().rev().for_each(|&lock| rtos::mutex_unlock(lock));
                rtos::task_wait(Wait::Delay);
            }
            rest(1000);
        });
        assert_eq!(found(&capture), expected);
    }
}

#[test]
fn a_handler_that_takes_most_of_its_core_is_a_storm() {
    for (between, expected) in [(300, &[][..]), (25, &["interrupt_storm?"])] {
        let capture = captured(|| {
            for _ in 0..2000 {
                idle(|| {
                    advance(between);
                    let _interrupt = interrupt!("pin");
                    advance(75);
                });
            }
        });
        assert_eq!(found(&capture), expected);
    }
}

#[test]
fn a_leak_is_named_though_it_begins_late_or_is_one_block_in_each_task() {
    let leaks = |leaks_in: fn(u64) -> bool, task_of: fn(u64) -> u64| {
        found(&captured(|| {
            for round in 0..100 {
                wake(task_of(round));
                let address = 0x1000 + 64 * round as usize;
                heap::allocated(address, 64, 0x400);
                (!leaks_in(round)).then(|| heap::freed(address));
                rtos::task_wait(Wait::Delay);
                rest(1000);
            }
        }))
    };
    assert_eq!(leaks(|round| round < 20, |_| 1), [""; 0], "a pool that has filled");
    assert_eq!(leaks(|round| round < 80, |_| 1), [""; 0], "one that filled late");
    assert_eq!(leaks(|round| round > 70, |_| 1), ["heap_leak?"]);
    assert_eq!(leaks(|_| true, |round| 100 + round), ["heap_leak?"]);
    assert_eq!(found(&captured(|| heap::allocated(0, 64, 0x400))), ["out_of_memory"]);
}

#[test]
fn a_task_that_spins_from_its_start_is_stuck_and_those_that_it_starves_are_one_line() {
    let capture = captured(|| {
        (10..30).for_each(task_ready);
        wake(1);
        advance(900_000);
        tracecore::heartbeat();
    });
    assert_eq!(found(&capture), ["stuck?", "starved?"]);
    assert_eq!(run(&capture).findings[1].subjects.len(), 20);
}

#[test]
fn a_program_that_still_completes_spans_is_not_stuck() {
    let capture = captured(|| {
        wake(1);
        std::mem::forget(span!("main"));
        for _ in 0..900 {
            let _step = span!("step");
            advance(1000);
        }
    });
    assert_eq!(found(&capture), [""; 0]);
}

#[test]
fn a_core_that_idles_has_no_ready_task() {
    let capture = captured(|| {
        task_ready(1);
        rest(900_000);
    });
    assert_eq!(found(&capture), [""; 0]);
}

#[test]
fn the_idle_task_is_known_by_what_it_does() {
    for (name, blocks, expected) in
        [("background", false, &[][..]), ("idle_timer", true, &["starved?"])]
    {
        let capture = captured(|| {
            name_task(3, name);
            wake(3);
            idle(|| advance(1000));
            if blocks {
                rtos::task_wait(Wait::Delay);
                task_switch(1);
                task_ready(3);
            }
            task_switch(1);
            for _ in 0..300 {
                let _step = span!("step");
                advance(1000);
            }
            rtos::task_wait(Wait::Delay);
            task_switch(3);
        });
        assert_eq!(found(&capture), expected, "{name}");
    }
}

#[test]
fn more_waits_for_locks_than_are_followed_are_no_proof_that_none_was_inverted() {
    for (waiters, is_too_many) in [(60, false), (70, true)] {
        let capture = captured(|| {
            rtos::task_priority(1, 1);
            wake(1);
            rtos::mutex_lock(10);
            for task in 100..100 + waiters {
                rtos::task_priority(task, 5);
                wake(task);
                advance(10);
                rtos::task_wait(Wait::Mutex(10));
            }
            task_switch(1);
            advance(100);
        });
        assert_eq!(warns(&summary(&capture), "left_out"), is_too_many);
        let code = verdict(&capture, "[findings]\nforbid = ['priority_inversion']", "");
        assert_eq!(code, if is_too_many { INCONCLUSIVE } else { PASS });
    }
}

#[test]
fn more_boot_stages_than_are_kept_give_a_warning_and_no_exact_total() {
    for (stages, is_too_many) in [(10_000, false), (10_001, true)] {
        let mut target = WIDE.start();
        for _ in 0..stages {
            tracecore::boot::stage("step");
            advance(10);
            target.drain();
        }
        tracecore::boot::end_stage();
        let summary = summary(&target.flush());
        assert_eq!(warns(&summary, "left_out"), is_too_many);
        assert_eq!(summary.runs[0].boot.as_ref().unwrap().has_ended, !is_too_many);
    }
}

/// One poll of an async task, which then waits for a mutex if `awaits` has one.
fn poll(task: u64, work: impl FnOnce(), awaits: Option<u64>) {
    rtos::task_enter(task);
    advance(10);
    work();
    awaits.inspect(|&mutex| rtos::task_wait(Wait::Mutex(mutex)));
    rtos::task_exit();
}

#[test]
fn async_tasks_that_wake_each_other_for_one_mutex_have_one_wait_each_and_hide_no_deadlock() {
    const BUS: u64 = 0x10;
    const FLASH: u64 = 0x20;
    // The capture ends with `second` blocked, and then with it woken and not yet polled.
    for turns in [300, 301] {
        let capture = captured_in(1 << 16, || {
            poll(1, || rtos::mutex_lock(BUS), None);
            poll(2, || rtos::mutex_lock(FLASH), None);
            poll(1, || (), Some(FLASH));
            poll(2, || (), Some(BUS));
            for turn in 0..turns {
                let [polled, displaced] = if turn % 2 == 0 { [3, 2] } else { [2, 3] };
                poll(polled, || task_ready(displaced), Some(BUS));
                advance(990);
            }
            tracecore::instant!("end");
        });
        let run = run(&capture);
        let deadlock = &run.findings[0];
        assert!(
            deadlock.message.starts_with("Worth a look (deadlock) at 40.00 us"),
            "{deadlock:?}"
        );
        let bus = run.locks.iter().find(|lock| lock.name.ends_with("0x10")).unwrap();
        assert_eq!(bus.contended, 2);
        assert!(bus.max_wait_ns.max(bus.unfinished_wait_ns) > 298_000_000, "{bus:?}");
    }
}

#[test]
fn a_retried_wait_for_an_async_mutex_is_one_wait_until_the_mutex_is_free() {
    let capture = captured(|| {
        poll(1, || rtos::mutex_lock(0x10), None);
        poll(2, || (), Some(0x10));
        for _ in 0..5 {
            task_ready(2);
            poll(2, || (), Some(0x10));
        }
        let give_back = || {
            rtos::mutex_unlock(0x10);
            task_ready(2);
        };
        poll(1, give_back, None);
        poll(2, || rtos::mutex_lock(0x10), None);
    });
    let run = run(&capture);
    let lock = &run.locks[0];
    assert_eq!(
        [lock.count, lock.contended, lock.wait_ns, lock.max_wait_ns],
        [2, 1, 60_000, 60_000]
    );
    let waits = harness::decoding::timing(&run, "second").mutex_wait.as_ref().unwrap();
    assert_eq!([waits.count, waits.min_ns, waits.max_ns], [1, 60_000, 60_000]);
}
