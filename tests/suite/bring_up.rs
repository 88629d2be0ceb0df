//! Each port and clock on its emulated board, and the stages of a riscv64 boot.

use harness::decoding::{decode, span, warns};
use harness::programs::Recording;
use tracehost::{Format, Run, Summary};

/// Compares the firmware's own tally, which it prints, with the trace.
pub(crate) fn assert_accounted_for(run: &Run) {
    let attempted = format!("attempted {}", run.events + run.loss.dropped + run.loss.overwritten);
    assert_eq!((run.console.last(), run.loss.in_transit, run.closed), (Some(&attempted), 0, true));
}

/// The checks that every build of `on-target` must pass.
fn shared_checks(example: &str) -> Summary {
    let (summary, events) = Recording::of(example).events();
    let [run] = &summary.runs[..] else { panic!("more than one run") };
    assert_accounted_for(run);
    assert!(run.loss.dropped > 0 && !warns(&summary, "clock_backwards"));
    for args in events.iter().filter(|event| event["name"] == "values").map(|event| &event["args"])
    {
        assert!(
            args["wide"] == args["round"].as_u64().unwrap() << 32 && args["text"] == "unbroken",
            "torn: {args}"
        );
    }
    summary
}

#[test]
fn each_port_and_clock_measures_a_known_count_of_instructions() {
    for example in ["cortex-m0", "riscv32", "systick"] {
        let run = &shared_checks(example).runs[0];
        let measured = span(run, "100,000 instructions");
        // An instruction takes 128 ns. The 13 ticks in each span add their entries and exits.
        assert_eq!(measured.count, 100);
        assert!(
            measured.min_ns > 12_800_000 && measured.max_ns < 14_100_000,
            "{example}: {measured:?}"
        );
        assert!(run.duration_ns > 1_500_000_000, "{example} did not run across a wrap");
    }
}

#[test]
fn a_shared_systick_that_is_reprogrammed_is_reported() {
    let stopped = |example| warns(&Recording::of(example).events().0, "clock_stopped");
    assert!(stopped("cortex-m0-tickless") && !stopped("cortex-m0"));
}

#[test]
fn the_emulators_dead_dwt_is_reported_as_dead() {
    assert!(warns(&shared_checks("dwt"), "clock_stuck"));
}

#[test]
fn four_harts_with_offset_counters_lose_nothing_and_no_effect_precedes_its_cause() {
    for example in ["riscv64-smp", "riscv64-smp-masking"] {
        let (summary, _) = Recording::of(example).decode(Format::Json);
        let [run] = &summary.runs[..] else { panic!("more than one run") };
        assert_accounted_for(run);
        let uncertainty = run.clock.as_ref().unwrap().uncertainty_ns.unwrap();
        assert_eq!((run.cores.len(), run.loss.dropped, run.flows[0].count), (4, 0, 800));
        assert!(run.flows[0].early_ns <= uncertainty, "{:?} within {uncertainty}", run.flows);
        // The counters are 2^40 cycles apart, which is minutes.
        assert!(run.duration_ns < 150_000_000_000 && uncertainty < run.duration_ns);
        assert!(span(run, "work").ipc.is_some() && warns(&summary, "counter_unavailable"));
    }
}

#[test]
fn two_linked_stages_make_one_waterfall_with_the_delay_in_the_right_one() {
    // On `sifive_u` the kernel changes to `cycle`, and takes a millisecond to measure its rate.
    for (example, hz, kernel_ns) in
        [("riscv64-boot", 1e7, 1_300_000), ("riscv64-boot-sifive", 1e9, 2_600_000)]
    {
        let recording = Recording::of(example);
        let (summary, _) = recording.decode(Format::Json);
        let [run] = &summary.runs[..] else { panic!("more than one run") };
        assert!((run.clock.as_ref().unwrap().hz / hz - 1.0).abs() < 0.002, "{:?}", run.clock);
        assert_eq!((&summary.warnings[..], run.closed), (&[][..], true));
        let [loader, kernel, start, setup] = &run.stages[..] else { panic!("{:#?}", run.stages) };
        assert_eq!(
            [&loader.name, &kernel.name, &start.name, &setup.name],
            ["loader", "kernel", "start harts", "hart setup"]
        );
        assert!(
            (5_400_000..5_600_000).contains(&loader.duration_ns)
                && kernel.duration_ns.abs_diff(kernel_ns) < 200_000,
            "{:#?}",
            run.stages
        );
        assert!(
            loader.gap_before_ns > 1_000_000
                && kernel.gap_before_ns < 50_000
                && setup.core != kernel.core
        );
        assert!(span(run, "train DRAM").total_ns.abs_diff(5_000_000) < 10_000);

        // Without the loader's ELF, only the loader's own sites lose their names.
        let mut options = recording.options();
        options.elves.truncate(1);
        let (partial, _) =
            decode([&std::fs::read(&recording.capture).unwrap()[..]], options, Format::Json)
                .unwrap();
        let times = |run: &Run| -> Vec<_> {
            run.stages.iter().map(|own| (own.name.clone(), own.start_ns, own.duration_ns)).collect()
        };
        assert!(times(&partial.runs[0]) == times(run) && warns(&partial, "no_names"));
        assert_eq!(span(&partial.runs[0], "probe drivers").count, 1);
    }
}
