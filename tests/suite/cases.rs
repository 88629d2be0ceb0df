//! Captures of format 1 from outside the project, with known answers. Without them, these tests skip.

use crate::cli::tracehost;
use crate::verdicts::{FAIL, INCONCLUSIVE, PASS, verdict};
use harness::decoding::{decode, load, run_time, span, timing, warns};
use std::path::PathBuf;
use tracehost::{Format, Options, Summary};
use xtask::paths;

pub(crate) fn folder() -> Option<PathBuf> {
    let folder = paths::root().join("../shared/cases");
    if !folder.is_dir() {
        println!("skipped: there are no outside cases");
    }
    folder.is_dir().then_some(folder)
}

#[test]
fn the_model_gives_each_its_known_answer() {
    let Some(folder) = folder() else { return };
    let summary = |file: &str| -> Summary {
        let bytes = std::fs::read(folder.join(file)).unwrap();
        decode([&bytes[..]], Options::default(), Format::Json).unwrap().0
    };
    let run = |file: &str| summary(file).runs.remove(0);
    let micros = |file: &str, names: &[&str]| -> Vec<_> {
        names.iter().map(|name| run_time(&run(file), name) / 1000).collect()
    };
    assert_eq!(micros("switch-in-handler.trace", &["b", "a", "timer"]), [800_000, 190_000, 10_000]);
    assert_eq!(micros("task-id-reused.trace", &["upload", "blink"]), [95_000, 100]);
    assert_eq!(micros("renamed.trace", &["shell", "flash"]), [2000, 40_000]);
    assert_eq!(micros("switch-missing.trace", &["a"]), [10_000]);
    assert_eq!(micros("empty-name.trace", &["task 1", "task 2"]), [100, 300]);
    for file in ["exit-missing.trace", "idle-no-exit.trace", "switch-missing.trace"] {
        assert!(summary(file).inconclusive && warns(&summary(file), "missing_hook"), "{file}");
    }
    assert!(!summary("exit-present.trace").inconclusive);
    assert!((19_000_000..=20_000_000).contains(&load(&run("exit-missing.trace"), 0)[0]));
    let ids: Vec<_> = run("same-name.trace").contexts.iter().map(|own| own.id).collect();
    assert_eq!(ids, [Some(2), Some(1)]);
    let uart = timing(&run("handler-in-itself.trace"), "uart").response.clone().unwrap();
    assert_eq!((uart.count, uart.max_ns), (3, 30_000));
    assert_eq!(span(&run("schedule-on-other-core.trace"), "control").max_ns, 50_000_000);
    assert_eq!(run("many-drops.trace").loss.dropped, 2_200_000_512);
    assert_eq!(span(&run("stray-end.json"), "outer").max_ns, 1_000_000);
    let unended = run("inner-end-missing.json");
    let (read, retry) = (span(&unended, "read"), span(&unended, "retry"));
    assert_eq!([read.count, read.total_ns, retry.count, retry.incomplete], [2, 40_000, 0, 1]);
}

#[test]
fn no_gate_passes_a_sick_capture() {
    let Some(folder) = folder() else { return };
    let check = |file: &str, budget: &str, flags: &str| {
        verdict(&std::fs::read(folder.join(file)).unwrap(), budget, flags)
    };
    let control = |limit: &str| format!("[span.control]\n{limit}");
    assert_eq!(check("good.trace", &control("max = '1ms'\nmax_period = '2ms'"), ""), PASS);
    assert_eq!(check("loop-dies.trace.gz", &control("max_period = '2ms'"), ""), FAIL);
    assert_eq!(check("hung-thread.trace", "[span.request]\nmax = '10ms'", ""), FAIL);
    assert_eq!(check("faults-at-end.trace", &control("max = '1s'"), ""), FAIL);
    for (file, budget, flags) in [
        ("hung-core.trace.gz", control("max = '1ms'"), ""),
        ("overrun.trace", control("max = '2ms'"), "--from 10s"),
        ("overrun.trace", control("max = '2ms'"), "--context typo"),
        ("overrun-by-a-wrap.trace", control("max = '2ms'"), ""),
        ("stops-in-sleep.trace", control("max_period = '11ms'"), ""),
        ("stops-in-sleep-undeclared.trace", control("max_period = '11ms'"), ""),
        ("cores-apart.trace", "[flow.got]\nmax_latency = '1ms'".into(), ""),
        ("paired-under-rtos.trace", control("max_period = '1ms'"), ""),
        ("idle-no-exit.trace", "[core.0]\nmax_load = '20%'".into(), ""),
    ] {
        assert!([FAIL, INCONCLUSIVE].contains(&check(file, &budget, flags)), "{file} {flags}");
    }
    let diff = |new: &str| tracehost(&folder, &format!("diff good.trace {new}")).0;
    assert_eq!([diff("good.trace"), diff("faults-at-boot.trace")], [PASS, FAIL]);
    assert!([FAIL, INCONCLUSIVE].contains(&diff("slower-with-step-back.trace")));
    let stepping = std::fs::read(folder.join("steps-back.trace")).unwrap();
    let stepping = decode([&stepping[..]], Options::default(), Format::Json).unwrap().0;
    assert!(stepping.runs[0].spans.iter().all(|span| span.max_ns < 100_000_000));
}

#[test]
fn each_kind_of_dump_gives_all_its_events() {
    let Some(folder) = folder() else { return };
    for (file, events) in [
        ("jlink-mem32", 124),
        ("s-records", 124),
        ("esp-hexdump", 124),
        ("one-long-line", 124),
        ("zephyr-coredump", 99),
    ] {
        let summary =
            crate::imports::import(std::fs::read(folder.join(file).with_extension("txt")).unwrap());
        assert_eq!(summary.runs[0].events, events, "{file}");
    }
}

#[test]
fn each_capture_of_a_paired_clock_has_its_true_times() {
    let Some(folder) = folder() else { return };
    let read = |file: &str| std::fs::read(folder.join("clocks").join(file)).unwrap();
    let until = |file: &str, to_ns| {
        let mut options = Options::default();
        options.to_ns = to_ns;
        decode([&read(file)[..]], options, Format::Json).unwrap().0
    };
    let [busy, idle, _] = load(&until("flight.ram.gz", None).runs[0], 0);
    assert!((0.004..0.006).contains(&(busy as f64 / idle as f64)), "{busy} and {idle}");

    assert!(warns(&until("dead-dwt.ram.gz", None), "clock_stuck"));
    assert_eq!(verdict(&read("dead-dwt.ram.gz"), "[span.'site 0']\nmax = '1us'", ""), INCONCLUSIVE);

    let jitter = until("jitter.ram.gz", None).runs.remove(0);
    assert!(timing(&jitter, "IRQ 8").jitter_ns.unwrap() < 1000);

    let [stops, runs] = ["overflow.trace.gz", "overflow-running-dwt.trace.gz"]
        .map(|file| until(file, Some(500_000_000)));
    let periods = [&stops, &runs].map(|own| timing(&own.runs[0], "site 0").period.clone().unwrap());
    assert!(!stops.inconclusive && !warns(&stops, "clock_stops_in_sleep"));
    assert!(periods[0].mean_ns.abs_diff(periods[1].mean_ns) < 31_000, "{periods:?}");

    let hang = until("hang.ram.gz", None);
    assert!(hang.inconclusive && warns(&hang, "ends_in_work") && hang.runs[0].start_ns >= 0);
}

#[test]
fn each_freertos_system_has_the_findings_that_its_trace_proves() {
    let Some(folder) = folder().map(|folder| folder.join("findings")) else { return };
    let read = |name: &str| std::fs::read(folder.join(format!("{name}.trace.gz"))).unwrap();
    let run = |name: &str| crate::imports::import(read(name)).runs.remove(0);
    let codes = |name: &str| -> Vec<_> { run(name).findings.iter().map(|own| own.code).collect() };
    for name in ["control", "send-and-retry", "low-power-mode", "timeout-backoff", "sleepy"] {
        assert_eq!(codes(&format!("healthy-{name}")), [""; 0], "{name}");
    }
    for name in [
        "motor-off",
        "motor-off-on",
        "selftest-at-start",
        "cache-warming",
        "capture-ends-in-long-job",
        "drops-on-purpose",
    ] {
        assert!(run(&format!("healthy-{name}")).findings.iter().all(|own| !own.certain), "{name}");
    }
    for (name, code) in [
        ("bug-semaphore-deadlock", "deadlock"),
        ("bug-leak-until-heap-is-empty", "out_of_memory"),
        ("bug-never-unlocked-timeouts", "stuck"),
        ("bug-interrupt-never-comes", "hung"),
        ("bug-slow-leak", "heap_leak"),
        ("bug-inversion", "priority_inversion"),
        ("bug-inversion-capacity-0", "priority_inversion"),
        ("mutex-handed-over", "priority_inversion"),
    ] {
        assert!(codes(name).contains(&code), "{name}: {:?}", codes(name));
    }
    for (name, code) in
        [("bug-inversion-late", "priority_inversion"), ("bug-stack-low-last", "stack_low")]
    {
        let verdict = verdict(&read(name), &format!("[findings]\nforbid = ['{code}']"), "");
        assert!([FAIL, INCONCLUSIVE].contains(&verdict), "{name}");
    }
    for name in ["healthy-motor-off", "healthy-motor-off-on"] {
        assert_eq!(verdict(&read(name), "[task.motor]\nmax = '1ms'", ""), PASS, "{name}");
    }
    // Once the scheduler has started, two more urgent tasks run for 157.5 us before it.
    assert_eq!(verdict(&read("healthy-sleepy"), "[task.sensor]\nmax_latency = '158us'", ""), PASS);
    assert_eq!(verdict(&read("bug-slow-leak"), "[heap]\nmax_peak = 6911", "--from 300ms"), FAIL);
}

#[test]
fn each_log_and_recording_of_another_tool_has_its_known_answer() {
    let Some(folder) = folder() else { return };
    let answers = [
        ("boot-logs/sbi-after-u-boot-stamped.log", "Boot: ~ 6.000 s, to init"),
        ("boot-logs/loader-own-times.log", "Boot: ≥ 11.60 s, to init"),
        ("boot-logs/no-init-line.log", "ms, to init"),
        ("boot-logs/vendor-caller.log", "Boot: 2.000 s, to init"),
        ("boot-logs/systemd.log", "user space: 17.00 s"),
        ("boot-logs/dmesg-H.log", "Boot: 2.000 s, to init"),
        ("boot-logs/session.cast", "Boot: ~ 6.000 s, to init"),
        ("boot-logs/oops.log", "FAULT: Unable to handle kernel NULL"),
        ("boot-logs/each-line-twice.log", "Slowest: 1.000 s b_init"),
        ("boot-logs/then-dmesg-grep.log", "Boot: 1.500 s, to init"),
        ("boot-logs/pci-quirks.log", "host_bridge_init 1 300.0 ms 16.00 ms"),
        ("ftrace/report-raw.txt", "3.000 ms 30.00%"),
        ("ftrace/perf-script.txt", "3.000 ms 30.00%"),
        ("ftrace/nuttx-session.txt", "3.000 ms 30.00%"),
        ("ftrace/graph-no-cpu.txt", "outer 1 100.0 us 80.00 us"),
        ("ftrace/graph-switch.txt", "vfs_read 1 510.0 us 10.00 us"),
        ("ftrace/syscalls-named.txt", "sys_read 1 4.000 ms"),
        ("ftrace/old-systrace.html", "work 1 2.000 ms"),
        ("ftrace/atrace-z.trace", "from an ftrace log"),
        ("ftrace/trace.dat", "trace-cmd report"),
        ("systemview/deleted-task.SVDat", "core 0 1.20% 98.80%"),
        ("systemview/lost-isr-exit.SVDat", "a handler never ended"),
        ("systemview/post-mortem-resync.SVDat", " 99.10%"),
        ("systemview/post-mortem-wrapped.SVDat", "from a SystemView recording"),
        ("systemview/yield-from-task.SVDat", " 49.75%"),
        ("systemview/data.bin.gz", "42 42 42 error 1,000 -7"),
        ("systemview/long.bin.gz", "core 0 10.50% 89.40%"),
        // From blocking to the return of the call, they take 2 ms more.
        ("zephyr/philosophers", "mutex 0x20000990 mutex 14 9 5.354 s"),
        ("zephyr/starved", "victim could run for 400.4 ms and had no core, mostly behind hog"),
        ("zephyr/riscv-deadlock", "DEADLOCK"),
        ("zephyr/two-cores", "mixes the events of several cores"),
        ("zephyr/lossy-uart", "in 9 gaps"),
        ("zephyr/64-mhz", "32-bit cycle count wraps"),
        ("zephyr/fifo-put", "198.0 us 198.0 us 3.204 ms"),
        ("zephyr/two-boots", "core 0 90.09%"),
    ];
    for (file, answer) in answers {
        let (_, screen, errors) = tracehost(&folder, &format!("decode {file}"));
        let words = (screen + &errors).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.contains(answer), "{file}: {words}");
        assert_eq!(words.contains("Run 1:"), file == "zephyr/two-boots", "{file}");
        assert_eq!(words.contains("Worth a look"), file == "zephyr/starved", "{file}");
    }
}
