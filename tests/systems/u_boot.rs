//! A real U-Boot that boots a real Linux, in QEMU.

use harness::cli::tracehost;
use harness::decoding::{span, stage};
use harness::pages::{BOOT_LOGS, assert_prints, pages, reads_a_boot_log};
use harness::programs::Recording;
use std::fs;
use tempfile::TempDir;
use tracehost::Format;

#[test]
fn one_waterfall_has_u_boot_and_linux_and_diff_names_the_delay_in_each() {
    let (usual, slower) = (Recording::of("riscv64-u-boot"), Recording::of("riscv64-u-boot-slower"));
    let summary = usual.decode(Format::Json).0;
    let run = &summary.runs[0];
    assert!(
        summary.runs.len() == 1 && !summary.inconclusive && run.boot.as_ref().unwrap().has_ended,
        "{:?}",
        summary.warnings
    );
    assert!(
        span(run, "sensor").count == 1
            && span(run, "sensor_driver_init").count == 1
            && run.spans.len() > 100
    );

    // U-Boot's own report, as it printed it.
    let log = String::from_utf8_lossy(&fs::read(&usual.capture).unwrap()).into_owned();
    let mark = |name: &str| {
        let line =
            log.lines().find(|line| line.trim_end().ends_with(&format!("  {name}"))).unwrap();
        line.split_whitespace().next().unwrap().replace(',', "").parse::<i64>().unwrap() * 1000
    };
    let loading = stage(run, "U-Boot, loading");
    let traced = loading.start_ns - stage(run, "U-Boot, in place").start_ns;
    assert!(
        traced.abs_diff(mark("main_loop") - mark("board_init_f")) < 200_000,
        "{traced} ns in:\n{log}"
    );

    let diff =
        format!("diff capture.trace {} --elf firmware.elf --format json", slower.capture.display());
    let (code, _, errors) = tracehost(usual.folder.path(), &diff);
    let table = tracehost(usual.folder.path(), diff.strip_suffix(" --format json").unwrap()).1;
    assert!(
        code == 1 && table.contains("calibrate_sensor") && table.contains("sensor_driver_init"),
        "{table}{errors}"
    );
    let slower = &slower.decode(Format::Json).0.runs[0];
    let added = |name| (span(slower, name).self_ns as f64 - span(run, name).self_ns as f64) / 1e6;
    for (name, planted) in
        [("calibrate_sensor", 150.0), ("sensor_driver_init", 400.0), ("reset_sensor", 0.0)]
    {
        assert!((added(name) - planted).abs() < 4.0, "{name}: {} ms", added(name));
    }
}

#[test]
fn every_command_on_a_boot_log_prints_what_the_docs_show() {
    let folder = TempDir::new().unwrap();
    for (name, example) in BOOT_LOGS {
        // The docs show the log as it would be with no tracecore in it.
        let capture = fs::read(&Recording::of(example).capture).unwrap();
        let text = String::from_utf8_lossy(&capture);
        let lines = text.split_inclusive('\n').filter(|line| !line.starts_with("~tc~"));
        fs::write(folder.path().join(name), String::from_iter(lines)).unwrap();
    }
    let mut commands = 0;
    for page in pages() {
        for (line, shown) in page.transcripts().filter(|(line, _)| reads_a_boot_log(line)) {
            let arguments = line.strip_prefix("tracehost ").expect(line);
            let (code, stdout, stderr) = tracehost(folder.path(), arguments);
            // The second log is the slower, so `diff` fails.
            assert!(
                code == i32::from(arguments.starts_with("diff "))
                    && !stderr.contains("matches nothing"),
                "{line}: exit {code}\n{stdout}{stderr}"
            );
            assert_prints(&stdout, shown);
            commands += 1;
        }
    }
    assert!(commands > 0);
}
