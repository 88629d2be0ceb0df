//! A writer is parked, killed or moved to another core, after each of its instructions in turn.

use harness::decoding::{decode, events, options, parse_lines, run, summary, warns};
use harness::stepping::{at_every_step, interrupt_after};
use harness::target::{Board, SCRIPT, Script, Target, advance, on_core};
use std::sync::mpsc::SyncSender;
use std::thread::JoinHandle;
use tracecore::{Progress, instant, task_switch};
use tracecore_wire::ring::{HEADER_BYTES, header, page};
use tracehost::Format;

const BEAT: u64 = 1_000_000_000 / 16 + 1;

/// Each takes another way through the recorder, and records one event.
const PATHS: [fn(); 5] = [
    || instant!("stuck"),
    || instant!("stuck", 7u32),
    || tracecore::task_ready(7),
    || instant!("stuck", 7u32, "text"),
    || {
        advance(1 << 26); // into the next era, so it needs a checkpoint
        instant!("stuck");
    },
];

/// A small ring that has been drained, and has seen its clock wrap.
fn start() -> Target {
    let mut target = Script { bytes: 512, ..SCRIPT }.start();
    tracecore::heartbeat();
    instant!("warm");
    wait(&mut target);
    target
}

/// Runs `code` as a task of `board`, and kills it after `steps` instructions.
///
/// Returns false if `code` was shorter, or this machine cannot step.
fn kill_after(steps: u32, board: &'static Board, code: fn()) -> bool {
    let (sender, receiver) = std::sync::mpsc::sync_channel(1);
    // Its thread never runs again, and is left behind.
    let stop = move |was_killed| {
        sender.send(was_killed).unwrap();
    };
    let task = move || {
        board.enter(0);
        interrupt_after(steps, code, || {
            stop(true);
            loop {
                std::thread::park();
            }
        });
        stop(false);
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(task).unwrap();
    receiver.recv().unwrap()
}

/// The same, but the task goes on once the sender is dropped.
fn park_after(steps: u32, board: &'static Board, code: fn()) -> (SyncSender<()>, JoinHandle<()>) {
    let (sender, receiver) = std::sync::mpsc::sync_channel(0);
    let task = std::thread::spawn(move || {
        board.enter(0);
        interrupt_after(steps, code, || while receiver.recv().is_ok() {});
    });
    sender.send(()).unwrap();
    (sender, task)
}

/// Records `numbers`, in records of three sizes, and drains them as they come.
fn carry_on(target: &mut Target, numbers: std::ops::Range<u32>) {
    for number in numbers {
        advance(10);
        match number % 3 {
            0 => instant!("later", number),
            1 => instant!("later", number, inverse = !number),
            _ => instant!("later", number, inverse = !number, text = "a longer record"),
        }
        target.drain();
    }
}

/// Lets the drain give up on whatever is unfinished.
fn wait(target: &mut Target) -> bool {
    let mut has_stalled = false;
    // A record holds up nothing until another follows, as the drain's mark does at every eighth beat.
    for _ in 0..10 {
        advance(BEAT);
        has_stalled |= target.drain() == Progress::Stalled;
    }
    assert_ne!(target.drain(), Progress::Stalled);
    has_stalled
}

/// Every later event is there, whole and in order. Returns the others, and the events abandoned.
fn assert_carried_on(capture: &[u8], later: u32) -> (u64, u64) {
    let (summary, lines) = decode([capture], options(), Format::Jsonl).unwrap();
    let [run] = &summary.runs[..] else { panic!("more than one run") };
    let events = parse_lines(&lines);
    let numbers = events.iter().filter_map(|event| event["args"]["number"].as_u64());
    assert!(numbers.eq(0..later.into()), "{:?}", run.loss);
    assert!(events.is_sorted_by_key(|event| event["ts_ns"].as_u64()));
    assert_eq!((run.loss.dropped, run.loss.in_transit), (run.loss.abandoned, 0));
    assert_eq!(warns(&summary, "abandoned"), run.loss.abandoned > 0);
    assert_eq!(summary.inconclusive, run.loss.abandoned > 0, "{:?}", summary.warnings);
    (run.events - u64::from(later) - 1, run.loss.abandoned)
}

#[test]
fn a_parked_writer_costs_only_its_own_event_and_does_no_harm_when_it_resumes() {
    for path in PATHS {
        let mut abandoned_at_some_step = false;
        at_every_step(|steps| {
            let mut target = start();
            // So that it resumes at each place in a lap, and among unread records.
            let meanwhile = 40 + steps % 23;
            let parked = || {
                wait(&mut target);
                carry_on(&mut target, 0..meanwhile);
            };
            if !interrupt_after(steps, path, parked) {
                return false;
            }
            carry_on(&mut target, meanwhile..120);
            let (arrived, abandoned) = assert_carried_on(&target.flush(), 120);
            assert_eq!(arrived + abandoned, 1, "at step {steps}");
            abandoned_at_some_step |= abandoned == 1;
            true
        });
        assert!(abandoned_at_some_step || cfg!(not(target_arch = "x86_64")));
    }
}

#[test]
fn it_spoils_no_newer_record_however_many_laps_later_it_resumes() {
    let Some(steps) = first_unfinished_step() else {
        return eprintln!("skipped: it needs stepping");
    };
    // A lap is about 25 events.
    for meanwhile in (0..640).step_by(13) {
        let mut target = start();
        interrupt_after(steps, PATHS[1], || {
            wait(&mut target);
            carry_on(&mut target, 0..meanwhile);
        });
        carry_on(&mut target, meanwhile..700);
        assert_eq!(assert_carried_on(&target.flush(), 700), (0, 1), "after {meanwhile}");
    }
}

/// The first step of `PATHS[1]` at which its record is reserved and not committed.
fn first_unfinished_step() -> Option<u32> {
    (0..200).find(|&steps| {
        let (mut target, mut has_stalled) = (start(), false);
        interrupt_after(steps, PATHS[1], || has_stalled = wait(&mut target));
        has_stalled
    })
}

#[test]
fn a_writer_that_is_preempted_as_it_opens_a_page_leaves_a_spared_page_spared() {
    let Some(parked_at) = first_unfinished_step() else {
        return eprintln!("skipped: it needs stepping");
    };
    // A record this long needs a page of its own.
    let opener = || instant!("opener", text = str::from_utf8(&[b'a'; 100]).unwrap());
    for pages_before in 3..7 {
        at_every_step(|steps| {
            let mut target = start();
            let (resume, parked) = park_after(parked_at, target.board, PATHS[1]);
            wait(&mut target);
            for _ in 0..pages_before {
                opener();
                target.drain();
            }
            let was_preempted = interrupt_after(steps, opener, opener);
            wait(&mut target);
            carry_on(&mut target, 0..60);
            let before = target.image();
            drop(resume);
            parked.join().unwrap();
            // Its commit equals its page's end only if that page has not been used again.
            let after = target.image();
            let page = (HEADER_BYTES..)
                .step_by(200)
                .find(|&at| before[at..][..4] != after[at..][..4])
                .unwrap();
            assert_eq!(
                after[page + page::COMMIT..][..4],
                after[page + page::END..][..4],
                "at step {steps}"
            );
            was_preempted
        });
    }
}

#[test]
fn a_killed_writer_is_counted_and_the_stream_goes_on_without_a_flush() {
    for path in PATHS {
        at_every_step(|steps| {
            let mut target = start();
            if !kill_after(steps, target.board, path) {
                return false;
            }
            wait(&mut target);
            carry_on(&mut target, 0..60);
            wait(&mut target);
            let (arrived, abandoned) = assert_carried_on(&target.sent, 60);
            assert!(arrived + abandoned <= 1, "at step {steps}");
            true
        });
    }
}

#[test]
fn writers_that_are_killed_one_after_another_never_use_up_the_ring() {
    let (mut target, mut later) = (start(), 0);
    at_every_step(|steps| {
        let was_killed = kill_after(steps, target.board, PATHS[3]);
        wait(&mut target);
        // A few laps, so that the drain comes round to each spared page.
        for _ in 0..60 {
            carry_on(&mut target, later..later + 1);
            advance(BEAT);
            target.drain();
            later += 1;
        }
        was_killed
    });
    let (_, abandoned) = assert_carried_on(&target.flush(), later);
    assert!(abandoned > 10 || cfg!(not(target_arch = "x86_64")));
}

#[test]
fn a_filling_ring_does_not_wait_for_the_clock() {
    at_every_step(|steps| {
        let mut target = start();
        let flood = || {
            for number in 0..100u32 {
                instant!("later", number);
                target.drain();
            }
        };
        if !interrupt_after(steps, PATHS[1], flood) {
            return false;
        }
        let (arrived, abandoned) = assert_carried_on(&target.flush(), 100);
        arrived + abandoned == 1 || panic!("at step {steps}")
    });
}

#[test]
fn a_flush_from_a_handler_sends_what_is_behind_an_unfinished_record() {
    at_every_step(|steps| {
        let (mut target, mut capture) = (Some(start()), Vec::new());
        let fault = || {
            instant!("later", number = 0u32);
            capture = target.take().unwrap().flush();
        };
        if !interrupt_after(steps, PATHS[1], fault) {
            return false;
        }
        assert_carried_on(&capture, 1);
        run(&capture).closed || panic!("at step {steps}")
    });
}

#[test]
fn a_task_that_moves_at_any_step_keeps_its_event_and_shows_no_wrap() {
    for path in PATHS {
        at_every_step(|steps| {
            // The second core's counter is far behind the first's, as if it had just wrapped.
            let skew = |core, ticks: u64| if core == 0 { ticks + (1 << 30) } else { ticks };
            let describe = |spec: tracecore::clock::ClockSpec| spec.per_core();
            let script = Script { cores: 2, step: 1, first: Some(0), skew, describe, ..SCRIPT };
            let target = Script { reference: Some((1_000_000_000, 32)), ..script }.start();
            on_core(1);
            tracecore::start_core();
            tracecore::heartbeat();
            on_core(0);
            tracecore::heartbeat();
            task_switch(1);
            let moved = || {
                task_switch(2);
                advance(1000);
                on_core(1);
                task_switch(1);
            };
            if !interrupt_after(steps, path, moved) {
                return false;
            }
            on_core(0);
            instant!("after");
            let capture = target.flush();
            let (summary, events) = (summary(&capture), events(&capture));
            let is_own = |event: &&serde_json::Value| {
                event["name"] == "stuck" || event["kind"] == "task_ready"
            };
            let own: Vec<_> = events.iter().filter(is_own).map(|event| &event["context"]).collect();
            assert_eq!(own, ["task 1"], "at step {steps}");
            assert!(summary.runs[0].duration_ns < 1 << 27, "at step {steps}");
            assert!(!summary.inconclusive, "at step {steps}: {:?}", summary.warnings);
            true
        });
    }
}

#[test]
fn the_events_of_a_core_with_no_ring_are_counted_and_its_id_is_named() {
    let target = Script { cores: 2, ..SCRIPT }.start();
    instant!("at home");
    on_core(5);
    PATHS.iter().for_each(|path| path());
    tracecore::idle(|| drop(tracecore::interrupt!("handler")));
    task_switch(3);
    tracecore::name_task(3, "not an event");
    on_core(0);
    let (summary, text) = decode([&target.flush()[..]], options(), Format::Summary).unwrap();
    assert_eq!((summary.runs[0].events, summary.runs[0].loss.ringless), (1, 10));
    let warning = summary.warnings.iter().find(|warning| warning.code == "no_ring").unwrap();
    assert!(warning.message.contains("core 5") && summary.inconclusive);
    assert!(String::from_utf8(text).unwrap().contains("Loss: 10 events on cores with no ring"));
}

#[test]
fn billions_of_drops_in_one_outage_are_all_counted() {
    for earlier in [(1u64 << 31) - 50, (1 << 32) - 50, (5 << 32) + 7] {
        let mut target = start();
        let mut image = target.image();
        image[header::DROPPED..][..4].copy_from_slice(&(earlier as u32).to_le_bytes());
        image[header::DROPPED + 4..][..4].copy_from_slice(&((earlier >> 31) as u32).to_le_bytes());
        target.load(&image);
        (0..200).for_each(|_| instant!("flood"));
        target.drain();
        instant!("after");
        let run = run(&target.flush());
        assert_eq!(run.events + run.loss.dropped, earlier + 202);
    }
}

#[test]
fn page_numbers_and_counts_of_events_come_round_and_a_full_ring_still_drops() {
    for (pages_left, earlier) in
        (1..8).flat_map(|pages| [(pages, (1u64 << 31) - 60), (pages, (3 << 32) - 60)])
    {
        let mut target = Script { bytes: 512, ..SCRIPT }.start();
        let mut image = target.image();
        let mut set =
            |offset: usize, word: u32| image[offset..][..4].copy_from_slice(&word.to_le_bytes());
        // The head and the tail are at the end of a page, and every event before that has been sent.
        let number = (1u32 << 17) - pages_left;
        let page = HEADER_BYTES + number as usize % 4 * 200;
        for offset in [header::HEAD, header::TAIL, page + page::COMMIT] {
            set(offset, number);
        }
        set(HEADER_BYTES + page::END, 0);
        set(HEADER_BYTES + page::COMMIT, if page == HEADER_BYTES { number } else { 0 });
        set(page + page::EVENTS_BEFORE, earlier as u32);
        set(header::EVENT_HALVES, (earlier >> 31) as u32);
        target.load(&image);
        tracecore::heartbeat();
        carry_on(&mut target, 0..100);
        (100..300u32).for_each(|number| instant!("flood", number));
        let capture = target.flush();
        let (run, events) = (run(&capture), events(&capture));
        assert_eq!((run.loss.in_transit, run.events + run.loss.dropped), (earlier, 300));
        let numbers = events.iter().filter_map(|event| event["args"]["number"].as_u64());
        assert!(run.loss.dropped > 140 && numbers.eq(0..run.events));
    }
}
