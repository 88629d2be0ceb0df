//! `diff` says "no regression" only where none can hide.

use crate::cli::tracehost;
use crate::verdicts::{FAIL, INCONCLUSIVE, MICROS, PASS, control_loop};
use harness::target::{Script, advance, switch_clock_off};
use std::fs;
use tempfile::TempDir;
use tracecore::post_mortem::{Fault, record_fault};
use tracecore::rtos::{self, Wait};
use tracecore::{idle, instant, name_task, span, task_ready, task_switch};

/// The exit code and the output.
fn diff(old: &[u8], new: &[u8]) -> (i32, String) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("old"), old).unwrap();
    fs::write(folder.path().join("new"), new).unwrap();
    let (code, stdout, _) = tracehost(folder.path(), "diff old new");
    (code, stdout)
}

fn loop_and_then(rounds: u32, ending: impl FnOnce()) -> Vec<u8> {
    let mut target = MICROS.start();
    control_loop(&mut target, rounds);
    ending();
    target.flush_with_names()
}

#[test]
fn a_new_fault_is_a_regression_and_an_old_one_is_not() {
    let fault = || record_fault(Fault::riscv(5, 0x8000_0000, 0));
    let (good, faulty) = (loop_and_then(20, || ()), loop_and_then(20, fault));
    let (code, output) = diff(&good, &loop_and_then(0, fault));
    assert!(code == FAIL && output.contains("load access fault"), "{output}");
    let codes = [diff(&good, &faulty), diff(&faulty, &faulty), diff(&faulty, &good)];
    assert_eq!(codes.map(|(code, _)| code), [FAIL, PASS, PASS]);
}

#[test]
fn slow_instances_that_overflow_the_ring_do_not_read_as_unchanged() {
    let capture = |retries: u32| {
        let mut target = Script { bytes: 512, ..MICROS }.start();
        for round in 0..200 {
            let guard = span!("control");
            advance(100);
            for _ in 0..if round % 10 == 0 { retries } else { 0 } {
                instant!("retry");
                advance(100);
            }
            drop(guard);
            target.drain();
            idle(|| advance(900));
            target.drain();
        }
        target.flush_with_names()
    };
    assert_eq!(diff(&capture(0), &capture(0)).0, PASS);
    assert_ne!(diff(&capture(0), &capture(100)).0, PASS);
}

#[test]
fn a_doubtful_clock_a_hang_and_a_slower_one_off_are_no_pass() {
    let boot = |micros| {
        loop_and_then(20, || {
            let _span = span!("train DRAM");
            advance(micros);
        })
    };
    assert_eq!(diff(&boot(100), &boot(101)).0, PASS);
    assert_eq!(diff(&boot(10_000), &boot(100)).0, PASS);
    assert_ne!(diff(&boot(100), &boot(10_000)).0, PASS);

    let good = loop_and_then(20, || ());
    let hang = || {
        std::mem::forget(span!("control"));
        advance(50_000);
    };
    assert_ne!(diff(&good, &loop_and_then(20, hang)).0, PASS);
    assert_eq!(diff(&good, &loop_and_then(20, switch_clock_off)).0, INCONCLUSIVE);
}

#[test]
fn one_slower_task_is_not_lost_in_the_mean_of_its_name() {
    let capture = |seventh| {
        let target = MICROS.start();
        (1..=50).for_each(|id| name_task(id, "worker"));
        for id in (1..=50).cycle().take(500) {
            task_ready(id);
            task_switch(id);
            advance(if id == 7 { seventh } else { 100 });
            rtos::task_wait(Wait::Delay);
            task_switch(0);
            idle(|| advance(500));
        }
        target.flush_with_names()
    };
    assert_eq!(diff(&capture(100), &capture(100)).0, PASS);
    let (code, output) = diff(&capture(100), &capture(150));
    assert!(code == FAIL && output.contains("worker#7"), "{output}");
}
