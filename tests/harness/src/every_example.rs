//! What holds for each example that we ship.

use crate::decoding::decode;
use crate::programs::Recording;
use serde_json::Value;
use tracehost::Format;

/// The findings that an example is there to show.
fn planted(example: &str) -> Option<&'static [&'static str]> {
    match example {
        // It has a test of its own.
        "freertos-bugs" => None,
        // A random script, which no scheduler would follow.
        _ if example.starts_with("every-record") => None,
        _ if example.starts_with("crash") => Some(&["fault"]),
        // It wakes two tasks only for the ids in those records, and never runs them.
        "nested-interrupts" => Some(&["starved", "starved"]),
        _ => Some(&[]),
    }
}

/// Without pictures, which are drawn differently.
fn words(cells: impl Iterator<Item = String>) -> Vec<String> {
    cells
        .flat_map(|cell| {
            cell.split('|')
                .step_by(2)
                .flat_map(str::split_whitespace)
                .map(String::from)
                .collect::<Vec<_>>()
        })
        .collect()
}

/// The example `name` has no false finding, and its page has the terminal's rows and sentences.
pub fn assert_sound(name: &str) {
    let recording = Recording::of(name);
    let mut options = recording.options();
    options.all_rows = true;
    let capture = std::fs::read(&recording.capture).unwrap();
    let [(summary, screen), (_, page)] = [Format::Summary, Format::Html]
        .map(|format| decode([&capture[..]], options.clone(), format).unwrap());
    let mut findings: Vec<_> = summary.runs.iter().flat_map(|run| &run.findings).collect();
    // QEMU runs this kernel's harts in turn. If a hart's turns happen to end inside its timer's
    // handler, the other harts' time does pass there.
    findings.retain(|own| (name, own.code) != ("riscv64-kernel", "interrupt_storm"));
    assert!(
        planted(name).is_none_or(|codes| findings.iter().map(|own| &own.code).eq(codes)),
        "{name}: {findings:?}"
    );

    // The page has more rows than a screen, and groups namesakes as a screen does.
    let (_, grouped) = decode([&capture[..]], recording.options(), Format::Summary).unwrap();
    let [screen, page] =
        [[screen, grouped].concat(), page].map(|text| String::from_utf8(text).unwrap());
    let data = page.split_once("id=\"report\"").unwrap().1.split_once('>').unwrap().1;
    let report: Value = serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
    let lines: Vec<_> = screen.lines().map(|line| words([line.to_owned()].into_iter())).collect();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let mut compared = 0;
    for run in list(&report["runs"]) {
        assert!(
            list(&run["findings"])
                .iter()
                .all(|finding| screen.contains(finding["message"].as_str().unwrap())),
            "{name}"
        );
        for table in list(&run["tables"]) {
            for row in list(&table["rows"]) {
                let cells = list(&row["cells"]).into_iter().zip(list(&table["columns"]));
                let figures = cells.filter(|(_, column)| column["content"] == "figure");
                let figures = words(figures.map(|(cell, _)| cell.as_str().unwrap().to_owned()));
                let start: String = row["cells"][0]
                    .as_str()
                    .unwrap()
                    .split_whitespace()
                    .next()
                    .unwrap_or("")
                    .chars()
                    .take(20)
                    .collect();
                let has_it = |line: &Vec<String>| {
                    let mut rest = line.iter();
                    line.first().is_some_and(|first| first.starts_with(&start))
                        && figures.iter().all(|figure| rest.any(|word| word == figure))
                };
                assert!(lines.iter().any(has_it), "{name}: the terminal lacks {row}:\n{screen}");
                compared += 1;
            }
        }
    }
    assert!(compared > 0, "{name}");
}
