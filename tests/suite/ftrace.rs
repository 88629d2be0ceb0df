//! Linux's ftrace, as text.

use crate::imports::{count, import, lines, sample};
use harness::decoding::{load, run_time, span, timing, warns};

const KERNEL: &str = "# tracer: nop
  <idle>-0 [000] d.h1. 1.000000: irq_handler_entry: irq=10 name=uart
  <idle>-0 [000] d.h1. 1.000010: sched_wakeup: comm=shell pid=7 prio=120 target_cpu=000
  <idle>-0 [000] d.h1. 1.000020: irq_handler_exit: irq=10 ret=handled
  <idle>-0 [000] d..2. 1.000050: sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=shell next_pid=7 next_prio=120
   shell-7 [000] ..... 1.000060: tracing_mark_write: B|7|parse
   shell-7 [000] ..... 1.000160: tracing_mark_write: E|7
   shell-7 [000] d..2. 1.000250: sched_switch: prev_comm=shell prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=swapper/0 next_pid=0 next_prio=120
  <idle>-0 [000] d.h1. 1.001000: irq_handler_entry: irq=10 name=uart
";

#[test]
fn the_public_traces_give_their_known_answers() {
    let [Some(critical), Some(android)] =
        ["ftrace/trace-critical-path", "ftrace/trace-android-sched-irq"].map(sample)
    else {
        return;
    };
    assert_eq!(
        ["task_switch", "interrupt_enter"].map(|kind| count(&lines(&critical), kind)),
        [28, 2 + 7]
    );
    assert_eq!(count(&lines(&android), "task_switch"), 67);
}

#[test]
fn the_kernels_layout_and_trace_cmds_give_the_same_load_and_latency() {
    let report = KERNEL
        .replace("# tracer: nop", "cpus=1")
        .replace("comm=shell pid=7 prio=120 target_cpu=000", "shell:7 [120] CPU:000")
        .replace("prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=shell next_pid=7 next_prio=120", "swapper/0:0 [120] R ==> shell:7 [120]");
    for text in [KERNEL, &report, &KERNEL.replace('\n', "\r\n")] {
        let run = &import(text).runs[0];
        assert_eq!(
            (load(run, 0), run_time(run, "shell"), span(run, "parse").max_ns),
            ([220_000, 780_000, 0], 200_000, 100_000)
        );
        assert_eq!(timing(run, "shell").latency.as_ref().unwrap().max_ns, 40_000);
    }
}

#[test]
fn lost_events_are_a_gap() {
    let summary = import(KERNEL.replace(
        "   shell-7 [000] ..... 1.000160",
        "CPU:0 [LOST 12 EVENTS]\n   shell-7 [000] ..... 1.000160",
    ));
    let run = &summary.runs[0];
    assert_eq!((run.loss.dropped, load(run, 0)[2], span(run, "parse").count), (12, 100_000, 0));
    assert!(
        summary.inconclusive
            && warns(&summary, "dropped")
            && !summary.warnings[0].message.contains("drain")
    );
}

#[test]
fn a_task_that_is_woken_on_a_cpu_outside_the_trace_does_not_seem_to_wait() {
    let elsewhere = KERNEL.replace(
        "1.000060: tracing_mark_write: B|7|parse",
        "1.000060: sched_wakeup: comm=other pid=8 prio=120 target_cpu=003",
    );
    assert!(import(elsewhere).runs[0].timing.iter().all(|own| own.name != "other"));
}
