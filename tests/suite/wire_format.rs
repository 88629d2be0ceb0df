//! The byte examples of `docs/wire-format.md`.

use harness::decoding::{decode, parse_lines};
use harness::frames;
use harness::target::{SCRIPT, Script, advance};
use tracecore::*;
use tracecore_wire::metadata::FLUSH;
use tracecore_wire::{Body, Record};
use tracehost::{Format, Options};

const SPECIFICATION: &str = include_str!("../../docs/wire-format.md");

fn hex(text: &str) -> Vec<u8> {
    text.split_whitespace().map(|pair| u8::from_str_radix(pair, 16).unwrap()).collect()
}

#[test]
fn the_recorder_sends_the_bytes_in_the_table() {
    macro_rules! calls {
        ($($call:expr),* $(,)?) => { [$((stringify!($call), (|| { let _kept = std::mem::ManuallyDrop::new($call); }) as fn())),*] };
    }
    let calls = calls![
        span!("a"),
        instant!("a"),
        counter!("a", 258u16),
        instant!("a", -1i8, "hi", true),
        instant!("a", Serde((1.5f32, ()))),
        interrupt_enter(9),
        interrupt_exit(),
        idle_begin(),
        task_switch(0x2000_0400),
        task_ready(1 << 32),
        rtos::task_enter(0x2000_0400),
        rtos::queue_send(7, 2),
        name_task(5, "rx"),
    ];
    let table =
        SPECIFICATION.split("| Call | Label | Stamp | Rest |\n|---|---|---|---|\n").nth(1).unwrap();
    let rows: Vec<Vec<_>> = table
        .lines()
        .take_while(|row| !row.is_empty())
        .map(|row| row.split('`').collect())
        .collect();
    assert_eq!(rows.len(), calls.len());
    for (row, (source, call)) in rows.iter().zip(calls) {
        assert_eq!(row[1], source);
        let target = Script { first: Some(0), ..SCRIPT }.start();
        advance(300);
        call();
        let capture = target.flush();
        let page =
            frames::split(&capture).into_iter().find(|frame| frames::has(frame, FLUSH)).unwrap();
        let (_checkpoint, bytes) =
            postcard::take_from_bytes::<Record>(frames::parse(page).1).unwrap();
        let (mut record, rest) = postcard::take_from_bytes::<Record>(bytes).unwrap();
        assert_eq!(postcard::to_allocvec(&record).unwrap(), bytes[..bytes.len() - rest.len()]);
        // This program has many sites, so the index is not the table's.
        if let Body::Site { site, .. } = &mut record.body {
            *site = 0;
        }
        let listed: Vec<_> = row.iter().skip(3).step_by(2).flat_map(|part| hex(part)).collect();
        assert_eq!(postcard::to_allocvec(&record).unwrap(), listed, "{source}");
    }
}

#[test]
fn the_whole_capture_decodes_as_described() {
    let listing = SPECIFICATION.split("```hex\n").nth(1).unwrap().split("```").next().unwrap();
    let capture: Vec<_> =
        listing.lines().flat_map(|line| hex(line.split("  ").next().unwrap())).collect();
    let (summary, lines) = decode([&capture[..]], Options::default(), Format::Jsonl).unwrap();
    let events: Vec<_> = parse_lines(&lines)
        .iter()
        .map(|event| {
            format!("{} {} {} {}", event["ts_ns"], event["kind"], event["name"], event["source"])
        })
        .collect();
    assert_eq!(events, [r#"100000 "span_begin" "a" "a.c:7""#, r#"400000 "span_end" "a" "a.c:7""#]);
    assert_eq!(
        (summary.runs[0].duration_ns, summary.runs[0].closed, summary.inconclusive),
        (500_000, true, false)
    );
}
