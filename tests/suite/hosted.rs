//! `trace_to_file!` in real processes.

use crate::cli::tracehost;
use harness::decoding::{decode, load, parse_lines, span};
use harness::programs::Recording;
use serde_json::Value;
use std::collections::HashSet;
use std::fs::File;
use std::process::Command;
use tracehost::{Format, Options, Summary};

/// The exit code, and the capture decoded with no ELF.
fn run(scenario: &str) -> (Option<i32>, Summary, Vec<Value>) {
    let program = Recording::build_fixture(&["--package", "hosted"]);
    let status =
        Command::new(&program.elf).arg(&program.capture).arg(scenario).output().unwrap().status;
    let capture = std::fs::read(&program.capture).unwrap();
    let (summary, lines) = decode([&capture[..]], Options::default(), Format::Jsonl).unwrap();
    (status.code(), summary, parse_lines(&lines))
}

#[test]
fn a_thousand_threads_come_and_go_each_under_its_own_name() {
    let (code, summary, events) = run("threads");
    let run = &summary.runs[0];
    assert_eq!(
        (code, run.events, run.closed, &summary.warnings[..]),
        (Some(0), 2 + 1000 * 50, true, &[][..])
    );
    assert_eq!(span(run, "job").count, 1000);
    for event in events.iter().filter(|event| event["name"] == "step") {
        assert_eq!(event["context"], format!("worker {}", event["args"]["number"]));
    }
    let lanes: HashSet<_> = events.iter().map(|event| event["core"].as_str()).collect();
    assert!(lanes.len() < 100, "rings are not reused: there are {}", lanes.len());
}

#[test]
fn no_time_of_a_thread_is_called_cpu_time() {
    let run = &run("exit").1.runs[0];
    assert!((0..run.cores.len()).all(|core| load(run, core)[0] == 0));
    assert!(
        run.contexts.iter().all(|thread| (thread.kind.as_str(), thread.run_ns) == ("thread", 0)
            && thread.wall_ns.is_some())
    );
    assert!(run.contexts[0].name == "main" && run.clock.as_ref().unwrap().reason.is_some());
}

#[test]
fn a_panic_and_an_exit_close_the_run() {
    for (scenario, expected) in [("panic", 101), ("exit", 7)] {
        let (code, summary, _) = run(scenario);
        assert_eq!(
            (code, summary.runs[0].closed, span(&summary.runs[0], "first").count),
            (Some(expected), true, 1)
        );
    }
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn a_program_that_forbids_itself_the_tsc_still_traces() {
    let (code, summary, _) = run("forbid-tsc");
    let (run, clock) = (&summary.runs[0], summary.runs[0].clock.as_ref().unwrap());
    assert_eq!((code, span(run, "job").count, clock.name.as_str()), (Some(0), 1000, "monotonic"));
    assert!(clock.reason.as_ref().unwrap().contains("PR_GET_TSC") && !summary.inconclusive);
}

#[test]
fn a_counter_gives_each_span_its_own_count_or_is_named_as_unavailable() {
    let (_, summary, _) = run("counters");
    let unavailable = &summary
        .warnings
        .iter()
        .find(|warning| warning.code == "counter_unavailable")
        .unwrap()
        .message;
    assert!(unavailable.contains("hpmcounter3"));
    let faults = span(&summary.runs[0], "100 pages")
        .counters
        .iter()
        .find(|counter| counter.name == "page_faults")
        .unwrap();
    match faults.total {
        Some(total) => assert!((100..110).contains(&total), "{total} faults"),
        None => assert!(unavailable.contains("page_faults")),
    }
}

#[test]
fn clocks_lists_the_counters_and_the_choice() {
    let (code, stdout, _) = tracehost(".".as_ref(), "clocks");
    let chosen = run("exit").1.runs[0].clock.clone().unwrap().name;
    assert!(
        code == 0
            && stdout.contains("monotonic  yes")
            && stdout.ends_with(&format!("Chosen: {chosen}\n")),
        "{stdout}"
    );
}

/// The first run of each trace that the scenario leaves, as `tracehost` finds it. That at the given path is first.
fn traces_of(scenario: &str) -> Vec<Value> {
    let program = Recording::build_fixture(&["--package", "hosted"]);
    Command::new(&program.elf).arg(&program.capture).arg(scenario).output().unwrap();
    let files = std::fs::read_dir(&program.folder).unwrap();
    let mut names: Vec<_> =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.starts_with("capture.trace") && !name.ends_with(".rings"));
    names.sort();
    let first_run = |name| {
        let (_, json, errors) = tracehost(program.folder.path(), &format!("decode {name} -f json"));
        serde_json::from_str::<Value>(&json).expect(&errors)["runs"][0].take()
    };
    names.into_iter().map(first_run).collect()
}

fn span_names(run: &Value) -> Vec<&str> {
    let spans = run["spans"].as_array().unwrap().iter();
    let mut names: Vec<_> = spans.map(|span| span["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

#[test]
fn a_program_that_is_killed_or_replaced_keeps_its_last_events() {
    for (scenario, count) in [("abort", 1), ("term", 1), ("kill", 1), ("exec", 2)] {
        let traces = traces_of(scenario);
        assert_eq!((traces.len(), &traces[0]["events"]), (count, &50_003.into()), "{scenario}");
        assert_eq!(span_names(&traces[0]), ["first", "last words"], "{scenario}");
    }
}

#[test]
fn a_forked_child_and_a_second_program_on_the_path_each_get_a_file_of_their_own() {
    for (scenario, second) in [("fork", "child"), ("twin", "first")] {
        let traces = traces_of(scenario);
        let names: Vec<_> = traces.iter().map(span_names).collect();
        assert_eq!(names, [&["first", "parent"][..], &[second]], "{scenario}");
        assert!(traces.iter().all(|run| run["closed"] == true));
    }
}

#[test]
fn a_program_exits_though_nobody_reads_its_pipe() {
    let program = Recording::build_fixture(&["--package", "hosted"]);
    xtask::process::run(Command::new("mkfifo").arg(&program.capture)).unwrap();
    let _stalled = File::options().read(true).write(true).open(&program.capture).unwrap();
    let output = Command::new(&program.elf).arg(&program.capture).arg("flood").output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.contains("the trace is incomplete"), "{errors}");
}
