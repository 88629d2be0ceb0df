//! A real riscv64 Linux, in QEMU.

use harness::decoding::{decode, span};
use harness::every_example::assert_sound;
use harness::programs::Recording;
use tracehost::{Format, Options};
use xtask::examples;

#[test]
fn linux_traces_under_every_setting_that_kills_a_bare_rdcycle() {
    let capture = std::fs::read(&Recording::of("riscv64-linux").capture).unwrap();
    let (summary, _) = decode([&capture[..]], Options::default(), Format::Json).unwrap();
    let outcomes = [
        "0 then 0: rdcycle SIGILL",
        "1 then 1: rdcycle SIGILL",
        "2 then 2: rdcycle exit status: 0",
        "2 then 0: rdcycle exit status: 0",
    ];
    assert_eq!((summary.runs.len(), summary.inconclusive), (4, false));
    for (run, outcome) in summary.runs.iter().zip(outcomes) {
        assert!(
            run.console.contains(&format!("perf_user_access {outcome}; traced exit status: 0")),
            "{:?}",
            run.console
        );
        let (clock, steps) = (run.clock.as_ref().unwrap(), span(run, "1,000,000 instructions"));
        assert_eq!(
            (clock.name.as_str(), clock.hz, steps.count, run.closed),
            ("time", 1e7, 40, true)
        );
        assert!((1_000_000..1_050_000).contains(&steps.min_ns), "{steps:?}");
    }
    let console = summary.runs[3].console.join("\n");
    assert!(
        console.contains("Chosen: time") && console.contains("0,\"1,000,000 instructions\",40,0,"),
        "{console}"
    );
}

#[test]
fn no_example_has_a_false_finding_and_the_page_has_the_terminals_rows_and_sentences() {
    for example in examples::ALL.iter().filter(|example| example.boots_linux()) {
        assert_sound(example.name);
    }
}
