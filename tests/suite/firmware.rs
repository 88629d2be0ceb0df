//! Real firmware on an emulated Cortex-M4 and riscv64.

use crate::formats::assert_perfetto_agrees;
use harness::decoding::{load, run_time, span, warns};
use harness::programs::Recording;
use object::{Object, ObjectSection, ObjectSymbol};
use std::collections::{HashMap, HashSet};
use tracehost::{Format, Summary};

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

/// The addresses of the instructions that a call of this symbol runs, if it takes no detour.
/// A path with an id has a return for each width.
fn instructions(elf: &object::File, name: &str) -> Vec<u64> {
    let mut returns = if ["labelled_id", "switch"].contains(&name) { 3 } else { 1 };
    let symbol = format!("tracecore_needs_exactly_one_recorder_macro__{name}");
    let mut address = elf.symbol_by_name(&symbol).unwrap().address() & !1;
    let text = elf.section_by_name(".text").unwrap();
    let half =
        |at| u16::from_le_bytes(text.data_range(at, 2).unwrap().unwrap().try_into().unwrap());
    let mut addresses = Vec::new();
    loop {
        let code = half(address);
        let is_wide = code >= 0xE800;
        let is_return = code == 0x4770 || code & 0xFF00 == 0xBD00;
        // Such a jump only gives up, after a failed swap.
        if code & 0xF800 != 0xE000 {
            addresses.push(address);
        }
        returns -= u32::from(is_return);
        if returns == 0 {
            return addresses;
        }
        address += if is_wide { 4 } else { 2 };
    }
}

/// Every handler has preempted every instruction of the short paths, and no event is torn or uncounted.
fn assert_preempted_everywhere(example: &str) -> Summary {
    let recording = Recording::of(example);
    let (summary, events) = recording.events();
    let [run] = &summary.runs[..] else { panic!("more than one run") };
    let attempted = run.events + run.loss.dropped + run.loss.overwritten;
    assert_eq!(run.console.last().unwrap(), &format!("attempted {attempted}"));
    assert_eq!(run.console.len(), 4 * 8 + 1);
    assert!(run.closed && events.iter().any(|event| event["name"] == "long"));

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
    // Each handler has eight lines, with a mark for each two bytes of code.
    for (handler, lines) in run.console.chunks_exact(8).enumerate() {
        let marks = lines.concat().into_bytes();
        // Only the lowest handler preempts the thread, which alone runs all of these two.
        let applies = |path: &&&str| handler == 0 || !["enter_numbered", "switch"].contains(path);
        for path in SHORT_PATHS.iter().filter(applies) {
            let mut missed = instructions(&elf, path);
            assert!(missed.len() > 5, "{path} is not assembly");
            missed.retain(|&address| marks[address as usize / 2] != b'x');
            assert!(missed.is_empty(), "handler {handler} never preempted {path} at {missed:x?}");
        }
    }
    summary
}

const SHORT_PATHS: [&str; 6] =
    ["site", "site_number", "labelled_id", "enter_numbered", "exit", "switch"];

#[test]
fn nested_interrupts_preempt_every_instruction_and_every_event_is_accounted_for() {
    let summary = assert_preempted_everywhere("nested-interrupts");
    assert!(summary.runs[0].loss.dropped > 1000);
    assert_eq!(
        summary.warnings.iter().map(|warning| warning.code).collect::<Vec<_>>(),
        ["dropped", "no_idle"]
    );
}

#[test]
fn so_they_do_in_a_flight_recorder_where_they_lap_the_writer() {
    assert_preempted_everywhere("nested-interrupts-overwrite");
}

#[test]
fn on_riscv64_a_task_is_moved_at_every_instruction_and_its_events_stay_its_own() {
    let recording = Recording::of("riscv64-preempted");
    let (summary, events) = recording.events();
    let [run] = &summary.runs[..] else { panic!("more than one run") };
    assert_eq!(run.console, [format!("attempted {}", run.events)]);
    assert!(run.closed && run.loss == Default::default(), "{:?}", run.loss);
    assert!(!warns(&summary, "clock_backwards"));
    let own = || events.iter().filter(|event| event["name"] == "work" || event["name"] == "round");
    assert!(own().all(|event| event["context"] == "mover"));
    let rounds = own().filter_map(|event| event["args"]["round"].as_u64());
    assert!(rounds.eq(0..run.events / 7));

    let contents = std::fs::read(&recording.elf).unwrap();
    let elf = object::File::parse(&*contents).unwrap();
    let text = elf.section_by_name(".text").unwrap();
    let preempted: HashSet<_> =
        events.iter().filter_map(|event| event["args"]["address"].as_u64()).collect();
    for path in ["site", "labelled_number"] {
        let symbol = format!("tracecore_needs_exactly_one_recorder_macro__{path}");
        let (mut address, mut count) = (elf.symbol_by_name(&symbol).unwrap().address(), 0);
        loop {
            assert!(preempted.contains(&address), "{path} was never preempted at {address:#x}");
            match text.data_range(address, 2).unwrap().unwrap() {
                [0x82, 0x80] => break,
                [low, _] if low & 3 == 3 => address += 4,
                _ => address += 2,
            }
            count += 1;
        }
        assert!(count > 20, "{path} returns early");
    }
}
