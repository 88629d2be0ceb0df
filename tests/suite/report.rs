//! The HTML report, in headless Chromium.

use crate::cli::tracehost;
use harness::decoding::{decode, options};
use harness::programs::Recording;
use harness::target::{SCRIPT, Script, advance};
use std::fs;
use std::path::Path;
use tracecore::{Flow, counter, instant, interrupt, span};
use tracehost::{Format, Options};
use xtask::{paths, process, setup};

/// Has `report.js` use the report round the span `name`, and returns the report.
fn read_in_a_browser(capture: &[u8], mut options: Options, name: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let [report, summary] = ["report.html", "summary.json"].map(|file| folder.path().join(file));
    fs::write(&report, decode([capture], options.clone(), Format::Html).unwrap().1).unwrap();
    options.explain.push(name.into());
    fs::write(&summary, decode([capture], options, Format::Json).unwrap().1).unwrap();
    let mut node = setup::node_tool("node").unwrap();
    process::output(node.arg("tests/browser/report.js").args([&report, &summary]).arg(name))
        .unwrap();
    fs::read_to_string(report).unwrap()
}

/// Has `hunt.js` play `scene` on the report of what `arguments` name in `folder`.
fn hunt(scene: &str, folder: &Path, arguments: &str) {
    let report = tempfile::Builder::new().suffix(".html").tempfile().unwrap();
    let (code, _, errors) =
        tracehost(folder, &format!("decode {arguments} -o {}", report.path().display()));
    assert_eq!(code, 0, "{errors}");
    play(scene, report.path());
}

fn play(scene: &str, report: &Path) {
    let mut node = setup::node_tool("node").unwrap();
    process::output(node.args(["tests/browser/hunt.js", scene]).arg(report))
        .unwrap_or_else(|error| panic!("{scene}: {error}"));
}

#[test]
fn the_page_says_what_the_terminal_does_of_the_first_releases_captures() {
    let golden = paths::root().join("tests/golden/v1");
    hunt("faultWithoutLines", &golden, "crash.ram");
    hunt("stuckAtTheEnd", &golden, "freertos.trace --elf freertos.elf --to 5ms");
    hunt("timingAndSecondLongest", &golden, "freertos.trace --elf freertos.elf");
    hunt("filtered", &golden, "missed-deadline.trace --elf missed-deadline.elf --context RADIO");
}

#[test]
fn findings_locks_queues_stages_and_functions_lead_to_their_moments() {
    for (scene, example) in [("bugs", "freertos-bugs"), ("profile", "sampled-riscv64")] {
        hunt(scene, Recording::of(example).folder.path(), "capture.trace --elf firmware.elf");
    }
    hunt("logs", Recording::of("defmt-logs").folder.path(), "capture.trace --elf firmware.elf");
}

#[test]
fn a_logs_panic_claims_no_hidden_rows_and_its_lines_keep_their_spaces() {
    let folder = tempfile::tempdir().unwrap();
    let log = "[    0.000000] Linux version 6.12.0\n\
               [    0.500000] Memory:   64M\n\
               [    1.000000] calling  slow_init+0x0/0x10 @ 1\n\
               [    1.500000] initcall slow_init+0x0/0x10 returned 0 after 500000 usecs\n\
               [    2.000000] Kernel panic - not syncing: no root\n";
    fs::write(folder.path().join("boot.log"), log).unwrap();
    hunt("panicInALog", folder.path(), "boot.log");
}

#[test]
fn a_flow_names_its_partner_and_a_cut_name_can_be_read() {
    let (target, report) = (SCRIPT.start(), tempfile::NamedTempFile::with_suffix(".html").unwrap());
    instant!("request", Flow::start(1));
    drop(tracecore::named_span(&"long ".repeat(12)));
    advance(25_000);
    instant!("reply", Flow::end(1));
    fs::write(&report, decode([&target.flush()[..]], options(), Format::Html).unwrap().1).unwrap();
    play("flow", report.path());
}

#[test]
fn the_reports_of_the_examples_show_their_summaries_and_can_be_explored() {
    for (example, name) in
        [("control-loop", "filter"), ("crash", "poll sensors"), ("riscv64-boot", "probe drivers")]
    {
        let recording = Recording::of(example);
        read_in_a_browser(&fs::read(&recording.capture).unwrap(), recording.options(), name);
    }
}

#[test]
fn hostile_names_stay_text() {
    let target = SCRIPT.start();
    tracecore::name_task(1, "<img src=x onerror=alert()>");
    tracecore::task_switch(1);
    for _ in 0..3 {
        let _outer =
            span!("</script><script>alert(\"'`\")</script><!--", text = "</script><img src=x>");
        advance(1000);
        let _inner = span!("\u{1b}[2J\u{202e}\0<a href=x>");
        instant!("]]></style>");
        counter!("<b>", 1);
        advance(1000);
    }
    read_in_a_browser(&target.flush(), options(), "</script><script>alert(\"'`\")</script><!--");
}

#[test]
fn a_long_capture_gives_a_bounded_file_that_still_has_the_worst_instance() {
    let mut target = Script { bytes: 1 << 20, ..SCRIPT }.start();
    let whole = span!("all along");
    for step in 0..500_000 {
        let guard = span!("step", step);
        advance(500);
        if step == 100_000 {
            let _interrupt = interrupt!("rare");
            advance(9000);
        }
        if step % 50_000 == 0 && ![100_000, 300_000].contains(&step) {
            advance(if step == 450_000 { 3000 } else { 2000 });
        }
        if step == 300_000 {
            instant!("needle");
            advance(4000);
        }
        drop(guard);
        advance(100);
        target.drain();
    }
    drop(whole);
    let capture = target.flush();
    let report = read_in_a_browser(&capture, options(), "step");
    assert!(report.len() < 8 << 20, "{} bytes", report.len());
    let file = tempfile::NamedTempFile::with_suffix(".html").unwrap();
    fs::write(&file, &report).unwrap();
    play("long", file.path());
    let summary = tempfile::NamedTempFile::new().unwrap();
    fs::write(&summary, decode([&capture[..]], options(), Format::Json).unwrap().1).unwrap();
    let mut node = setup::node_tool("node").unwrap();
    process::output(
        node.args(["tests/browser/follow.js", "long"]).args([file.path(), summary.path()]),
    )
    .unwrap();
    let has = |step: u32| report.contains(&format!("\"step = {step}\""));
    assert_eq!(
        [0, 50_000, 99_900, 100_100, 200_000, 499_999].map(has),
        [true, false, true, true, false, true]
    );
}
