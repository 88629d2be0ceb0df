//! Task states, and schedules that record only some iterations, on a scripted clock.

use harness::decoding::{events, load, run, run_time, span, summary, timing, warns};
use harness::frames;
use harness::target::{SCRIPT, Script, advance};
use tracecore::rtos::{self, Wait};
use tracecore::{Schedule, idle, instant, interrupt, span, task_ready, task_switch};
use tracehost::Timing;

/// The count, then the least and the most of the latency, the response time and the execution time.
fn figures(timing: &Timing) -> [u64; 7] {
    let (latency, response) = (timing.latency.as_ref().unwrap(), timing.response.as_ref().unwrap());
    let execution = timing.execution.as_ref().unwrap();
    [
        response.count,
        latency.min_ns,
        latency.max_ns,
        response.min_ns,
        response.max_ns,
        execution.min_ns,
        execution.max_ns,
    ]
}

#[test]
fn an_activation_lasts_through_preemption_and_a_mutex_until_the_task_blocks() {
    let target = SCRIPT.start();
    rtos::task_priority(1, 4);
    rtos::task_wait(Wait::Event);
    for late in [0, 0, 7, 0] {
        advance(late);
        task_ready(1);
        advance(10);
        task_switch(1);
        advance(20);
        task_switch(2);
        // As FreeRTOS says of a preempted task whose priority changes.
        task_ready(1);
        advance(30);
        task_switch(1);
        rtos::task_wait(Wait::Mutex(9));
        task_switch(2);
        advance(40);
        task_ready(1);
        advance(5);
        task_switch(1);
        advance(50);
        rtos::task_wait(Wait::Delay);
        task_switch(2);
        advance(845 - late);
    }
    let run = run(&target.flush());
    let task = timing(&run, "task 1");
    assert_eq!((task.priority, task.mutex_wait.as_ref().unwrap().max_ns), (Some(4), 40));
    assert_eq!(figures(task), [4, 5, 10, 155, 155, 70, 70]);
    let period = task.period.as_ref().unwrap();
    assert_eq!((period.min_ns, period.max_ns, task.jitter_ns), (993, 1007, Some(14)));
}

#[test]
fn without_word_of_blocking_the_next_wake_up_ends_an_activation() {
    let target = SCRIPT.start();
    for _ in 0..3 {
        task_ready(1);
        advance(10);
        for _ in 0..2 {
            task_switch(1);
            advance(20);
            task_switch(2);
            advance(100);
        }
    }
    assert_eq!(figures(timing(&run(&target.flush()), "task 1")), [2, 10, 10, 150, 150, 40, 40]);
}

#[test]
fn a_polled_task_that_wakes_itself_waits_from_then_and_one_that_starves_says_so() {
    let target = SCRIPT.start();
    task_ready(2);
    task_ready(1);
    for _ in 0..3 {
        advance(5);
        rtos::task_enter(1);
        advance(10);
        task_ready(1);
        advance(3);
        rtos::task_exit();
    }
    let run = run(&target.flush());
    assert_eq!(figures(timing(&run, "task 1")), [3, 5, 8, 18, 21, 13, 13]);
    let starved = timing(&run, "task 2").latency.as_ref().unwrap();
    assert_eq!((starved.count, starved.unfinished_ns), (0, 54));
}

#[test]
fn a_packet_that_begins_inside_a_poll_does_not_give_it_to_the_task_beneath() {
    let mut target = SCRIPT.start();
    rtos::task_enter(1);
    for _ in 0..500 {
        instant!("inside");
        advance(1);
        target.drain();
    }
    rtos::task_exit();
    let capture = target.flush();
    let run = run(&frames::split(&capture)[3..].concat());
    assert_eq!((run_time(&run, "main"), run_time(&run, "unknown context")), (0, run.duration_ns));
}

/// 100 ns: a span of 30 with a handler of 10 inside, and then sleep.
fn iteration(number: u32) {
    let guard = span!("step", number);
    advance(20);
    let handler = interrupt!("handler");
    advance(10);
    drop((handler, guard));
    idle(|| advance(70));
}

#[test]
fn a_schedule_records_its_iterations_and_the_rest_is_unknown_but_no_loss() {
    let mut target = SCRIPT.start();
    let mut schedule = Schedule::record(2).skip(5).wait(6).warm_up(2).repeat(3);
    for number in 0..50 {
        schedule.step();
        iteration(number);
        target.drain();
    }
    let capture = target.flush();
    let begun = events(&capture).into_iter().filter(|event| event["kind"] == "span_begin");
    let numbers: Vec<_> = begun.map(|event| event["args"]["number"].clone()).collect();
    assert_eq!(numbers, [13, 14, 23, 24, 33, 34]);

    let summary = summary(&capture);
    let run = &summary.runs[0];
    assert_eq!(load(run, 0), [6 * 30, 6 * 70, 44 * 100]);
    assert_eq!(
        (span(run, "step").count, span(run, "step").incomplete, run.loss.dropped),
        (6, 0, 0)
    );
    let period = timing(run, "step").period.as_ref().unwrap();
    assert_eq!((period.count, period.max_ns, timing(run, "handler").jitter_ns), (3, 100, Some(0)));
    assert!(warns(&summary, "sampled") && !summary.inconclusive);
}

#[test]
fn a_schedule_lets_a_slow_link_carry_a_fast_loop_and_any_suffix_knows_of_the_pause() {
    let capture = |mut schedule: Schedule| {
        let mut target = Script { bytes: 512, ..SCRIPT }.start();
        for number in 0..1000 {
            schedule.step();
            iteration(number);
            if number % 100 == 99 {
                target.drain();
            }
        }
        target.flush()
    };
    assert!(run(&capture(Schedule::record(1))).loss.dropped > 0);
    let sampled = capture(Schedule::record(3).wait(97));
    assert_eq!((run(&sampled).loss.dropped, span(&run(&sampled), "step").count), (0, 30));
    let frames = frames::split(&sampled);
    for first in 0..frames.len() - 1 {
        let run = run(&frames[first..].concat());
        let ([busy, idle, _], steps) =
            (load(&run, 0), run.spans.first().map_or(0, |step| step.count));
        // A page may begin inside a step, whose span is then not counted.
        let extra = (busy - 30 * steps, idle - 70 * steps);
        assert!(extra.0 <= 30 && extra.1 <= 70, "{extra:?} from frame {first}");
    }
}

#[test]
fn a_pause_that_finds_the_ring_full_is_never_taken_for_idling() {
    let mut target = Script { bytes: 512, ..SCRIPT }.start();
    let mut schedule = Schedule::record(1).wait(1);
    tracecore::idle_begin();
    (0..38).for_each(|_| instant!("fills the ring"));
    schedule.step();
    iteration(0);
    target.drain();
    schedule.step();
    iteration(1);
    assert_eq!(load(&run(&target.flush()), 0), [30, 70, 100]);
}
