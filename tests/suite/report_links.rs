//! Where the report's findings, rows, waits and pictures lead, and its figures for a part of a run, in headless Chromium.

use crate::cli::tracehost;
use harness::decoding::{decode, options};
use harness::programs::Recording;
use harness::target::{SCRIPT, Script, advance, on_core};
use std::fmt::Write;
use std::fs;
use std::path::Path;
use tracecore::rtos::{self, Wait};
use tracecore::{counter, instant, interrupt, name_task, span, task_ready, task_switch};
use tracehost::Format;
use xtask::{process, setup};

const CAPTURE: &str = "capture.trace --elf firmware.elf";

fn run_script(script: &str, folder: &Path, before: &[&str], after: &[String]) -> String {
    let mut node = setup::node_tool("node").unwrap();
    node.arg(format!("tests/browser/{script}.js")).args(before);
    node.args(["report.html", "summary.json"].map(|file| folder.join(file))).args(after);
    process::output(&mut node).unwrap_or_else(|error| panic!("{before:?} {after:?}: {error}"))
}

fn write(folder: &Path, arguments: &str, file: &str) {
    let format = if file.ends_with("json") { "json" } else { "html" };
    let (code, _, errors) = tracehost(folder, &format!("decode {arguments} -f {format} -o {file}"));
    assert_eq!(code, 0, "{errors}");
}

/// Has `follow.js` play `scene` on the report of what `arguments` name in `folder`.
fn follow(scene: &str, folder: &Path, arguments: &str) {
    write(folder, arguments, "report.html");
    write(folder, arguments, "summary.json");
    run_script("follow", folder, &[scene], &[]);
}

fn follow_scripted(scene: &str, capture: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    for (file, format) in [("report.html", Format::Html), ("summary.json", Format::Json)] {
        fs::write(folder.path().join(file), decode([capture], options(), format).unwrap().1)
            .unwrap();
    }
    run_script("follow", folder.path(), &[scene], &[]);
}

/// Has `part.js` mark a part of the run with this `number`, and returns what it says that it has compared.
fn compare_part(folder: &Path, arguments: &str, number: u64, [from, to]: [u64; 2]) -> String {
    write(folder, arguments, "report.html");
    write(folder, &format!("{arguments} --from {from}ns --to {to}ns"), "summary.json");
    run_script("part", folder, &[], &[number, from, to].map(|own| own.to_string()))
}

/// One file with a run of `missed-deadline` and then one of `freertos`, and the arguments for it.
fn two_runs() -> (Recording, String) {
    let (first, second) = (Recording::of("missed-deadline"), Recording::of("freertos"));
    let both = [&first, &second].map(|own| fs::read(&own.capture).unwrap()).concat();
    fs::write(&first.capture, both).unwrap();
    fs::copy(&second.elf, first.folder.path().join("second.elf")).unwrap();
    (first, format!("{CAPTURE} --elf second.elf"))
}

#[test]
fn a_marked_part_has_the_figures_that_from_and_to_give() {
    let part = [101_234_567, 143_210_987];
    for (example, absent) in [("freertos-bugs", " 0 locks"), ("riscv64-kernel", " 0 functions")] {
        let compared = compare_part(Recording::of(example).folder.path(), CAPTURE, 0, part);
        assert!(!compared.contains(absent) && !compared.contains(" 0 wakers"), "{compared}");
    }
    let (recording, arguments) = two_runs();
    assert!(compare_part(recording.folder.path(), &arguments, 1, part).contains(" 2 spans"));
    let filtered = format!("{CAPTURE} --context control --context logger");
    assert!(
        compare_part(Recording::of("freertos").folder.path(), &filtered, 0, part)
            .contains(" 2 spans")
    );
}

#[test]
fn a_finding_or_a_lock_brings_its_tasks_and_objects_together() {
    follow("bugs", Recording::of("freertos-bugs").folder.path(), CAPTURE);
}

#[test]
fn tasks_of_one_name_lead_to_the_true_longest_and_a_wait_to_its_waker() {
    follow("kernel", Recording::of("riscv64-kernel").folder.path(), CAPTURE);
}

#[test]
fn a_handler_of_all_cores_leads_to_the_core_of_its_longest() {
    let target = Script { cores: 6, ..SCRIPT }.start();
    for (round, core) in (0..10).flat_map(|round| (0..6).map(move |core| (round, core))) {
        on_core(core);
        let timer = interrupt!("timer");
        advance(if (round, core) == (4, 3) { 50_000 } else { 1000 * (core as u64 + 1) });
        drop(timer);
    }
    follow_scripted("allCores", &target.flush());
}

#[test]
fn a_queue_leads_to_both_its_ends_and_a_sleep_at_a_locks_address_is_no_wait_for_the_lock() {
    const QUEUE: u64 = 0x10;
    const PROCESSES: [u64; 2] = [0x20, 0x30];
    let [bystander, consumer, producer] = [1, 2, 3];
    let target = SCRIPT.start();
    for (task, name) in [(bystander, "bystander"), (consumer, "consumer"), (producer, "producer")] {
        name_task(task, name);
    }
    rtos::name_object(QUEUE, "jobs");
    PROCESSES.iter().for_each(|&lock| rtos::name_object(lock, "proc"));

    task_switch(bystander);
    for (lock, nanos) in PROCESSES.into_iter().zip([1000, 3000]) {
        rtos::spin_lock(lock);
        advance(nanos);
        rtos::spin_unlock(lock);
        advance(1000);
    }
    rtos::task_wait(Wait::EventOf(PROCESSES[0]));
    task_switch(consumer);
    advance(1000);
    rtos::task_wait(Wait::Receive(QUEUE));
    task_switch(producer);
    // Nobody waits for the queue any more when it is fullest.
    for level in 1..=3 {
        advance(1000);
        rtos::queue_send(QUEUE, level);
        if level == 1 {
            task_ready(consumer);
        }
    }
    advance(1000);
    follow_scripted("objects", &target.flush());
}

#[test]
fn back_and_a_reload_bring_the_same_instance_and_theme() {
    follow("backAndReload", Recording::of("missed-deadline").folder.path(), CAPTURE);
}

#[test]
fn a_line_of_the_console_beside_a_trace_has_no_time() {
    let arguments = format!("{CAPTURE} --elf first-stage.elf");
    follow("consoleLine", Recording::of("riscv64-boot").folder.path(), &arguments);
}

#[test]
fn a_driver_in_a_boot_log_has_the_lines_round_it_and_the_list_keeps_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let mut log = String::from("[    0.000000] Linux version 6.12.0\n");
    // These are in view when the driver is, and are more than the list holds.
    (0..300).for_each(|line| writeln!(log, "[    0.{:06}] line {line}", 900_000 + line).unwrap());
    log += "[    1.000000] calling  serial_init+0x0/0x10 @ 1\n\
            [    1.200000] ttyS0 at MMIO 0x10000000\n\
            [    2.000000] initcall serial_init+0x0/0x10 returned 0 after 1000000 usecs\n";
    (0..300).for_each(|line| writeln!(log, "[    2.{:06}] line {line}", 1000 * line).unwrap());
    fs::write(folder.path().join("boot.log"), log).unwrap();
    follow("serialDriver", folder.path(), "boot.log");
}

#[test]
fn hours_have_their_unit_and_a_search_finds_a_value_and_leaves_other_names() {
    let mut target = Script { period: None, ..SCRIPT }.start();
    let night = span!("night");
    for _ in 0..12 * 60 {
        advance(60_000_000_000);
        target.drain();
    }
    drop(night);
    for sample in [4999, 5000] {
        instant!("read", sample);
        counter!("sample", sample);
        advance(1000);
    }
    follow_scripted("hours", &target.flush());
}

#[test]
fn the_pictures_are_right_in_a_second_run_and_under_a_filter() {
    let (recording, arguments) = two_runs();
    follow("secondRun", recording.folder.path(), &arguments);
    let filtered = format!("{CAPTURE} --context control --context logger");
    follow("filtered", Recording::of("freertos").folder.path(), &filtered);
}
