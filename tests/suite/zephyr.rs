//! Zephyr with its stock hooks, which tell of no sleep, pend or wake-up.

use crate::cli::{command, finish, tracehost};
use crate::ctf::folder;
use crate::verdicts::INCONCLUSIVE;
use object::{Object, ObjectSymbol};
use serde_json::{Value, json};
use std::fs;
use xtask::board::Board;
use xtask::examples::Example;

const THREAD: &str = "u32 thread_id; letter name[8];";
const CALL: &str = "u32 id; u32 timeout;";
const CLASSES: [(&str, &str); 14] = [
    ("thread_switched_out", THREAD),
    ("thread_switched_in", THREAD),
    ("isr_enter", ""),
    ("isr_exit", ""),
    ("semaphore_give_enter", CALL),
    ("semaphore_give_exit", CALL),
    ("semaphore_take_blocking", CALL),
    ("semaphore_take_exit", CALL),
    ("mutex_lock_blocking", CALL),
    ("mutex_lock_exit", CALL),
    ("mutex_unlock_enter", CALL),
    ("mutex_unlock_exit", CALL),
    ("queue_queue_insert_blocking", CALL),
    ("queue_queue_insert_exit", CALL),
];
const THREADS: [&str; 6] = ["idle 00", "idle 01", "main", "a", "b", "c"];
const MS: u64 = 1_000_000;

/// Writes a stream. Each call takes no time, and happens at `now`.
struct Kernel {
    stamp_bytes: usize,
    bytes: Vec<u8>,
    now: u64,
    running: &'static str,
}

impl Kernel {
    fn boot(stamp_bytes: usize) -> Self {
        let mut kernel = Self { stamp_bytes, bytes: Vec::new(), now: 3 * MS, running: "main" };
        kernel.switch("main");
        kernel
    }

    fn event(&mut self, class: &str, fields: &[u8]) -> &mut Self {
        self.bytes.extend(&self.now.to_le_bytes()[..self.stamp_bytes]);
        self.bytes.push(1 + CLASSES.iter().position(|(name, _)| *name == class).unwrap() as u8);
        self.bytes.extend(fields);
        self
    }

    fn thread(&mut self, class: &str, name: &str) -> &mut Self {
        let id = 1 + THREADS.iter().position(|own| *own == name).unwrap() as u32;
        self.event(class, &[&id.to_le_bytes(), format!("{name:\0<8}").as_bytes()].concat())
    }

    fn switch(&mut self, next: &'static str) -> &mut Self {
        let old = std::mem::replace(&mut self.running, next);
        self.thread("thread_switched_out", old).thread("thread_switched_in", next)
    }

    /// With no time limit.
    fn call(&mut self, class: &str, object: u32) -> &mut Self {
        self.event(class, &[object.to_le_bytes(), u32::MAX.to_le_bytes()].concat())
    }

    fn unlock(&mut self, mutex: u32) -> &mut Self {
        self.call("mutex_unlock_enter", mutex).call("mutex_unlock_exit", mutex)
    }

    fn run(&mut self, milliseconds: u64) -> &mut Self {
        self.now += milliseconds * MS;
        self
    }

    fn save(&self) -> tempfile::TempDir {
        let mut metadata = format!(
            "/* CTF 1.8 */ typealias integer {{ size = 32; }} := u32; typealias integer {{ size = 8; encoding = ASCII; }} := letter;
             trace {{ byte_order = le; }}; stream {{ event.header := struct {{ integer {{ size = {}; }} timestamp; integer {{ size = 8; }} id; }}; }};",
            8 * self.stamp_bytes
        );
        for (id, (name, fields)) in (1..).zip(CLASSES) {
            metadata +=
                &format!("event {{ name = {name}; id = {id}; fields := struct {{ {fields} }}; }};");
        }
        folder(&metadata, &self.bytes)
    }

    fn summary(&self) -> Value {
        let (_, json, errors) = tracehost(self.save().path(), "decode . --format json");
        serde_json::from_str(&json).expect(&errors)
    }
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

fn row<'a>(rows: &'a Value, name: &str) -> &'a Value {
    rows.as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()
}

#[test]
fn a_thread_that_sleeps_unseen_is_not_starved_and_an_unlock_ends_a_wait() {
    let mut kernel = Kernel::boot(4);
    for _ in 0..5 {
        kernel.switch("a").call("mutex_lock_exit", 9).run(1);
        kernel.switch("b").call("mutex_lock_blocking", 9).switch("idle 00").run(300);
        kernel.switch("a").unlock(9).run(2);
        kernel.switch("b").call("mutex_lock_exit", 9).unlock(9);
        // Busy all along, so that no idling shows that the others sleep.
        kernel.switch("c").run(300).switch("idle 00").run(1);
    }
    let summary = kernel.summary();
    let run = &summary["runs"][0];
    assert_eq!(
        json!([
            run["findings"],
            run["locks"][0]["contended"],
            run["locks"][0]["wait_ns"],
            row(&run["timing"], "b")["latency"]["max_ns"]
        ]),
        json!([[], 5, 1500 * MS, 2 * MS])
    );
    assert_eq!(column(&summary["warnings"], "code"), json!(["loss_unknown", "not_recorded"]));

    // Its wake-ups from sleep are not in the trace, and any of them may have been late.
    let folder = kernel.save();
    for budget in ["[task.b]\nmax_latency = '5ms'", "[findings]\nforbid = ['starved']"] {
        fs::write(folder.path().join("budget.toml"), budget).unwrap();
        assert_eq!(tracehost(folder.path(), "check . -b budget.toml").0, INCONCLUSIVE, "{budget}");
    }
}

#[test]
fn a_give_shows_who_is_starved_and_a_semaphore_has_no_peak() {
    let mut kernel = Kernel::boot(4);
    kernel.switch("a").call("semaphore_take_blocking", 7).switch("idle 00").run(10);
    kernel.switch("b").call("semaphore_give_enter", 7).call("semaphore_give_exit", 7).run(400);
    kernel.switch("a").call("semaphore_take_exit", 7).switch("idle 00").run(200).switch("main");
    let run = &kernel.summary()["runs"][0];
    assert_eq!(column(&run["findings"], "subjects"), json!([["a"]]));
    assert!(
        run["findings"][0]["message"]
            .as_str()
            .unwrap()
            .contains("400.0 ms and had no core, mostly behind b")
    );
    assert_eq!(
        json!([run["queues"][0]["kind"], run["queues"][0]["peak"]]),
        json!(["semaphore", null])
    );
}

#[test]
fn of_several_waiters_each_wait_ends_when_its_thread_runs_and_gives_no_latency() {
    let mut kernel = Kernel::boot(4);
    kernel.switch("a").call("mutex_lock_exit", 9);
    kernel.switch("b").call("mutex_lock_blocking", 9).switch("c").call("mutex_lock_blocking", 9);
    kernel.switch("a").run(5).unlock(9).run(1);
    kernel.switch("c").call("mutex_lock_exit", 9).run(1);
    let run = &kernel.summary()["runs"][0];
    assert_eq!(json!([run["locks"][0]["max_wait_ns"], run["timing"]]), json!([6 * MS, []]));
}

#[test]
fn a_put_that_wakes_another_thread_does_not_block() {
    let mut kernel = Kernel::boot(4);
    kernel.switch("a").call("semaphore_take_blocking", 7).switch("idle 00").run(1);
    kernel
        .call("semaphore_give_enter", 7)
        .switch("a")
        .run(1)
        .call("queue_queue_insert_blocking", 8);
    kernel.switch("b").run(3).switch("a").call("queue_queue_insert_exit", 8).run(1);
    kernel.call("semaphore_take_blocking", 7).switch("idle 00");
    let response = &row(&kernel.summary()["runs"][0]["timing"], "a")["response"].clone();
    assert_eq!(json!([response["count"], response["max_ns"]]), json!([1, 5 * MS]));
}

#[test]
fn a_port_with_no_exits_has_no_loss_and_its_deadlock_is_found() {
    let mut kernel = Kernel::boot(4);
    kernel.switch("a").call("mutex_lock_exit", 1).switch("b").call("mutex_lock_exit", 2);
    kernel.event("isr_enter", &[]).switch("a").call("mutex_lock_blocking", 2);
    kernel
        .switch("b")
        .call("mutex_lock_blocking", 1)
        .switch("idle 00")
        .run(10)
        .event("isr_enter", &[])
        .switch("c");
    let summary = kernel.summary();
    let findings = &summary["runs"][0]["findings"];
    assert_eq!(
        json!([column(findings, "code"), findings[0]["certain"], summary["inconclusive"]]),
        json!([["deadlock"], true, false])
    );
    assert!(summary["warnings"][1]["message"].as_str().unwrap().contains("sys_trace_isr_exit"));
}

#[test]
fn a_stream_that_mixes_cores_says_so_and_one_that_lost_events_counts_its_gaps() {
    let (mut mixed, mut lossy) = (Kernel::boot(4), Kernel::boot(4));
    for _ in 0..4 {
        mixed.thread("thread_switched_in", "a").run(1).thread("thread_switched_in", "b").run(1);
        mixed.thread("thread_switched_out", "a").run(1).thread("thread_switched_out", "b").run(1);
        lossy.switch("a").run(1).running = "b";
        lossy.switch("idle 00").run(1);
    }
    let mixed = mixed.summary();
    assert_eq!(
        json!([mixed["warnings"][0]["code"], mixed["runs"][0]["contexts"]]),
        json!(["cores_mixed", []])
    );
    let screen = tracehost(lossy.save().path(), "decode .").1;
    assert!(screen.contains("Loss: an unknown number of events, in 4 gaps"), "{screen}");
}

#[test]
fn a_reset_begins_a_run_and_a_wrap_of_the_cycle_count_is_named() {
    let booted = |stamp_bytes, rounds| {
        let mut kernel = Kernel::boot(stamp_bytes);
        for _ in 0..rounds {
            kernel.switch("a").run(10).switch("idle 00").run(90);
        }
        kernel
    };
    for stamp_bytes in [4, 8] {
        let mut kernel = booted(stamp_bytes, 60);
        kernel.bytes.extend(booted(stamp_bytes, 2).bytes);
        assert_eq!(column(&kernel.summary()["runs"], "duration_ns"), json!([5910 * MS, 110 * MS]));
    }
    let mut kernel = booted(4, 60);
    assert_eq!(kernel.summary()["inconclusive"], false);
    kernel.now = 50 * MS;
    let summary = kernel.switch("a").run(10).switch("idle 00").summary();
    assert_eq!(
        json!([summary["warnings"][0]["code"], summary["runs"][0]["duration_ns"]]),
        json!(["clock_jumped", 5970 * MS])
    );
}

#[test]
fn metadata_may_be_given_for_stdin_and_an_elf_names_the_objects() {
    let built = tempfile::TempDir::new().unwrap();
    let elf = Example::new("known-load", Board::MPS2).build(built.path()).unwrap();
    let contents = fs::read(&elf).unwrap();
    let file = object::File::parse(&*contents).unwrap();
    let is_the_rings = |symbol: &object::Symbol| {
        symbol.kind() == object::SymbolKind::Data
            && symbol.size() >= 4
            && symbol.name().is_ok_and(|name| name.contains("__RINGS"))
    };
    let variable = file.symbols().find(is_the_rings).unwrap();
    let mut kernel = Kernel::boot(4);
    let folder =
        kernel.call("mutex_lock_exit", variable.address() as u32 + 2).run(1).switch("a").save();
    let mut decode = command(folder.path(), "decode - --metadata metadata --format json --elf");
    let (_, json, errors) =
        finish(decode.arg(&elf).stdin(fs::File::open(folder.path().join("channel0_0")).unwrap()));
    let summary: Value = serde_json::from_str(&json).expect(&errors);
    let name = summary["runs"][0]["locks"][0]["name"].as_str().unwrap();
    assert!(name.ends_with("__RINGS+0x2"), "{name}");
}

#[test]
fn an_ordinary_wrap_is_no_reset_whichever_thread_it_finds() {
    let mut kernel = Kernel::boot(4);
    // The first event after the wrap then has nearly the stamp of the first of all.
    for _ in 0..3000 {
        kernel.now += 3_001_375;
        kernel.switch("main");
    }
    assert_eq!(column(&kernel.summary()["runs"], "duration_ns"), json!([3000 * 3_001_375u64]));
}

#[test]
fn events_that_name_their_cores_may_take_turns_in_one_stream() {
    let fields =
        "fields := struct { integer { size = 8; } cpu; integer { size = 8; } thread_id; };";
    let metadata = format!(
        "/* CTF 1.8 */ trace {{ byte_order = le; }};
         stream {{ event.header := struct {{ integer {{ size = 32; }} timestamp; integer {{ size = 8; }} id; }}; }};
         event {{ name = thread_switched_out; id = 1; {fields} }}; event {{ name = thread_switched_in; id = 2; {fields} }};"
    );
    let event = |step: u32| {
        let (cpu, id) = (step as u8 % 2, 2 - step as u8 / 2 % 2);
        [&(1000 * (step + 1)).to_le_bytes()[..], &[id, cpu, 1 + cpu]].concat()
    };
    let stream: Vec<u8> = (0..40).flat_map(event).collect();
    let json = tracehost(folder(&metadata, &stream).path(), "decode . --format json").1;
    let run = &serde_json::from_str::<Value>(&json).unwrap()["runs"][0];
    assert_eq!(
        json!([run["loss"]["gaps"], column(&run["cores"], "name")]),
        json!([0, ["core 0", "core 1"]])
    );
}
