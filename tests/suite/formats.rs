//! Every format stays valid and exact, whatever the names and however the spans overlap.

use harness::decoding::{decode, events, options, run, text};
use harness::programs::perfetto_rows;
use harness::target::{SCRIPT, Script, advance};
use serde_json::{Value, json};
use tracecore::span;
use tracehost::{Format, Run};

/// Perfetto must find in both exports the count and total of each span that the summary has.
pub(crate) fn assert_perfetto_agrees(run: &Run, export: impl Fn(Format) -> Vec<u8>) {
    let query = "select name, count(*), sum(dur), max(dur) from slice where category = 'span' group by name order by name";
    let mut spans: Vec<_> = run.spans.iter().filter(|span| span.count > 0).collect();
    spans.sort_by_key(|span| &span.name);
    let expected: Value = spans
        .iter()
        .map(|span| json!([span.name, span.count, span.total_ns, span.max_ns]))
        .collect();
    assert_eq!(
        perfetto_rows(&[&export(Format::Perfetto), &export(Format::Chrome)], query),
        [expected.clone(), expected]
    );
}

#[test]
fn perfetto_keeps_every_slice_through_ties_overlaps_and_gaps() {
    let mut target = Script { hz: 48_000_000, ..SCRIPT }.start();
    for _ in 0..20 {
        let parent = span!("parent");
        let same = span!("same as its parent");
        drop(span!("empty"));
        for _ in 0..3 {
            let _span = span!("back to back");
            let _inner = span!("innermost");
            advance(1);
        }
        drop((same, parent));

        let first = span!("overlaps the next");
        advance(2);
        let second = span!("outlives its parent");
        advance(3);
        drop(first);
        advance(4);
        drop(second);
        target.drain();
    }
    let cut = span!("parent");
    (0..1000).for_each(|_| tracecore::instant!("flood"));
    advance(9);
    target.drain();
    drop(cut);
    let capture = target.flush();
    let run = run(&capture);
    assert_eq!(run.spans.iter().map(|span| span.count).sum::<u64>(), 20 * 11);
    assert_perfetto_agrees(&run, |format| decode([&capture[..]], options(), format).unwrap().1);
}

const NAMES: [&str; 7] =
    ["back\\slash \"quote\"", "new\nline", "nul\0", "", "</script>\u{1b}[2J", "=1+1", "a;b,c"];

fn awkward_capture() -> Vec<u8> {
    let target = SCRIPT.start();
    tracecore::name_task(1, "aaaaaaaaaaaaaaaaaaaaaaaaaa€ is cut inside a character");
    tracecore::task_switch(1);
    let spans = [
        span!("back\\slash \"quote\""),
        span!("new\nline"),
        span!("nul\0"),
        span!(""),
        span!("</script>\u{1b}[2J"),
        span!("=1+1"),
        span!("a;b,c", text = "\u{9b}\r"),
    ];
    advance(10);
    spans.into_iter().rev().for_each(drop);
    target.flush()
}

#[test]
fn awkward_names_survive_in_json() {
    let capture = awkward_capture();
    let names = |events: &[Value], key: &str, kind: &str| -> Vec<_> {
        events
            .iter()
            .filter(|event| event[key] == kind)
            .map(|event| event["name"].clone())
            .collect()
    };
    assert_eq!(names(&events(&capture), "kind", "span_begin"), NAMES);
    let chrome: Value = serde_json::from_str(&text(&capture, Format::Chrome)).unwrap();
    assert_eq!(names(chrome["traceEvents"].as_array().unwrap(), "cat", "span"), NAMES);
    let summary: Value = serde_json::from_str(&text(&capture, Format::Json)).unwrap();
    assert_eq!(summary["runs"][0]["contexts"][0]["name"], "a".repeat(26));
}

#[test]
fn awkward_names_stay_text_in_a_terminal_and_a_spreadsheet() {
    let capture = awkward_capture();
    for format in [Format::Summary, Format::Events, Format::Folded, Format::Csv] {
        let output = text(&capture, format);
        assert!(!output.contains(|letter: char| letter.is_control() && letter != '\n'), "{output}");
        assert!(output.contains("new\\nline"), "{output}");
    }
    let table = text(&capture, Format::Csv);
    let rows: Vec<_> =
        csv::Reader::from_reader(table.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), NAMES.len());
    assert!(
        rows.iter().any(|row| &row[1] == "'=1+1")
            && rows.iter().any(|row| &row[1] == "a;b,c" && &row[4] == "10")
    );
}

#[test]
fn the_summary_fits_a_screen_however_many_tasks_there_are() {
    let target = Script { bytes: 1 << 20, ..SCRIPT }.start();
    for task in 1..=100 {
        tracecore::task_switch(task);
        tracecore::idle(|| advance(1));
        advance(task);
    }
    let summary = text(&target.flush(), Format::Summary);
    assert!(
        summary.lines().count() <= 24 && summary.lines().all(|line| line.chars().count() <= 100),
        "{summary}"
    );
    assert!(summary.contains("task 100 ") && summary.contains("88 more"), "{summary}");
}

#[test]
fn perfetto_puts_a_child_under_its_twin_and_keeps_each_tasks_row_and_late_name() {
    let target = Script { hz: 48_000_000, ..SCRIPT }.start();
    for task in [1, 2] {
        tracecore::task_switch(task);
        let (parent, child) = (span!("parent"), span!("child"));
        advance(1);
        drop((child, parent));
        tracecore::name_task(task, "twin");
    }
    let capture = target.flush();
    let [binary, chrome] = [Format::Perfetto, Format::Chrome]
        .map(|format| decode([&capture[..]], options(), format).unwrap().1);
    let query = "select a.name, coalesce(thread.name, track.name), count(distinct b.track_id) \
                 from slice a join slice b on b.parent_id = a.id join track on track.id = b.track_id \
                 left join thread_track on thread_track.id = b.track_id left join thread using (utid) \
                 where b.name = 'child' group by 1, 2";
    assert_eq!(
        perfetto_rows(&[&binary, &chrome], query),
        vec![json!([["parent", "twin#1", 1], ["parent", "twin#2", 1]]); 2]
    );
}

#[test]
fn a_name_that_looks_like_a_formula_stays_text_in_both_kinds_of_csv() {
    let target = SCRIPT.start();
    let spans =
        [span!("=1+1"), span!("+1"), span!("-1"), span!("@SUM(A1)"), span!("\t=1"), span!(" =1")];
    advance(10);
    drop(spans);
    let capture = target.flush();
    for (window_ns, column) in [(None, 1), (Some(100), 4)] {
        let mut options = options();
        options.window_ns = window_ns;
        let csv = decode([&capture[..]], options, Format::Csv).unwrap().1;
        let rows = csv::Reader::from_reader(&csv[..]).into_records();
        let mut names: Vec<_> = rows.map(|row| row.unwrap()[column].to_owned()).collect();
        names.retain(|name| name != "core 0");
        names.sort();
        assert_eq!(names, ["' =1", "'+1", "'-1", "'=1+1", "'@SUM(A1)", "\\t=1"]);
    }
}
