//! Why did it wait? Chains, messages, wakers, wake-ups and the state at the end, on a scripted clock.

use crate::ftrace::KERNEL;
use crate::suspicions::{WIDE, captured, rest, wake};
use crate::verdicts::{FAIL, PASS, verdict};
use harness::cli::tracehost;
use harness::decoding::{decode, events, options, run, run_with, text, timing};
use harness::programs::{Recording, perfetto_rows};
use harness::target::{Script, advance, on_core};
use serde_json::json;
use std::fs;
use std::sync::atomic::AtomicU32;
use tracecore::rtos::{self, ObjectKind, Wait};
use tracecore::{idle, interrupt, name_interrupt, name_task, span, task_ready, task_switch};
use tracehost::{Format, Part, State};

const CLIENT: u64 = 1;
const SERVER: u64 = 2;
const HOG: u64 = 3;
const REPLIES: u64 = 0x100;
const BLOCK: u64 = 0x200;

/// What `decode` prints with `flags`.
fn printed(capture: &[u8], flags: &str) -> String {
    let folder = tempfile::TempDir::new().unwrap();
    fs::write(folder.path().join("run"), capture).unwrap();
    let (code, stdout, stderr) = tracehost(folder.path(), &format!("decode run {flags}"));
    assert_eq!(code, 0, "{stderr}");
    println!("{stdout}");
    stdout
}

/// The parts of the longest instance of `name`, as a line each, with microseconds.
fn chain(capture: &[u8], name: &str) -> Vec<String> {
    fn add(lines: &mut Vec<String>, parts: &[Part], depth: usize) {
        for Part { kind, name, ns, ended_by, waker, chain, .. } in parts {
            let ender = waker.clone().or(ended_by.map(|own| format!("{own:?}")));
            let ender = ender.map(|own| format!(" until {own}")).unwrap_or_default();
            lines.push(format!("{}{} {kind:?}({name}){ender}", "> ".repeat(depth), ns / 1000));
            add(lines, chain, depth + 1);
        }
    }
    let run = run_with(capture, |options| options.explain.push(name.into()));
    let mut lines = Vec::new();
    add(&mut lines, &timing(&run, name).worst[0].parts, 0);
    lines
}

/// On core 0, `read` waits for a server on core 1. That waits 6 ms for the disk, and then 2 ms behind
/// a hog. `meanwhile` happens on core 1 as the server begins to wait.
fn slow_read(meanwhile: impl FnOnce()) -> Vec<u8> {
    let mut target = Script { cores: 2, bytes: 4096, ..WIDE }.start();
    for (task, name) in [(CLIENT, "client"), (SERVER, "server"), (HOG, "hog"), (4, "bystander")] {
        name_task(task, name);
    }
    rtos::name_object(REPLIES, "replies");
    rtos::name_object(BLOCK, "block");
    wake(CLIENT);
    let read = span!("read");
    advance(100);
    task_ready(SERVER);
    rtos::task_wait(Wait::Receive(REPLIES));
    wake(4);

    on_core(1);
    tracecore::start_core();
    task_switch(SERVER);
    advance(300);
    rtos::task_wait(Wait::EventOf(BLOCK));
    wake(HOG);
    meanwhile();
    advance(6000);
    target.drain();
    let handler = interrupt!("disk");
    task_ready(SERVER);
    drop(handler);
    advance(2000);
    task_switch(SERVER);
    advance(400);
    task_ready(CLIENT);

    on_core(0);
    advance(50);
    task_switch(CLIENT);
    advance(10);
    drop(read);
    target.flush_with_names()
}

#[test]
fn a_chain_goes_across_cores_to_an_interrupt_and_leaves_out_what_had_no_part_in_it() {
    let capture = slow_read(|| {});
    let expected = [
        "110 Own()",
        "8700 Waiting(blocked on replies) until server",
        "> 700 Own(server)",
        "> 6000 Waiting(blocked on block) until disk",
        "> 2000 Behind(hog)",
        "50 Behind(bystander)",
    ];
    assert_eq!(chain(&capture, "read"), expected);
    let words = printed(&capture, "--explain read");
    for line in
        ["waiting for server, blocked on", "│ waiting for the interrupt disk", "│ behind hog"]
    {
        assert!(words.contains(line), "{line}");
    }
}

#[test]
fn the_slow_request_of_the_docs_is_followed_to_the_times_that_its_firmware_spends() {
    let recording = Recording::of("slow-request");
    let mut options = recording.options();
    options.explain.push("read".into());
    let capture = fs::read(&recording.capture).unwrap();
    let run = decode([&capture[..]], options, Format::Json).unwrap().0.runs.remove(0);
    let parts = &timing(&run, "read").worst[0].parts;
    let wait = parts.iter().find(|part| part.waker.as_deref() == Some("server")).unwrap();
    for (name, micros) in [("server", 700), ("blocked on block read", 6000), ("compress", 2000)] {
        let part = wait.chain.iter().find(|part| part.name == name).unwrap();
        assert!((part.ns / 1000).abs_diff(micros) < 50, "{part:?}");
    }
}

#[test]
fn a_gap_on_the_wakers_core_ends_the_chain_and_says_so() {
    let capture = slow_read(|| (0..10_000).for_each(|_| tracecore::instant!("flood")));
    let expected = ["100 Own()", "300 Waiting(blocked on replies)", "> 300 Gap()"];
    assert_eq!(chain(&capture, "read"), expected);
    assert!(printed(&capture, "--explain read").contains("not known: events are missing"));
}

#[test]
fn a_delay_and_a_wait_whose_time_ran_out_end_in_a_timeout_and_not_in_the_tick() {
    let capture = captured(|| {
        wake(1);
        let poll = span!("poll");
        for (wait, micros) in [(Wait::Delay, 1000), (Wait::Receive(REPLIES), 500)] {
            rtos::task_wait(wait);
            rest(micros);
            let tick = interrupt!("tick");
            task_ready(1);
            drop(tick);
            task_switch(1);
        }
        rtos::wait_timed_out(REPLIES);
        drop(poll);
    });
    let expected = [
        "0 Own()",
        "1000 Waiting(blocked on a delay) until Timeout",
        "500 Waiting(blocked on queue 0x100) until Timeout",
    ];
    assert_eq!(chain(&capture, "poll"), expected);
    assert_eq!(run(&capture).wakers.iter().map(|own| own.timeouts).sum::<u64>(), 2);
}

#[test]
fn a_task_that_waits_for_anothers_poll_is_behind_it_and_was_not_preempted() {
    let capture = captured(|| {
        task_ready(2);
        rtos::task_enter(2);
        task_ready(1);
        advance(700);
        rtos::task_exit();
        rtos::task_enter(1);
        advance(20);
        rtos::task_exit();
    });
    assert_eq!(chain(&capture, "first"), ["20 Own()", "700 Behind(second)"]);
}

#[test]
fn the_table_of_wakers_has_each_route_with_its_object_and_latency() {
    let run = run(&slow_read(|| {}));
    let route = |waker: &str, task: &str| {
        let mut routes = run.wakers.iter();
        let own = routes.find(|own| own.waker.as_deref() == Some(waker) && own.task == task)?;
        Some((own.through.as_deref(), own.count, own.latency.as_ref()?.max_ns))
    };
    assert_eq!(route("disk", "server"), Some((Some("block"), 1, 2_000_000)));
    assert_eq!(route("server", "client"), Some((Some("replies"), 1, 50_000)));
    assert_eq!(route("hog", "server"), None);
}

#[test]
fn perfetto_finds_an_arrow_for_each_wake_up_in_both_exports() {
    let capture = slow_read(|| {});
    let [binary, chrome] = [Format::Perfetto, Format::Chrome]
        .map(|format| decode([&capture[..]], options(), format).unwrap().1);
    let query = "select a.name, b.name, b.ts - a.ts from flow join slice a on a.id = slice_out \
                 join slice b on b.id = slice_in where b.ts > a.ts order by a.ts";
    let arrows = json!([
        ["wakes server", "woken by disk", 2_000_000],
        ["wakes client", "woken by server", 50_000]
    ]);
    assert_eq!(perfetto_rows(&[&binary, &chrome], query), [arrows.clone(), arrows]);
}

#[test]
fn linux_names_the_waker_by_where_the_waking_began() {
    let wakers = |text: &str| {
        let run = run(text.as_bytes());
        Vec::from_iter(run.wakers.into_iter().map(|own| (own.waker, own.task)))
    };
    assert_eq!(wakers(KERNEL), [(Some("uart".into()), "shell".into())]);

    // The task's own CPU ends a wake-up that another has begun.
    let remote = KERNEL.replace(
        "# tracer: nop\n",
        "# tracer: nop\n make-9 [001] d..2. 0.999990: sched_waking: comm=shell pid=7 prio=120 target_cpu=000\n",
    );
    assert_eq!(wakers(&remote), [(Some("make".into()), "shell".into())]);

    // The flags tell of a handler that has no events, and the task under it is not to blame.
    let hidden = remote.replace("[001] d..2.", "[001] d.h2.");
    assert_eq!(wakers(&hidden), [(None, "shell".into())]);
}

/// A handler sends an item, and then the first task does. The second takes them after 300 and 900 us.
fn messages() -> Vec<u8> {
    captured(|| {
        rtos::object_made(REPLIES, ObjectKind::Queue, 8);
        rtos::name_object(REPLIES, "mail");
        wake(1);
        let handler = interrupt!("disk");
        rtos::queue_send(REPLIES, 1);
        drop(handler);
        advance(100);
        rtos::queue_send(REPLIES, 2);
        wake(2);
        advance(200);
        rtos::queue_receive(REPLIES, 1);
        advance(700);
        rtos::queue_receive(REPLIES, 0);
    })
}

#[test]
fn each_message_has_its_sender_its_receiver_and_its_time_in_the_queue() {
    let capture = messages();
    let run = run(&capture);
    let routes = run.queues[0].routes.iter();
    assert_eq!(
        Vec::from_iter(routes.map(|own| (&*own.sender, &*own.receiver, own.wait.max_ns))),
        [("first", "second", 900_000), ("disk", "second", 300_000)]
    );
    assert_eq!(verdict(&capture, "queue.mail.max_wait = '901us'", ""), PASS);
    assert_eq!(verdict(&capture, "queue.mail.max_wait = '899us'", ""), FAIL);
}

#[test]
fn an_item_that_is_never_received_breaks_the_limit_and_one_from_before_is_not_measured() {
    let capture = captured(|| {
        rtos::name_object(REPLIES, "mail");
        wake(1);
        // One item was there already, so the first to leave is not this one.
        rtos::queue_send(REPLIES, 2);
        advance(10);
        rtos::queue_receive(REPLIES, 1);
        advance(5000);
        tracecore::instant!("end");
    });
    let wait = run(&capture).queues.remove(0).wait.unwrap();
    assert_eq!((wait.count, wait.unfinished_ns), (0, 5_010_000));
    assert_eq!(verdict(&capture, "queue.mail.max_wait = '1ms'", ""), FAIL);
}

/// Two tasks called `cc` take two mutexes in opposite orders. They are deadlocked from 500 us on.
fn twins_in_a_deadlock() -> Vec<u8> {
    let target = WIDE.start();
    rtos::name_object(0x10, "inode");
    rtos::name_object(0x20, "log");
    // Until some task has blocked, one that leaves its core may have blocked without a word.
    wake(HOG);
    rtos::task_wait(Wait::Notification);
    for (task, lock) in [(17, 0x10), (18, 0x20)] {
        name_task(task, "cc");
        wake(task);
        std::mem::forget(span!("write"));
        rtos::mutex_lock(lock);
        advance(200);
    }
    rtos::task_wait_for_ever(Wait::Mutex(0x10));
    task_switch(17);
    advance(100);
    rtos::task_wait_for_ever(Wait::Mutex(0x20));
    rest(9500);
    target.flush_with_names()
}

#[test]
fn the_state_at_the_end_leads_a_deadlocks_summary_and_to_gives_it_for_any_moment() {
    let capture = twins_in_a_deadlock();
    let states = |to_ns| {
        let tasks = run_with(&capture, |options| options.to_ns = to_ns).at_end.into_iter();
        let twins = tasks.filter(|task| task.name == "cc");
        Vec::from_iter(twins.map(|own| {
            assert_eq!(own.spans, ["write"]);
            (own.id.unwrap(), own.state, own.since_ns.unwrap() / 1000, own.on, own.holds.join(" "))
        }))
    };
    assert_eq!(
        states(None),
        [
            (18, State::Blocked, 400, "inode".into(), "log".into()),
            (17, State::Blocked, 500, "log".into(), "inode".into())
        ]
    );
    assert_eq!(
        states(Some(300_000)),
        [
            (18, State::Running, 200, String::new(), "log".into()),
            (17, State::Ready, 200, String::new(), "inode".into())
        ]
    );
    let summary = printed(&capture, "");
    assert!(summary.find("At the end").unwrap() < summary.find("Core ").unwrap());
    assert!(summary.contains("inode, behind cc#17"));
}

#[test]
fn tasks_of_one_name_are_told_apart_everywhere() {
    let capture = twins_in_a_deadlock();
    let finding = run(&capture).findings.remove(0).message;
    assert!(
        finding.contains("cc#17 holds inode") && finding.contains("cc#18 holds log"),
        "{finding}"
    );
    for format in [Format::Events, Format::Chrome] {
        let output = text(&capture, format);
        assert!(output.contains("cc#17") && output.contains("cc#18"), "{output}");
    }
    let explained = printed(&capture, "--explain cc#18");
    assert!(explained.contains("cc#18") && !explained.contains("cc#17 (task)"));

    let locks = events(&capture).into_iter().filter(|event| event["kind"] == "mutex_lock");
    let ids =
        Vec::from_iter(locks.map(|own| json!([own["context"], own["context_id"], own["id"]])));
    assert_eq!(ids, [json!(["cc", 17, 0x10]), json!(["cc", 18, 0x20])]);
}

#[test]
fn an_object_with_no_name_takes_its_symbols() {
    static SPI_LOCK: AtomicU32 = AtomicU32::new(1);
    static NAMED: AtomicU32 = AtomicU32::new(1);
    let [unnamed, named] = [&SPI_LOCK, &NAMED].map(|own| own.as_ptr().addr() as u64);
    let capture = captured(|| {
        rtos::name_object(named, "bus");
        for lock in [unnamed, named, 7] {
            rtos::mutex_lock(lock);
            advance(5);
            rtos::mutex_unlock(lock);
        }
    });
    let mut names = Vec::from_iter(run(&capture).locks.into_iter().map(|lock| lock.name));
    names.sort();
    let symbol = "waits::an_object_with_no_name_takes_its_symbols::SPI_LOCK";
    assert_eq!(names, ["bus", "mutex 0x7", symbol]);
}

#[test]
fn each_wake_up_has_its_cause_and_a_budget_limits_their_rate() {
    // A second in all: the timer wakes the chip ten times, and each time the radio follows while it is awake.
    let capture = captured(|| {
        name_interrupt(1, "timer");
        name_interrupt(2, "radio");
        let handle = |number, micros| {
            tracecore::interrupt_enter(number);
            advance(micros);
            tracecore::interrupt_exit();
        };
        for round in 0..10 {
            idle(|| {
                advance(if round % 2 == 0 { 99_500 } else { 49_500 });
                handle(1, 100);
                handle(2, 100);
            });
            advance(300);
            if round % 2 == 1 {
                idle(|| {
                    advance(49_960);
                    handle(2, 40);
                });
            }
        }
    });
    let run = run(&capture);
    let causes = run.wake_ups.iter().map(|own| {
        let sleep = own.sleep.as_ref().unwrap();
        (&*own.name, own.count, own.awake_ns / 1000, sleep.min_ns / 1000, sleep.max_ns / 1000)
    });
    let expected = [("timer", 10, 5000, 49_500, 99_500), ("radio", 5, 200, 49_960, 49_960)];
    assert_eq!(Vec::from_iter(causes), expected);
    assert!(
        printed(&capture, "--explain idle").contains("15 wake-ups in 1.000 s, or 15.0 a second")
    );
    for (subject, rate) in [("core.'core 0'", 15), ("interrupt.radio", 5)] {
        let budget = |limit| format!("{subject}.max_wake_ups_per_s = {limit}");
        assert_eq!([rate, rate - 1].map(|own| verdict(&capture, &budget(own), "")), [PASS, FAIL]);
    }
}

#[test]
fn an_explanation_has_the_name_that_an_object_had_then() {
    let capture = captured(|| {
        rtos::object_made(REPLIES, ObjectKind::Queue, 1);
        rtos::name_object(REPLIES, "old");
        wake(1);
        let poll = span!("poll");
        rtos::task_wait(Wait::Receive(REPLIES));
        wake(2);
        advance(10);
        wake(1);
        drop(poll);
        rtos::object_deleted(REPLIES);
        rtos::object_made(REPLIES, ObjectKind::Queue, 1);
        rtos::name_object(REPLIES, "new");
    });
    assert_eq!(chain(&capture, "poll")[1], "10 Waiting(blocked on old) until second");
}

#[test]
fn a_loops_start_up_has_no_part_in_its_first_cycle() {
    let capture = captured(|| {
        wake(1);
        let start_up = span!("start-up");
        advance(5);
        drop(start_up);
        let _cycle = rtos::cycle(std::time::Duration::from_millis(1));
        let _work = span!("work");
        advance(20);
    });
    assert_eq!(chain(&capture, "first"), ["0 Own()", "20 Child(work)"]);
}

#[test]
fn a_task_that_moves_to_an_idle_core_was_behind_nothing() {
    let target = Script { cores: 2, ..WIDE }.start();
    name_task(1, "first");
    wake(1);
    rtos::task_wait(Wait::Notification);
    wake(2);
    on_core(1);
    tracecore::start_core();
    tracecore::idle_begin();
    advance(100);
    on_core(0);
    task_ready(1);
    advance(30);
    on_core(1);
    task_switch(1);
    advance(5);
    rtos::task_wait(Wait::Notification);
    assert_eq!(chain(&target.flush_with_names(), "first"), ["5 Own()", "30 Behind()"]);
}

#[test]
fn an_idle_thread_that_passes_its_hook_on_the_way_to_sleep_wakes_once() {
    let capture = captured(|| {
        for _ in 0..10 {
            idle(|| advance(9));
            idle(|| advance(5000));
            advance(100);
        }
    });
    assert_eq!(run(&capture).cores[0].wake_ups, Some(10));
}
