//! `tracehost check` and `tracehost diff`.

use crate::cli::tracehost;
use harness::frames;
use harness::programs::Recording;
use harness::target::{SCRIPT, Script, advance};
use serde_json::{Value, json};
use std::fs;
use tempfile::TempDir;
use tracecore::{idle, span};
use xtask::paths;

fn json_of(folder: &TempDir, arguments: &str) -> (i32, Value) {
    let (code, stdout, stderr) = tracehost(folder.path(), &format!("{arguments} --format json"));
    (code, serde_json::from_str(&stdout).unwrap_or_else(|_| panic!("{arguments}: {stderr}")))
}

/// Without the packets from the first third to the middle.
fn with_packets_cut_out(capture: &[u8]) -> Vec<u8> {
    let frames = frames::split(capture);
    [&frames[..frames.len() / 3], &frames[frames.len() / 2..]].concat().concat()
}

#[test]
fn the_missed_deadline_is_explained_to_the_tick_and_gated() {
    let [late, healthy] = ["missed-deadline", "missed-deadline-healthy"].map(Recording::of);
    let (_, summary) =
        json_of(&late.folder, "decode capture.trace --elf firmware.elf --explain control");
    let control = summary["runs"][0]["timing"]
        .as_array()
        .unwrap()
        .iter()
        .find(|own| own["name"] == "control");
    let worst = &control.unwrap()["worst"][0];
    let radio =
        worst["parts"].as_array().unwrap().iter().find(|part| part["name"] == "RADIO").unwrap();

    // The same from the raw events, in the window that it names.
    let window = format!(
        "--from {} --to {}",
        worst["from"].as_str().unwrap(),
        worst["to"].as_str().unwrap()
    );
    let (_, lines, _) = tracehost(
        late.folder.path(),
        &format!("decode capture.trace --elf firmware.elf -f jsonl {window}"),
    );
    let events = harness::decoding::parse_lines(lines.as_bytes());
    let edges = harness::decoding::times_of(&events, "RADIO");
    assert_eq!((edges.len(), &radio["count"]), (24, &json!(12)));
    assert_eq!(radio["ns"], edges.chunks(2).map(|pair| pair[1] - pair[0]).sum::<u64>());
    // Twelve times 60 us, and a few instructions for each.
    assert!((720_000..730_000).contains(&radio["ns"].as_u64().unwrap()));
    assert!(events.iter().any(|event| event["name"] == "control" && event["args"]["step"] == 317));

    for (recording, whole, cut) in [(&late, 1, 1), (&healthy, 0, 3)] {
        let folder = recording.folder.path();
        fs::copy(paths::firmware().join("missed-deadline/budget.toml"), folder.join("budget.toml"))
            .unwrap();
        fs::write(
            folder.join("cut.trace"),
            with_packets_cut_out(&fs::read(&recording.capture).unwrap()),
        )
        .unwrap();
        let check = |input| {
            tracehost(folder, &format!("check {input} --elf firmware.elf --budget budget.toml")).0
        };
        assert_eq!((check("capture.trace"), check("cut.trace")), (whole, cut));
    }
}

#[test]
fn diff_finds_the_planted_slowdown_and_nothing_else() {
    let [old, new] = ["missed-deadline-healthy", "missed-deadline-slower"].map(Recording::of);
    let diff = |a: &Recording, b: &Recording, more: &str| {
        let [old, new, old_elf, new_elf] =
            [&a.capture, &b.capture, &a.elf, &b.elf].map(|path| path.display());
        let (code, result) =
            json_of(&a.folder, &format!("diff {old} {new} --elf {old_elf} --elf {new_elf} {more}"));
        let all =
            result["items"].as_array().unwrap().iter().chain(result["cores"].as_array().unwrap());
        let flagged = all.filter(|item| item["change"] != "same" && item["change"] != "follows");
        let ratio = |item: &Value| (item["ratio"].as_f64().unwrap() * 100.0).round();
        (
            code,
            flagged
                .map(|item| format!("{} {} {}", item["name"], item["change"], ratio(item)))
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(diff(&old, &new, ""), (1, vec![r#""filter" "slower" 10"#.into()]));
    assert_eq!(diff(&new, &old, ""), (0, vec![r#""filter" "faster" -9"#.into()]));
    assert_eq!(diff(&old, &new, "--threshold 12%"), (0, vec![]));
    assert_eq!(diff(&old, &old, ""), (0, vec![]));
}

/// A folder with a capture for each name: a span of each length, every millisecond.
fn captures(all: &[(&str, &[u64])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, lengths) in all {
        let mut target = Script { hz: 1_000_000, ..SCRIPT }.start();
        for &length in *lengths {
            let guard = span!("gated.step");
            advance(length);
            drop(guard);
            idle(|| advance(1000 - length));
            target.drain();
        }
        if name.contains("other") {
            drop(span!("only here"));
        }
        fs::write(folder.path().join(name), target.flush_with_names()).unwrap();
    }
    folder
}

#[test]
fn diff_tells_a_change_from_noise_and_lists_what_is_added_or_removed() {
    let folder = captures(&[
        ("old", &[100, 900, 100, 900]),
        ("other", &[200, 900, 200, 900]),
        ("even", &[500; 4]),
    ]);
    let changes = |arguments| {
        let (code, result) = json_of(&folder, &format!("diff {arguments} --threshold 4"));
        let items = result["items"].as_array().unwrap().iter();
        (
            code,
            items
                .map(|item| item["change"].as_str().unwrap().to_owned())
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    assert_eq!(changes("old other").1, "added uncertain");
    assert_eq!(changes("other old"), (0, "removed uncertain".into()));
    assert_eq!(changes("old even"), (0, "same".into()));
    assert_eq!(tracehost(folder.path(), "diff old even --threshold 0.05").0, 2);
}

fn check(folder: &TempDir, input: &str, budget: impl AsRef<[u8]>) -> (i32, String, String) {
    fs::write(folder.path().join("budget.toml"), budget).unwrap();
    tracehost(folder.path(), &format!("check {input} --budget budget.toml"))
}

#[test]
fn each_budget_passes_at_its_limit_and_fails_just_past_it() {
    let lengths: Vec<_> = (1..=1000).map(|step| if step % 100 == 0 { 800 } else { 200 }).collect();
    let folder = captures(&[("run", &lengths)]);
    for (key, met, broken) in [
        ("max", "'800us'", "'799.999us'"),
        ("p99", "'200.1us'", "'199us'"),
        ("p99.9", "'800us'", "'790us'"),
        ("max_execution", "'0.8ms'", "'0.79ms'"),
        ("min_count", "1000", "1001"),
        ("max_count", "1000", "999"),
        ("min_period", "'1ms'", "'1.000001ms'"),
        ("max_period", "'1ms'", "'999999ns'"),
    ] {
        let code = |limit| check(&folder, "run", format!("[span.'gated.step']\n{key} = {limit}")).0;
        assert_eq!((code(met), code(broken)), (0, 1), "{key}");
    }
    let code = |limit| check(&folder, "run", format!("[core.0]\nmax_load = '{limit}'")).0;
    assert_eq!((code("20.6%"), code("20.5 %")), (0, 1));
}

#[test]
fn loss_never_yields_a_pass_and_only_a_proven_violation_fails() {
    let lengths: Vec<_> = (1..=3000).map(|step| if step % 10 == 0 { 800 } else { 200 }).collect();
    let folder = captures(&[("run", &lengths)]);
    let whole = fs::read(folder.path().join("run")).unwrap();
    fs::write(folder.path().join("cut"), with_packets_cut_out(&whole)).unwrap();
    for (limit, expected) in [
        ("max = '900us'", 3),
        ("max = '700us'", 1),
        ("min_count = 10", 3),
        ("min_count = 3000", 3),
        // A tenth of what arrived is slow, but what is missing may all have been fast.
        ("p91 = '700us'", 3),
        ("p99 = '700us'", 1),
        ("max_period = '1ms'", 3),
    ] {
        assert_eq!(
            check(&folder, "cut", format!("[span.'gated.step']\n{limit}")).0,
            expected,
            "{limit}"
        );
    }
    assert_eq!(tracehost(folder.path(), "check cut --draft").0, 3);

    let frames = frames::split(&whole);
    fs::write(folder.path().join("open"), frames[..frames.len() * 2 / 3].concat()).unwrap();
    let (code, stdout, _) = check(&folder, "open", "[span.'gated.step']\nmax = '900us'");
    assert!(code == 0 && stdout.contains("judged up to its last packet"), "{stdout}");
}

#[test]
fn a_span_that_hangs_fails_and_a_dead_clock_proves_nothing() {
    let folder = TempDir::new().unwrap();
    for (name, ticks, expected) in [("hung", 5000, 1), ("dead", 0, 3)] {
        let target = SCRIPT.start();
        drop(span!("hangs"));
        std::mem::forget(span!("hangs"));
        advance(ticks);
        fs::write(folder.path().join(name), target.flush_with_names()).unwrap();
        assert_eq!(check(&folder, name, "[span.hangs]\nmax = '1us'").0, expected, "{name}");
    }
}

#[test]
fn a_mistake_in_a_budget_exits_2_and_says_what_was_meant() {
    let folder = captures(&[("run", &[100; 3])]);
    for (budget, message) in [
        ("[span.'gated.stop']\nmax = '1ms'", "Did you mean `gated.step`?"),
        ("[span.gated.step]\nmax = '1ms'", "A name with a dot needs quotes"),
        ("[spans.x]\nmax = '1ms'", "Did you mean `span`?"),
        ("[task.'gated.step']\nmax = '1ms'", "It is a span"),
        ("[core.'core 7']\nmax_load = '1%'", "Did you mean `core 0`?"),
        ("[span.x]\nmin_cuont = 1", "Did you mean `min_count`?"),
        ("[span.x]\nmax = 800", "Write a number and a unit"),
        ("[span.x]\nmax = 800us", "line 2, `max = 800us`"),
        ("[core.0]\nmax_load = 0.7", "such as 5%"),
        ("[span.x]", "has no limit"),
        ("", "it has no budget"),
    ] {
        let (code, _, stderr) = check(&folder, "run", budget);
        assert!(code == 2 && stderr.contains(message), "{budget}: {stderr}");
    }
    // The firmware has this span, though it did not run.
    assert_eq!(check(&folder, "run", "[span.'only here']\nmin_count = 1").0, 1);
}

#[test]
fn a_budget_reads_the_same_however_it_was_saved() {
    let folder = captures(&[("run", &[100, 801])]);
    let clean = "[span.\"gated.step\"]\nmax = \"800us\"\nmin_count = 2\n";
    let expected = check(&folder, "run", clean);
    assert_eq!(expected.0, 1);
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for saved in [
        format!("\u{FEFF}{}", clean.replace('\n', "\r\n")).into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace(" = ", "\t=\u{A0} ").replace("800us", "800 µs").into_bytes(),
        clean.replace("800us", "0.8ms").into_bytes(),
        utf16(&format!("\u{FEFF}{}", clean.replace("800us", "800 µs"))),
    ] {
        assert_eq!(check(&folder, "run", &saved), expected, "{}", String::from_utf8_lossy(&saved));
    }
    let latin_1: Vec<_> =
        clean.replace("800us", "800µs").chars().map(|letter| letter as u8).collect();
    let (code, _, errors) = check(&folder, "run", &latin_1);
    assert!(code == 2 && errors.contains("line 2 is not UTF-8"), "{errors}");
}

#[test]
fn a_draft_passes_its_own_capture_and_the_reports_tell_of_a_slower_one() {
    let folder = captures(&[("good", &[400; 20]), ("slow", &[600; 20])]);
    assert_eq!(tracehost(folder.path(), "check good --draft -o budget.toml").0, 0);
    assert_eq!(
        tracehost(folder.path(), "check slow --draft -o budget.toml").0,
        2,
        "it replaced a budget"
    );
    assert_eq!(tracehost(folder.path(), "check good -b budget.toml").0, 0);
    let written = |file: &str| {
        let (code, stdout, _) =
            tracehost(folder.path(), &format!("check slow -b budget.toml -o {file}"));
        assert!(code == 1 && stdout.contains("FAIL: 2 of 5"), "{stdout}");
        fs::read_to_string(folder.path().join(file)).unwrap()
    };
    let junit = written("out.xml");
    let tree = roxmltree::Document::parse(&junit).unwrap();
    let failures = tree.descendants().filter(|node| node.has_tag_name("failure"));
    let failed: Vec<_> =
        failures.map(|node| node.parent().unwrap().attribute("classname").unwrap()).collect();
    assert_eq!(failed, ["core.core 0", "span.gated.step"]);
    assert!(written("out.md").contains("| FAIL | span gated.step | p50 | 500.0 us | 600.0 us |"));
    let result: Value = serde_json::from_str(&written("out.json")).unwrap();
    assert_eq!(
        (&result["verdict"], &result["budgets"][1]["measured"]),
        (&json!("fail"), &json!(600_000))
    );
}
