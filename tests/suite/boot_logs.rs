//! Console logs of boots.

use crate::imports::{import, sample};
use crate::verdicts::{FAIL, PASS, verdict};
use harness::decoding::{decode, span, stage};
use harness::programs::perfetto_rows;
use std::fs;
use tracehost::{Format, Options};

pub(crate) const LOG: &str = "OpenSBI v1.4
U-Boot 2024.01 (Jan 01 2024)
Timer summary in microseconds (4 records):
       Mark    Elapsed  Stage
          0          0  reset
    100,000    100,000  board_init_f
    300,000    200,000  board_init_r
    900,000    600,000  start_kernel
[    0.000000] Linux version 6.12.0
[    0.100000] calling  mmc_init+0x0/0x20 @ 1
[    0.450000] probe of 16020000.mmc returned 0 after 340000 usecs
[    0.500000] initcall mmc_init+0x0/0x20 returned 0 after 400000 usecs
[    0.600000] Run /init as init process
";

#[test]
fn the_public_logs_give_their_known_answers() {
    let files =
        ["riscv64-boot.log.gz", "bootstage/visionfive2.txt", "bootstage/rk3566-counter-reset.txt"];
    let [Some(log), Some(visionfive), Some(rockchip)] = files.map(sample) else { return };
    let (summary, screen) = decode([&log[..]], Options::default(), Format::Summary).unwrap();
    let run = &summary.runs[0];
    let (probes, calls): (Vec<_>, Vec<_>) =
        run.spans.iter().partition(|span| span.name.starts_with("probe "));
    let sums = calls
        .iter()
        .fold((0, 0), |sums, span| (sums.0 + span.count, sums.1 + span.total_ns / 1000));
    assert_eq!((sums, probes.iter().map(|span| span.count).sum::<u64>()), ((636, 21_457_634), 19));
    let serial = span(run, "of_platform_serial_driver_init");
    assert_eq!((serial.total_ns, serial.total_ns - serial.self_ns), (4_163_082_000, 4_162_026_000));
    assert_eq!(
        ["board_init_f", "start_kernel"].map(|name| stage(run, name).start_ns),
        [404_670_000, 1_857_482_000]
    );
    assert!(
        String::from_utf8(screen)
            .unwrap()
            .lines()
            .take(10)
            .any(|line| line.contains("4.163 s  of_platform_serial"))
    );

    assert_eq!(stage(&import(visionfive).runs[0], "cli_loop").start_ns, 5_440_963_000);
    assert!(import(rockchip).runs[0].stages.iter().any(|stage| !stage.gap_is_known));
}

#[test]
fn a_log_gives_the_same_however_it_was_saved() {
    let figures = |log: &[u8]| {
        let run = import(log).runs.pop().unwrap();
        let spans = ["mmc_init", "probe 16020000.mmc"].map(|name| span(&run, name).total_ns);
        (spans, stage(&run, "board_init_r").duration_ns, stage(&run, "Linux").duration_ns)
    };
    let each_line = |change: fn(&str) -> String| {
        LOG.lines().map(|line| change(line) + "\n").collect::<String>().into_bytes()
    };
    let forms = [
        LOG.into(),
        LOG.replace('\n', "\r\n").into(),
        LOG.replace('\n', "\r\0\n").into(),
        LOG.replace("] ", "][    T1] ").into(),
        LOG.replace(' ', "\u{A0}").into(),
        LOG.repeat(2).into(),
        ["\u{FEFF}", LOG].concat().encode_utf16().flat_map(u16::to_le_bytes).collect(),
        each_line(|line| format!("\x1B[32m{line}\x1B[0m")),
    ];
    for (index, log) in forms.iter().enumerate() {
        assert_eq!(
            figures(log),
            ([400_000_000, 340_000_000], 600_000_000, 600_000_000),
            "form {index}"
        );
    }
    assert!(!stage(&import(LOG).runs[0], "Linux").gap_is_known);

    let report = &LOG[LOG.find("Timer").unwrap()..LOG.find('[').unwrap()];
    let pasted = import(report.replace(' ', "\u{A0}"));
    assert_eq!(stage(&pasted.runs[0], "board_init_r").duration_ns, 600_000_000);
}

#[test]
fn a_log_with_no_times_says_what_to_turn_on() {
    let log = b"U-Boot 2024.01 (Jan 01 2024)\nStarting kernel ...\nLinux version 6.12.0\nRun /init as init process\n";
    let error = decode([&log[..]], Options::default(), Format::Json).unwrap_err().to_string();
    assert!(error.contains("BOOTSTAGE") && error.contains("initcall_debug"), "{error}");
}

#[test]
fn budgets_and_perfetto_take_a_log() {
    let check = |budget: &str| verdict(LOG.as_bytes(), budget, "");
    assert_eq!(
        ["700ms", "500ms"].map(|most| check(&format!("[stage.board_init_r]\nmax = '{most}'"))),
        [PASS, FAIL]
    );
    assert_eq!(check("[boot]\nmax = '1s'"), FAIL);
    let trace = decode([LOG.as_bytes()], Options::default(), Format::Perfetto).unwrap().1;
    let rows = perfetto_rows(&[&trace], "select dur from slice where name = 'mmc_init'");
    assert!(rows[0].to_string().contains("400000000"), "{rows:?}");
}

#[test]
fn the_gates_say_of_a_boot_that_is_cut_short_that_it_has_not_ended() {
    let start = "[    0.000000] Linux version 6.1.0\n[    0.200000] mmc0: new card\n";
    let whole = format!("{start}[    0.500000] Run /init as init process\n");
    let folder = tempfile::TempDir::new().unwrap();
    for (name, text) in [("whole", &*whole), ("cut", start), ("budget", "[boot]\nmax = '1s'")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let printed = |arguments| harness::cli::tracehost(folder.path(), arguments).1;
    let (check, diff) = (printed("check cut -b budget"), printed("diff whole cut"));
    assert!(check.contains("ends before the boot does") && !check.contains("prompt"), "{check}");
    assert!(diff.contains("not ended") && !diff.contains(" 0 ns"), "{diff}");
}

#[test]
fn a_counter_that_starts_again_and_a_dump_before_a_stream_lose_nothing() {
    let Some(folder) = crate::cases::folder() else { return };
    let restarted =
        import(fs::read(folder.join("stage-counter-reset.trace")).unwrap()).runs.remove(0);
    let kernel = stage(&restarted, "kernel");
    assert_eq!(
        (kernel.duration_ns, kernel.gap_is_known, span(&restarted, "probe devices").max_ns),
        (400_000_000, false, 300_000_000)
    );
    let both = import(fs::read(folder.join("dump-then-stream.log")).unwrap());
    assert_eq!(
        both.runs.iter().map(|run| run.duration_ns / 10_000_000).collect::<Vec<_>>(),
        [11, 498]
    );
}
