//! Every file that a release has written still opens, whole. Those files never change, and an expected
//! figure changes only with a correction that the changelog lists.

use crate::cli::tracehost;
use harness::decoding::parse_lines;
use serde_json::{Value, json};
use std::fs;
use xtask::paths;

/// A later release may add fields and warnings, and reword messages.
fn assert_keeps(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => {
            for (key, old) in old.iter().filter(|(key, _)| *key != "message") {
                let new = new.get(key).unwrap_or_else(|| panic!("{path}.{key} is gone"));
                assert_keeps(old, new, &format!("{path}.{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) if path.ends_with(".warnings") => {
            let is_kept = |old: &Value| new.iter().any(|new| new["code"] == old["code"]);
            assert!(old.iter().all(is_kept), "{path}: {new:?}");
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_keeps(old, new, &format!("{path}[]")));
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

/// The CRC of what each event says.
fn digest(lines: &str) -> u32 {
    let fields = ["run", "ts_ns", "core", "kind", "name", "args"];
    let events = parse_lines(lines.as_bytes());
    let claims: Vec<_> = events.iter().map(|event| fields.map(|field| &event[field])).collect();
    crc32fast::hash(json!(claims).to_string().as_bytes())
}

#[test]
fn the_files_of_format_version_1_give_what_they_gave() {
    assert_gives_what_it_gave("v1");
}

#[test]
fn so_do_those_of_version_2() {
    assert_gives_what_it_gave("v2");
}

#[test]
fn so_do_those_of_version_3() {
    assert_gives_what_it_gave("v3");
}

fn assert_gives_what_it_gave(version: &str) {
    let folder = paths::root().join("tests/golden").join(version);
    let cases = parse_lines(&fs::read(folder.join("expected.jsonl")).unwrap());
    for case in &cases {
        let command = case["command"].as_str().unwrap();
        let (code, stdout, stderr) = tracehost(&folder, &format!("{command} --format json"));
        assert_eq!(case["exit"], code, "{command}: {stderr}");
        assert_keeps(&case["json"], &serde_json::from_str(&stdout).unwrap(), command);
        if command.starts_with("decode") {
            let lines = tracehost(&folder, &format!("{command} --format jsonl")).1;
            assert_eq!(case["events_crc"], digest(&lines), "the events of {command}");
        }
    }
    for file in fs::read_dir(&folder).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        let is_used = cases.iter().any(|case| case["command"].as_str().unwrap().contains(&name));
        assert!(is_used || name == "expected.jsonl", "no case reads {name}");
    }
}
