//! Captures of format 1 from outside the project, with known answers. Without them, these tests skip.

use harness::decoding::{decode, load, run_time, span, timing, warns};
use std::path::PathBuf;
use tracehost::{Format, Options, Summary};
use xtask::paths;

pub(crate) fn folder() -> Option<PathBuf> {
    let folder = paths::root().join("../shared/cases");
    if !folder.is_dir() {
        println!("skipped: there are no outside cases");
    }
    folder.is_dir().then_some(folder)
}

#[test]
fn the_model_gives_each_its_known_answer() {
    let Some(folder) = folder() else { return };
    let summary = |file: &str| -> Summary {
        let bytes = std::fs::read(folder.join(file)).unwrap();
        decode([&bytes[..]], Options::default(), Format::Json).unwrap().0
    };
    let run = |file: &str| summary(file).runs.remove(0);
    let micros = |file: &str, names: &[&str]| -> Vec<_> {
        names.iter().map(|name| run_time(&run(file), name) / 1000).collect()
    };
    assert_eq!(micros("switch-in-handler.trace", &["b", "a", "timer"]), [800_000, 190_000, 10_000]);
    assert_eq!(micros("task-id-reused.trace", &["upload", "blink"]), [95_000, 100]);
    assert_eq!(micros("renamed.trace", &["shell", "flash"]), [2000, 40_000]);
    assert_eq!(micros("switch-missing.trace", &["a"]), [10_000]);
    assert_eq!(micros("empty-name.trace", &["task 1", "task 2"]), [100, 300]);
    for file in ["exit-missing.trace", "idle-no-exit.trace", "switch-missing.trace"] {
        assert!(summary(file).inconclusive && warns(&summary(file), "missing_hook"), "{file}");
    }
    assert!(!summary("exit-present.trace").inconclusive);
    assert!((19_000_000..=20_000_000).contains(&load(&run("exit-missing.trace"), 0)[0]));
    let ids: Vec<_> = run("same-name.trace").contexts.iter().map(|own| own.id).collect();
    assert_eq!(ids, [Some(2), Some(1)]);
    let uart = timing(&run("handler-in-itself.trace"), "uart").response.clone().unwrap();
    assert_eq!((uart.count, uart.max_ns), (3, 30_000));
    assert_eq!(span(&run("schedule-on-other-core.trace"), "control").max_ns, 50_000_000);
    assert_eq!(run("many-drops.trace").loss.dropped, 2_200_000_512);
    assert_eq!(span(&run("stray-end.json"), "outer").max_ns, 1_000_000);
    let unended = run("inner-end-missing.json");
    let (read, retry) = (span(&unended, "read"), span(&unended, "retry"));
    assert_eq!([read.count, read.total_ns, retry.count, retry.incomplete], [2, 40_000, 0, 1]);
}
