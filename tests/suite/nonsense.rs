//! Input that passes every check and still makes no sense gives a result or an error, never a panic.

use harness::decoding::{FORMATS, decode, load, options};
use harness::frames;
use harness::target::{SCRIPT, Script, Target, advance, on_core, sleep};
use tracecore::clock::{ClockSpec, Rate};
use tracecore::post_mortem::{self, Fault};
use tracecore::{Flow, Serde, boot, counter, instant, interrupt, span};

/// Records of most kinds, on two cores.
fn varied(script: Script) -> Target {
    let target = Script { cores: 2, ..script }.start();
    for round in 0..12 {
        on_core(round as usize % 2);
        boot::stage_since("stage", 5);
        tracecore::name_task(round, "task");
        tracecore::task_switch(round % 3);
        let _span = span!("span", Flow::start(round), Serde((1u8, ["a"])));
        advance(100_000);
        tracecore::idle(|| {
            sleep(5000);
            let _interrupt = interrupt!("handler");
            instant!("effect", Flow::end(round));
        });
        counter!("counter", round);
        if round == 7 {
            tracecore::set_rate(Rate::hz(48_000_000));
        }
    }
    post_mortem::record_fault(Fault::other(1, 0));
    target
}

fn scramble(bytes: &mut [u8], random: &mut fastrand::Rng) {
    let start = random.usize(..bytes.len());
    let (length, filler) =
        (random.choice([1, 1, 1, 4, 8]).unwrap(), random.choice([0, 0x7F, 0xFF, 1]).unwrap());
    let is_random = random.bool();
    bytes[start..]
        .iter_mut()
        .take(length)
        .for_each(|byte| *byte = if is_random { random.u8(..) } else { filler });
}

/// Returns whether it gave a result.
fn survives(input: &[u8], seed: u64) -> bool {
    let mut options = options();
    options.elves.clear();
    options.from_ns = seed.is_multiple_of(3).then_some(250_000);
    let result = decode([input], options, FORMATS[seed as usize % FORMATS.len()]);
    for run in result.iter().flat_map(|(summary, _)| &summary.runs) {
        (0..run.cores.len()).for_each(|core| _ = load(run, core));
    }
    result.is_ok()
}

#[test]
fn packets_with_a_right_check_and_wrong_contents() {
    let paired =
        Script { reference: Some((32_768, 24)), describe: ClockSpec::stops_in_sleep, ..SCRIPT };
    let captures = [SCRIPT, paired].map(|script| varied(script).flush());
    let results = (0..6000).filter(|&seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut packets: Vec<_> = frames::split(&captures[seed as usize % 2])
            .into_iter()
            .map(|frame| frames::packet(frame).to_vec())
            .collect();
        for _ in 0..random.usize(1..6) {
            let index = random.usize(..packets.len());
            scramble(&mut packets[index], &mut random);
        }
        survives(&packets.iter().flat_map(|packet| frames::seal(packet)).collect::<Vec<_>>(), seed)
    });
    let decoded = results.count();
    assert!(decoded > 5800, "only {decoded} could be decoded");
}

#[test]
fn rings_with_a_right_signature_and_wrong_contents() {
    let images = [false, true].map(|overwrites| varied(Script { overwrites, ..SCRIPT }).image());
    let results = (0..3000).filter(|&seed| {
        let (mut random, mut image) =
            (fastrand::Rng::with_seed(seed), images[seed as usize % 2].clone());
        for _ in 0..random.usize(1..6) {
            let length = random.choice([tracecore_wire::ring::HEADER_BYTES, 2000]).unwrap();
            scramble(&mut image[..length], &mut random);
        }
        survives(&image, seed)
    });
    let decoded = results.count();
    assert!(decoded > 2850, "only {decoded} could be decoded");
}
