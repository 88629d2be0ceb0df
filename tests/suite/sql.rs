//! The Parquet tables, as the real DuckDB reads them.

use crate::cli::tracehost;
use harness::pages::Page;
use harness::programs::Recording;
use harness::target::{SCRIPT, Script, advance, sleep};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use tempfile::TempDir;
use tracecore::clock::ClockSpec;
use tracecore::rtos::{self, Wait};
use tracecore::{idle, instant, interrupt, span};
use xtask::{examples, process, setup};

/// Each row as a list. DuckDB writes a wide number as text, and those are numbers again here.
fn query(folder: &Path, sql: &str) -> Vec<Value> {
    let mut duckdb = setup::python_tool("duckdb", "duckdb-cli==2.0.1").unwrap();
    let lines =
        process::output(duckdb.current_dir(folder).args(["-jsonlines", "-c", sql])).unwrap();
    let cell = |value: Value| match value.as_str().and_then(|text| text.parse().ok()) {
        Some(number) => Value::Number(number),
        None => value,
    };
    let row = |line| serde_json::from_str::<serde_json::Map<_, _>>(line).unwrap();
    lines
        .lines()
        .filter(|line| !line.is_empty())
        .map(|line| row(line).into_values().map(cell).collect())
        .collect()
}

fn export(folder: &Path, capture: &[u8], name: &str) {
    fs::write(folder.join("capture.trace"), capture).unwrap();
    let (code, _, stderr) =
        tracehost(folder, &format!("decode capture.trace -f parquet -o tables/{name}"));
    assert_eq!(code, 0, "{stderr}");
}

/// Sums over the tables of what `arguments` decode must be the summary's figures.
fn assert_tables_agree(folder: &Path, arguments: &str) {
    let (code, _, stderr) = tracehost(folder, &format!("decode {arguments} -f parquet -o sums"));
    assert_eq!(code, 0, "{stderr}");
    let summary: Value =
        serde_json::from_str(&tracehost(folder, &format!("decode {arguments} -f json")).1).unwrap();
    let mut expected = BTreeMap::new();
    for (run, figures) in summary["runs"].as_array().unwrap().iter().enumerate() {
        let mut add = |what: &str, name: &Value, figure: &Value| {
            let key = json!([run, what, name.to_string().trim_matches('"')]).to_string();
            *expected.entry(key).or_insert(0) += figure.as_u64().unwrap_or(0);
        };
        for span in figures["spans"].as_array().unwrap() {
            for what in ["count", "incomplete", "total_ns", "net_ns", "self_ns"] {
                add(what, &span["name"], &span[what]);
            }
        }
        for context in figures["contexts"].as_array().unwrap() {
            add("run_ns", &context["name"], &context["run_ns"]);
            add("user_ns", &context["name"], &context["user_ns"]);
        }
        for masking in figures["interrupts_off"].as_array().unwrap() {
            add("masked_ns", &masking["name"], &masking["total_ns"]);
        }
        for core in figures["cores"].as_array().unwrap() {
            let is_its_thread =
                |own: &Value| own["core"] == core["name"] && own["kind"] == "thread";
            add("idle_ns", &core["name"], &core["idle_ns"]);
            if !figures["contexts"].as_array().unwrap().iter().any(is_its_thread) {
                add("unknown_ns", &core["name"], &core["unknown_ns"]);
            }
        }
        figures["findings"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|own| add("findings", &own["code"], &json!(1)));
    }
    let sums = "
        unpivot (
            select run, name, count(*) filter (complete) as count, count(*) filter (not complete) as incomplete,
                sum(end_ns - begin_ns) filter (complete) as total_ns,
                sum(net_ns) filter (complete) as net_ns, sum(self_ns) filter (complete) as self_ns
            from 'sums/spans.parquet' group by all
        ) on columns(* exclude (run, name))::bigint into name what value figure;
        select run, c.name, 'run_ns' as what, sum(end_ns - begin_ns) from 'sums/running.parquet'
            join 'sums/contexts.parquet' c using (run, context_index) where complete group by all;
        select run, c.name, 'user_ns' as what, sum(end_ns - begin_ns) from 'sums/running.parquet'
            join 'sums/contexts.parquet' c using (run, context_index) where complete and \"user\" group by all;
        select run, name, 'masked_ns' as what, sum(end_ns - begin_ns) from 'sums/interrupts_off.parquet'
            where complete group by all;
        select run, core, if(kind = 'idle', 'idle_ns', 'unknown_ns'), sum(end_ns - begin_ns)
            from 'sums/running.parquet' where kind in ('idle', 'gap') group by all;
        select run, code, 'findings' as what, count(*) from 'sums/findings.parquet' group by all;
        select run, name, 'impossible' as what, count(*) from 'sums/spans.parquet'
            where not self_ns between 0 and net_ns or net_ns > end_ns - begin_ns group by all";
    let figure = |row: Value| {
        let key = json!([row[0], row[2], row[1].to_string().trim_matches('"')]).to_string();
        (key, row[3].as_u64().unwrap())
    };
    let mut found: BTreeMap<_, _> = query(folder, sums).into_iter().map(figure).collect();
    [&mut found, &mut expected].into_iter().for_each(|all| all.retain(|_, figure| *figure != 0));
    assert_eq!(found, expected, "{arguments}");
}

/// Each step takes so many microseconds. In one that takes over 1000, a handler runs for 700 of them.
fn control_loop(steps: &[u64]) -> Vec<u8> {
    let target = SCRIPT.start();
    tracecore::name_task(1, "control");
    for (step, &micros) in steps.iter().enumerate() {
        tracecore::task_ready(1);
        advance(5_000);
        tracecore::task_switch(1);
        let guard = span!("work", step);
        if micros > 1000 {
            let _interrupt = interrupt!("radio");
            advance(700_000);
        }
        advance(1000 * if micros > 1000 { micros - 700 } else { micros });
        drop(guard);
        rtos::task_wait(Wait::Delay);
        tracecore::task_switch(0);
        idle(|| advance(2_000_000));
    }
    if steps.len() > 3 {
        tracecore::post_mortem::record_fault(tracecore::post_mortem::Fault::other(7, 0x100));
    }
    target.flush_with_names()
}

#[test]
fn the_pages_queries_give_the_scripted_answers_over_two_captures() {
    let folder = TempDir::new().unwrap();
    export(folder.path(), &control_loop(&[100, 300, 200]), "old");
    export(folder.path(), &control_loop(&[100, 1200, 100, 100]), "new");
    let page = Page::read("docs/sql.md");
    let answers: Vec<_> = page.blocks_in("sql").map(|sql| query(folder.path(), sql)).collect();
    let [p99, during, waits, by_value, fleet] = &answers[..] else { panic!("{answers:?}") };
    assert_eq!(*p99, [json!(["new", "work", 4, 1_200_000]), json!(["old", "work", 3, 300_000])]);
    let ran = |name, nanos| json!(["new", "work", 2_110_000, name, nanos]);
    assert_eq!(*during, [ran("radio", 700_000), ran("control", 500_000)]);
    let waited = |capture, state, name, complete, count, nanos| {
        json!([capture, "control", state, name, complete, count, nanos])
    };
    let expected = [
        waited("new", "blocked", "a delay", false, 1, 2_000_000),
        waited("new", "blocked", "a delay", true, 3, 2_000_000),
        waited("old", "blocked", "a delay", false, 1, 2_000_000),
        waited("old", "blocked", "a delay", true, 2, 2_000_000),
        waited("new", "ready", "a core", true, 4, 5_000),
        waited("old", "ready", "a core", true, 3, 5_000),
    ];
    assert_eq!(*waits, expected);
    assert_eq!(by_value[..2], [json!(["work", 1, 1_200_000]), json!(["work", 2, 200_000])]);
    assert_eq!(
        (fleet.len(), &fleet[0].as_array().unwrap()[..3]),
        (1, &[json!("fault"), json!(true), json!(1)][..])
    );
}

#[test]
fn values_keep_their_types_and_every_bit_through_many_groups_of_rows() {
    let mut target = SCRIPT.start();
    for number in 0..40_000u32 {
        instant!("many", number);
        instant!("bare");
        target.drain();
    }
    instant!("all", big = u64::MAX, low = i64::MIN, half = 0.5f32, yes = true, text = "a'b,\"c\"");
    let folder = TempDir::new().unwrap();
    export(folder.path(), &target.flush_with_names(), "a");
    let sql = "
        select integers['big'], integers['low'], floats['half'], integers['yes'], texts['text'], cardinality(integers)
            from 'tables/a/events.parquet' where name = 'all';
        select name, count(*), sum(integers['number']) from 'tables/a/events.parquet' where name != 'all' group by all order by name";
    let expected = [
        json!([u64::MAX, i64::MIN, 0.5, 1, "a'b,\"c\"", 3]),
        json!(["bare", 40_000, null]),
        json!(["many", 40_000, 39_999 * 40_000 / 2]),
    ];
    assert_eq!(query(folder.path(), sql), expected);
}

#[test]
fn a_length_is_not_complete_across_a_gap_or_a_sleep_that_the_clock_missed() {
    let mut target = Script { describe: ClockSpec::stops_in_sleep, ..SCRIPT }.start();
    let (asleep, awake) = (span!("asleep"), span!("awake"));
    advance(10);
    drop(awake);
    idle(|| sleep(1000));
    advance(10);
    drop(asleep);
    let overflowing = span!("overflowing");
    (0..2000).for_each(|_| instant!("flood"));
    advance(50);
    target.drain();
    instant!("resumed");
    drop(overflowing);
    let folder = TempDir::new().unwrap();
    export(folder.path(), &target.flush_with_names(), "a");
    let sql = "
        select name, complete from 'tables/a/spans.parquet' order by name;
        select end_ns - begin_ns, complete from 'tables/a/running.parquet' where kind = 'gap'";
    let expected = [
        json!(["asleep", false]),
        json!(["awake", true]),
        json!(["overflowing", false]),
        json!([50, false]),
    ];
    assert_eq!(query(folder.path(), sql), expected);
}

#[test]
fn a_folder_appears_whole_and_replaces_only_an_earlier_export() {
    let folder = TempDir::new().unwrap();
    let (folder, count) = (folder.path(), "select count(*) from 'tables/*/spans.parquet'");
    export(folder, &control_loop(&[100]), "a");
    export(folder, &control_loop(&[100, 100]), "a");
    assert_eq!(query(folder, count), [json!([2])]);

    fs::write(folder.join("junk"), "no trace at all").unwrap();
    assert_eq!(tracehost(folder, "decode junk -f parquet -o tables/a").0, 2);
    assert_eq!(tracehost(folder, "decode junk -f parquet -o tables/b").0, 2);
    assert_eq!(fs::read_dir(folder.join("tables")).unwrap().count(), 1);
    assert_eq!(query(folder, count), [json!([2])]);

    fs::create_dir(folder.join("mine")).unwrap();
    query(folder, "copy (select 42) to 'mine/events.parquet'");
    fs::create_dir(folder.join("empty")).unwrap();
    let (code, _, stderr) =
        tracehost(&folder.join("empty"), "decode ../capture.trace -f parquet -o .");
    assert!(code == 2 && stderr.contains("the folder that you are in"), "{stderr}");

    for (flags, words) in [
        ("-f parquet -o mine", "no table of an earlier export"),
        ("-f parquet -o tables", "no table of an earlier export"),
        ("-f parquet -o .", "no table of an earlier export"),
        ("-f parquet -o capture.trace", "cannot be a folder"),
        ("-f parquet", "Name a folder"),
        ("-o trace.parquet", "-o FOLDER"),
    ] {
        let (code, _, stderr) = tracehost(folder, &format!("decode capture.trace {flags}"));
        assert!(code == 2 && stderr.contains(words), "{flags}: {stderr}");
    }
    assert_eq!(query(folder, count), [json!([2])]);
}

#[test]
fn a_filter_leaves_each_cores_time_whole_and_every_context_named() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("run"), control_loop(&[100, 1200])).unwrap();
    tracehost(folder.path(), "decode run --context radio -f parquet -o radio");
    tracehost(folder.path(), "decode run --from 200us --to 300us -f parquet -o asleep");
    let sql = "
        select sum(end_ns - begin_ns) from 'radio/running.parquet';
        select c.name, end_ns - begin_ns from 'asleep/waits.parquet' join 'asleep/contexts.parquet' c using (context_index)";
    assert_eq!(query(folder.path(), sql), [json!([5_310_000]), json!(["control", 100_000])]);
}

#[test]
fn the_sums_of_each_example_are_its_summarys() {
    for example in examples::ALL.iter().filter(|example| !example.boots_linux()) {
        println!("{}", example.name);
        let recording = Recording::of(example.name);
        let folder = recording.folder.path();
        let elves = ["firmware.elf".into()].into_iter().chain(examples::other_elves(folder));
        let flags =
            elves.filter(|elf| folder.join(elf).exists()).map(|elf| format!(" --elf {elf}"));
        assert_tables_agree(folder, &format!("capture.trace{}", String::from_iter(flags)));
    }
}
