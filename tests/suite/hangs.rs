//! A core that hangs records nothing more. Such a trace is no pass, and is a failure where something bounds the hang.

use crate::cli::tracehost;
use crate::verdicts::{FAIL, INCONCLUSIVE, MICROS, PASS, control_loop, verdict};
use harness::decoding::{run, summary, warns};
use harness::target::{Script, Target, advance};
use std::fs;
use tempfile::TempDir;
use tracecore::post_mortem::{self, Fault, record_fault};
use tracecore::{idle_begin, name_task, rtos, span};

const BUDGET: &str = "[span.control]\nmax = '100ms'";

/// A healthy loop, and then either a poll that never ends or a sleep.
fn ends_in(hang: bool, script: Script) -> Target {
    let mut target = script.start();
    control_loop(&mut target, 20);
    if hang {
        name_task(7, "blocker");
        rtos::task_enter(7);
        std::mem::forget(span!("control"));
        advance(50);
        tracecore::instant!("last sign");
    } else {
        idle_begin();
    }
    target
}

/// What the board would send of its rings after a reset, or a fault handler at once.
fn dumped() -> Vec<u8> {
    let mut dump = Vec::new();
    let Ok(()) = post_mortem::dump(&mut dump);
    dump
}

#[test]
fn a_dump_that_ends_in_work_is_in_doubt_unless_it_was_frozen_or_ends_in_a_fault() {
    let flight = Script { overwrites: true, bytes: 4096, ..MICROS };
    let is_in_doubt = |image: &[u8]| {
        let summary = summary(image);
        assert_eq!(summary.inconclusive, warns(&summary, "ends_in_work"));
        summary.inconclusive
    };
    assert!(!is_in_doubt(&ends_in(false, flight).image()));

    let hung = ends_in(true, flight);
    advance(1_200_000);
    assert!(is_in_doubt(&hung.image()));
    let message = summary(&hung.image()).warnings.remove(0).message;
    assert!(message.contains("blocker"), "{message}");
    record_fault(Fault::other(1, 0));
    assert!(!is_in_doubt(&hung.image()));

    let _hung = ends_in(true, flight);
    advance(1_200_000);
    let frozen = dumped();
    assert!(!is_in_doubt(&frozen));
    assert_eq!(verdict(&frozen, BUDGET, ""), FAIL);
}

#[test]
fn a_host_that_reads_the_rings_knows_for_how_long_a_task_blocked_its_executor() {
    let watched = |hang: bool, heard_us: u64, silent_us: u64| {
        let remark = format!(
            "tracehost: records came for {heard_us} us, and then none for {silent_us} us\n"
        );
        let mut target = ends_in(hang, MICROS);
        target.send_all();
        // As a host sends them, which marks no flush.
        let mut capture = harness::frames::without_flush(&target.sent);
        capture.extend(remark.bytes());
        capture
    };
    assert_eq!(verdict(&watched(false, 20_000, 1_200_000), BUDGET, ""), PASS);
    assert_eq!(verdict(&watched(true, 20_000, 30_000), BUDGET, ""), PASS);
    let blocked = watched(true, 20_000, 1_200_000);
    assert_eq!(verdict(&blocked, BUDGET, ""), FAIL);
    let run = run(&blocked);
    assert_eq!((run.duration_ns, run.console_lines), (1_220_050_000, 0));
    assert!(run.findings[0].message.contains("blocker"), "{:?}", run.findings);
    // This emulator ran at a hundredth of the host's speed, so only 12 ms have passed for it.
    assert_eq!(verdict(&watched(true, 2_000_000, 1_200_000), BUDGET, ""), PASS);
}

/// The verdict on `stream`, whose first byte came at 0, its last at `last_us`, and which was stopped at `until_us`.
fn verdict_with_times(stream: &[u8], last_us: u64, until_us: u64) -> (i32, String) {
    let (first, rest) = stream.split_at(harness::frames::split(stream)[0].len());
    let row =
        |bytes: &[u8], micros| format!("{},{},{micros}\n", bytes.len(), crc32fast::hash(bytes));
    let rows = [row(first, 0), row(rest, last_us), row(&[], until_us)].concat();
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("run"), stream).unwrap();
    fs::write(folder.path().join("run.times"), format!("bytes,crc32,arrival_us\n{rows}")).unwrap();
    fs::write(folder.path().join("budget"), BUDGET).unwrap();
    let (code, stdout, stderr) = tracehost(folder.path(), "check run -b budget");
    (code, stdout + &stderr)
}

#[test]
fn a_link_that_falls_silent_is_no_pass() {
    let mut target = MICROS.start();
    control_loop(&mut target, 3000);
    assert_eq!(verdict_with_times(&target.sent, 3_000_000, 3_400_000).0, PASS);
    let (code, said) = verdict_with_times(&target.sent, 3_000_000, 6_000_000);
    assert!(code == INCONCLUSIVE && said.contains("sent nothing in the last"), "{said}");
    // Once the firmware has closed its run, it has nothing more to say.
    assert_eq!(verdict_with_times(&target.flush_with_names(), 3_000_000, 6_000_000).0, PASS);
}

#[test]
fn the_hosts_clock_vouches_for_the_wraps_if_it_agrees() {
    // The counter wraps every 25.6 s, and the loop sleeps for a second at a time.
    let mut target = Script { hz: 168_000_000, ..MICROS }.start();
    for _ in 0..10 {
        drop(span!("control"));
        tracecore::idle(|| advance(168_000_000));
        target.drain();
    }
    let stream = target.flush_with_names();
    assert_eq!(verdict(&stream, BUDGET, ""), INCONCLUSIVE);
    assert_eq!(verdict_with_times(&stream, 10_050_000, 10_100_000).0, PASS);
    assert_eq!(verdict_with_times(&stream, 35_600_000, 35_700_000).0, INCONCLUSIVE);
}
