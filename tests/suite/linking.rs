//! Names are right however the program is linked, and absent when tracing is compiled out.

use harness::decoding::{decode, span, warns};
use harness::programs::Recording;
use object::{Object, ObjectSection, ObjectSegment};
use std::fs;
use std::process::Command;
use tracehost::{Class, Format, Options};
use xtask::examples::{self, COMPILED_OUT, MESSAGES};
use xtask::process;

const SITES: [&str; 4] = ["--package", "linked", "--bin", "sites"];

#[test]
fn every_linker_and_setting_gives_the_same_decode() {
    let mut outputs = Vec::new();
    for profile in ["dev", "lto"] {
        for linker in ["-Clink-arg=-fuse-ld=lld", "-Clink-arg=-fuse-ld=bfd"] {
            for (strip, position) in
                [("none", "pie"), ("none", "static"), ("symbols", "pie"), ("symbols", "static")]
            {
                let flags = [
                    "--profile",
                    profile,
                    "--",
                    linker,
                    &format!("-Cstrip={strip}"),
                    &format!("-Crelocation-model={position}"),
                ];
                let (summary, lines) =
                    Recording::of_fixture(&[&SITES[..], &flags].concat()).decode(Format::Jsonl);
                assert_eq!(span(&summary.runs[0], "shared name").count, 4, "{flags:?}");
                outputs.push(lines);
            }
            let empty = Recording::of_fixture(&[
                "--package",
                "linked",
                "--bin",
                "no-sites",
                "--profile",
                profile,
                "--",
                linker,
            ]);
            assert_eq!(empty.decode(Format::Json).0.runs[0].cores[0].idle_ns, 10);
        }
    }
    assert!(outputs.iter().all(|output| *output == outputs[0]));
}

#[test]
fn firmware_linked_by_gnu_ld_and_stripped_keeps_its_names() {
    let (example, recording) = (examples::find("known-load").unwrap(), Recording::empty());
    let mut cargo = example.cargo("rustc").unwrap();
    cargo.args([MESSAGES, "--", "-Clinker=arm-none-eabi-ld", "-Clinker-flavor=ld"]);
    examples::build_and_copy(&mut cargo, &recording.elf).unwrap();
    xtask::process::run(std::process::Command::new("arm-none-eabi-strip").arg(&recording.elf))
        .unwrap();
    xtask::board::capture(example.emulator(&recording.elf).unwrap(), &recording.capture).unwrap();
    assert_eq!(span(&recording.decode(Format::Json).0.runs[0], "job").count, 50);
}

#[test]
fn a_build_that_differs_in_one_name_is_refused_and_no_elf_gives_numbers() {
    let (built, renamed) = (
        Recording::of_fixture(&SITES),
        Recording::of_fixture(&[&SITES[..], &["--features", "renamed"]].concat()),
    );
    let capture = fs::read(&built.capture).unwrap();
    let error = decode([&capture[..]], renamed.options(), Format::Events).unwrap_err().to_string();
    let identities: std::collections::HashSet<_> =
        error.split("build ").skip(1).map(|rest| &rest[..8]).collect();
    assert!(error.starts_with("wrong ELF") && identities.len() == 2, "{error}");

    let (summary, _) = decode([&capture[..]], Options::default(), Format::Json).unwrap();
    assert!(
        warns(&summary, "no_names")
            && summary.runs[0].spans.iter().all(|span| span.name.starts_with("site "))
    );
    assert_eq!(summary.runs[0].spans.len(), 4, "each site has an id of its own");
}

#[test]
fn seventy_thousand_sites_have_distinct_ids() {
    let (_, events) =
        Recording::of_fixture(&["--package", "linked", "--bin", "many-sites"]).events();
    let names: Vec<_> = events.iter().map(|event| &event["name"]).collect();
    assert_eq!(names, ["many 0", "many 4464", "many 65536", "many 69999", "by the macro"]);
}

#[test]
fn rings_in_a_named_section_are_written_back_whole_and_tell_of_a_drain_that_was_taken_early() {
    let recording = Recording::of_fixture(&["--package", "linked", "--bin", "retained"]);
    let (program, written_back) =
        (fs::read(&recording.elf).unwrap(), fs::read(&recording.capture).unwrap());
    let elf = object::File::parse(&*program).unwrap();
    assert_eq!(elf.section_by_name(".retained").unwrap().size(), written_back.len() as u64);
    assert_eq!(span(&recording.decode(Format::Json).0.runs[0], "kept").total_ns, 10);
    assert_eq!(written_back[tracecore_wire::ring::header::READER], 1);
}

#[test]
fn by_default_a_flight_recorder_keeps_its_tasks_names() {
    let recording = Recording::of_fixture(&["--package", "linked", "--bin", "flight"]);
    let run = &recording.decode(Format::Json).0.runs[0];
    assert!(run.loss.overwritten > 1000 && run.contexts[0].name == "motor", "{:?}", run.contexts);
}

/// The bytes of flash and of RAM that a build of `compiled-out` takes.
fn size(features: &str, domains_off: &str) -> (u64, u64) {
    let recording = Recording::empty();
    let mut cargo = COMPILED_OUT.cargo("build").unwrap();
    cargo
        .args([MESSAGES, "--no-default-features", "--features", features])
        .env("TRACECORE_DOMAINS_OFF", domains_off);
    cargo.env("CARGO_TARGET_DIR", xtask::paths::target().join("compiled-out"));
    let contents = fs::read(examples::build_and_copy(&mut cargo, &recording.elf).unwrap()).unwrap();
    let elf = object::File::parse(&*contents).unwrap();
    (
        elf.segments().map(|segment| segment.file_range().1).sum(),
        elf.segments().map(|segment| segment.size()).sum(),
    )
}

#[test]
fn compiled_out_tracing_adds_no_byte() {
    let (untraced, with_recorder) = (size("", ""), size("recorder", ""));
    assert!(size("recorder,tracepoints", "").0 > with_recorder.0);
    assert_eq!(size("recorder,tracepoints", "usb, motor"), with_recorder);
    assert_eq!(size("recorder,tracepoints,tracecore/off", ""), untraced);
}

#[test]
fn a_class_that_is_compiled_out_is_known_to_the_host_and_a_misspelt_one_stops_the_build() {
    let recording = Recording::empty();
    let build = |classes: &str| {
        let mut cargo = process::cargo();
        // The other fixtures would be built again each time that the list changes.
        cargo.env("CARGO_TARGET_DIR", xtask::paths::target().join("classes-off"));
        cargo.current_dir(xtask::paths::fixtures()).env("TRACECORE_CLASSES_OFF", classes);
        cargo.args(["build", "--locked", "--quiet", MESSAGES]);
        cargo.args(["--package", "linked", "--bin", "classes"]);
        cargo
    };
    let (_, _, refusal) = harness::cli::finish(&mut build("spinlock"));
    assert!(refusal.contains("The classes are scheduler, "), "{refusal}");

    examples::build_and_copy(&mut build("scheduler,interrupts, Spinlocks"), &recording.elf)
        .unwrap();
    process::run(Command::new(&recording.elf).arg(&recording.capture)).unwrap();
    let run = &recording.decode(Format::Json).0.runs[0];
    assert_eq!(run.classes_off, [Class::Scheduler, Class::Interrupts, Class::Spinlocks]);
    // Idling begins and ends, the mutex is taken and given back, and a block is allocated.
    assert_eq!((run.events, run.cores[0].idle_ns, run.cores[0].busy_ns), (5, 100, 10));
}
