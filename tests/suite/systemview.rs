//! SystemView's recordings.

use crate::cli::tracehost;
use crate::imports::{count, import, lines, sample};
use harness::decoding::{decode, load, parse_lines, run_time, span, warns};
use harness::programs::Recording;
use serde_json::json;
use std::fs;
use std::io::Read;
use tracehost::{Format, Options};
use xtask::board::Board;
use xtask::examples::Example;
use xtask::{bench, paths};

const HEADER: &str = ";\n; Version     SEGGER SystemViewer V3.60\n;\n";

/// At 1 kHz, with ids that are whole addresses. Each of these packets comes a tick after the one before.
pub(crate) fn recording(packets: &[&[u8]]) -> Vec<u8> {
    let opening: [&[u8]; 2] = [&[10], &[24, 5, 0xE8, 0x07, 1, 0, 0]];
    let packets = opening.iter().chain(packets).flat_map(|packet| [packet, &[1][..]].concat());
    [0; 10].into_iter().chain(packets).collect()
}

#[test]
fn the_esp32s_events_and_times_are_those_of_upstreams_list() {
    let Some(list) = sample("systemview/expected_output.events.gz") else { return };
    let mut text = String::new();
    flate2::read::GzDecoder::new(&list[..]).read_to_string(&mut text).unwrap();
    let kinds = [
        ("svIsrEnter", "interrupt_enter"),
        ("svIsrExit", "interrupt_exit"),
        ("svExitIsrToScheduler", "interrupt_exit"),
        ("svTaskStartExec", "task_switch"),
        ("svTaskStartReady", "task_ready"),
        ("svIdle", "idle_begin"),
        ("svPrint", "log"),
        ("esp_sysview_heap_trace_alloc", "allocate"),
        ("esp_sysview_heap_trace_free", "free"),
    ];
    let event = |line: &str| {
        let (time, rest) =
            line.strip_prefix("EVENT[")?.split_once(": ")?.1.split_once(" - core[")?;
        let (_, kind) = kinds.iter().find(|(name, _)| rest[3..].split('(').next() == Some(name))?;
        Some(format!(
            "{:012} core {} {kind}",
            time.replace('.', "").parse::<u64>().ok()?,
            &rest[..1]
        ))
    };
    let mut theirs: Vec<_> = text.lines().filter_map(event).collect();

    let folder = paths::root().join("../shared/samples/systemview");
    let (_, printed, errors) =
        tracehost(&folder, "decode heap_log0.svdat heap_log1.svdat --format jsonl");
    let events = parse_lines(printed.as_bytes());
    let listed = events.iter().filter(|event| kinds.iter().any(|(_, kind)| event["kind"] == *kind));
    let mut ours: Vec<_> = listed
        .map(|event| {
            format!("{:012} {} {}", event["ts_ns"].as_u64().unwrap(), event["core"], event["kind"])
                .replace('"', "")
        })
        .collect();
    ours.sort();
    theirs.sort();
    assert_eq!(ours, theirs);
    assert!(errors.lines().count() == 1 && errors.contains("OnTaskStopReady"), "{errors}");
    assert_eq!(
        ["interrupt_enter", "task_switch", "idle_begin"].map(|kind| count(&events, kind)),
        [649, 71, 569]
    );
}

#[test]
fn the_real_recorder_and_ours_tell_the_same_of_one_scheduler() {
    let ours = Recording::of_example(Example {
        binary: "tracecore-scheduler",
        ..Example::new("bench", Board::MPS2)
    });
    bench::record_peers(ours.folder.path()).unwrap();
    let theirs = fs::read(ours.folder.path().join("scheduler.svdat")).unwrap();
    let (ours, theirs) = (ours.events(), (import(&theirs), lines(&theirs)));
    for kind in [
        "interrupt_enter",
        "interrupt_exit",
        "task_ready",
        "task_switch",
        "task_wait",
        "idle_begin",
    ] {
        assert_eq!([&ours.1, &theirs.1].map(|events| count(events, kind)), [768; 2], "{kind}");
    }
    // An instruction is a nanosecond, and no recorder takes 150 for an event. A round has 9.
    let [ours, theirs] = [&ours.0, &theirs.0].map(|summary| load(&summary.runs[0], 0)[0] / 768);
    assert!(
        ours.abs_diff(theirs) < 9 * 150 && ours > 9 * 150,
        "busy for {ours} and {theirs} ns a round"
    );
}

#[test]
fn markers_timers_messages_calls_the_heap_and_overflows_are_read() {
    let file = recording(&[
        b"\x09\x07\x02\x03app",
        &[4, 7],
        b"\x1F\x07\x01\x05\x04save",
        &[15, 5],
        &[16, 5],
        b"\x19\x07\x09\x05blink",
        &[19, 9],
        &[20],
        b"\x1A\x0A\x06%d mV!\x01\x01\x2A",
        &[40, 1, 3],
        &[41, 0],
        &[28, 1, 40],
        &[31, 4, 3, 1, 0x20, 16],
        &[15, 5],
        &[1, 12],
        &[4, 7],
        &[16, 5],
        &[11],
    ]);
    for file in [file.clone(), [HEADER.as_bytes(), &file].concat()] {
        let (summary, events) = (import(&file), lines(&file));
        let run = &summary.runs[0];
        assert_eq!(
            ["save", "blink", "call 40"].map(|name| span(run, name).total_ns),
            [1_000_000, 1_000_000, 2_000_000]
        );
        let log = events.iter().find(|event| event["kind"] == "log").unwrap();
        assert_eq!(
            json!([log["name"], log["args"]["level"], log["context"]]),
            json!(["42 mV!", "warn", "app"])
        );
        assert_eq!(
            (
                count(&events, "instant"),
                run.heap.as_ref().unwrap().users[0].bytes,
                run.loss.dropped
            ),
            (1, 16, 12)
        );
        assert!(summary.inconclusive);
    }
}

#[test]
fn the_cores_of_one_file_are_merged() {
    let (first, second) =
        (recording(&[&[4, 7], &[17], &[17]]), recording(&[&[17], &[17], &[4, 7]]));
    let header = format!("{HEADER}; Offset Core0 0\n; Offset Core1 {}\n;\n", first.len());
    let events = lines([header.as_bytes(), &first, &second].concat());
    let switches = events
        .iter()
        .filter(|event| event["kind"] == "task_switch")
        .map(|event| json!([event["core"], event["ts_ns"]]));
    assert_eq!(
        switches.collect::<Vec<_>>(),
        [json!(["core 0", 2_000_000]), json!(["core 1", 4_000_000])]
    );
}

#[test]
fn a_file_that_is_cut_short_or_of_an_unknown_version_says_so() {
    let file = [HEADER.as_bytes(), &recording(&[&[4, 7], b"\x0E\x05I#5=t"])].concat();
    assert!(warns(&import(&file[..file.len() - 3]), "truncated"));
    let later = [HEADER.replace("V3", "V9").as_bytes(), &file[HEADER.len()..]].concat();
    for (file, words) in [(&file[..HEADER.len() + 14], "cut short"), (&later, "V9.60")] {
        let error = decode([file], Options::default(), Format::Json).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

const TASK: &[u8] = b"\x09\x07\x02\x03app";
const RUNS: &[u8] = &[4, 7];
const TICK: [&[u8]; 2] = [&[2, 15], &[3]];
const MS: u64 = 1_000_000;

/// One stretch of a recording in post-mortem mode, of 8 ms. The kernel's time is `seconds` and so many ticks.
fn section(seconds: u32, ticks: u32) -> Vec<u8> {
    let micros = postcard::to_extend(&(seconds * 1_000_000 + ticks * 1000), vec![13]).unwrap();
    recording(&[&[micros, vec![0]].concat(), TASK, RUNS, TICK[0], TICK[1], &[26, 3, 0, 0, 0]])
}

#[test]
fn a_dump_is_read_from_its_first_sync_across_the_later_ones_and_up_to_its_unused_part() {
    let sections = [section(5, 0), section(5, 8), section(5, 16)].concat();
    let other_memory = [&[0; 40][..], &[2, 9, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF]].concat();
    for dump in [sections.clone(), [&b";\xAC\x04\x02"[..], &sections, &other_memory].concat()] {
        let summary = import(dump);
        // The run begins with the task's name, a tick before that is known to run.
        assert_eq!((load(&summary.runs[0], 0), &summary.warnings[..]), ([19 * MS, 0, MS], &[][..]));
    }
}

#[test]
fn the_kernels_time_shows_a_reset_a_seam_and_a_wrong_rate() {
    let lengths = |summary: &tracehost::Summary| {
        summary.runs.iter().map(|run| run.duration_ns / MS).collect::<Vec<_>>()
    };
    let reset = import([section(5, 0), section(5, 8), section(0, 0)].concat());
    assert_eq!((lengths(&reset), reset.inconclusive), (vec![12, 4], false));
    let seam = import([section(5, 0), section(5, 8), section(4, 0), section(4, 8)].concat());
    assert_eq!((lengths(&seam), seam.inconclusive), (vec![4, 12], true));
    assert!(warns(&import([section(5, 0), section(6, 0)].concat()), "clock_rate"));
}

#[test]
fn a_handler_whose_exit_was_lost_gets_no_time() {
    let round = [TICK[0], TICK[1], RUNS];
    // The lost exit is that of a handler which comes again, or of one which does not.
    for lost in [TICK[0], &[2, 40]] {
        let summary = import(recording(&[&[TASK, RUNS, lost][..], &round.repeat(20)].concat()));
        let run = &summary.runs[0];
        assert!(warns(&summary, "missing_hook") && run.loss.gaps == 1);
        assert!(run_time(run, "app") >= 30 * MS, "{:?}", run.contexts);
        assert!(run.contexts.iter().all(|own| own.name == "app" || own.run_ns <= 20 * MS));
    }
}

#[test]
fn a_yield_and_a_port_with_no_exits_are_no_loss() {
    let yields = import(recording(
        &[&[TASK, RUNS][..], &[&[18][..], &[4, 8], &[18], RUNS].repeat(10)].concat(),
    ));
    assert_eq!((run_time(&yields.runs[0], "app"), yields.inconclusive), (20 * MS, false));
    let no_exits = import(recording(&[&[TASK, RUNS][..], &[TICK[0]; 10]].concat()));
    assert_eq!((run_time(&no_exits.runs[0], "app"), no_exits.inconclusive), (10 * MS, false));
    assert!(warns(&no_exits, "not_recorded"));
}

#[test]
fn a_task_that_is_ready_while_the_only_core_idles_is_not_starved() {
    let idling = [TICK[0], TICK[1], &[17]].repeat(200);
    let run =
        import(recording(&[&[TASK, RUNS, &[6, 8], &[34, 1, 7], &[17]][..], &idling].concat()))
            .runs
            .remove(0);
    assert_eq!(run.findings, []);
    assert!(run.timing.iter().all(|own| own.latency.is_none()), "{:?}", run.timing);
}

#[test]
fn values_have_their_registered_types_and_a_long_text_has_either_order() {
    let name_of_300 = [&[9, 8, 1, 255, 44, 1][..], &[b'o'; 300]].concat();
    let run = import(recording(&[
        b"\x09\x07\x02\xFF\x00\x03new",
        &name_of_300,
        b"\x1F\x04\x06\x01\x01u",
        b"\x1F\x05\x06\x02\x01i\x01",
        b"\x1F\x05\x06\x03\x01f\x02",
        RUNS,
        &[23, 1, 42],
        &[23, 2, 0xFE, 0xFF, 0xFF, 0xFF, 0x0F],
        &[4, 8],
        &[23, 3, 0x80, 0x80, 0x80, 0xFE, 0x03],
    ]))
    .runs
    .remove(0);
    let values: Vec<_> = run.counters.iter().map(|own| json!([own.name, own.last])).collect();
    assert_eq!(values, [json!(["f", 1.5]), json!(["i", -2]), json!(["u", 42])]);
    assert_eq!(["new", &"o".repeat(300)].map(|name| run_time(&run, name)), [3 * MS, MS]);
}

#[test]
fn a_description_file_names_the_calls_and_their_arguments() {
    let folder = tempfile::TempDir::new().unwrap();
    fs::write(folder.path().join("file"), recording(&[RUNS, &[49, 2, 5, 6], &[50, 0]])).unwrap();
    let description = "# A kernel\r\nNamedType Bool 0=false\r\n49\tqueue_take  queue = %I, %u ticks | Returns %u\r\n";
    fs::write(folder.path().join("calls"), description).unwrap();
    let (_, printed, errors) =
        tracehost(folder.path(), "decode file --metadata calls --format jsonl");
    let events = parse_lines(printed.as_bytes());
    assert_eq!(
        json!([events[1]["name"], events[1]["args"], events[2]["name"]]),
        json!(["queue_take", {"queue": 5, "arg1": 6}, "call 50"]),
        "{errors}"
    );
    let (code, _, errors) = tracehost(folder.path(), "decode file --metadata file");
    assert!(code == 2 && errors.contains("neither CTF metadata"), "{errors}");
}
