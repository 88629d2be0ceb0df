//! Each planted bug is named with the figures that the firmware itself counted, and nothing else is.

use crate::cli::tracehost;
use crate::verdicts::{FAIL, MICROS, PASS, verdict};
use harness::decoding::{run, run_with, span, timing};
use harness::frames;
use harness::programs::Recording;
use harness::target::{Script, Target, advance, on_core};
use std::alloc::{GlobalAlloc, Layout, System};
use std::time::Duration;
use tracecore::clock::ClockSpec;
use tracecore::rtos::{self, Wait};
use tracecore::{name_task, task_ready, task_switch};
use tracehost::{Format, Run};

fn codes(run: &Run) -> Vec<&str> {
    run.findings.iter().map(|finding| finding.code).collect()
}

#[test]
fn each_bug_in_a_freertos_application_is_named_with_its_own_books() {
    let recording = Recording::of("freertos-bugs");
    let (summary, screen) = recording.decode(Format::Summary);
    let (run, screen) = (&summary.runs[0], String::from_utf8(screen).unwrap());
    println!("{screen}");
    let books = |name: &str| {
        run.console
            .iter()
            .find_map(|line| line.strip_prefix(name)?.trim().parse::<u64>().ok())
            .unwrap()
    };
    let expected = [
        ("fault", "bus error on data (address 0x70000000)".into(), None),
        ("deadlock", "holds i2c and waits for flash".into(), Some("deadlocked_at")),
        (
            "missed_cycle",
            format!("control missed {} deadlines of 10.00 ms", books("missed_cycles")),
            None,
        ),
        ("stuck", "radio has run for".into(), Some("stuck_at")),
        ("starved", "housekeeping could run".into(), Some("housekeeping_ran_at")),
        ("stopped", "blocked on acknowledgements".into(), Some("stopped_at")),
        ("priority_inversion", "while animation kept its holder menu".into(), None),
        (
            "queue_overflow",
            format!(
                "{} sends from sensor found no room in samples, which holds 8",
                books("failed_sends")
            ),
            None,
        ),
        ("heap_leak", format!("{} blocks", books("leaked_blocks")), None),
        ("stack_low", format!("parser has {} of", books("stack_left")), None),
    ];
    assert_eq!(codes(run), expected.each_ref().map(|own| own.0));
    for (finding, (_, words, tick)) in run.findings.iter().zip::<[(_, String, _); 10]>(expected) {
        assert!(finding.message.contains(&words), "`{words}` is not in `{}`", finding.message);
        assert_eq!(finding.certain, ["fault", "deadlock", "missed_cycle"].contains(&finding.code));
        // The housekeeping is next ready 10 ticks after it ran.
        let is_in_view = |tick| {
            (finding.from_ns - 11_000_000..=finding.to_ns)
                .contains(&(books(tick) as i64 * 1_000_000))
        };
        assert!(tick.is_none_or(is_in_view), "{finding:?}");
    }
    assert!(run.findings[6].message.contains(&format!("({} times)", books("inversions"))));
    assert!(screen.starts_with("FAULT: ") && run.findings[8].message.contains("parse_packet"));

    for (name, words) in [("i2c", "logger"), ("samples", "sensor")] {
        let (_, explained, _) = tracehost(
            recording.folder.path(),
            &format!("decode capture.trace --elf firmware.elf --explain {name}"),
        );
        assert!(explained.contains(words), "{explained}");
    }
}

#[test]
fn its_mended_twin_has_no_finding_and_the_gates_tell_them_apart() {
    let (mended, broken) = (Recording::of("freertos-mended"), Recording::of("freertos-bugs"));
    let run = &mended.decode(Format::Json).0.runs[0];
    assert_eq!(run.findings, []);
    let keys = run.queues.iter().find(|queue| queue.name == "keys").unwrap();
    assert_eq!(
        (keys.kind, keys.capacity, keys.sends),
        ("stream buffer", Some(16), span(run, "scan keys").count)
    );
    assert!(keys.sends >= 59 && timing(run, "control").response.as_ref().unwrap().count >= 58);

    let check = |recording: &Recording, budget: &str, flags: &str| {
        verdict(
            &std::fs::read(&recording.capture).unwrap(),
            budget,
            &format!("--elf {} {flags}", recording.elf.display()),
        )
    };
    for budget in [
        "[task.control]\nmax = '10ms'",
        "[queue.samples]\nmax_failed_sends = 0",
        "[stack.parser]\nmin_left = 128",
        "[findings]\nforbid = ['priority_inversion']",
    ] {
        let until =
            if budget.contains("control") { "--from 110ms --to 200ms" } else { "--to 90ms" };
        assert_eq!(
            [&mended, &broken].map(|own| check(own, budget, until)),
            [PASS, FAIL],
            "{budget}"
        );
    }
    let harmless = "[counter.sample]\nmin = 0";
    assert_eq!(
        ["--to 90ms", "--to 110ms"].map(|until| check(&broken, harmless, until)),
        [PASS, FAIL],
        "a deadlock fails by itself"
    );
    let both = format!(
        "diff capture.trace {} --elf firmware.elf --elf {}",
        broken.capture.display(),
        broken.elf.display()
    );
    let (code, table, errors) = tracehost(mended.folder.path(), &both);
    assert!(code == FAIL && table.to_lowercase().contains("deadlock"), "{table}{errors}");
}

#[test]
fn a_deadlock_that_loss_follows_is_only_possible() {
    let mut target = MICROS.start();
    for (task, mutex) in [(1, 10), (2, 11)] {
        task_switch(task);
        rtos::mutex_lock(mutex);
    }
    for (task, mutex) in [(1, 11), (2, 10)] {
        task_switch(task);
        rtos::task_wait(Wait::Mutex(mutex));
    }
    task_switch(0);
    for _ in 0..500 {
        tracecore::idle(|| advance(1000));
        target.drain();
    }
    let capture = target.flush();
    let mut frames = frames::split(&capture);
    assert!(run(&capture).findings[0].certain);
    frames.drain(frames.len() / 2..frames.len() * 3 / 4);
    assert!(run(&frames.concat()).findings.iter().all(|finding| !finding.certain));
}

#[test]
fn a_deadlock_of_tasks_that_move_between_counters_that_disagree_is_only_possible() {
    let per_core = Script { describe: ClockSpec::per_core, ..MICROS };
    for (script, is_certain) in [(MICROS, true), (per_core, false)] {
        let target = Script { cores: 2, ..script }.start();
        for (task, mutex) in [(1, 10), (2, 11)] {
            task_switch(task);
            rtos::mutex_lock(mutex);
        }
        task_switch(0);
        advance(1000);
        on_core(1);
        tracecore::start_core();
        for (task, mutex) in [(1, 11), (2, 10)] {
            task_switch(task);
            rtos::task_wait_for_ever(Wait::Mutex(mutex));
        }
        task_switch(0);
        let run = run(&target.flush());
        assert_eq!((codes(&run), run.findings[0].certain), (vec!["deadlock"], is_certain));
    }
}

fn keep_busy_for_a_second(target: &mut Target) {
    for _ in 0..1000 {
        tracecore::instant!("busy");
        advance(1000);
        target.drain();
    }
}

#[test]
fn a_task_whose_wait_was_lost_is_not_starved() {
    for (blocks, expected) in [(false, &["starved"][..]), (true, &[])] {
        let mut target = MICROS.start();
        task_switch(2);
        rtos::task_wait(Wait::Delay);
        task_switch(1);
        let lost_from = target.send_all();
        if blocks {
            rtos::task_wait(Wait::Delay);
            target.send_all();
            target.sent.truncate(lost_from);
        }
        task_switch(2);
        keep_busy_for_a_second(&mut target);
        assert_eq!(codes(&run(&target.flush_with_names())), expected);
    }
}

#[test]
fn a_task_that_a_cores_lost_last_packets_may_show_is_not_starved() {
    for (runs, expected) in [(false, &["starved"][..]), (true, &[])] {
        let mut target = Script { cores: 2, ..MICROS }.start();
        on_core(1);
        tracecore::start_core();
        tracecore::idle_begin();
        on_core(0);
        task_switch(1);
        keep_busy_for_a_second(&mut target);
        let lost_from = target.sent.len();
        task_ready(2);
        if runs {
            on_core(1);
            task_switch(2);
            on_core(0);
        }
        keep_busy_for_a_second(&mut target);
        let capture = target.flush_with_names();
        let (early, mut late) = (&capture[..lost_from], frames::split(&capture[lost_from..]));
        late.retain(|frame| !runs || frames::parse(frame).0.core == 0);
        assert_eq!(codes(&run(&[early, &late.concat()].concat())), expected);
    }
}

#[test]
fn one_call_makes_any_loop_a_cycle_and_a_wait_inside_does_not_split_it() {
    let target = MICROS.start();
    name_task(1, "control");
    for round in 0..10 {
        task_ready(1);
        task_switch(1);
        let cycle = rtos::cycle(Duration::from_millis(10));
        rtos::task_wait(Wait::Event);
        task_switch(0);
        advance(if round % 3 == 2 { 12_000 } else { 4000 });
        task_ready(1);
        task_switch(1);
        drop(cycle);
        rtos::task_wait(Wait::Delay);
        task_switch(0);
        advance(3000);
    }
    let run = run(&target.flush());
    assert!(
        codes(&run) == ["missed_cycle"]
            && run.findings[0].message.contains("control missed 3 deadlines"),
        "{:?}",
        run.findings
    );
}

#[test]
fn a_wrapped_allocator_shows_what_each_span_keeps() {
    let (target, heap, layout) =
        (MICROS.start(), tracecore::heap::Traced(System), Layout::new::<[u8; 100]>());
    let mut kept = Vec::new();
    for round in 0..40 {
        let _span = tracecore::span!("request", kind = round % 2);
        // SAFETY: the layout has a size, and each block is freed once.
        unsafe {
            kept.push(heap.alloc(layout));
            heap.dealloc(heap.alloc(layout), layout);
        }
        advance(1000 + 1000 * (round % 2));
    }
    let capture = target.flush();
    // SAFETY: as above.
    kept.into_iter().for_each(|block| unsafe { System.dealloc(block, layout) });
    let (run, grouped) =
        (run(&capture), run_with(&capture, |options| options.group_by = Some("kind".into())));
    let heap = run.heap.as_ref().unwrap();
    assert_eq!(
        (heap.live_bytes, heap.peak_bytes, &*heap.users[0].caller, heap.users[0].allocations),
        (4000, 4100, "request", 80)
    );
    assert_eq!(codes(&run), ["heap_leak"]);
    assert_eq!(
        grouped.spans.iter().map(|span| (span.count, span.max_ns)).collect::<Vec<_>>(),
        [(20, 2_000_000), (20, 1_000_000)]
    );
}
