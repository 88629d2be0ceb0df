//! Samples and traced calls.

use crate::cli::tracehost;
use crate::verdicts::{MICROS, PASS};
use harness::decoding::{decode, options, run, run_with, span, text, warns};
use harness::programs::{Recording, perfetto_rows};
use harness::target::advance;
use std::fs;
use tracecore::profile::{function_enter, function_exit, sample_with_callers};
use tracecore::{Address, instant, sample};
use tracehost::{Format, Run};

/// Its code differs from the others', so that none are merged.
macro_rules! function {
    ($name:ident) => {
        #[inline(never)]
        fn $name() {
            println!(stringify!($name));
        }
    };
}
function!(hot);
function!(cold);
function!(caller);

fn address(function: fn()) -> usize {
    function as usize
}

/// Its own samples and all of them.
fn samples(run: &Run, name: &str) -> [u64; 2] {
    let function = run.profile.iter().find(|function| function.name.ends_with(name));
    function.map_or([0; 2], |function| [function.self_samples, function.total_samples])
}

#[test]
fn each_share_is_within_two_points_though_the_loop_has_the_samplers_period() {
    for example in ["sampled", "sampled-riscv64"] {
        let recording = Recording::of(example);
        let (summary, trace) = recording.decode(Format::Perfetto);
        let run = &summary.runs[0];
        let all: u64 = run.profile.iter().map(|function| function.self_samples).sum();
        for (name, share) in [("checksum", 0.45), ("filter", 0.30), ("control", 0.20)] {
            let found = samples(run, name)[0] as f64 / all as f64;
            assert!(
                all > 9000 && (found - share).abs() < 0.02,
                "{example}: {name} has {found} of {all}"
            );
        }
        assert!(
            run.profile[0].source.as_ref().unwrap().starts_with("sampled/src/lib.rs:")
                && run.profile[0].error < 0.012
        );
        let shown = perfetto_rows(
            &[&trace],
            "select count(*) as count from slice where name = 'sampled::checksum'",
        );
        assert!(
            shown[0].to_string().contains(&samples(run, "checksum")[0].to_string()),
            "{shown:?}"
        );
    }
}

#[test]
fn another_builds_elf_names_no_function() {
    let (recording, other) = (Recording::of("sampled-riscv64"), Recording::of("sampled"));
    let (summary, _) =
        decode([&fs::read(recording.capture).unwrap()[..]], other.options(), Format::Json).unwrap();
    assert!(
        warns(&summary, "other_build")
            && summary.runs[0].profile.iter().all(|function| function.name.starts_with("0x"))
    );
}

fn profiled(hot_in_ten: u32, seed: u64) -> Vec<u8> {
    let (mut target, mut random) = (MICROS.start(), fastrand::Rng::with_seed(seed));
    for _ in 0..200 {
        let guard = tracecore::span!("work");
        for _ in 0..10 {
            advance(100);
            sample(address(if random.u32(..10) < hot_in_ten { hot } else { cold }));
        }
        drop(guard);
        advance(100);
        sample(address(caller));
        target.drain();
    }
    target.flush()
}

#[test]
fn a_filter_gives_one_spans_profile_and_explain_splits_its_own_code() {
    let capture = profiled(10, 1);
    let inside = run_with(&capture, |options| options.filter.names.push("work".into()));
    assert_eq!(
        [&run(&capture), &inside]
            .map(|run| ["::hot", "::caller"].map(|name| samples(run, name)[1])),
        [[2000, 200], [2000, 0]]
    );
    let mut asking = options();
    asking.explain.push("work".into());
    let explained =
        String::from_utf8(decode([&capture[..]], asking, Format::Summary).unwrap().1).unwrap();
    assert!(explained.contains("profiles::hot"), "{explained}");
}

#[test]
fn diff_tells_a_change_from_noise() {
    let folder = tempfile::tempdir().unwrap();
    for (name, hot_in_ten, seed) in [("old", 3, 1), ("same", 3, 2), ("new", 6, 3)] {
        fs::write(folder.path().join(name), profiled(hot_in_ten, seed)).unwrap();
    }
    let diff = |new| {
        tracehost(
            folder.path(),
            &format!("diff old {new} --elf {}", std::env::current_exe().unwrap().display()),
        )
    };
    let ((_, same, _), (code, changed, _)) = (diff("same"), diff("new"));
    assert!(!same.contains("hotter") && !same.contains("cooler"), "{same}");
    // Shares add up to one, so a change of them is no regression.
    assert!(
        code == PASS && changed.contains("hotter   function suite::profiles::hot"),
        "{changed}"
    );
}

#[test]
fn callers_come_from_frame_pointers_and_a_wild_one_is_not_followed() {
    let target = MICROS.start();
    let mut stack = [0; 4];
    let start = stack.as_mut_ptr().expose_provenance();
    // Each record is the next frame and a return address, which lies after its call.
    stack = [start + 16, address(cold) + 2, 0xDEAD_BEE0, address(caller) + 2];
    for frame in [start, start + 3, 0, usize::MAX - 7] {
        // SAFETY: the range is the array.
        unsafe {
            sample_with_callers(
                address(hot),
                frame,
                start..start + size_of_val(std::hint::black_box(&stack)),
            )
        };
    }
    let capture = target.flush();
    assert_eq!(
        ["::hot", "::cold", "::caller"].map(|name| samples(&run(&capture), name)[1]),
        [4, 1, 1]
    );
    let folded = text(&capture, Format::Folded);
    assert!(
        folded.lines().any(|line| line.find("::caller") < line.find("::cold")
            && line.contains("::caller")
            && line.ends_with(" 1")),
        "{folded}"
    );
}

#[test]
fn a_traced_call_is_a_span_and_an_address_is_a_symbol() {
    let target = MICROS.start();
    function_enter(address(hot));
    advance(7);
    instant!("callback", target = Address(address(cold)));
    function_exit(address(hot));
    let capture = target.flush();
    assert_eq!(span(&run(&capture), "suite::profiles::hot").total_ns, 7000);
    assert!(text(&capture, Format::Events).contains("target=\"suite::profiles::cold\""));
}
