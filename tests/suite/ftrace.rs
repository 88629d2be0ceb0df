//! Linux's ftrace, as text.

use crate::imports::{count, import, lines, sample};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use harness::decoding::{load, run_time, span, timing, warns};
use std::io::Write;

pub(crate) const KERNEL: &str = "# tracer: nop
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

#[test]
fn raw_fields_perf_script_and_a_dump_after_a_shell_session_give_the_same_run_time() {
    let raw = KERNEL
        .replace("prev_state=R ==>", "prev_state=256")
        .replace("prev_state=S ==>", "prev_state=1");
    let perf: String = KERNEL
        .lines()
        .skip(1)
        .map(|line| {
            let (task, rest) = line.split_once(" [000] ").unwrap();
            let (time, event) = rest[6..].split_once(": ").unwrap();
            format!(
                "{} [000] {time}: group:{event}\n",
                task.replace("shell-7", "sh-1 7").replace("<idle>-0", "swapper 0")
            )
        })
        .collect();
    let session = "nsh> ls\n dev\n".repeat(100_000);
    let headless = KERNEL.split_once('\n').unwrap().1;
    let page = format!("<html>\n{}", KERNEL.replace('\n', "\\n\\\n"));
    let page = page + "  dummy-0000  [000] 0.0: 0: trace_event_clock_sync: parent_ts=0.0\\n\";\n";
    let mut zlib =
        ZlibEncoder::new(b"capturing trace... done\nTRACE:\n".to_vec(), Compression::fast());
    zlib.write_all(KERNEL.as_bytes()).unwrap();
    let zlib = zlib.finish().unwrap();
    assert!(warns(&import(&zlib[..zlib.len() - 8]), "broken_gzip"));

    let texts =
        [raw, perf.replace("=shell", "=sh-1"), session.clone() + KERNEL, session + headless, page];
    for (index, file) in texts.map(Vec::from).into_iter().chain([zlib]).enumerate() {
        let summary = import(file);
        let (run, name) = (&summary.runs[0], if index == 1 { "sh-1" } else { "shell" });
        assert_eq!(
            (
                run_time(run, name),
                timing(run, name).response.as_ref().unwrap().max_ns,
                span(run, "parse").max_ns,
                summary.inconclusive
            ),
            (200_000, 240_000, 100_000, false),
            "form {index}"
        );
    }
}

#[test]
fn a_dump_after_a_boot_is_a_run_of_its_own() {
    let summary = import(format!("{}# cat trace\n{KERNEL}", crate::boot_logs::LOG));
    let formats: Vec<_> = summary.runs.iter().map(|run| run.imported.unwrap()).collect();
    assert_eq!(formats, ["boot log", "ftrace log"]);
}

#[test]
fn an_interrupt_in_mid_switch_is_no_loss_but_a_line_that_is_cut_short_is() {
    let in_switch = "   shell-7 [000] d.h2. 1.000251: sched_wakeup: comm=other pid=8 prio=120 target_cpu=000\n  <idle>-0 [000] d.h1. 1.001000";
    assert!(!import(KERNEL.replace("  <idle>-0 [000] d.h1. 1.001000", in_switch)).inconclusive);
    let cut = &KERNEL[..KERNEL.rfind(" next_prio").unwrap()];
    assert!(warns(&import(cut), "unreadable_events"));
}

#[test]
fn a_function_graph_needs_no_cpu_column_and_follows_its_first_task_across_a_switch() {
    let plain = "# tracer: function_graph\n             |  outer() {\n   3.000 us  |    inner();\n+ 40.000 us  |  }\n";
    let switching = " 0)             |  outer() {\n 0)   3.000 us  |    inner();\n 0)  cat-7  =>  sh-8\n 0)   9.000 us  |  other();\n \
                     0)  sh-8  =>  cat-7\n 0) + 40.000 us  |  } /* outer */\n";
    for text in [plain, switching, &plain.replace("  ", " \u{A0}")] {
        let run = &import(text).runs[0];
        assert_eq!(["outer", "inner"].map(|name| span(run, name).total_ns), [40_000, 3000]);
    }
}

#[test]
fn a_system_call_is_a_span_in_each_of_its_forms() {
    for (entry, exit, name) in [
        ("sys_read(fd: 3, count: 8)", "sys_read -> 0x8", "sys_read"),
        ("sys_enter_read: fd: 3", "sys_exit_read: 0x8", "sys_read"),
        ("sys_enter: NR 63 (3, 0, 8)", "sys_exit: NR 63 = 8", "syscall 63"),
    ] {
        let line = |time, event| format!(" cat-7 [000] ..... {time}: {event}\n");
        let text =
            [line("1.000000", entry), line("1.500000", entry), line("1.504000", exit)].concat();
        let run = &import(text).runs[0];
        let call = span(run, name);
        assert_eq!((call.count, call.incomplete, call.total_ns), (1, 1, 4_000_000));
    }
}

#[test]
fn a_trace_with_no_wake_ups_names_the_event_to_enable() {
    let without: String =
        KERNEL.split_inclusive('\n').filter(|line| !line.contains("sched_wakeup")).collect();
    assert!(
        import(without)
            .warnings
            .iter()
            .any(|own| own.code == "not_recorded" && own.message.contains("sched_wakeup"))
    );
    assert_eq!(import(KERNEL).warnings, []);
}

#[test]
fn a_call_is_not_closed_by_a_brace_of_a_later_trace() {
    let joined = "# tracer: function_graph\n1.000000 | 0) | outer() {\n9.000000 | 0) 1.000 us | inner();\n9.000010 | 0) 20.000 us | }\n";
    let run = &import(joined).runs[0];
    assert_eq!((span(run, "outer").count, span(run, "outer").incomplete), (0, 1));
}
