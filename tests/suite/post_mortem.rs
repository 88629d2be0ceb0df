//! The flight recorder, and rings in images of memory.

use harness::decoding::{decode, events, load, options, parse_lines, run, summary, warns};
use harness::programs::Recording;
use harness::stepping::{at_every_step, interrupt_after};
use harness::target::{SCRIPT, Script, advance, on_core, take_written_back};
use serde_json::Value;
use std::fs;
use tracecore::post_mortem::{self, Deadline, Fault, NoPreviousRun, PreviousRun};
use tracecore::{instant, span};
use tracecore_wire::ring::header::SIGNATURE as SIGNATURE_OFFSET;
use tracecore_wire::ring::{HEADER_BYTES, SIGNATURE};
use tracehost::Format;

pub(crate) const RECORDER: Script = Script { overwrites: true, bytes: 512, ..SCRIPT };

/// Event `number` comes at 10 ns times its number, and its values vouch for that.
pub(crate) fn numbered(number: u32) {
    advance(10);
    match number % 3 {
        0 => instant!("numbered", number),
        1 => instant!("numbered", number, inverse = !number, text = "a longer record"),
        _ => instant!("numbered", number, inverse = !number),
    }
}

/// The numbers of those events, once each has been checked.
fn numbers(events: &[Value]) -> Vec<u64> {
    let check = |event: &Value| {
        let (number, args) = (event["args"]["number"].as_u64().unwrap(), &event["args"]);
        assert_eq!(event["ts_ns"], number * 10, "wrong time: {event}");
        assert!(
            args["inverse"].as_u64().is_none_or(|inverse| inverse ^ number == u64::from(u32::MAX)),
            "torn: {event}"
        );
        assert!(
            args["text"].as_str().is_none_or(|text| text == "a longer record"),
            "torn: {event}"
        );
        number
    };
    let known = ["numbered", "interrupted", "fault 7", "trigger"];
    assert!(
        events
            .iter()
            .all(|event| event["kind"] == "gap" || known.iter().any(|name| event["name"] == *name)),
        "invented: {events:?}"
    );
    events.iter().filter(|event| event["name"] == "numbered").map(check).collect()
}

#[test]
fn a_dump_at_every_head_position_holds_the_last_events_and_counts_the_rest() {
    let target = RECORDER.start();
    for last in 1..=1500 {
        numbered(last);
        let (summary, lines) = decode([&target.image()[..]], options(), Format::Jsonl).unwrap();
        let (run, numbers) = (&summary.runs[0], numbers(&parse_lines(&lines)));
        assert_eq!(numbers, (u64::from(last) + 1 - run.events..=last.into()).collect::<Vec<_>>());
        assert_eq!((run.events + run.loss.overwritten, run.closed), (last.into(), true));
        assert!(run.events >= u64::from(last).min(6), "only {} events survive", run.events);
    }
}

const INTERRUPTED: [fn(); 2] =
    [|| instant!("interrupted"), || instant!("interrupted", 7u32, "text")];

#[test]
fn a_dump_or_a_fault_at_every_step_of_a_record_invents_nothing_and_loses_no_fault() {
    let modes = [
        (RECORDER, 100),
        (Script { bytes: 512, ..SCRIPT }, 3),
        (Script { bytes: 512, ..SCRIPT }, 100),
    ];
    for ((script, before), path) in
        modes.into_iter().flat_map(|mode| INTERRUPTED.map(|path| (mode, path)))
    {
        at_every_step(|steps| {
            let target = script.start();
            (1..=before).for_each(numbered);
            let (mut image, mut dumped) = (Vec::new(), Vec::new());
            let handler = || {
                image = target.image();
                post_mortem::record_fault(Fault::other(7, 0x1234));
                let Ok(()) = post_mortem::dump(&mut dumped);
            };
            if !interrupt_after(steps, path, handler) {
                return false;
            }
            assert!(numbers(&events(&image)).len() >= 3, "at step {steps}");
            let dumped = harness::frames::without_site_names(&dumped);
            numbers(&events(&dumped));
            let fault = run(&dumped).fault.unwrap_or_else(|| panic!("no fault at step {steps}"));
            assert_eq!((fault.ts_ns, fault.pc), (i64::from(before) * 10, Some(0x1234)));
            true
        });
    }
}

#[test]
fn a_writer_that_is_parked_for_two_laps_at_any_step_tears_nothing() {
    for path in INTERRUPTED {
        at_every_step(|steps| {
            let target = RECORDER.start();
            (1..=10).for_each(numbered);
            if !interrupt_after(steps, path, || (11..=50).for_each(numbered)) {
                return false;
            }
            let (image, numbers) = (target.image(), numbers(&events(&target.image())));
            assert!(
                numbers.len() >= 6
                    && numbers.iter().rev().zip((0..=50).rev()).all(|(a, b)| *a == b),
                "at step {steps}: {numbers:?}"
            );
            assert_eq!(run(&image).events + run(&image).loss.overwritten, 51, "at step {steps}");
            true
        });
    }
}

#[test]
fn a_stale_cache_line_or_word_from_an_earlier_lap_is_never_taken_for_an_event() {
    let target = Script { bytes: 4096, ..RECORDER }.start();
    (1..=1000).for_each(numbered);
    let old = target.image();
    (1001..=1150).for_each(numbered);
    let fresh = target.image();
    for (offset, length) in
        (0..4096).step_by(4).flat_map(|offset| [(offset, 4), (offset / 32 * 32, 32)])
    {
        let (mut image, stale) =
            (fresh.clone(), HEADER_BYTES + offset..HEADER_BYTES + offset + length);
        image[stale.clone()].copy_from_slice(&old[stale]);
        let numbers = numbers(&events(&image));
        assert!(
            numbers.len() > 80 && numbers.is_sorted(),
            "{length} stale bytes at {offset} left {numbers:?}"
        );
    }
}

#[test]
fn random_memory_is_never_taken_for_a_ring_and_hides_none() {
    let target = RECORDER.start();
    (1..=100).for_each(numbered);
    let (mut random, mut noise, ring) =
        (fastrand::Rng::with_seed(5), vec![0; 8 << 20], target.image());
    random.fill(&mut noise);
    noise[4000..4008].copy_from_slice(&SIGNATURE);
    assert!(
        decode([&noise[..]], options(), Format::Json).unwrap_err().to_string().contains("no trace")
    );

    // A drain's buffer in the same memory is no second run.
    let leftover = crate::transport::all_bytes();
    for chunk in [7, 100, 4096, 1 << 20] {
        let memory = [&noise[..5001], &leftover, &noise[..300_001], &ring, &leftover].concat();
        let (summary, lines) = decode(memory.chunks(chunk), options(), Format::Jsonl).unwrap();
        assert_eq!(parse_lines(&lines), events(&ring));
        assert_eq!(summary.runs[0].found_at, [format!("offset {:#x}", 305_002 + leftover.len())]);
    }
}

#[test]
fn a_dump_gives_a_task_its_name_from_the_first_event_though_that_record_is_overwritten() {
    let _target = RECORDER.start();
    tracecore::name_task(5, "motor");
    tracecore::task_switch(5);
    (1..=100).for_each(numbered);
    let mut dumped = Vec::new();
    let Ok(()) = post_mortem::dump(&mut dumped);
    let events = events(&dumped);
    let own: Vec<_> = events.iter().filter(|event| event["name"] == "numbered").collect();
    assert!(own.len() > 10 && own.iter().all(|event| event["context"] == "motor"));
}

#[test]
fn each_core_shows_what_it_still_covers_and_other_rings_are_other_runs() {
    let target = Script { cores: 2, ..RECORDER }.start();
    on_core(1);
    instant!("interrupted");
    on_core(0);
    (1..=100).for_each(numbered);
    let both = target.image();
    let other = RECORDER.start();
    (1..=3).for_each(numbered);
    let summary = summary(&[&both[..], &[0; 1000], &other.image()].concat());
    let [first, second] = &summary.runs[..] else { panic!("{} runs", summary.runs.len()) };
    let [from, to] = first.cores[0].covers_ns.unwrap();
    assert!(
        (500..1000).contains(&from) && to == 1000 && first.cores[1].covers_ns == Some([0, 1000])
    );
    assert_eq!((load(first, 0)[2], first.found_at.len(), second.events), (from as u64, 2, 3));
}

#[test]
fn a_dump_that_lacks_part_of_the_ring_says_so() {
    let target = Script { bytes: 4096, ..RECORDER }.start();
    (1..=10).for_each(numbered);
    let half = &target.image()[..HEADER_BYTES + 256];
    assert!(
        warns(&summary(half), "partial_image") && numbers(&events(half)).starts_with(&[1, 2, 3])
    );
}

#[test]
fn an_overrun_triggers_once_and_freezes_every_core_after_the_set_number_of_events() {
    let target = Script { cores: 2, bytes: 4096, ..RECORDER }.start();
    for number in 1..=1000 {
        let _deadline = Deadline::new(if number % 500 == 0 { 9 } else { 10 }, 5);
        numbered(number);
    }
    on_core(1);
    drop(span!("too late"));
    let image = target.image();
    assert_eq!((numbers(&events(&image)).last(), run(&image).trigger_ns), (Some(&505), Some(5000)));
    assert!(take_written_back(), "the hook for caches was not called");

    post_mortem::record_fault(Fault::other(7, 0));
    assert_eq!(run(&target.image()).fault.unwrap().core, "core 1");
}

#[test]
fn the_next_boot_tells_its_own_ring_from_garbage_and_from_another_builds() {
    let target = RECORDER.start();
    (1..=100).for_each(numbered);
    let (image, mut sent) = (target.image(), Vec::new());
    let identity = harness::frames::identity();
    let mut foreign = image.clone();
    foreign[image.windows(4).position(|word| word == identity).unwrap()] ^= 1;
    let mut garbage = image.clone();
    fastrand::Rng::with_seed(1).fill(&mut garbage);
    for (memory, expected) in
        [(&garbage, NoPreviousRun::Nothing), (&foreign, NoPreviousRun::OtherBuild)]
    {
        target.load(memory);
        assert_eq!(PreviousRun::find().unwrap_err(), expected);
    }
    target.load(&image);
    let Ok(()) = PreviousRun::find().unwrap().send(&mut sent);
    assert_eq!(events(&sent), events(&image));
}

#[test]
fn a_crash_is_the_same_from_the_next_boot_and_from_ram_and_names_its_line() {
    for (example, cause, function, file) in [
        ("crash", "bus error on data", "crash::read_sensor", "crash/src/lib.rs"),
        ("crash-riscv64", "load access fault", "crash::read_sensor", "crash/src/lib.rs"),
        ("crash-c", "bus error on data", "read_sensor", "bare-c/crash.c"),
    ] {
        let source = fs::read_to_string(xtask::paths::firmware().join(file)).unwrap();
        let line =
            source.lines().position(|line| line.ends_with("// the fault")).unwrap() as u32 + 1;
        let recording = Recording::of(example);
        let (summary, sent) = recording.events();
        let ram = fs::read(recording.folder.path().join("ram.bin")).unwrap();
        let (from_ram, lines) = decode([&ram[..]], recording.options(), Format::Jsonl).unwrap();
        assert_eq!((parse_lines(&lines), &from_ram.runs[0].fault), (sent, &summary.runs[0].fault));

        let (run, fault) = (&summary.runs[0], summary.runs[0].fault.as_ref().unwrap());
        assert_eq!(
            (
                &*fault.cause,
                fault.function.as_deref(),
                fault.file.as_ref().unwrap().ends_with(file),
                fault.line
            ),
            (cause, Some(function), true, Some(line))
        );
        assert_eq!(
            (&fault.open_spans[0].spans[..], run.events + run.loss.overwritten),
            (&["poll sensors", "read_sensor"].map(String::from)[..], 5000 * 5 + 4)
        );
        assert!(recording.decode(Format::Summary).1.starts_with(b"FAULT: "));
    }
}

#[test]
fn a_panic_gets_through_a_full_ring_as_text() {
    let recording = Recording::of("crash-panic");
    let run = &recording.decode(Format::Json).0.runs[0];
    let fault = run.fault.as_ref().unwrap();
    assert!(fs::read(&recording.capture).unwrap().is_ascii());
    assert_eq!(
        (&*fault.cause, fault.file.as_deref(), run.events + run.loss.dropped),
        ("panic: sensor 3 is gone", Some("crash/src/bin/panic.rs"), 1001)
    );
}

#[test]
fn a_header_that_a_bootloader_left_hides_no_ring_behind_it() {
    let stale = Script { bytes: 4096, ..RECORDER }.start().image();
    let target = RECORDER.start();
    (1..=3).for_each(numbered);
    let summary = summary(&[&stale[..HEADER_BYTES], &[0; 304], &target.image()].concat());
    let place = format!("offset {:#x}", HEADER_BYTES + 304);
    assert!(summary.runs.iter().any(|run| run.events == 3 && run.found_at.contains(&place)));
}

#[test]
fn a_ring_has_no_signature_until_its_header_is_whole() {
    let image_after = |steps| {
        let (target, mut image) = (RECORDER.power_on(), None);
        interrupt_after(steps, tracecore::start, || image = Some(target.image()));
        image.unwrap_or_else(|| target.image())
    };
    // `start` hashes every site, which is too many steps to try each.
    let (mut unsigned, mut signed) = (0, 1 << 17);
    while signed - unsigned > 1 {
        let middle = (unsigned + signed) / 2;
        let is_signed = image_after(middle)[SIGNATURE_OFFSET..].starts_with(&SIGNATURE);
        *if is_signed { &mut signed } else { &mut unsigned } = middle;
    }
    // The signature, the version, the shape, the core, the run and the setup.
    let (fixed, whole) = (SIGNATURE_OFFSET..SIGNATURE_OFFSET + 112, RECORDER.start().image());
    assert_eq!(image_after(signed)[fixed.clone()], whole[fixed]);
}

#[test]
fn a_ring_of_a_newer_format_is_refused_with_both_versions() {
    let mut image = RECORDER.start().image();
    image[tracecore_wire::ring::header::VERSION] = 4;
    let error = decode([&image[..]], options(), Format::Json).unwrap_err().to_string();
    assert!(error.contains("version 4") && error.contains("up to 3"), "{error}");
}

#[test]
fn a_short_stream_stays_when_a_dump_is_printed_after_it() {
    let stream = crate::transport::all_bytes();
    let target = Script { first: Some(7), ..RECORDER }.start();
    (1..=3).for_each(numbered);
    let hex = |row: &[u8]| row.iter().map(|byte| format!("{byte:02x}")).collect::<String>() + "\n";
    let dump: String = target.image().chunks(30).map(hex).collect();
    let runs = summary(&[&stream, &b"\n"[..], dump.as_bytes()].concat()).runs;
    assert_eq!(Vec::from_iter(runs.iter().map(|run| run.events)), [512, 3]);
}
