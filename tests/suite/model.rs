//! Kernels that are not ours: switches in traps, ids that return, missing hooks, and gaps on other cores.

use harness::decoding::{
    decode, events, load, options, run, run_time, run_with, span, summary, text, timing, warns,
};
use harness::frames;
use harness::target::{SCRIPT, Script, Target, advance, on_core};
use tracecore::rtos::{self, Wait};
use tracecore::{
    Flow, Schedule, idle, instant, interrupt_enter, interrupt_exit, name_task, span, task_ready,
    task_switch,
};
use tracehost::{Format, Options, Run};

pub(crate) fn started(script: Script) -> Target {
    let target = script.start();
    for core in (1..script.cores).chain([0]) {
        on_core(core);
        tracecore::start_core();
    }
    target
}

#[test]
fn a_kernel_that_switches_inside_its_trap_need_not_say_so() {
    let target = Script { bytes: 1 << 20, ..SCRIPT }.start();
    task_switch(1);
    for _ in 0..100 {
        advance(190);
        interrupt_enter(7);
        advance(6);
        task_switch(2);
        advance(800);
        task_switch(1);
        advance(4);
        interrupt_exit();
    }
    let run = run(&target.flush());
    let times = ["task 1", "task 2", "interrupt 7"].map(|name| run_time(&run, name));
    assert_eq!(times, [19_000, 80_000, 1000]);
}

#[test]
fn each_missing_hook_is_named_and_its_stretch_is_unknown() {
    let round = |missing: &str| {
        let call = |hook: &str, record: &dyn Fn()| {
            if hook != missing {
                record()
            }
        };
        call("`interrupt_enter` in each", &|| interrupt_enter(7));
        advance(10);
        call("`interrupt_exit`", &interrupt_exit);
        task_ready(1);
        task_switch(1);
        advance(90);
        rtos::task_wait(Wait::Delay);
        call("`task_switch` at every", &|| task_switch(0));
        instant!("other work");
        advance(100);
        tracecore::idle_begin();
        advance(800);
        tracecore::idle_end();
    };
    for hook in ["", "`interrupt_exit`", "`interrupt_enter` in each", "`task_switch` at every"] {
        let target = SCRIPT.start();
        (0..10).for_each(|number| round(if number % 5 == 3 { hook } else { "" }));
        let summary = summary(&target.flush());
        let [busy, idle, unknown] = load(&summary.runs[0], 0);
        assert!(busy <= 2000 && idle <= 8000 && unknown <= 2000, "{hook}: {busy} {idle}");
        let is_named = summary.warnings.iter().any(|warning| warning.message.contains(hook));
        assert_eq!([is_named, summary.inconclusive, unknown > 0], [!hook.is_empty(); 3], "{hook}");
    }
}

#[test]
fn a_task_that_passes_through_another_cores_gap_loses_its_open_span() {
    let mut target = started(Script { cores: 2, bytes: 512, ..SCRIPT });
    task_switch(1);
    let first = span!("call");
    advance(50);
    task_switch(0);
    on_core(1);
    (0..300).for_each(|_| instant!("flood"));
    task_switch(1);
    advance(50);
    drop(first);
    advance(1_000_000);
    let second = span!("call");
    advance(50);
    task_switch(0);
    target.drain();
    on_core(0);
    task_switch(1);
    advance(50);
    drop(second);
    let run = run(&target.flush());
    assert_eq!((span(&run, "call").count, span(&run, "call").longest_incomplete_ns), (0, 50));
}

#[test]
fn each_moment_has_the_name_that_it_had_then_whatever_another_core_repeats() {
    let mut target = started(Script { cores: 2, ..SCRIPT });
    name_task(5, "sh");
    on_core(1);
    task_switch(5);
    advance(100);
    name_task(5, "cc");
    for _ in 0..2000 {
        on_core(0);
        instant!("makes packets, which repeat the old name");
        on_core(1);
        let _span = span!("compile");
        advance(1);
        target.drain();
    }
    let capture = target.flush();
    assert_eq!(["sh", "cc"].map(|name| run_time(&run(&capture), name)), [100, 2000]);
    assert!(text(&capture, Format::Folded).starts_with("cc;compile 2000\n"));
    let only = run_with(&capture, |options| options.filter.contexts = vec!["cc".into()]);
    assert_eq!(span(&only, "compile").count, 2000);
}

#[test]
fn an_id_that_returns_is_another_task_and_its_exit_call_is_a_bound() {
    let target = SCRIPT.start();
    for (name, time) in [("upload", 900), ("blink", 1), ("upload", 50)] {
        name_task(9, name);
        task_switch(9);
        std::mem::forget(span!("exit"));
        advance(time);
        rtos::task_end(9);
        task_switch(0);
        idle(|| advance(1_000_000));
    }
    let capture = target.flush();
    let run = run(&capture);
    assert_eq!(["upload", "blink"].map(|name| run_time(&run, name)), [950, 1]);
    assert_eq!((span(&run, "exit").incomplete, span(&run, "exit").longest_incomplete_ns), (3, 900));
    assert!(text(&capture, Format::Summary).contains("3, max ≥ 900 ns"));
}

#[test]
fn tasks_of_one_name_share_a_row_until_their_ids_are_asked_for() {
    let target = SCRIPT.start();
    for (task, time) in [(1, 100), (2, 300)] {
        name_task(task, "worker");
        task_switch(task);
        advance(time);
    }
    let capture = target.flush();
    let screen = |choose: fn(&mut Options)| {
        let mut options = options();
        choose(&mut options);
        String::from_utf8(decode([&capture[..]], options, Format::Summary).unwrap().1).unwrap()
    };
    let rows = |screen: String| -> Vec<String> {
        let own = screen.lines().filter(|line| line.starts_with("worker") && line.contains('|'));
        own.map(|line| line.split('|').step_by(2).flat_map(str::split_whitespace).collect())
            .collect()
    };
    assert_eq!(rows(screen(|_| {})), ["worker×2task400ns100.00%"]);
    let each = ["worker#2task300ns75.00%", "worker#1task100ns25.00%"];
    assert_eq!(rows(screen(|options| options.all_rows = true)), each);
    let one = screen(|options| options.filter.contexts = vec!["worker#1".into()]);
    assert_eq!(rows(one), ["workertask100ns25.00%"]);
}

#[test]
fn a_task_that_waits_behind_busy_cores_and_moves_names_who_held_them() {
    let target = started(Script { cores: 3, ..SCRIPT });
    task_switch(9);
    advance(1);
    rtos::task_wait(Wait::Event);
    for core in 0..3 {
        on_core(core);
        task_switch(core as u64 + 1);
    }
    task_ready(9);
    advance(9000);
    task_switch(9);
    advance(10);
    rtos::task_wait(Wait::Event);
    let run = run_with(&target.flush(), |options| options.explain = vec!["task 9".into()]);
    let parts = timing(&run, "task 9").worst[0].parts.iter();
    let parts: Vec<_> = parts.map(|part| (part.name.as_str(), part.ns)).collect();
    assert_eq!(parts, [("", 10), ("task 1", 3000), ("task 2", 3000), ("task 3", 3000)]);
}

#[test]
fn a_wait_on_an_event_names_its_object() {
    let target = SCRIPT.start();
    rtos::name_object(0x40, "disk done");
    rtos::task_wait(Wait::EventOf(0x40));
    assert_eq!(events(&target.flush())[0]["name"], "disk done");
}

fn latencies(run: &Run) -> [u64; 3] {
    [run.flows[0].count, run.flows[0].min_ns, run.flows[0].max_ns]
}

#[test]
fn cores_that_come_one_after_the_other_are_merged_however_long_they_are() {
    let mut target = started(Script { cores: 2, ..SCRIPT });
    for round in 0..120_000 {
        on_core(0);
        task_ready(1);
        instant!("send", Flow::start(round));
        advance(5);
        on_core(1);
        task_switch(1);
        instant!("receive", Flow::end(round));
        rtos::task_wait(Wait::Event);
        task_switch(0);
        advance(100);
        target.drain();
    }
    let capture = target.flush();
    // As in a dump.
    let mut apart = frames::split(&capture);
    apart.sort_by_key(|frame| frames::parse(frame).0.core);
    let run = run(&apart.concat());
    let latency = timing(&run, "task 1").latency.as_ref().unwrap();
    assert_eq!((latency.count, latency.max_ns, latencies(&run)), (120_000, 5, [120_000, 5, 5]));
}

#[test]
fn more_than_a_hundred_thousand_flows_may_be_open() {
    let mut target = SCRIPT.start();
    for make in [Flow::start, Flow::end] {
        for id in 0..120_000 {
            instant!("flow", make(id));
            advance(1);
            target.drain();
        }
    }
    assert_eq!(latencies(&run(&target.flush())), [120_000; 3]);
}

#[test]
fn a_schedule_on_one_core_hides_no_span_period_or_flow_of_another() {
    let mut target = started(Script { cores: 2, ..SCRIPT });
    let mut schedule = Schedule::record(1).wait(3);
    for round in 0..3 {
        task_switch(1);
        let guard = span!("control", Flow::start(round));
        task_switch(2);
        on_core(1);
        for _ in 0..50 {
            schedule.step();
            instant!("fast", Flow::start(100));
            advance(1000);
            target.drain();
        }
        on_core(0);
        task_switch(1);
        instant!("done", Flow::end(round));
        drop(guard);
    }
    let summary = summary(&target.flush());
    let run = &summary.runs[0];
    let period = timing(run, "control").period.as_ref().unwrap();
    assert_eq!((span(run, "control").count, span(run, "control").max_ns), (3, 50_000));
    assert_eq!((period.count, period.max_ns, latencies(run)), (2, 50_000, [3, 50_000, 50_000]));
    assert!(warns(&summary, "sampled") && !summary.inconclusive);
}

#[test]
fn an_imported_end_closes_the_span_of_its_name() {
    let import = |edges: &[(&str, &str, u32)]| {
        let edge = |(phase, name, time): &(&str, &str, u32)| {
            format!(r#"{{"ph":"{phase}","name":"{name}","ts":{time}}},"#)
        };
        let run = run(format!("[{}", edges.iter().map(edge).collect::<String>()).as_bytes());
        let row = |own: tracehost::SpanStatistics| {
            format!(
                "{} {} {} {} {}",
                own.name, own.count, own.max_ns, own.incomplete, own.longest_incomplete_ns
            )
        };
        run.spans.into_iter().map(row).collect::<Vec<_>>()
    };
    let stray = [("B", "frame", 0), ("E", "earlier", 1), ("E", "frame", 7)];
    assert_eq!(import(&stray), ["frame 1 7000 0 0", "earlier 0 0 1 0"]);
    let unended = [("B", "frame", 0), ("B", "draw", 1), ("i", "note", 2), ("E", "frame", 7)];
    assert_eq!(import(&unended), ["frame 1 7000 0 0", "draw 0 0 1 1000"]);
    let all_alike = [("B", "frame", 0), ("B", "draw", 1), ("E", "end", 3), ("E", "end", 7)];
    assert_eq!(import(&all_alike), ["frame 1 7000 0 0", "draw 1 2000 0 0"]);
}

#[test]
fn a_task_that_is_renamed_keeps_its_locks_and_its_place_in_a_deadlock() {
    let target = SCRIPT.start();
    for (task, name) in [(1, "sh"), (2, "make")] {
        name_task(task, name);
        task_switch(task);
        rtos::mutex_lock(10 + task);
        advance(10);
    }
    for (task, wanted) in [(1, 12), (2, 11)] {
        task_switch(task);
        rtos::task_wait_for_ever(Wait::Mutex(wanted));
        advance(10);
    }
    task_switch(0);
    name_task(1, "cc");
    idle(|| advance(1000));
    let findings = run(&target.flush()).findings;
    let deadlock = findings.iter().find(|own| own.code == "deadlock").unwrap();
    assert!(deadlock.certain && deadlock.subjects.contains(&"cc".into()), "{deadlock:?}");
}

#[test]
fn an_end_with_no_beginning_takes_no_later_span_with_it() {
    let target = started(Script { cores: 2, ..SCRIPT });
    let read = || span!("read");
    let begun_elsewhere = read();
    task_switch(1);
    drop(begun_elsewhere);
    for core in [1, 0, 1] {
        task_switch(0);
        on_core(core);
        advance(10);
        task_switch(1);
        let _span = read();
        advance(100);
    }
    let run = run(&target.flush());
    assert_eq!((span(&run, "read").count, span(&run, "read").total_ns), (3, 300));
}

#[test]
fn a_timer_that_deletes_itself_ends_its_callbacks_span() {
    let target = SCRIPT.start();
    rtos::name_object(7, "once");
    rtos::timer_callback_begin(7);
    advance(100);
    rtos::object_deleted(7);
    rtos::timer_callback_end(7);
    let run = run(&target.flush());
    assert_eq!((run.spans.len(), span(&run, "once").total_ns), (1, 100));
}

#[test]
fn windows_have_the_summarys_load_however_the_capture_is_cut() {
    let mut target = SCRIPT.start();
    // One stretch of work outlasts all the windows that can be open.
    for _ in 0..3 {
        advance(50_000);
        drop(span!("step"));
        target.send_all();
    }
    tracecore::idle_begin();
    advance(90);
    instant!("in the idle hook");
    target.send_all();
    advance(10);
    // This contradicts the first, so the time between them is unknown.
    idle(|| advance(50));
    let capture = target.flush();
    for chunk in [1, capture.len()] {
        let mut options = options();
        options.window_ns = Some(20);
        let run = decode(capture.chunks(chunk), options, Format::Json).unwrap().0.runs.remove(0);
        let loads = || run.windows.iter().flat_map(|own| &own.list).map(|own| &own.cores[0]);
        let sums = [loads().map(|own| own.busy_ns).sum(), loads().map(|own| own.idle_ns).sum()];
        assert_eq!((sums, load(&run, 0)), ([150_000u64, 50], [150_000, 50, 100]));
    }
}
