//! The real Embassy, RTIC, FreeRTOS and `riscv-rt`, and emulated controllers.

use harness::decoding::{decode, load, run_time, span, timing, warns};
use harness::programs::{Recording, perfetto_rows};
use object::{Object, ObjectSection};
use serde_json::json;
use std::fs;
use std::process::Command;
use tracehost::{Elf, Format, Options, Run};
use xtask::{paths, process};

/// Each context has its share of the run to within a point, and nothing was lost.
fn assert_shares(run: &Run, shares: &[(&str, f64)]) {
    for &(name, expected) in shares {
        let share = run_time(run, name) as f64 * 100.0 / run.duration_ns as f64;
        assert!((share - expected).abs() < 1.0, "{name} has {share}% for {expected}%");
    }
    assert!(run.closed && run.loss.dropped == 0 && load(run, 0)[2] == 0);
}

fn assert_near(nanos: u64, microseconds: u64) {
    assert!(
        nanos.abs_diff(microseconds * 1000) < microseconds * 20,
        "{nanos} ns for {microseconds} us"
    );
}

fn priorities<'a, const N: usize>(run: &'a Run, names: [&str; N]) -> [(&'a str, Option<u8>); N] {
    names.map(|name| (timing(run, name).kind.as_str(), timing(run, name).priority))
}

#[test]
fn embassy_tasks_have_their_names_shares_and_latencies() {
    let recording = Recording::of("embassy");
    let (summary, _) = recording.decode(Format::Json);
    let run = &summary.runs[0];
    assert_shares(run, &[("control", 10.0), ("hog", 30.0), ("victim", 5.0)]);
    // The interrupt executor runs out of work each millisecond, and that is no idling.
    let sending = run_time(run, "send_trace") as f64 * 100.0 / run.duration_ns as f64;
    let idle = load(run, 0)[1] as f64 * 100.0 / run.duration_ns as f64;
    assert!((idle + sending - 55.0).abs() < 1.0, "{idle}% idle");

    let latency = timing(run, "victim").latency.as_ref().unwrap();
    assert_near(latency.p50_ns, 2400);
    // The longest has a page opened in it.
    assert!(timing(run, "control").latency.as_ref().unwrap().max_ns < 15_000);
    let request = span(run, "request");
    assert_near(request.p50_ns, 10_000);
    assert_near(request.net_ns / request.count, 500);
    assert_eq!(
        (timing(run, "TIMER0").kind.as_str(), &summary.warnings[..]),
        ("interrupt", &[][..])
    );
}

#[test]
fn the_elf_of_another_build_with_the_same_tracepoints_names_no_task() {
    let recording = Recording::of("embassy");
    let moved = recording.folder.path().join("moved.elf");
    let mut objcopy = Command::new("arm-none-eabi-objcopy");
    objcopy.args(["--change-section-address", "tracecore_sites+8"]).arg(&recording.elf).arg(&moved);
    process::output(&mut objcopy).unwrap();
    // objcopy leaves the pointers to the sites as they were.
    let mut contents = fs::read(moved).unwrap();
    let text = object::File::parse(&*contents)
        .unwrap()
        .section_by_name(".tracecore.text")
        .unwrap()
        .file_range();
    let pointer = contents[text.unwrap().0 as usize..].first_chunk_mut().unwrap();
    *pointer = (u32::from_le_bytes(*pointer) + 8).to_le_bytes();

    let mut options = Options::default();
    options.elves.push(Elf::parse("moved.elf", contents).unwrap());
    let (summary, _) =
        decode([&fs::read(&recording.capture).unwrap()[..]], options, Format::Json).unwrap();
    let run = &summary.runs[0];
    assert!(warns(&summary, "other_build") && span(run, "request").count > 0);
    assert!(run_time(run, "hog") == 0 && run_time(run, "IRQ 8") > 0);
}

#[test]
fn rtic_tasks_have_their_names_priorities_and_shares() {
    let (summary, _) = Recording::of("rtic").decode(Format::Json);
    let run = &summary.runs[0];
    assert_shares(run, &[("tick", 10.0), ("filter", 20.0), ("logger", 30.0)]);
    assert_eq!(
        priorities(run, ["tick", "filter", "logger"]),
        [("interrupt", Some(3)), ("task", Some(2)), ("task", Some(1))]
    );
    // `tick` wakes one and spawns the other, each as its last act.
    for (task, count) in [("filter", 81), ("logger", 40)] {
        let latency = timing(run, task).latency.as_ref().unwrap();
        assert!(latency.count == count && latency.p50_ns < 10_000, "{task}: {latency:?}");
    }
    // Each of the 400 ticks locks it, and `idle` does each time that it wakes.
    let [lock] = &run.locks[..] else { panic!("{:?}", run.locks) };
    assert!(
        lock.name == "milliseconds" && lock.count > 500 && lock.max_hold_ns < 15_000,
        "{lock:?}"
    );
}

#[test]
fn freertos_shows_its_shares_and_a_priority_inversion() {
    assert_freertos("freertos");
}

#[test]
fn so_does_its_port_for_riscv64() {
    assert_freertos("riscv64-freertos");
}

fn assert_freertos(example: &str) {
    let recording = Recording::of(example);
    let (summary, events) = recording.events();
    let run = &summary.runs[0];
    assert_shares(run, &[("logger", 30.0), ("filter", 20.0), ("control", 10.0)]);
    // The kernel's tick and the drain come out of the 40% that is left.
    assert!((0.38..0.4).contains(&(load(run, 0)[1] as f64 / run.duration_ns as f64)));
    assert_eq!(
        priorities(run, ["logger", "filter", "control"]).map(|own| own.1),
        [1, 2, 3].map(Some)
    );
    assert_near(timing(run, "control").mutex_wait.as_ref().unwrap().mean_ns, 2000);
    // Its wait and its work take 3 ms. The kernel and its hooks add a few thousand instructions of 16 ns.
    let response = timing(run, "control").response.as_ref().unwrap().p50_ns;
    assert!((3_000_000..3_080_000).contains(&response), "{response} ns");
    assert_eq!((span(run, "step").count, span(run, "write page").count), (40, 40));

    let first = |name: &str| events.iter().find(|event| event["name"] == name).unwrap();
    assert_eq!(
        (&first("reading")["args"], &first("readings")["args"]),
        (&json!({"value": -20}), &json!({"level": 1}))
    );
    assert!(first("below zero")["source"].as_str().unwrap().contains("main.c:"));

    // While `control` is blocked on the mutex, `logger` holds it and has the priority of `control`.
    let query = "select count(*) from slice waiter, slice holder, slice raised
        where waiter.name = 'blocked on bus' and holder.name = 'held by logger' and raised.name = 'inherits priority 3'
        and holder.ts < waiter.ts and abs(raised.ts - waiter.ts) < 20000 and waiter.ts + 1900000 < holder.ts + holder.dur";
    assert_eq!(perfetto_rows(&[&recording.decode(Format::Perfetto).1], query), [json!([[40]])]);
}

#[test]
fn the_vector_table_traces_all_handlers_or_the_chosen_and_leaves_pendsv_alone() {
    let (summary, events) = Recording::of("vector-table").events();
    let entered = events.iter().filter(|event| event["kind"] == "interrupt_enter");
    let names: Vec<_> = entered.map(|event| &event["name"]).collect();
    assert_eq!(names, ["SOFTWARE0", "SOFTWARE1", "SysTick", "SOFTWARE1"]);
    for (name, microseconds) in [("SOFTWARE0", 20), ("SOFTWARE1", 80), ("SysTick", 10)] {
        assert_near(run_time(&summary.runs[0], name), microseconds);
    }
}

#[test]
fn riscv_rt_interrupts_are_traced_and_its_exceptions_keep_their_frame() {
    let (summary, events) = Recording::of("riscv-rt").events();
    assert_shares(&summary.runs[0], &[("MachineTimer", 10.0)]);
    let entries = |name: &str| {
        events
            .iter()
            .filter(|event| event["kind"] == "interrupt_enter" && event["name"] == name)
            .count()
    };
    assert_eq!((entries("MachineTimer"), entries("MachineSoft")), (50, 1));
}

#[test]
fn the_wrappers_record_each_transaction_and_its_error() {
    let (summary, events) = Recording::of("drivers").events();
    let run = &summary.runs[0];
    let buses: Vec<_> =
        run.buses.iter().map(|bus| (&*bus.name, bus.transactions, bus.errors, bus.bytes)).collect();
    assert_eq!(buses, [("flash", 22, 1, 20 * 64 + 8), ("sensors", 21, 1, 20 * 3)]);
    // A byte of SPI takes a microsecond, and a few instructions more.
    let flash = &run.buses[0];
    assert!((1_289_000..1_350_000).contains(&flash.busy_ns));
    assert_eq!(flash.utilisation, flash.busy_ns as f64 / run.duration_ns as f64);

    let last = |kind: &str, name: &str| {
        events.iter().rfind(|event| event["kind"] == kind && event["name"] == name).unwrap()["args"]
            .clone()
    };
    assert_eq!(last("span_begin", "sensors"), json!({"length": 1, "address": 0x13}));
    assert_eq!(last("span_end", "sensors")["error"], "address not acknowledged");
    assert_eq!(last("span_end", "flash")["error"], "mode fault");
    assert_eq!(last("span_begin", "settle"), json!({"ns": 100_000}));
    assert_eq!(last("span_suspend", "flash"), json!({}));
    // It is the first of the last round's four spans.
    assert_eq!(last("span_end", "sample"), json!({"correlation": 77}));
}

#[test]
fn the_c_header_compiles_without_a_warning_and_compiles_out() {
    let folder = tempfile::tempdir().unwrap();
    for language in ["-xc -std=c99 -Wstrict-prototypes", "-xc++ -std=c++11", "-xc++ -std=c++20"] {
        for switch in ["-DTRACED", "-DTRACECORE_OFF"] {
            let (mut gcc, object) =
                (Command::new("arm-none-eabi-gcc"), folder.path().join("header.o"));
            gcc.current_dir(paths::root()).args(language.split(' ')).arg(switch);
            gcc.args(
                "-Wall -Wextra -Wshadow -Wconversion -pedantic -Werror -O1 -Icore/include"
                    .split(' '),
            );
            process::output(gcc.args(["-c", "tests/c/header.c", "-o"]).arg(&object)).unwrap();
            let contents = fs::read(object).unwrap();
            let is_traced = contents.windows(10).any(|bytes| bytes == b"tracecore_");
            assert_eq!(is_traced, switch == "-DTRACED", "{language}");
        }
    }
}

#[test]
fn a_c_writer_can_give_up_and_a_later_flush_loses_nothing() {
    let program = ["--package", "linked", "--bin", "c-writer", "--features", "c-api"];
    let (summary, _) = Recording::of_fixture(&program).decode(Format::Json);
    let run = &summary.runs[0];
    assert_eq!((run.events, run.closed, run.loss.damaged_frames), (2, true, 0));
}

/// The pages with `diff` blocks. Each block follows a link to a file that some test builds.
pub(crate) const GUIDES: [&str; 8] =
    ["README", "c", "chips", "drivers", "embassy", "freertos", "interrupts", "rtic"];

#[test]
fn each_guide_shows_all_that_its_example_does_about_tracing() {
    for page in GUIDES {
        let folder = paths::root().join(if page == "README" { "." } else { "docs" });
        let text = fs::read_to_string(folder.join(page).with_extension("md")).unwrap();
        let parts: Vec<_> = text.split("```diff\n").collect();
        assert!(parts.len() > 1, "{page} shows no change");
        for (before, block) in parts.iter().zip(&parts[1..]) {
            let path = before.rsplit("](").next().unwrap().split(')').next().unwrap();
            let source = fs::read_to_string(folder.join(path)).unwrap();
            let shown: Vec<_> = block
                .split("```")
                .next()
                .unwrap()
                .lines()
                .filter(|line| !line.starts_with('-'))
                .map(|line| line.get(1..).unwrap_or("").trim())
                .collect();
            let mut lines = source.lines().map(str::trim);
            for line in shown.iter().filter(|line| !["", "..."].contains(line)) {
                assert!(lines.any(|own| own == *line), "{page}: {path} lacks `{line}`");
            }
            let is_about_tracing =
                |line: &&str| line.to_lowercase().contains("tracecore") || line.contains("drain");
            for line in source.lines().map(str::trim).filter(is_about_tracing) {
                let is_shown_elsewhere = |other: &&str| {
                    fs::read_to_string(paths::root().join(format!("docs/{other}.md")))
                        .unwrap()
                        .contains(line)
                };
                // FreeRTOS's guide builds on that of C, and they share an example.
                let shared =
                    ["c", "freertos"].iter().any(is_shown_elsewhere) && path.contains("freertos");
                assert!(shown.contains(&line) || shared, "{page} does not show `{line}` of {path}");
            }
        }
    }
}
