//! Fuzz targets, which feed arbitrary bytes to each parser. No input may cause a panic.
//!
//! `cargo xtask fuzz` searches for one that does, and the test below tries a few mutations of each seed.

mod seeds;

pub use seeds::seeds;

use crate::cli::formats::FORMATS;
use crate::judge::{budget, check, diff, draft};
use crate::output::verdicts::{self, Report};
use crate::read::ctf::Metadata;
use crate::{Decoder, Elf, Options, Summary, WindowCore, input};
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// Takes any bytes, and says whether they gave a result. It panics only on a bug.
pub type Parser = fn(&[u8]) -> bool;

/// Each target, with the name by which `cargo xtask fuzz` selects it.
pub const TARGETS: [(&str, Parser); 12] = [
    ("packets", packets),
    ("rings", rings),
    ("names", names),
    ("dumps", dumps),
    ("imports", |input| decode(input, Vec::new()).is_some()),
    ("boots", |input| dumps(input) | decode(input, Vec::new()).is_some()),
    ("ftrace", |input| decode(input, Vec::new()).is_some()),
    ("systemview", |input| decode(input, Vec::new()).is_some()),
    ("ctf", ctf),
    ("uris", input::fuzzing::uri),
    ("gdb", input::fuzzing::gdb),
    ("budgets", budgets),
];

/// Reads the input as packets, each after a two-byte length, and frames each with a correct checksum. Random frames
/// would nearly all fail their checksum, and never reach the packet parser.
fn packets(mut input: &[u8]) -> bool {
    let mut stream = Vec::new();
    while let Some((&length, after)) = input.split_first_chunk() {
        let longest = if matches!(after, [1 | 2, ..]) { 255 } else { 511 };
        let length = usize::from(u16::from_le_bytes(length)).min(longest);
        let (packet, rest) = after.split_at(after.len().min(length));
        stream.extend(crate::read::native::framed(packet));
        input = rest;
    }
    decode(&stream, seeds::ELVES.clone()).or_else(|| decode(&stream, Vec::new())).is_some()
}

/// Reads the input both as a memory dump and as the RAM of a running target.
fn rings(input: &[u8]) -> bool {
    let captured = input::fuzzing::poll(input).unwrap_or_default();
    decode(&captured, Vec::new()).is_some() | decode(input, Vec::new()).is_some()
}

/// The input is CTF metadata, a zero byte, and then a stream.
fn ctf(input: &[u8]) -> bool {
    let (text, stream) = input.split_at(memchr::memchr(0, input).unwrap_or(0));
    let metadata = vec![Metadata::new(Path::new("metadata"), text).map(Arc::new)];
    let mut decoder = Decoder::writing(
        Options { metadata, ..Options::default() },
        FORMATS[input.len() % FORMATS.len()].0,
        io::sink(),
    );
    decoder.feed(stream.get(1..).unwrap_or_default()).and_then(|()| decoder.finish()).is_ok()
}

fn names(input: &[u8]) -> bool {
    let Ok(elf) = Elf::parse("elf", input.into()) else { return false };
    seeds::NAMED.iter().any(|capture| decode(capture, vec![elf.clone()]).is_some())
}

/// Decodes the input whole and in small chunks, and asserts that the results are the same.
fn dumps(input: &[u8]) -> bool {
    let in_chunks = |size: usize| {
        let mut decoder = Decoder::new(Options::default());
        input.chunks(size).try_for_each(|chunk| decoder.feed(chunk)).ok()?;
        decoder.finish().ok().map(|summary| summary.runs)
    };
    let (whole, cut) = (in_chunks(usize::MAX), in_chunks(input.len() % 97 + 1));
    assert!(whole == cut, "{whole:#?} is not {cut:#?}");
    whole.is_some()
}

fn budgets(input: &[u8]) -> bool {
    static SUMMARY: LazyLock<Option<Summary>> =
        LazyLock::new(|| summarize(&seeds::NAMED[0], seeds::ELVES.clone(), 0));
    let Ok(rules) = budget::parse(&String::from_utf8_lossy(input)) else { return false };
    judge(SUMMARY.as_ref().expect("the seed decodes"), rules);
    true
}

/// Decodes the input, and checks invariants of its summary. The output format and the options are derived from the
/// input's length rather than from a prefix, so that any saved capture can serve as a seed unchanged.
fn decode(input: &[u8], elves: Vec<Elf>) -> Option<Summary> {
    let summary = summarize(input, elves, input.len())?;
    for (run, core) in
        summary.runs.iter().flat_map(|run| run.cores.iter().map(move |own| (run, own)))
    {
        assert!(core.unknown_ns <= run.duration_ns, "the load is more than the window");
    }
    for window in summary.runs.iter().flat_map(|run| &run.windows).flat_map(|all| &all.list) {
        let is_right = |core: &WindowCore| core.busy_ns + core.idle_ns <= window.duration_ns;
        assert!(window.cores.iter().all(is_right), "the load is more than the window");
    }
    if input.len().is_multiple_of(4) {
        let totals = diff::Totals::of(&summary);
        assert!(!diff::diff(&totals, &totals, 0.05).regression);
        if let Ok(text) = draft::draft(&summary) {
            judge(&summary, budget::parse(&text).expect("a draft is a budget"));
        }
    }
    Some(summary)
}

fn summarize(input: &[u8], elves: Vec<Elf>, choice: usize) -> Option<Summary> {
    let one_in = |count: usize| choice % count == 1;
    let devices = if one_in(17) { vec!["a".into(), "b".into()] } else { Vec::new() };
    let options = Options {
        elves,
        from_ns: one_in(5).then_some(250_000),
        to_ns: one_in(7).then_some(2_000_000),
        clock_hz: one_in(11).then_some(1 << (choice % 64)),
        explain: one_in(13).then(|| "*".into()).into_iter().collect(),
        // Windows are short only when `to_ns` is set. Otherwise a long run would have a million of them, which would
        // slow the fuzzer.
        window_ns: one_in(2).then_some(if one_in(7) { 100_000 } else { 1 << 58 }),
        is_live: one_in(19),
        devices: devices.clone(),
        ..Options::default()
    };
    let mut decoder = Decoder::writing(options, FORMATS[choice % FORMATS.len()].0, io::sink());
    for device in 0..devices.len().max(1) {
        decoder
            .reading
            .feed_device(device, input, one_in(23).then_some(Duration::from_secs(1)))
            .ok()?;
    }
    decoder.finish().ok()
}

fn judge(summary: &Summary, rules: Vec<budget::Rule>) {
    if let Ok(check) = check::check(summary, rules) {
        let _ = (Report::of_check(&check).text(), verdicts::junit(&check));
    }
}

#[cfg(test)]
#[test]
fn every_parser_survives_changes_to_its_seeds() {
    // Of 300 changed inputs, a few more than these get past each target's first checks.
    let floors: [usize; TARGETS.len()] = [170, 220, 35, 150, 135, 240, 270, 210, 35, 180, 4, 6];
    for ((name, parser), floor) in TARGETS.into_iter().zip(floors) {
        let (seeds, mut random) = (seeds(name), fastrand::Rng::with_seed(1));
        let mut change = |seed: &Vec<u8>| {
            let mut input = seed.clone();
            for _ in 0..random.usize(1..4) {
                // A byte copied from elsewhere in the seed is more likely to be one that the parser accepts.
                let new =
                    if random.bool() { random.u8(..) } else { seed[random.usize(..seed.len())] };
                let start = random.usize(..input.len());
                let end = input.len().min(start + random.usize(..3));
                input.splice(start..end, [new]);
            }
            input
        };
        let results = seeds.iter().cycle().take(300).filter(|seed| parser(&change(seed))).count();
        assert!(results >= floor, "only {results} inputs of `{name}` got past its first checks");
    }
}
