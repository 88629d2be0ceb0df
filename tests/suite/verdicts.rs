//! `check` passes only on evidence. Each capture that must not pass has a healthy twin that does.

use crate::cli::{command, finish, tracehost};
use crate::sources::server;
use harness::frames;
use harness::target::{SCRIPT, Script, Target, advance, on_core};
use std::fs;
use std::io::Write;
use tempfile::TempDir;
use tracecore::post_mortem::{Fault, record_fault};
use tracecore::rtos::{self, Wait};
use tracecore::{Flow, idle, instant, name_task, span, task_ready, task_switch};

pub(crate) const PASS: i32 = 0;
pub(crate) const FAIL: i32 = 1;
pub(crate) const INCONCLUSIVE: i32 = 3;

/// A tick is a microsecond.
pub(crate) const MICROS: Script = Script { hz: 1_000_000, bytes: 1 << 20, ..SCRIPT };

/// The exit code of `check`.
pub(crate) fn verdict(capture: &[u8], budget: &str, flags: &str) -> i32 {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("run"), capture).unwrap();
    fs::write(folder.path().join("budget"), budget).unwrap();
    let (code, stdout, stderr) = tracehost(folder.path(), &format!("check run -b budget {flags}"));
    println!("{stdout}{stderr}");
    code
}

/// So many times 100 us of `control` and 900 us of sleep.
pub(crate) fn control_loop(target: &mut Target, rounds: u32) {
    for _ in 0..rounds {
        let guard = span!("control");
        advance(100);
        drop(guard);
        idle(|| advance(900));
        target.drain();
    }
}

/// The verdicts on a healthy loop, and on one that `ending` follows.
fn twins(budget: &str, ending: impl FnOnce()) -> [i32; 2] {
    let mut healthy = MICROS.start();
    control_loop(&mut healthy, 20);
    let healthy = healthy.flush_with_names();
    let mut sick = MICROS.start();
    control_loop(&mut sick, 20);
    ending();
    [healthy, sick.flush_with_names()].map(|capture| verdict(&capture, budget, ""))
}

const ONE_MS: &str = "[span.control]\nmax = '1ms'";

#[test]
fn a_span_that_spins_to_the_end_fails_its_time_and_its_execution() {
    for key in ["max", "max_execution", "p99"] {
        let spin = || {
            std::mem::forget(span!("control"));
            advance(5000);
        };
        assert_eq!(twins(&format!("[span.control]\n{key} = '1ms'"), spin), [PASS, FAIL], "{key}");
    }
}

#[test]
fn a_loop_that_stopped_fails_its_period() {
    for limit in ["max_period = '2ms'", "max_jitter = '1ms'"] {
        let stop = || idle(|| advance(9000));
        assert_eq!(twins(&format!("[span.control]\n{limit}"), stop), [PASS, FAIL], "{limit}");
    }
}

#[test]
fn a_task_that_is_ready_and_never_runs_fails() {
    for (limit, runs_again, expected) in
        [("max_latency", true, PASS), ("max_latency", false, FAIL), ("max", false, FAIL)]
    {
        let target = MICROS.start();
        name_task(1, "victim");
        for round in 0..5 {
            task_ready(1);
            advance(10);
            if round < 4 || runs_again {
                task_switch(1);
                advance(10);
                rtos::task_wait(Wait::Delay);
                task_switch(0);
            }
            idle(|| advance(5000));
        }
        let budget = format!("[task.victim]\n{limit} = '1ms'");
        assert_eq!(verdict(&target.flush_with_names(), &budget, ""), expected, "{limit}");
    }
}

#[test]
fn a_flow_that_is_never_answered_fails() {
    for (answered, expected) in [(5, PASS), (4, FAIL)] {
        let target = MICROS.start();
        for id in 0..5 {
            instant!("ask", Flow::start(id));
            advance(10);
            if id < answered {
                instant!("answer", Flow::end(id));
            }
            idle(|| advance(5000));
        }
        let budget = "[flow.answer]\nmax_latency = '1ms'";
        assert_eq!(verdict(&target.flush_with_names(), budget, ""), expected);
    }
}

#[test]
fn a_core_that_falls_silent_inside_a_span_fails_though_the_run_is_not_closed() {
    for (hangs, expected) in [(false, PASS), (true, FAIL)] {
        let mut target = Script { cores: 2, ..MICROS }.start();
        on_core(1);
        tracecore::start_core();
        control_loop(&mut target, 20);
        if hangs {
            std::mem::forget(span!("control"));
        }
        on_core(0);
        for _ in 0..3000 {
            instant!("alive");
            idle(|| advance(1000));
            target.drain();
        }
        assert_eq!(verdict(&target.sent, ONE_MS, ""), expected);
    }
}

#[test]
fn a_fault_or_a_restart_fails_unless_the_budget_allows_it() {
    let fault = || record_fault(Fault::riscv(5, 0x8000_0000, 0));
    assert_eq!(twins(ONE_MS, fault), [PASS, FAIL]);
    assert_eq!(twins(&format!("{ONE_MS}\n[run]\nmax_faults = 1"), fault), [PASS, PASS]);

    let boot = |first| {
        let mut target = Script { first: Some(first), ..MICROS }.start();
        control_loop(&mut target, 20);
        target.flush_with_names()
    };
    let thrice = [boot(1), boot(2), boot(3)].concat();
    let allowing =
        |count| verdict(&thrice, &format!("{ONE_MS}\n[run]\nmax_restarts = {count}"), "");
    assert_eq!([verdict(&thrice, ONE_MS, ""), allowing(1), allowing(2)], [FAIL, FAIL, PASS]);
}

fn healthy() -> Vec<u8> {
    let mut target = MICROS.start();
    control_loop(&mut target, 200);
    if std::hint::black_box(false) {
        drop(span!("never runs"));
    }
    target.flush_with_names()
}

#[test]
fn nothing_to_judge_is_never_a_pass() {
    let capture = healthy();
    for (flags, expected) in [
        ("--from 10ms", PASS),
        ("--from 10s", INCONCLUSIVE),
        ("--context main", PASS),
        ("--context typo", INCONCLUSIVE),
        ("--name typo", INCONCLUSIVE),
    ] {
        assert_eq!(verdict(&capture, ONE_MS, flags), expected, "{flags}");
    }
    let unused = "[span.'never runs']\nmax = '1ms'";
    assert_eq!(verdict(&capture, unused, ""), INCONCLUSIVE);
    assert_eq!(verdict(&capture, &format!("{unused}\nmin_count = 0"), ""), PASS);
}

#[test]
fn a_file_that_is_cut_inside_a_packet_is_no_pass() {
    let capture = healthy();
    let frames = frames::split(&capture);
    let whole_frames = frames[..frames.len() - 2].concat();
    assert_eq!(verdict(&whole_frames, ONE_MS, ""), PASS);
    assert_eq!(verdict(&capture[..whole_frames.len() + 9], ONE_MS, ""), INCONCLUSIVE);
}

#[test]
fn a_link_that_goes_away_before_the_run_closes_is_no_pass() {
    let (folder, capture) = (TempDir::new().unwrap(), healthy());
    fs::write(folder.path().join("budget"), ONE_MS).unwrap();
    let frames = frames::split(&capture);
    let closing = frames.iter().rposition(|frame| frames::parse(frame).0.events < 700).unwrap();
    for (count, expected) in [(frames.len(), PASS), (closing, INCONCLUSIVE)] {
        let (listener, address) = server();
        let sent = frames[..count].concat();
        let device = std::thread::spawn(move || listener.accept().unwrap().0.write_all(&sent));
        let arguments = format!("check tcp://{address} -b budget");
        let (code, _, stderr) = finish(&mut command(folder.path(), &arguments));
        device.join().unwrap().unwrap();
        assert_eq!((code, stderr.contains("went away")), (expected, expected != PASS), "{stderr}");
    }
}

#[test]
fn a_draft_holds_only_what_check_accepts() {
    let folder = TempDir::new().unwrap();
    let draft = |name: &str, ending: fn()| {
        let mut target = MICROS.start();
        control_loop(&mut target, 20);
        ending();
        fs::write(folder.path().join(name), target.flush_with_names()).unwrap();
        tracehost(folder.path(), &format!("check {name} --draft -o {name}.toml")).0
    };
    assert_eq!(draft("stopped", || idle(|| advance(50_000))), 0);
    assert_eq!(tracehost(folder.path(), "check stopped -b stopped.toml").0, PASS);
    assert_eq!(draft("faulted", || record_fault(Fault::riscv(5, 0, 0))), 2);
    assert!(!folder.path().join("faulted.toml").exists());
}

#[test]
fn one_slow_task_among_many_of_its_name_fails() {
    for (slowest, expected) in [(100, PASS), (2000, FAIL)] {
        let target = MICROS.start();
        (1..=50).for_each(|id| name_task(id, "worker"));
        for id in (1..=50).cycle().take(500) {
            task_ready(id);
            task_switch(id);
            advance(if id == 7 { slowest } else { 100 });
            rtos::task_wait(Wait::Delay);
            task_switch(0);
            idle(|| advance(500));
        }
        let budget = "[task.worker]\np90 = '1ms'";
        assert_eq!(verdict(&target.flush_with_names(), budget, ""), expected);
    }
}
