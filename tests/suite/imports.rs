//! Chrome traces and tt-metal device logs.

use harness::decoding::{decode, parse_lines, run_with, span, warns};
use harness::programs::{Recording, perfetto_rows};
use serde_json::{Value, json};
use tracehost::{Format, Options, Run, Summary};

pub(crate) fn import(file: impl AsRef<[u8]>) -> Summary {
    decode([file.as_ref()], Options::default(), Format::Json).unwrap().0
}

pub(crate) fn lines(file: impl AsRef<[u8]>) -> Vec<Value> {
    parse_lines(&decode([file.as_ref()], Options::default(), Format::Jsonl).unwrap().1)
}

pub(crate) fn count(events: &[Value], kind: &str) -> usize {
    events.iter().filter(|event| event["kind"] == kind).count()
}

pub(crate) fn sample(name: &str) -> Option<Vec<u8>> {
    let file = std::fs::read(xtask::paths::root().join("../shared/samples").join(name));
    file.inspect_err(|_| eprintln!("skipped: the public sample {name} is absent")).ok()
}

fn count_and_total(run: &Run) -> (u64, u64) {
    (
        run.spans.iter().map(|span| span.count).sum(),
        run.spans.iter().map(|span| span.total_ns).sum(),
    )
}

fn kernels(file: &[u8]) -> Run {
    run_with(file, |options| options.filter.domains.push("kernel".into()))
}

#[test]
fn the_kineto_samples_give_their_known_answers_and_perfetto_drops_no_slice() {
    let (Some(add), Some(amd)) =
        (sample("hta_simple_add.json.gz"), sample("hta_amd_mi250.json.gz"))
    else {
        return;
    };
    let run = import(&add).runs.remove(0);
    assert_eq!(
        (count_and_total(&run).0, count_and_total(&kernels(&add)), kernels(&add).covered_ns),
        (838, (79, 10_728_000), 10_670_000)
    );
    assert_eq!(
        (count_and_total(&import(&amd).runs[0]).0, count_and_total(&kernels(&amd))),
        (113, (14, 110_881))
    );
    assert!(run.spans.iter().any(|span| span.name.chars().count() == 5123));

    let start = 1_694_040_009_871_913_000 - run.origin_ns.unwrap();
    let nest = run_with(&add, |options| {
        (options.from_ns, options.to_ns) = (Some(start), Some(start + 93_000))
    });
    let times = ["aten::relu_", "aten::clamp_min_", "cudaLaunchKernel"]
        .map(|name| (span(&nest, name).total_ns, span(&nest, name).self_ns));
    assert_eq!(times, [(93_000, 47_000), (46_000, 29_000), (17_000, 17_000)]);
    let flows =
        |label: &str| lines(&add).iter().filter(|line| !line["args"][label].is_null()).count();
    assert_eq!((flows("flow_start"), flows("flow_end")), (155, 315));

    for file in [add, amd] {
        let export = |format| decode([&file[..]], Options::default(), format).unwrap().1;
        let rows = perfetto_rows(
            &[&export(Format::Perfetto), &export(Format::Chrome)],
            "select count(*), sum(dur) from slice where category = 'span'",
        );
        assert_eq!(rows, vec![json!([count_and_total(&import(&file).runs[0])]); 2]);
    }
}

#[test]
fn the_tt_metal_sample_gives_its_known_answers() {
    let Some(file) = sample("ttnn_profile_log_device.csv") else { return };
    let (run, events) = (import(&file).runs.remove(0), lines(&file));
    for (name, expected) in
        [("BRISC-FW", [9241, 8608, 9204, 8533]), ("BRISC-KERNEL", [8181, 7467, 8147, 7380])]
    {
        let edges = harness::decoding::times_of(&events, name);
        assert!(edges.chunks_exact(2).map(|pair| pair[1] - pair[0]).eq(expected));
        assert_eq!(
            (span(&run, name).total_ns, span(&run, name).incomplete),
            (expected.iter().sum(), 1)
        );
    }
}

#[test]
fn our_own_export_imports_back_to_the_same_span_statistics() {
    for example in ["control-loop", "embassy", "nested-interrupts"] {
        let (original, export) = Recording::of(example).decode(Format::Chrome);
        let again = import(export);
        let figures = |summary: &Summary| {
            let spans = summary.runs[0].spans.iter().cloned();
            spans.map(|mut span| (span.overhead_ns.take(), span).1).collect::<Vec<_>>()
        };
        assert_eq!(
            (figures(&again), again.inconclusive),
            (figures(&original), original.inconclusive),
            "{example}"
        );
    }
}

const EVERY_PHASE: &str = r#"{"otherData": {"traceEvents": [{"ph": "X"}]}, "traceEvents": [
 {"ph": "E", "pid": 1, "tid": "a", "ts": 50, "args": {"result": 7}},
 {"ph": "X", "name": "child", "cat": "op", "pid": 1, "tid": "a", "ts": 10, "dur": 5, "args": {"shape": [1, {"b": "}"}]}},
 {"ph": "B", "name": "parent", "pid": 1, "tid": "a", "ts": 10},
 {"ph": "X", "name": "twin", "pid": 1, "tid": 2, "ts": 10, "dur": 10},
 {"ph": "X", "name": "twin", "pid": 1, "tid": 2, "ts": "15", "dur": 1.5e1},
 {"ph": "b", "name": "request", "cat": "net", "id": "0x1", "pid": 1, "tid": "a", "ts": 11},
 {"ph": "b", "name": "request", "cat": "net", "id": "0x2", "pid": 1, "tid": "a", "ts": 12},
 {"ph": "e", "name": "request", "cat": "net", "id": "0x1", "pid": 1, "tid": 2, "ts": 13},
 {"ph": "e", "name": "request", "cat": "net", "id": "0x2", "pid": 1, "tid": 2, "ts": 42},
 {"ph": "s", "name": "launch", "id": 4, "pid": 1, "tid": "a", "ts": 12},
 {"ph": "f", "name": "launch", "id": 4, "pid": 1, "tid": 2, "ts": 14},
 {"ph": "i", "name": "mark", "pid": 1, "tid": 2, "ts": 45, "args": {"loss": NaN}},
 {"ph": "C", "name": "memory", "pid": 1, "ts": 20, "args": {"used": 3, "free": 0.5}},
 {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "worker"}},
 {"ph": "O", "name": "snapshot", "pid": 1, "ts": 20}
]}"#;

#[test]
fn every_phase_is_read_in_any_order() {
    let summary = import(EVERY_PHASE);
    let run = &summary.runs[0];
    let figures = |name| [span(run, name).count, span(run, name).min_ns, span(run, name).max_ns];
    assert_eq!([figures("twin"), figures("request")], [[2, 10_000, 15_000], [2, 2000, 30_000]]);
    assert_eq!(
        (span(run, "parent").self_ns, span(run, "request").self_ns, run.origin_ns),
        (35_000, 32_000, Some(10_000))
    );
    assert_eq!((&*run.flows[0].name, run.flows[0].max_ns), ("twin", 3000));
    assert!(warns(&summary, "unknown_records") && !summary.inconclusive);
    let events = lines(EVERY_PHASE);
    let first = |name: &str| events.iter().find(|event| event["name"] == name).unwrap();
    assert_eq!(
        (&first("child")["args"], &first("child")["domain"]),
        (&json!({"shape": [1, {"b": "}"}]}), &json!("op"))
    );
    assert_eq!(
        (&first("mark")["context"], &first("memory free")["args"]["value"]),
        (&json!("worker"), &json!(0.5))
    );
}

#[test]
fn json_reads_the_same_however_it_was_saved_or_cut_into_chunks() {
    let clean = import(EVERY_PHASE);
    let array = &EVERY_PHASE[EVERY_PHASE.find("[\n").unwrap()..EVERY_PHASE.len() - 1];
    let pretty = serde_json::to_string_pretty(
        &serde_json::from_str::<Value>(&EVERY_PHASE.replace("NaN", "0")).unwrap(),
    );
    let marked = format!("\u{FEFF}{}", EVERY_PHASE.replace('\n', "\r\n"));
    let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        marked.as_bytes(),
        &utf16,
        array.as_bytes(),
        array.replace("\n]", ",").as_bytes(),
        pretty.unwrap().as_bytes(),
    ] {
        for size in [1, 7, 1 << 20] {
            assert_eq!(
                decode(saved.chunks(size), Options::default(), Format::Json).unwrap().0,
                clean
            );
        }
    }
}

#[test]
fn json_that_is_cut_anywhere_keeps_its_whole_events_and_says_so() {
    let first = EVERY_PHASE.find("7}},").unwrap() + 3;
    let mut most = 0;
    for length in first..EVERY_PHASE.len() {
        let summary = import(&EVERY_PHASE[..length]);
        assert!(
            warns(&summary, "truncated") && summary.inconclusive && summary.runs[0].events >= most,
            "{length}"
        );
        most = summary.runs[0].events;
    }
    assert_eq!(most, import(EVERY_PHASE).runs[0].events);
}

#[test]
fn epoch_times_keep_every_nanosecond_and_the_export_keeps_their_origin() {
    let file = r#"[{"ph":"X","name":"a","ts":1732107143473442.569,"dur":0.049},{"ph":"X","name":"b","ts":1732107143473442.618,"dur":0.001}]"#;
    let times: Vec<_> = lines(file).iter().map(|line| line["ts_ns"].clone()).collect();
    assert_eq!(times, [0, 49, 49, 50]);
    let (summary, export) = decode([file.as_bytes()], Options::default(), Format::Chrome).unwrap();
    assert_eq!(
        (span(&summary.runs[0], "a").self_ns, import(export).runs[0].origin_ns),
        (49, Some(1_732_107_143_473_442_569))
    );
}

#[test]
fn a_bad_name_or_event_ruins_nothing_else() {
    let names: [&[u8]; 7] = [
        b"C:\\work",
        b"raw\nline",
        b"nul\0",
        b"",
        b"cut \xE2\x82",
        br#"\"</script>"#,
        br#"\ud800"#,
    ];
    let event = |name: &[u8]| [br#"{"ph":"X","ts":1,"dur":1,"name":""#, name, br#""},"#].concat();
    let file = [
        b"[".to_vec(),
        names.map(event).concat(),
        br#"{"ph":"X","ts":,"dur":1},{"ph":"X","ts":1}]"#.to_vec(),
    ]
    .concat();
    let (summary, export) = decode([&file[..]], Options::default(), Format::Chrome).unwrap();
    for name in ["C:\\work", "raw\nline", "nul\0", "", "cut \u{FFFD}", "\"</script>", "\\ud800"] {
        assert_eq!(span(&summary.runs[0], name).count, 1);
    }
    assert!(
        warns(&summary, "invalid_text")
            && warns(&summary, "unreadable_events")
            && summary.inconclusive
    );
    serde_json::from_slice::<Value>(&export).unwrap();
}

#[test]
fn a_file_too_long_to_sort_in_memory_comes_out_in_order() {
    let mut order: Vec<u64> = (0..40_000).collect();
    fastrand::Rng::with_seed(3).shuffle(&mut order);
    let padding = "x".repeat(1000);
    let event = |index| {
        format!(
            r#"{{"ph":"X","name":"a","ts":{},"dur":2,"args":{{"pad":"{padding}"}}}},"#,
            index * 3
        )
    };
    let run =
        import(format!("[{}", order.into_iter().map(event).collect::<String>())).runs.remove(0);
    assert_eq!((span(&run, "a").self_ns, run.timing[0].jitter_ns), (80_000_000, Some(0)));
}

#[test]
fn tt_metal_columns_are_found_by_name_in_any_layout() {
    let header = "PCIe slot, core_x, core_y, RISC processor type, timer_id, time[cycles since reset], data, run host ID,  zone name, type, source line, source file, meta data";
    let rows = [
        header,
        "0,1,2,NCRISC,7,1000900,0,5,\"read, then wait\",ZONE_END,9,a.cc,",
        "0,1,2,NCRISC,7,1000100,0,5,\"read, then wait\",ZONE_START,9,a.cc,",
    ];
    let file = |rows: &[String], end: &str| {
        format!("ARCH: blackhole, CHIP_FREQ[MHz]: 800{end}{}{end}", rows.join(end))
    };
    let clean = import(file(&rows.map(String::from), "\n"));
    assert_eq!(
        (span(&clean.runs[0], "read, then wait").total_ns, &*clean.runs[0].cores[0].name),
        (1000, "slot 0 core 1,2: NCRISC")
    );

    let fifteen = rows.map(|row| {
        format!("{},{row}", if row == header { "trace id, trace id counter" } else { "," })
    });
    let semicolons = rows.map(|row| row.replace(',', ";").replace("read;", "read,"));
    for saved in [
        file(&fifteen, "\n"),
        format!("\u{FEFF}{}", file(&semicolons, "\r\n")),
        file(&fifteen, "\r").trim_end().into(),
    ] {
        assert_eq!(
            decode(saved.as_bytes().chunks(5), Options::default(), Format::Json).unwrap().0,
            clean
        );
    }
    let error = |file: String| {
        decode([file.as_bytes()], Options::default(), Format::Json).unwrap_err().to_string()
    };
    assert!(
        error(file(&fifteen, "\n").replace("1000900", "1.0009E+06"))
            .contains("line 3: `1.0009E+06`")
    );
    assert!(error(rows.join("\n")).contains("--clock-hz"));
}

#[test]
fn ids_scopes_and_bound_flows_keep_apart_what_the_writer_did() {
    let json = br#"[
        {"ph":"C","name":"heap","id":1,"ts":0,"args":{"value":1}},
        {"ph":"C","name":"heap","id":2,"ts":0,"args":{"value":2}},
        {"ph":"b","name":"outer","id":1,"scope":"a","ts":0}, {"ph":"b","name":"other","id":1,"scope":"b","ts":2},
        {"ph":"e","name":"other","id":1,"scope":"b","ts":7}, {"ph":"e","name":"outer","id":1,"scope":"a","ts":10},
        {"ph":"X","name":"post","ts":1,"dur":1,"bind_id":"0x9","flow_out":true},
        {"ph":"X","name":"run","ts":4,"dur":1,"bind_id":"0x9","flow_in":true}]"#;
    let run = harness::decoding::run(json);
    assert_eq!(harness::decoding::span(&run, "outer").self_ns, 10_000);
    assert_eq!((run.flows[0].name.as_str(), run.flows[0].max_ns), ("run", 3000));
    let events = harness::decoding::events(json);
    assert!(
        ["heap 1", "heap 2"].iter().all(|name| events.iter().any(|event| event["name"] == *name))
    );
}

#[test]
fn what_real_writers_of_json_do_is_read() {
    let slices = |events: &str| {
        let run = import(events).runs.remove(0);
        (run.cores.len(), span(&run, "a").count, span(&run, "a").incomplete)
    };
    let event = |rest: &str| format!(r#"{{"ph":"X","name":"a","tid":1,{rest}}}"#);
    let whole = event(r#""pid":1,"ts":1700000000000000,"dur":5"#);
    for (other, expected) in [
        (
            r#""pid":1.0,"ts":1700000000000010,"dur":5,"args":{"note":"a:info","rate": -inf}"#,
            (1, 2, 0),
        ),
        (r#""pid":1,"ts":1700000000000010"#, (1, 1, 1)),
        (r#""pid":1,"ts":1700000000000010,"dur":-1"#, (1, 1, 1)),
        (r#""pid":1,"ts":0,"dur":0"#, (1, 1, 0)),
    ] {
        let other = event(other);
        for file in [
            format!("[{whole},{other}]"),
            format!("[,{whole}\n,{other}"),
            format!("{whole}\n{other}\n"),
        ] {
            assert_eq!(slices(&file), expected, "{file}");
        }
    }
    let counter = import(r#"[{"ph":"C","name":"load","ts":1,"args":{"value":"0.75"}}]"#);
    assert_eq!(counter.runs[0].counters[0].max.as_f64(), Some(0.75));
    let system = r#"{"systemTraceEvents":" a-7 [000] .... 1.000100: tracing_mark_write: B|7|draw\n a-7 [000] .... 1.000300: tracing_mark_write: E|7","traceEvents":[]}"#;
    assert_eq!(span(&import(system).runs[0], "draw").max_ns, 200_000);
    let error = decode([&br#"{"events": []}"#[..]], Options::default(), Format::Json)
        .unwrap_err()
        .to_string();
    assert!(error.contains("no Chrome trace") && !error.contains("baud"), "{error}");
}

#[test]
fn a_zone_lies_within_one_run_and_one_log_and_what_the_counter_can_tell() {
    let log = |mhz: u32, rows: &[(u64, u32, &str)]| {
        let rows: String = rows
            .iter()
            .map(|(time, run, edge)| format!("0,1,2,BRISC,{time},{run},K,ZONE_{edge}\n"))
            .collect();
        format!(
            "CHIP_FREQ[MHz]: {mhz}\nPCIe slot,core_x,core_y,RISC processor type,time[cycles since reset],run host ID,zone name,type\n{rows}"
        )
    };
    let zones = |file: String| {
        let run = import(file).runs.remove(0);
        (span(&run, "K").count, span(&run, "K").total_ns, span(&run, "K").incomplete)
    };
    let whole = [(1000, 1, "START"), (2000, 1, "END")];
    assert_eq!(
        zones(log(
            1000,
            &[(10, 1, "START"), (900, 2, "END"), (1000, 3, "START"), (2000, 3, "END")]
        )),
        (1, 1000, 2)
    );
    assert_eq!(zones(log(1000, &whole) + &log(500, &whole)), (2, 3000, 0));
    assert_eq!(
        zones(log(1000, &[whole[0], whole[1], (3000, 1, "START"), (1 << 44, 1, "END")])),
        (1, 1000, 1)
    );
    let error = decode([log(0, &whole).as_bytes()], Options::default(), Format::Json).unwrap_err();
    assert!(error.to_string().contains("is 0"), "{error}");
}

#[test]
fn a_begin_may_be_listed_before_the_end_that_it_follows() {
    let edge =
        |phase, name, time| json!({"ph": phase, "name": name, "pid": 1, "tid": 1, "ts": time});
    let events =
        json!([edge("B", "a", 0), edge("B", "b", 5), edge("E", "a", 5), edge("E", "b", 9)]);
    let run = &import(events.to_string()).runs[0];
    let figures = ["a", "b"]
        .map(|name| span(run, name))
        .map(|own| (own.total_ns, own.self_ns, own.incomplete));
    assert_eq!(figures, [(5000, 5000, 0), (4000, 4000, 0)]);
}
