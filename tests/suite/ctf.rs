//! Zephyr's and barectf's CTF, against the real babeltrace2.

use crate::cli::tracehost;
use crate::imports::{count, sample};
use harness::decoding::parse_lines;
use serde_json::{Value, json};
use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;
use xtask::setup::{self, Tool};
use xtask::{paths, process, zephyr};

pub(crate) fn folder(metadata: &str, stream: &[u8]) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("metadata"), metadata).unwrap();
    fs::write(folder.path().join("channel0_0"), stream).unwrap();
    folder
}

fn events(folder: &Path) -> Vec<Value> {
    let (code, lines, errors) = tracehost(folder, "decode . --format jsonl");
    assert_eq!(code, 0, "{errors}");
    parse_lines(lines.as_bytes())
}

fn summary(folder: &Path) -> Value {
    let (_, json, errors) = tracehost(folder, "decode channel0_0 --format json");
    serde_json::from_str(&json).expect(&errors)
}

fn warnings(summary: &Value) -> Vec<&str> {
    summary["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|warning| warning["code"].as_str().unwrap())
        .collect()
}

/// Each event's ticks since the first, its name and its fields.
fn by_babeltrace(folder: &Path) -> Vec<(u64, String, String)> {
    setup::require(&[Tool::BABELTRACE]).unwrap();
    let text = process::output(
        Command::new("babeltrace2").args(["--clock-cycles", "--no-delta"]).arg(folder),
    )
    .unwrap();
    let mut first = None;
    let event = |line: &str| {
        let (ticks, rest) = line[1..].split_once("] ").unwrap();
        let (ticks, (name, fields)) =
            (ticks.parse::<u64>().unwrap(), rest.split_once(':').unwrap());
        (ticks - *first.get_or_insert(ticks), name.into(), fields.into())
    };
    text.lines().map(event).collect()
}

#[test]
fn with_either_width_of_id_every_event_and_time_is_babeltraces_and_the_figures_are_the_kernels() {
    for id_bits in [8, 16] {
        let trace = folder(&zephyr::metadata(id_bits), &zephyr::stream(id_bits, 1000));
        let ours = events(trace.path()).into_iter().filter(|event| {
            !["task_wait", "idle_begin"].contains(&event["kind"].as_str().unwrap())
        });
        let (ours, theirs): (Vec<_>, _) = (ours.collect(), by_babeltrace(trace.path()));
        assert_eq!([ours.len(), theirs.len()], [14_000; 2]);
        for (event, (time, name, _)) in ours.iter().zip(theirs) {
            let (kind, called) = match &*name {
                "thread_switched_in" => ("task_switch", None),
                "thread_ready" => ("task_ready", Some("worker")),
                "isr_enter" => ("interrupt_enter", None),
                "isr_exit" => ("interrupt_exit", None),
                "semaphore_give_enter" => ("queue_send", None),
                "semaphore_take_exit" => ("queue_receive", None),
                "mutex_lock_exit" => ("mutex_lock", None),
                "mutex_unlock_enter" => ("mutex_unlock", None),
                "named_event" => ("instant", Some("reading")),
                name => ("instant", Some(name)),
            };
            assert!(
                event["ts_ns"] == time
                    && event["kind"] == kind
                    && called.is_none_or(|name| event["name"] == name),
                "{event} for {name} at {time}"
            );
        }
        let summary = summary(trace.path());
        let run = &summary["runs"][0];
        let worker =
            run["timing"].as_array().unwrap().iter().find(|own| own["name"] == "worker").unwrap();
        assert_eq!(
            [
                &worker["latency"]["max_ns"],
                &worker["execution"]["max_ns"],
                &run["locks"][0]["max_hold_ns"]
            ],
            [40_000, 1_000_000, 300_000]
        );
        assert_eq!(
            (&run["findings"], &run["cores"][0]["idle_ns"], warnings(&summary)),
            (&json!([]), &json!(999 * 8_980_000u64), vec!["loss_unknown"])
        );
    }
}

#[test]
fn barectfs_packets_give_babeltraces_events_and_values() {
    let folder = TempDir::new().unwrap();
    xtask::bench::record_peers(folder.path()).unwrap();
    let trace = folder.path().join("barectf");
    let (ours, theirs) = (events(&trace), by_babeltrace(&trace));
    assert!(ours.len() == theirs.len() && ours.len() > 1000);
    let first = ours[0]["ts_ns"].as_u64().unwrap();
    for (event, (ticks, name, fields)) in ours.iter().zip(theirs) {
        let has_value =
            name != "value" || fields.contains(&format!("value = {} ", event["args"]["value"]));
        assert!(
            event["ts_ns"] == first + 40 * ticks && event["name"] == name && has_value,
            "{event} for {name}{fields}"
        );
    }
}

#[test]
fn a_stream_may_begin_in_mid_event_lose_bytes_and_end_in_zeros_or_too_early() {
    for id_bits in [8, 16] {
        let (metadata, whole) = (zephyr::metadata(id_bits), zephyr::stream(id_bits, 20));
        let read = |stream: &[u8]| summary(folder(&metadata, stream).path());
        let (round, all) = (whole.len() / 20, read(&whole)["runs"][0].take());
        assert_eq!(read(&[&whole[..], &[0; 100_000]].concat())["runs"][0], all);
        for cut in 1..round {
            let late = read(&whole[cut..]);
            let run = &late["runs"][0];
            assert!(
                run["duration_ns"].as_u64() <= all["duration_ns"].as_u64()
                    && run["locks"][0]["count"].as_u64() >= Some(19),
                "from byte {cut}: {late}"
            );
        }
        let holed = read(&[&whole[..5 * round + 7], &whole[7 * round + 40..]].concat());
        assert_eq!(
            (&holed["inconclusive"], &holed["runs"][0]["duration_ns"]),
            (&json!(true), &all["duration_ns"]),
            "{holed}"
        );
        assert!(warnings(&read(&whole[..whole.len() - 3])).contains(&"truncated"));
    }
}

#[test]
fn two_streams_are_two_cores_on_one_clock() {
    let (metadata, stream) = (zephyr::metadata(16), zephyr::stream(16, 2));
    let trace = folder(&metadata, &stream[stream.len() / 2..]);
    fs::write(trace.path().join("channel0_1"), &stream[..stream.len() / 2]).unwrap();
    let entries =
        events(trace.path()).into_iter().filter(|event| event["kind"] == "interrupt_enter");
    let entries: Vec<_> = entries.map(|event| json!([event["core"], event["ts_ns"]])).collect();
    assert_eq!(entries, [json!(["core 1", 0]), json!(["core 0", 10_000_000])]);
}

#[test]
fn what_is_not_read_is_refused_by_name() {
    let metadata = zephyr::metadata(8);
    for (text, words) in [
        (metadata.replace("major = 1", "major = 2"), "CTF version 2"),
        (metadata.replace("uint32_t timeout;", "variant <id> { uint32_t a; } v;"), "a variant"),
        (
            metadata.replace("uint32_t timeout;", "struct { uint32_t a; } s[2];"),
            "an array of structures",
        ),
        (metadata[..metadata.rfind('}').unwrap()].into(), "cut short"),
        (metadata[..metadata.len() - 20].into(), "Check that the metadata is whole"),
        (metadata.replace("uint32_t timeout;", &"struct {".repeat(100)), "inside each other"),
        (zephyr::metadata(16).replace("id = 0x1", "id = 0x71"), "no event in this stream fits"),
    ] {
        let (code, _, errors) = tracehost(folder(&text, &zephyr::stream(8, 2)).path(), "decode .");
        assert!(code == 2 && errors.contains(words), "{words}: {errors}");
    }
}

#[test]
fn the_public_files_give_their_known_answers() {
    let Some(metadata) = sample("zephyr/metadata") else { return };
    let calls = events(&paths::root().join("../shared/samples/zephyr/instrumentation"));
    assert_eq!(["span_begin", "span_end"].map(|kind| count(&calls, kind)), [212, 205]);
    // An interrupt's entry and exit, by the ids of that release.
    let kernel =
        folder(str::from_utf8(&metadata).unwrap(), &[1, 0, 0, 0, 27, 0, 9, 0, 0, 0, 28, 0]);
    assert_eq!(
        events(kernel.path()).iter().map(|event| &event["kind"]).collect::<Vec<_>>(),
        ["interrupt_enter", "interrupt_exit"]
    );
}
