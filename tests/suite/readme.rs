//! A new crate outside the checkout, made only of what the docs say, records and decodes a trace.

use crate::cli::tracehost;
use crate::docs::share_builds;
use harness::pages::{Block, Page, WALK, assert_prints};
use serde_json::Value;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;
use xtask::board::{Board, TIME_LIMIT};
use xtask::{paths, process, setup};

const BOARD: Board = Board::RISCV64;

/// Runs `script` in `folder`, with the programs in `bin` first on the path, and returns what it printed.
fn shell(script: &str, folder: &Path, bin: &Path) -> String {
    // QEMU gets a time limit. The target is here already, if need be without rustup.
    let prelude = format!(
        "qemu-system-riscv64() {{ timeout {} qemu-system-riscv64 \"$@\"; }}\n\
         rustup() {{ test \"$*\" = 'target add {}'; }}\n",
        TIME_LIMIT.as_secs(),
        BOARD.target
    );
    let mut bash = Command::new("bash");
    bash.args(["-e", "-c", &(prelude + script)]).current_dir(folder).env_remove("RUSTFLAGS");
    bash.env("PATH", format!("{}:{}", bin.display(), env::var("PATH").unwrap()));
    bash.env("CHECKOUT", paths::root()).env("CARGO_TARGET_DIR", paths::target().join("firmware"));
    bash.envs(setup::cross_environment(BOARD.target).unwrap());
    process::output(&mut bash).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn the_first_trace_has_the_spans_and_the_load_of_its_program() {
    setup::require(&[BOARD.qemu]).unwrap();
    let home = TempDir::new().unwrap();
    let home = home.path();
    symlink(env!("CARGO_BIN_EXE_tracehost-under-test"), home.join("tracehost")).unwrap();

    let blocks = Page::read("docs/first-trace.md").blocks;
    let mut blocks = blocks.iter().filter(|block| block.heading == WALK);
    let project = shell(&format!("{}pwd", blocks.next().unwrap().text), home, home);
    let project = Path::new(project.trim());
    share_builds(project);
    symlink(paths::target().join("firmware"), project.join("target")).unwrap();

    for Block { language, text, .. } in blocks {
        match &**language {
            "sh" => _ = shell(text, project, home),
            "console" => {
                let (line, shown) = text.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
                assert_prints(&shell(line, project, home), shown);
            }
            // A file opens with its name, in a comment.
            _ => {
                let path = project.join(text.split_whitespace().nth(1).unwrap());
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text).unwrap();
            }
        }
    }

    let (_, json, errors) =
        tracehost(project, "decode capture.trace --elf firmware.elf --format json");
    let summary: Value = serde_json::from_str(&json).expect(&errors);
    assert_eq!(summary["warnings"], serde_json::json!([]));
    let run = &summary["runs"][0];
    // Recording and the clock's tick add under 1%.
    let assert_micros = |figure: &Value, micros: f64| {
        assert!(
            (figure.as_f64().unwrap() / micros / 1000.0 - 1.0).abs() < 0.01,
            "{micros}: {json}"
        );
    };
    for (name, each, own) in [("control", 300.0, 100.0), ("filter", 200.0, 200.0)] {
        let spans = run["spans"].as_array().unwrap();
        let span = spans.iter().find(|span| span["name"] == name).unwrap();
        assert_eq!(span["count"], 10);
        assert_micros(&span["min_ns"], each);
        assert_micros(&span["max_ns"], each);
        assert_micros(&span["self_ns"], 10.0 * own);
    }
    assert_micros(&run["cores"][0]["idle_ns"], 7000.0);
}

#[test]
fn the_figures_are_those_of_the_page_on_performance() {
    let read = |path| fs::read_to_string(paths::root().join(path)).unwrap().replace('*', "");
    let (readme, page) = (read("README.md"), read("docs/performance.md"));
    let figures = |metric: &str, count| {
        let (_, row) = page.split_once(&format!("| `{metric}` | ")).unwrap();
        Vec::from_iter(row.split(" | ").take(count)).join(" | ")
    };
    let row = |metric| {
        format!("| {} | {} |", figures(metric, 2), figures(&format!("{metric}_riscv64"), 1))
    };
    let rows = ["scheduler_record", "scheduler_record_and_drain", "scheduler_wire_bytes"].map(row);
    let others = [
        figures("record_span_edge", 1) + " instructions",
        figures("record_and_drain", 1) + " in all",
        figures("scheduler_record_paired", 1) + " instructions",
        figures("scheduler_record_and_drain_paired", 1) + " in all",
        figures("flash", 1) + " bytes of flash",
        figures("ram", 1) + " of RAM",
    ];
    for text in rows.into_iter().chain(others) {
        assert!(readme.contains(&text), "the README should say `{text}`");
    }
}
