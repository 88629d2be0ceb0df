//! Switching off a class of event, or everything, on a scripted clock.

use harness::alone::in_own_process;
use harness::cli::tracehost;
use harness::decoding::{load, run, run_time, span, summary, timing, warns};
use harness::target::{SCRIPT, Script, advance, on_core};
use std::fs;
use tempfile::TempDir;
use tracecore::post_mortem::{self, Fault};
use tracecore::rtos::{self, ObjectKind, Wait};
use tracecore::{Class, heap, instant, interrupt, span, task_ready, task_switch};

const CLASSES: [(Class, tracehost::Class, u64); 7] = [
    // With how many of a round's events are its own.
    (Class::Scheduler, tracehost::Class::Scheduler, 6),
    (Class::Interrupts, tracehost::Class::Interrupts, 2),
    (Class::Queues, tracehost::Class::Queues, 2),
    (Class::Locks, tracehost::Class::Locks, 2),
    (Class::Spinlocks, tracehost::Class::Spinlocks, 2),
    (Class::Heap, tracehost::Class::Heap, 2),
    (Class::Samples, tracehost::Class::Samples, 1),
];
const ROUNDS: u64 = 20;
const ROOMY: Script = Script { bytes: 1 << 20, ..SCRIPT };

fn name_all() {
    tracecore::name_task(1, "worker");
    for (id, kind, name) in [
        (7, ObjectKind::Queue, "inbox"),
        (8, ObjectKind::Mutex, "bus"),
        (9, ObjectKind::Spinlock, "list"),
    ] {
        rtos::object_made(id, kind, 4);
        rtos::name_object(id, name);
    }
}

/// 1,000 ticks: the core idles for 900, a handler takes 30, and a task 70, with 50 in a span.
fn round() {
    tracecore::idle_begin();
    advance(900);
    tracecore::idle_end();
    {
        let _handler = interrupt!("uart");
        rtos::queue_send(7, 1);
        task_ready(1);
        tracecore::sample(0x100);
        advance(30);
    }
    task_switch(1);
    rtos::queue_receive(7, 0);
    let cycle = rtos::cycle(std::time::Duration::from_micros(1));
    advance(20);
    {
        let _span = span!("work");
        rtos::mutex_lock(8);
        rtos::spin_lock(9);
        heap::allocated(0x2000, 64, 0);
        advance(50);
        heap::freed(0x2000);
        rtos::spin_unlock(9);
        rtos::mutex_unlock(8);
    }
    drop(cycle);
    rtos::task_wait(Wait::Receive(7));
    task_switch(0);
}

fn capture_without(class: Option<Class>) -> Vec<u8> {
    class.inspect(|class| class.disable());
    let target = ROOMY.start();
    name_all();
    (0..ROUNDS).for_each(|_| round());
    let capture = target.flush_with_names();
    class.inspect(|class| class.enable());
    capture
}

#[test]
fn a_class_that_is_off_sends_none_of_its_events_and_all_the_others() {
    in_own_process(|| {
        let whole = capture_without(None);
        assert!(run(&whole).classes_off.is_empty() && !warns(&summary(&whole), "classes_off"));
        for (class, on_host, events_a_round) in CLASSES {
            let capture = capture_without(Some(class));
            let (summary, run) = (summary(&capture), run(&capture));
            assert_eq!(run.classes_off, [on_host]);
            assert_eq!(run.events + ROUNDS * events_a_round, self::run(&whole).events, "{class:?}");
            assert!(capture.len() as u64 + ROUNDS * events_a_round <= whole.len() as u64);
            assert!(warns(&summary, "classes_off") && !summary.inconclusive, "{summary:?}");
            assert!(run.findings.is_empty(), "{:?}", run.findings);
            assert_eq!(load(&run, 0), [100 * ROUNDS, 900 * ROUNDS, 0]);
            assert_eq!(span(&run, "work").total_ns, 50 * ROUNDS);
        }
    });
}

#[test]
fn a_budget_that_needs_a_class_is_inconclusive_without_it_and_the_others_pass() {
    use Class::*;
    let budgets: [(&str, &[Class]); 12] = [
        ("[task.worker]\nmax = '1us'", &[Scheduler]),
        ("[span.work]\nmax = '1us'", &[Scheduler, Interrupts]),
        ("[task.worker]\nmax_execution = '1us'", &[Scheduler, Interrupts]),
        ("[interrupt.uart]\nmax = '1us'", &[Scheduler, Interrupts]),
        ("[core.0]\nmax_load = '20%'", &[Interrupts]),
        ("[queue.inbox]\nmax_level = 2", &[Queues]),
        ("[lock.bus]\nmax_hold = '1us'", &[Scheduler, Locks]),
        ("[lock.list]\nmax_hold = '1us'", &[Spinlocks]),
        ("[heap]\nmax_peak = 100", &[Heap]),
        ("[findings]\nforbid = ['deadlock']", &[Scheduler, Queues, Locks, Spinlocks]),
        ("[findings]\nforbid = ['heap_leak']", &[Heap]),
        ("[findings]\nforbid = ['interrupt_storm']", &[Interrupts]),
    ];
    in_own_process(|| {
        let folder = TempDir::new().unwrap();
        for class in CLASSES.map(|(class, ..)| Some(class)).into_iter().chain([None]) {
            fs::write(folder.path().join("run.trace"), capture_without(class)).unwrap();
            for (budget, needs) in budgets {
                fs::write(folder.path().join("budget.toml"), budget).unwrap();
                let (code, stdout, stderr) =
                    tracehost(folder.path(), "check run.trace --budget budget.toml");
                let is_lacking = class.is_some_and(|class| needs.contains(&class));
                assert_eq!(
                    code,
                    if is_lacking { 3 } else { 0 },
                    "{class:?} {budget}: {stdout}{stderr}"
                );
                assert_eq!(stdout.contains("switched off"), is_lacking, "{stdout}");
            }
        }
    });
}

#[test]
fn a_comparison_does_not_blame_a_change_of_classes_on_the_firmware() {
    in_own_process(|| {
        let folder = TempDir::new().unwrap();
        let compare = |old, new| {
            fs::write(folder.path().join("old.trace"), capture_without(old)).unwrap();
            fs::write(folder.path().join("new.trace"), capture_without(new)).unwrap();
            tracehost(folder.path(), "diff old.trace new.trace").0
        };
        for (class, ..) in CLASSES {
            assert_eq!(compare(None, Some(class)), 3, "{class:?}");
        }
        assert_eq!(compare(Some(Class::Spinlocks), Some(Class::Spinlocks)), 0);
        assert_eq!(compare(Some(Class::Interrupts), None), 3);
        assert_eq!(compare(Some(Class::Heap), None), 3);
    });
}

#[test]
fn a_class_that_comes_back_finds_the_task_and_the_handler_that_run() {
    in_own_process(|| {
        let target = ROOMY.start();
        tracecore::name_task(1, "first");
        tracecore::name_task(2, "second");
        task_switch(1);
        advance(10);
        Class::Scheduler.disable();
        Class::Interrupts.disable();
        advance(100);
        task_switch(2);
        let handler = interrupt!("unseen");
        advance(200);
        Class::Scheduler.enable();
        Class::Interrupts.enable();
        advance(7);
        drop(handler);
        advance(40);
        task_switch(1);
        let summary = summary(&target.flush());
        let run = &summary.runs[0];
        let times = ["first", "tasks of core 0", "second"].map(|name| run_time(run, name));
        assert_eq!((times, load(run, 0)), ([10, 300, 40], [357, 0, 0]));
        assert!(summary.inconclusive && !warns(&summary, "missing_hook"), "{:?}", summary.warnings);
    });
}

#[test]
fn what_was_open_when_its_class_went_off_is_no_finding() {
    in_own_process(|| {
        let target = ROOMY.start();
        name_all();
        (0..ROUNDS).for_each(|_| round());
        task_ready(1);
        task_switch(1);
        rtos::mutex_lock(8);
        for block in 0..400 {
            Class::Heap.enable();
            heap::allocated(0x10000 + 64 * block, 64, 0);
            Class::Heap.disable();
            heap::freed(0x10000 + 64 * block);
            advance(10);
        }
        Class::Locks.disable();
        rtos::mutex_unlock(8);
        Class::Scheduler.disable();
        rtos::task_wait(Wait::Delay);
        let _open = span!("sleeps");
        advance(1_000_000_000);
        let run = run(&target.flush());
        assert!(run.findings.is_empty(), "{:?}", run.findings);
        let bus = run.locks.iter().find(|lock| lock.name == "bus").unwrap();
        assert_eq!((bus.max_hold_ns, bus.unfinished_hold_ns), (50, 4000));
        assert!(!run.heap.unwrap().complete);
    });
}

#[test]
fn a_switch_in_mid_run_hides_no_violation_and_invents_none() {
    use crate::verdicts::{FAIL, PASS, verdict};
    const INCONCLUSIVE: i32 = 3;
    in_own_process(|| {
        for (class, ..) in CLASSES {
            let target = Script { cores: 2, ..ROOMY }.start();
            on_core(1);
            tracecore::start_core();
            advance(10);
            tracecore::idle_begin();
            on_core(0);
            drop(span!("work"));
            heap::allocated(0, 64, 0);
            let long = span!("work");
            advance(1000);
            class.disable();
            advance(9000);
            drop(long);
            on_core(1);
            tracecore::idle_end();
            let capture = target.flush_with_names();
            class.enable();

            let budgets =
                ["span.work.max = '5us'", "core.1.max_load = '50%'", "heap.max_failed = 0"];
            let expected = match class {
                Class::Scheduler | Class::Interrupts => [INCONCLUSIVE, INCONCLUSIVE, FAIL],
                _ => [FAIL, PASS, FAIL],
            };
            assert_eq!(budgets.map(|budget| verdict(&capture, budget, "")), expected, "{class:?}");
        }
    });
}

#[test]
fn a_switch_that_a_full_ring_has_no_room_to_tell_of_is_a_loss() {
    in_own_process(|| {
        let everything: [fn(); 2] = [tracecore::disable, tracecore::enable];
        let one_class: [fn(); 2] = [|| Class::Heap.disable(), || Class::Heap.enable()];
        let start = || {
            let mut target = Script { bytes: 512, ..SCRIPT }.start();
            target.send_all();
            target
        };
        // So many events leave too little room for a checkpoint, and none of them is lost.
        let flooded = start();
        (0..300).for_each(|_| instant!("filler"));
        let room = run(&flooded.flush()).events;
        for [off, on] in [everything, one_class] {
            let target = start();
            (0..room).for_each(|_| instant!("filler"));
            off();
            heap::freed(0x1000);
            advance(100);
            on();
            let summary = summary(&target.flush());
            assert!(summary.inconclusive && summary.runs[0].events == room, "{summary:?}");
        }
    });
}

#[test]
fn what_is_switched_off_is_not_counted_as_dropped_from_a_full_ring() {
    in_own_process(|| {
        let target = Script { bytes: 512, ..SCRIPT }.start();
        (0..300).for_each(|_| instant!("filler"));
        tracecore::disable();
        (0..1000).for_each(|_| instant!("unwanted"));
        tracecore::enable();
        let run = run(&target.flush());
        assert!(run.loss.dropped > 0);
        assert_eq!(run.events + run.loss.dropped, 300);
    });
}

#[test]
fn a_flight_recorder_that_has_overwritten_the_switch_still_says_what_is_off() {
    in_own_process(|| {
        let target = Script { overwrites: true, ..SCRIPT }.start();
        Class::Spinlocks.disable();
        (0..200).for_each(|_| round());
        post_mortem::freeze();
        let run = run(&target.image());
        assert!(run.loss.overwritten > 1000 && run.loss.dropped == 0);
        assert_eq!(run.classes_off, [tracehost::Class::Spinlocks]);
        assert_eq!(timing(&run, "uart").response.as_ref().unwrap().max_ns, 30);
    });
}

#[test]
fn with_everything_off_no_core_records_anything_but_a_fault() {
    in_own_process(|| {
        let target = Script { cores: 2, ..ROOMY }.start();
        let on_both = |work: fn()| {
            for core in [1, 0] {
                on_core(core);
                work();
            }
        };
        on_core(1);
        tracecore::start_core();
        tracecore::disable();
        on_both(round);
        tracecore::enable();
        on_both(|| instant!("on"));
        tracecore::disable();
        on_both(round);
        post_mortem::record_fault(Fault::other(1, 0));
        let run = run(&target.flush());
        assert_eq!((run.events, run.loss.dropped), (3, 0));
        // Core 1 made the first switch. Core 0 is known until the first event that it leaves out.
        assert_eq!((run.fault.is_some(), load(&run, 0)), (true, [1000, 0, 3000]));
    });
}
