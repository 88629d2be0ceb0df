//! The recorder's writers, in Rust and in assembly, against the script that they recorded and against
//! postcard. Nothing here uses the decoder.

#[path = "../../firmware-examples/every-record/src/script.rs"]
mod script;

use harness::frames;
use harness::programs::Recording;
use harness::target::{SCRIPT, Script, advance};
use script::{Step, TEXT};
use std::collections::HashMap;
use tracecore::rtos::Wait;
use tracecore_wire::metadata::{self, Close, Name, Setup};
use tracecore_wire::{
    Body, Checkpoint, Context, Ids, Operand, Value, Values, code, edge, message, values, wait,
};

/// A record as the script foretells it: with its whole id, and a name for its site.
#[derive(Debug, PartialEq)]
enum Told {
    Site(&'static str, u32, Option<(u8, u64)>, Vec<u8>),
    Handler(u8),
    System(u32, u32, u64),
}

/// What a checkpoint must say before a record.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Running {
    task: u64,
    depth: u32,
    is_idle: bool,
}

fn foretell(step: Step, running: &mut Running) -> Vec<Told> {
    let site = |name, edge| Told::Site(name, edge, None, Vec::new());
    let number = |name, edge, kind, bits| Told::Site(name, edge, Some((kind, bits)), Vec::new());
    let beneath = running.depth.min(15);
    match step {
        Step::Handler | Step::Interrupt(_) | Step::Poll(_) => running.depth += 1,
        Step::Exit => running.depth = running.depth.saturating_sub(1),
        Step::Idle(is_idle) => running.is_idle = is_idle,
        Step::Switch(task) => (running.task, running.is_idle) = (task, false),
        _ => {}
    }
    vec![match step {
        Step::SpanBegin => site("bare", edge::BEGIN),
        Step::Span(value) => {
            let begin = number("span", edge::BEGIN, values::UNSIGNED, value.into());
            return vec![begin, site("span", edge::END)];
        }
        Step::Instant => site("instant", edge::INSTANT),
        Step::Signed(value) => {
            let zigzag = postcard::from_bytes(&postcard::to_allocvec(&value).unwrap()).unwrap();
            number("signed", edge::INSTANT, values::SIGNED, zigzag)
        }
        Step::Float(value) => number("float", edge::COUNTER, values::FLOAT, value.to_bits().into()),
        Step::Bool(value) => number("bool", edge::INSTANT, values::BOOL, value.into()),
        Step::Text(length) => {
            let text = postcard::to_allocvec(&Value::Text(&TEXT.as_bytes()[..length])).unwrap();
            Told::Site("text", edge::INSTANT, None, text)
        }
        Step::Handler => Told::Handler(beneath as u8),
        Step::Interrupt(number) => Told::System(code::INTERRUPT, beneath, number.into()),
        Step::Poll(task) => Told::System(code::TASK_POLL, beneath, task),
        Step::Exit => Told::System(code::EXIT, running.depth.min(15), 0),
        Step::Idle(true) => Told::System(code::IDLE_BEGIN, 0, 0),
        Step::Idle(false) => Told::System(code::IDLE_END, 0, 0),
        Step::Switch(task) => Told::System(code::TASK_SWITCH, 0, task),
        Step::Ready(task) => Told::System(code::TASK_READY, 0, task),
        Step::Suspend(task) => Told::System(code::TASK_SUSPEND, 0, task),
        Step::End(task) => Told::System(code::TASK_END, 0, task),
        Step::Priority(task, level) => Told::System(code::TASK_PRIORITY, level.into(), task),
        Step::Inherit(task, level) => Told::System(code::TASK_INHERIT, level.into(), task),
        Step::Wait(Wait::Receive(queue)) => Told::System(code::WAIT, wait::RECEIVE.into(), queue),
        Step::Wait(Wait::Send(queue)) => Told::System(code::WAIT, wait::SEND.into(), queue),
        Step::Wait(Wait::Mutex(mutex)) => Told::System(code::WAIT, wait::MUTEX.into(), mutex),
        Step::Wait(Wait::Delay) => Told::System(code::SLEEP, wait::DELAY.into(), 0),
        Step::Wait(_) => Told::System(code::SLEEP, wait::EVENT.into(), 0),
        Step::Send(_, 255..) | Step::Receive(_, 255..) => {
            Told::System(code::MESSAGE, message::HIGH_LEVEL, 0)
        }
        Step::Send(queue, level) => Told::System(code::QUEUE_SEND, level, queue),
        Step::Receive(queue, level) => Told::System(code::QUEUE_RECEIVE, level, queue),
        Step::Lock(mutex) => Told::System(code::MUTEX_LOCK, 0, mutex),
        Step::Unlock(mutex) => Told::System(code::MUTEX_UNLOCK, 0, mutex),
        Step::StageEnd => Told::System(code::MESSAGE, message::STAGE_END, 0),
    }]
}

/// A checkpoint is taken after the change that its record tells of, so it may show either of `states`.
fn assert_says_what_runs(checkpoint: Checkpoint, states: [Running; 2], count: usize) {
    let Checkpoint { task, context, .. } = checkpoint;
    let stated =
        Running { task, depth: context & Context::DEPTH, is_idle: context & Context::IDLE != 0 };
    let states = states.map(|state| Running { depth: state.depth.min(15), ..state });
    assert!(states.contains(&stated), "before record {count}: {stated:?}, not {states:?}");
}

fn assert_follows_the_script(capture: &[u8]) {
    // Each record, with its time and with what runs before it and after it.
    let (mut expected, mut running, mut now) = (Vec::new(), Running::default(), 0);
    for (ticks, step) in script::steps() {
        now += u64::from(ticks);
        let before = running;
        let told = foretell(step, &mut running);
        expected.extend(told.into_iter().map(|told| (now, told, [before, running])));
    }

    let (mut count, mut names) = (0, HashMap::new());
    let (mut ids, mut ticks, mut stamp) = (Ids::default(), 0u64, 0);
    for frame in frames::split(capture) {
        let (header, bytes) = frames::parse(frame);
        let records = frames::records(bytes);
        let encoded = records.iter().flat_map(|record| postcard::to_allocvec(record).unwrap());
        assert_eq!(encoded.collect::<Vec<_>>(), bytes);
        assert_eq!(frames::seal(frames::packet(frame)), frame);
        assert_eq!(header.events, count as u64);
        assert!(
            frames::events(frame) == 0 || matches!(records[0].body, Body::Checkpoint(_)),
            "no checkpoint leads"
        );
        for record in records {
            match record.body {
                Body::Checkpoint(checkpoint) => {
                    assert_eq!(checkpoint.dropped, 0);
                    (ids, ticks, stamp) = (Ids::new(&checkpoint), checkpoint.ticks, record.stamp);
                    if let Some((_, _, states)) = expected.get(count) {
                        assert_says_what_runs(checkpoint, *states, count);
                    }
                    continue;
                }
                Body::System { code: code::METADATA, detail: metadata::UNTIMED.., .. } => continue,
                Body::System { code: code::SLICES, .. } => {
                    ticks += u64::from(record.stamp) << 16;
                    continue;
                }
                _ => {
                    ticks = ticks + u64::from(record.stamp)
                        - u64::from(std::mem::replace(&mut stamp, record.stamp))
                }
            }
            let mut site = |index, edge, number, bytes: &[u8]| {
                let Told::Site(name, ..) = expected[count].1 else { panic!("record {count}") };
                Told::Site(names.entry(index).or_insert(name), edge, number, bytes.to_vec())
            };
            let told = match record.body {
                Body::Checkpoint(_) | Body::System { code: code::METADATA, .. } => continue,
                Body::System { code, detail, operand } => Told::System(
                    code,
                    detail,
                    match operand {
                        Operand::Number(number) => number,
                        Operand::Id(id) => ids.resolve(code, id),
                        Operand::Bytes(_) => 0,
                    },
                ),
                Body::Handler { depth, .. } => Told::Handler(depth),
                Body::Site { site: index, edge, values } => match values {
                    Values::None => site(index, edge, None, &[]),
                    Values::Many(bytes) => site(index, edge, None, bytes),
                    Values::Number { kind, bits } => site(index, edge, Some((kind, bits)), &[]),
                },
            };
            assert_eq!((ticks, &told), (expected[count].0, &expected[count].1), "record {count}");
            count += 1;
        }
    }
    assert_eq!((count, names.len()), (expected.len(), 7));
}

#[test]
fn the_portable_writer() {
    let mut target = Script { first: Some(0), ..SCRIPT }.start();
    for (index, (ticks, step)) in script::steps().enumerate() {
        advance(ticks.into());
        step.record();
        if index % 32 == 0 {
            target.drain();
        }
    }
    assert_follows_the_script(&target.flush());
}

#[test]
fn the_writers_of_cortex_m4_riscv32_and_riscv64() {
    for example in ["every-record", "every-record-riscv32", "every-record-riscv64"] {
        eprintln!("{example}");
        let recording = Recording::of(example);
        assert_follows_the_script(&std::fs::read(&recording.capture).unwrap());
    }
}

#[test]
fn what_a_ring_keeps_as_bytes_is_postcards_encoding() {
    let target = Script { first: Some(7), ..SCRIPT }.start();
    tracecore::name_task(5, "rx");
    harness::target::on_core(9);
    tracecore::instant!("astray");
    harness::target::on_core(0);
    let capture = target.flush();
    let payload = |kind: u32| {
        let mut all = frames::split(&capture).into_iter().flat_map(frames::metadata);
        all.find(|(own, _)| *own == kind).unwrap().1
    };
    let setup = Setup::parse(payload(metadata::SETUP)).unwrap();
    assert_eq!((setup.since_ticks, setup.rate_ticks, setup.period), (7, 1_000_000_000, 1 << 32));
    assert_eq!(postcard::to_allocvec(&setup).unwrap()[..68], *payload(metadata::SETUP));
    let name = postcard::take_from_bytes(payload(metadata::NAME)).unwrap();
    assert_eq!(name, (Name { subject: Name::TASK, id: 5 }, &b"rx"[..]));
    let ringless = postcard::from_bytes(payload(metadata::RINGLESS));
    assert_eq!(ringless, Ok(metadata::Ringless { events: 1, core: 9 }));
    assert_eq!(postcard::from_bytes(payload(metadata::CLOSE)), Ok(Close::default()));
}
