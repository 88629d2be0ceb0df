//! Damage costs the packets that it touches. It shifts no time and invents no event.

use harness::decoding::{decode, events, load, options, parse_lines, run, span, summary, warns};
use harness::frames;
use harness::target::{SCRIPT, advance};
use serde_json::Value;
use tracecore::{instant, interrupt, span};
use tracecore_wire::{Body, Id, Operand, code, metadata};
use tracehost::{Format, Options, Summary};

const EVENTS_PER_ROUND: u64 = 6;

fn capture(rounds: u32) -> Vec<u8> {
    frames::without_site_names(&capture_with_names(rounds))
}

fn capture_with_names(rounds: u32) -> Vec<u8> {
    let mut target = SCRIPT.start();
    tracecore::name_task(7, "worker");
    for round in 0..rounds {
        tracecore::task_switch(7);
        let work = span!("work");
        advance(300);
        drop(interrupt!("tick"));
        instant!("round", round);
        advance(700);
        drop(work);
        target.drain();
    }
    target.flush_with_names()
}

/// What an event claims. After a gap, which interrupt is ending cannot be known.
fn claims(events: &[Value]) -> Vec<String> {
    let claim = |event: &Value| match event["kind"].as_str().unwrap() {
        "gap" | "console" => None,
        kind @ ("interrupt_exit" | "task_switch") => Some(format!("{} {kind}", event["ts_ns"])),
        kind => Some(format!("{} {kind} {} {}", event["ts_ns"], event["name"], event["args"])),
    };
    events.iter().filter_map(claim).collect()
}

fn decode_claims(bytes: &[u8], options: Options) -> Option<(Summary, Vec<String>)> {
    let (summary, lines) = decode([bytes], options, Format::Jsonl).ok()?;
    Some((summary, claims(&parse_lines(&lines))))
}

fn is_subsequence(part: &[String], whole: &[String]) -> bool {
    let mut whole = whole.iter();
    part.iter().all(|claim| whole.any(|other| other == claim))
}

#[test]
fn one_byte_deleted_inserted_or_flipped_anywhere_costs_at_most_one_packet() {
    let clean = capture(24);
    let truth = claims(&events(&clean));
    let last_frame = clean.len() - frames::split(&clean).last().unwrap().len();
    let counts: Vec<_> =
        frames::split(&clean).iter().map(|own| frames::parse(own).0.events).collect();
    let fullest = counts.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
    for offset in 0..clean.len() {
        let (before, after) = clean.split_at(offset);
        let variants = [
            [before, &after[1..]].concat(),
            [before, &[0xF7], after].concat(),
            [before, &[after[0] ^ 1 << (offset % 8)], &after[1..]].concat(),
        ];
        for damaged in variants {
            let (summary, claims) = decode_claims(&damaged, options()).unwrap();
            let [run] = &summary.runs[..] else { panic!("damage at {offset} split the run") };
            assert!(is_subsequence(&claims, &truth), "damage at {offset} invented an event");
            assert_eq!(run.events + run.loss.in_transit, truth.len() as u64, "at {offset}");
            assert!(run.loss.in_transit <= fullest && (run.closed || offset >= last_frame));
            assert!(run.loss.in_transit == 0 || summary.inconclusive);
            let work = span(run, "work");
            assert_eq!((work.min_ns, work.max_ns), (1000, 1000));
        }
    }
}

#[test]
fn every_chunking_gives_the_same_output() {
    let clean = capture(24);
    let messy =
        [b"boot banner\r\n", &clean[..400], b"\xF7 noise", &clean[450..], b"panic: no line end"]
            .concat();
    for format in [Format::Jsonl, Format::Json] {
        let whole = decode([&messy[..]], options(), format).unwrap();
        for size in 1..300 {
            assert!(
                decode(messy.chunks(size), options(), format).unwrap() == whole,
                "in chunks of {size}"
            );
        }
    }
}

#[test]
fn every_suffix_decodes_with_the_same_times_and_names() {
    let clean = capture(40);
    let truth = claims(&events(&clean));
    let last_setup =
        frames::split(&clean).into_iter().rfind(|own| frames::has(own, metadata::SETUP));
    let last_frame = last_setup.unwrap().as_ptr().addr() - clean.as_ptr().addr();
    let offset = |frame: &[u8]| frame.as_ptr().addr() - clean.as_ptr().addr();
    let starts: Vec<_> = frames::split(&clean).into_iter().map(|own| (offset(own), own)).collect();
    for start in 0..=last_frame {
        let (summary, claims) = decode_claims(&clean[start..], options()).unwrap();
        let run = &summary.runs[0];
        assert!(truth.ends_with(&claims), "from {start}");
        let (_, first_whole) = starts.iter().find(|(offset, _)| *offset >= start).unwrap();
        assert_eq!(run.loss.in_transit, frames::parse(first_whole).0.events, "from {start}");
        assert_eq!(
            (run.events + run.loss.in_transit, run.loss.damaged_frames),
            (40 * EVENTS_PER_ROUND, 0)
        );
        assert!(
            run.contexts.iter().all(|context| context.name == "worker"),
            "from {start}: {:?}",
            run.contexts
        );
    }
}

#[test]
fn a_late_host_learns_rate_task_and_site_names_from_the_stream_alone() {
    let whole = capture_with_names(40_000);
    let frames = frames::split(&whole);
    let middle = frames[frames.len() / 20..frames.len() * 19 / 20].concat();
    let (summary, _) = decode([&middle[..]], Options::default(), Format::Json).unwrap();
    let run = &summary.runs[0];
    assert_eq!(
        (run.contexts[0].name.as_str(), span(run, "work").max_ns, run.closed),
        ("worker", 1000, false)
    );
    assert!(
        warns(&summary, "late_start")
            && warns(&summary, "not_closed")
            && !warns(&summary, "no_names")
    );
}

#[test]
fn a_lost_packet_is_a_gap_of_unknown_time() {
    let clean = capture(40);
    let mut frames = frames::split(&clean);
    let place = frames.iter().rposition(|own| frames::events(own) > 50).unwrap();
    let lost = frames.remove(place);
    let cut = frames.concat();
    let run = run(&cut);
    assert_eq!(run.loss.in_transit, frames::events(lost));
    let times: Vec<_> =
        events(&clean).iter().map(|event| event["ts_ns"].as_u64().unwrap()).collect();
    let first_lost = frames::parse(lost).0.events as usize;
    let after = first_lost + frames::events(lost) as usize;
    assert_eq!(load(&run, 0)[2], times[after] - times[first_lost - 1]);
    assert_eq!(events(&cut).iter().filter(|event| event["kind"] == "gap").count(), 1);
}

#[test]
fn a_repeated_packet_counts_once() {
    let clean = capture(40);
    let frames = frames::split(&clean);
    let repeated = [&frames[..5], &frames[2..]].concat().concat();
    assert_eq!(run(&repeated), run(&clean));
}

#[test]
fn an_unknown_kind_of_record_is_skipped_and_counted() {
    let clean = capture(1);
    let mut frames: Vec<_> = frames::split(&clean).into_iter().map(<[u8]>::to_vec).collect();
    let (mut header, records) = frames::parse(frames.last().unwrap());
    let timed = frames.iter().flat_map(|own| frames::records(frames::parse(own).1));
    let stamp = timed.rev().find(|record| record.body.is_event()).unwrap().stamp;
    let event = |code, operand| frames::encoded(stamp, Body::System { code, detail: 99, operand });
    let later_kinds = [
        event(code::MESSAGE, Operand::Bytes(&[0xAA, 0xBB])),
        event(code::CROSSING, Operand::Number(1 << 40)),
        event(code::SYSTEM_CALL, Operand::Id(Id { bits: 5, width: 1 })),
        frames::untimed(99, &[0xCC]),
    ];
    let unknown = frames::build(&header, &later_kinds.concat());
    (header.sequence, header.events) = (header.sequence + 1, header.events + 3);
    let close = frames::build(&header, records);
    frames.splice(frames.len() - 1.., [unknown, close]);
    let summary = summary(&frames.concat());
    assert_eq!((summary.runs[0].events, summary.inconclusive), (EVENTS_PER_ROUND + 3, false));
    assert_eq!(
        summary.warnings.iter().find(|warning| warning.code == "unknown_records").unwrap().count,
        4
    );
}

#[test]
fn a_newer_format_is_refused_with_both_versions() {
    let error = decode([&frames::seal_as(4, &[0, 1, 2, 3])[..]], options(), Format::Json)
        .unwrap_err()
        .to_string();
    assert!(error.contains("version 4") && error.contains("versions up to 3"), "{error}");
}

/// The setup travels in packets that have no events.
fn frame_with_no_setup(capture: &[u8]) -> &[u8] {
    frames::split(capture).into_iter().find(|frame| frames::events(frame) > 50).unwrap()
}

#[test]
fn a_capture_too_short_for_its_rate_asks_for_one() {
    let clean = capture(40);
    let short = frame_with_no_setup(&clean);
    assert!(
        decode([short], options(), Format::Json).unwrap_err().to_string().contains("--clock-hz")
    );
    let mut options = options();
    options.clock_hz = Some(500_000_000);
    assert_eq!(decode([short], options, Format::Json).unwrap().0.runs[0].spans[0].max_ns, 2000);
}

#[test]
fn a_scrap_of_another_run_with_no_rate_costs_only_itself() {
    let (clean, other) = (capture(40), {
        let target = harness::target::Script { first: Some(7), ..SCRIPT }.start();
        (0..400).for_each(|_| instant!("other run"));
        target.flush()
    });
    let scrap = frame_with_no_setup(&other);
    for joined in [[&clean[..], scrap], [scrap, &clean[..]]] {
        let summary = summary(&joined.concat());
        assert!(warns(&summary, "no_setup") && summary.runs == [run(&clean)]);
    }
}
