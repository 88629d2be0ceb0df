//! Real firmware on an emulated Cortex-M4.

use crate::formats::assert_perfetto_agrees;
use harness::decoding::{load, run_time, span};
use harness::programs::Recording;
use object::{Object, ObjectSection, ObjectSymbol};
use std::collections::{HashMap, HashSet};
use tracehost::Format;

#[test]
fn the_control_loop_loses_nothing_and_perfetto_agrees_with_its_summary() {
    let recording = Recording::of("control-loop");
    let (summary, _) = recording.decode(Format::Json);
    let run = &summary.runs[0];
    assert_eq!(
        (span(run, "control").count, span(run, "report").count, &summary.warnings[..]),
        (500, 10, &[][..])
    );
    assert!(
        (500_000_000..501_000_000).contains(&run.duration_ns),
        "500 periods of 1 ms took {} ns",
        run.duration_ns
    );
    assert_perfetto_agrees(run, |format| recording.decode(format).1);
}

#[test]
fn known_instruction_counts_decode_to_their_true_load() {
    let (summary, _) = Recording::of("known-load").decode(Format::Json);
    let run = &summary.runs[0];
    let [busy, idle, unknown] = load(run, 0);
    let shares = [
        (run_time(run, "TIMER0"), 10.0),
        (span(run, "job").net_ns, 30.0),
        (busy, 40.0),
        (idle, 60.0),
    ];
    for (nanos, expected) in shares {
        let share = nanos as f64 * 100.0 / run.duration_ns as f64;
        assert!((share - expected).abs() < 0.5, "{share}% for {expected}%");
    }
    assert_eq!(unknown, 0);
}

/// The addresses of a function's instructions, up to its first return.
fn instructions(elf: &object::File, name: &str) -> Vec<u64> {
    let mut address = elf
        .symbol_by_name(&format!("tracecore_needs_exactly_one_recorder_macro__{name}"))
        .unwrap()
        .address()
        & !1;
    let text = elf.section_by_name(".text").unwrap();
    let mut addresses = Vec::new();
    loop {
        let code =
            u16::from_le_bytes(text.data_range(address, 2).unwrap().unwrap().try_into().unwrap());
        addresses.push(address);
        if code == 0x4770 || code & 0xFF00 == 0xBD00 {
            return addresses;
        }
        address += if code >= 0xE800 { 4 } else { 2 };
    }
}

#[test]
fn nested_interrupts_preempt_every_instruction_and_every_event_is_accounted_for() {
    let recording = Recording::of("nested-interrupts");
    let (summary, events) = recording.events();
    let [run] = &summary.runs[..] else { panic!("more than one run") };
    assert_eq!(run.console, [format!("attempted {}", run.events + run.loss.dropped)]);
    assert!(run.loss.dropped > 1000 && run.closed);
    assert_eq!(
        summary.warnings.iter().map(|warning| warning.code).collect::<Vec<_>>(),
        ["dropped", "no_idle"]
    );

    let mut latest_round = HashMap::new();
    for event in events.iter().filter(|event| event["name"] == "long") {
        let [round, inverse, level] =
            ["round", "inverse", "level"].map(|label| event["args"][label].as_u64().unwrap());
        assert!(
            round ^ inverse == u64::from(u32::MAX) && event["args"]["text"] == "unbroken",
            "torn: {event}"
        );
        assert!(latest_round.insert(level, round) < Some(round), "out of order: {event}");
        let context = ["main", "low", "middle", "high", "NMI"][level as usize];
        assert!(
            event["context"] == context || event["context"] == "unknown context",
            "misplaced: {event}"
        );
    }

    let contents = std::fs::read(&recording.elf).unwrap();
    let elf = object::File::parse(&*contents).unwrap();
    for handler in ["low", "middle", "high", "NMI"] {
        let by_handler = events.iter().filter(|event| event["context"] == handler);
        let preempted: HashSet<_> =
            by_handler.filter_map(|event| event["args"]["address"].as_u64()).collect();
        for path in ["site", "site_word", "labelled"] {
            let addresses = instructions(&elf, path);
            let missed: Vec<_> =
                addresses.iter().filter(|address| !preempted.contains(address)).collect();
            assert!(
                addresses.len() > 15 && missed.is_empty(),
                "{handler} never preempted {path} at {missed:x?}"
            );
        }
    }
}
