//! The HTML report, in headless Chromium.

use harness::decoding::{decode, options};
use harness::programs::Recording;
use harness::target::{SCRIPT, Script, advance};
use std::fs;
use tracecore::{counter, instant, interrupt, span};
use tracehost::{Format, Options};
use xtask::{process, setup};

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
        drop(guard);
        advance(100);
        target.drain();
    }
    drop(whole);
    let report = read_in_a_browser(&target.flush(), options(), "step");
    assert!(report.len() < 8 << 20, "{} bytes", report.len());
    let has = |step: u32| report.contains(&format!("\"step = {step}\""));
    assert_eq!(
        [0, 50_000, 99_900, 100_100, 200_000, 499_999].map(has),
        [true, false, true, true, false, true]
    );
}
