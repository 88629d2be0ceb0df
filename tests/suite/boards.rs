//! The ways in which real boards' console logs differ from a clean one.

use crate::cli::tracehost;
use crate::imports::import;
use crate::verdicts::{FAIL, INCONCLUSIVE, PASS, verdict};
use harness::decoding::{decode, span, stage};
use serde_json::json;
use std::fs;
use tempfile::TempDir;
use tracehost::{Certainty, Format, Options, Run};

const MS: u64 = 1_000_000;

const KERNEL: &str = "[    0.000000] Linux version 6.1.0
[    0.200000] calling  mmc_init+0x0/0x20 @ 1
[    0.500000] initcall mmc_init+0x0/0x20 returned 0 after 300000 usecs
[    2.500000] VFS: Mounted root (ext4 filesystem) on device 179:2.
[    2.900000] Freeing unused kernel memory: 512K
[    3.000000] Run /sbin/init as init process
";

fn only_run(log: impl AsRef<[u8]>) -> Run {
    let mut runs = import(log).runs;
    assert_eq!(runs.len(), 1);
    runs.remove(0)
}

fn known_ms(run: &Run) -> u64 {
    run.boot.as_ref().unwrap().known_ns / MS
}

fn stages_ms(run: &Run) -> Vec<(&str, u64)> {
    run.stages.iter().map(|stage| (&*stage.name, stage.duration_ns / MS)).collect()
}

/// An asciinema recording of these pieces of output, each at its time in seconds.
fn cast(version: u8, pieces: &[(f64, &str)]) -> String {
    let header = json!({"version": version, "width": 80, "height": 24});
    let mut before = 0.0;
    let line = |&(time, text): &(f64, &str)| {
        let since = if version == 3 { std::mem::replace(&mut before, time) } else { 0.0 };
        format!("{}\n", json!([time - since, "o", text.replace('\n', "\r\n")]))
    };
    format!("{header}\n{}", pieces.iter().map(line).collect::<String>())
}

/// Linux starts at 1 s, and init at 4 s.
fn session(network_seconds: f64) -> Vec<(f64, &'static str)> {
    let kernel = KERNEL
        .split_inclusive('\n')
        .map(|line| (1.0 + line[1..13].trim().parse::<f64>().unwrap(), line));
    let user_space = [
        (4.5, "Starting syslogd: OK\n"),
        (5.0, "Starting network: "),
        (5.0 + network_seconds, "OK\nStarting sshd: OK\n"),
        (6.0 + network_seconds, "board login: "),
        (60.0, "root\n# "),
    ];
    [(0.0, "U-Boot 2024.01\n"), (0.75, "Starting kernel ...\n")]
        .into_iter()
        .chain(kernel)
        .chain(user_space)
        .collect()
}

#[test]
fn firmware_may_come_before_u_boot_or_after_it() {
    let log = "[0.000000 0.000000] U-Boot SPL 2020.01\n[0.250000 0.250000] NOTICE:  BL31: v2.8\n\
               [0.500000 0.250000] U-Boot 2020.01\n[2.000000 1.500000] Starting kernel ...\n\
               [2.000000 0.000000] OpenSBI v1.4\n[3.000000 1.000000] [    0.500000] Linux version 6.1.0\n\
               [4.500000 1.500000] [    2.000000] Run /init as init process\n";
    assert_eq!(
        stages_ms(&only_run(log)),
        [("SPL", 250), ("BL31", 250), ("U-Boot", 1500), ("OpenSBI", 500), ("Linux", 2000)]
    );
}

#[test]
fn what_only_looks_like_a_reset_is_none() {
    let each_twice: String = KERNEL.split_inclusive('\n').map(|line| line.repeat(2)).collect();
    let (start, rest) = KERNEL.split_at(KERNEL.find("[    2.5").unwrap());
    let logs = [
        format!("U-Boot 2024.01\nU-Boot 2024.01\n{each_twice}"),
        format!("{start}{start}{rest}"),
        KERNEL.replace("[    2.900000]", "[    0.900000]"),
        KERNEL.replace("[    2.500000]", "[   92.500000]"),
        format!(
            "{KERNEL}board login: root\n# dmesg | grep mmc\n{}# ",
            &start[start.find("[    0.2").unwrap()..]
        ),
        format!(
            "{KERNEL}board login: root\n# dmesg\n{start}[    0.700000] only in the buffer\n{rest}# "
        ),
        format!("{KERNEL}board login: root\n# cat /proc/version\nLinux version 6.1.0\n"),
        format!(
            "U-Boot 2017.09 (vendor)\n=> go 0x200000\nU-Boot 2024.01\nStarting kernel ...\n{KERNEL}"
        ),
        format!("{KERNEL}board login: root\n# strings /dev/mtd0 | grep U-Boot\nU-Boot 2024.01\n# "),
        format!(
            "{KERNEL}board login: root\n# cat /sys/fs/pstore/console-ramoops-0\n{}# ",
            KERNEL.replace("[    3.", "[    7.")
        ),
        KERNEL.replace("VFS: Mounted root", "U-Boot SPL 2024.01 is the firmware"),
        // A quiet console, and then the messages that it left out.
        format!(
            "Starting kernel ...\n[    2.500000] VFS: Mounted root (ext4 filesystem) on device 179:2.\nboard login: root\n# dmesg\n{KERNEL}# "
        ),
    ];
    for log in logs {
        let run = only_run(&log);
        let mmc = span(&run, "mmc_init");
        assert_eq!((known_ms(&run), mmc.count, mmc.total_ns), (3000, 1, 300 * MS), "{log}");
    }
}

#[test]
fn a_real_reset_begins_a_run() {
    let slower = KERNEL.replace("[    2.", "[    4.").replace("[    3.", "[    5.");
    let headless = slower.split_once('\n').unwrap().1.replace("0.2000", "0.2001");
    let logs = [
        format!("U-Boot 2024.01\n{KERNEL}U-Boot 2024.01\n{slower}"),
        format!("{KERNEL}Starting kernel ...\n{slower}"),
        format!("{KERNEL}{}", slower.replace("0.2000", "0.2001")),
        format!("{KERNEL}[    9.000000] reboot: Restarting system\n{headless}"),
        format!("{KERNEL}root@board:~# dmesg\n{slower}"),
    ];
    for log in logs {
        assert_eq!(
            import(&log).runs.iter().map(known_ms).collect::<Vec<_>>(),
            [3000, 5000],
            "{log}"
        );
    }
}

#[test]
fn a_loaders_own_stamps_are_times_since_the_reset() {
    let spacemit = "U-Boot SPL 2022.10\n[   0.100] DDR\n[   0.450] loaded\nU-Boot 2022.10\n[   0.500] CPU\n[  77.000] damaged\n[   4.000] fdt\nStarting kernel ...\n";
    let allwinner = "[100]HELLO! BOOT0 is starting!\n[450]Jump to second Boot.\nU-Boot 2018.07\n[00.500]CPU\n[04.000]Starting kernel ...\n";
    for (loaders, first) in [(spacemit, "SPL"), (allwinner, "BOOT0")] {
        let run = only_run(format!("{loaders}{KERNEL}"));
        assert_eq!(stages_ms(&run), [(first, 400), ("U-Boot", 3500), ("Linux", 3000)]);
        assert_eq!((known_ms(&run), run.boot.unwrap().certainty), (7000, Certainty::AtLeast));
    }
    let qualcomm = "Format: Log Type - Time(microsec) - Message\nB -    200000 - PBL, Start\nD -     99 - delta\nB -    900000 - SBL1, End\n";
    assert_eq!(known_ms(&only_run(format!("{qualcomm}{KERNEL}"))), 3900);
    // These are the speeds of a memory.
    assert_eq!(
        known_ms(&only_run(format!(
            "U-Boot SPL 2022.10\n[1600][CH0] ok\n[3200][CH0] ok\n{KERNEL}"
        ))),
        3000
    );
}

#[test]
fn each_form_of_linuxs_prefix_gives_the_same_times() {
    let relative = "[Mar 3 09:00] Linux version 6.1.0\n[  +0.200000] calling  mmc_init+0x0/0x20 @ 1\n\
                    [  +0.300000] initcall mmc_init+0x0/0x20 returned 0 after 300000 usecs\n[  +2.500000] Run /sbin/init as init process\n";
    let callers = ["]  [0:      swapper/0:    1] ", "] (0)[1:swapper/0]", "@0] "];
    for log in
        callers.map(|caller| KERNEL.replace("] ", caller)).into_iter().chain([relative.into()])
    {
        let run = only_run(&log);
        let linux = stage(&run, "Linux");
        assert_eq!(
            (linux.duration_ns, linux.certainty, span(&run, "mmc_init").total_ns),
            (3000 * MS, Certainty::Exact, 300 * MS),
            "{log}"
        );
    }
    let new_minute = only_run(relative.replace("[  +0.200000]", "[Mar 3 09:01]"));
    assert_eq!(
        (known_ms(&new_minute), new_minute.boot.unwrap().certainty),
        (2800, Certainty::AtLeast)
    );
}

#[test]
fn a_pci_quirk_is_no_initcall() {
    let quirk =
        "[    0.300000] pci 0000:00:01.0: calling  quirk_usb+0x0/0x7c @ 1\n[    0.500000] initcall";
    let run = only_run(KERNEL.replace("[    0.500000] initcall", quirk));
    assert_eq!(
        run.spans.iter().map(|own| (&*own.name, own.count, own.incomplete)).collect::<Vec<_>>(),
        [("mmc_init", 1, 0)]
    );
}

#[test]
fn a_login_prompt_shows_that_init_ran_but_not_when() {
    let log = format!(
        "{}[   14.000000] eth0: link is up\nboard login: ",
        &KERNEL[..KERNEL.find("[    2.9").unwrap()]
    );
    let run = only_run(&log);
    assert_eq!(stages_ms(&run), [("Linux", 2500), ("kernel and user space", 11_500)]);
    let boot = run.boot.unwrap();
    assert_eq!((boot.has_ended, boot.certainty), (true, Certainty::AtLeast));
    assert_eq!(verdict(log.as_bytes(), "[boot]\nmax_known = '3s'", ""), INCONCLUSIVE);

    let excerpt: String =
        (900..930).map(|second| format!("[  {second}.000000] usb 1-1: reset\n")).collect();
    assert_eq!(only_run(excerpt).boot, None);
}

#[test]
fn systemds_lines_give_user_space_and_its_units() {
    let log = format!(
        "{KERNEL}[    3.500000] systemd[1]: Starting Journal Service...\n         Starting Journal Service...\n\
         [    3.600000] systemd[1]: Mounting Kernel Debug File System...\n[    3.700000] systemd[1]: Mounted Kernel Debug File System.\n\
         [    5.500000] systemd[1]: Started Journal Service.\n[  OK  ] Started Journal Service.\n\
         board login: root\n# systemd-analyze\nStartup finished in 3.000s (kernel) + 250ms (initrd) + 1min 2.500s (userspace) = 1min 5.750s\n"
    );
    let run = only_run(&log);
    assert_eq!(
        (known_ms(&run), stages_ms(&run)),
        (3000, vec![("Linux", 3000), ("user space", 62_750)])
    );
    assert_eq!(
        ["Journal Service", "Kernel Debug File System"].map(|name| span(&run, name).total_ns / MS),
        [2000, 100]
    );
    assert_eq!(
        verdict(log.as_bytes(), "[boot]\nmax = '4s'\n[stage.'user space']\nmax = '70s'", ""),
        PASS
    );
    assert_eq!(verdict(log.as_bytes(), "[stage.'user space']\nmax = '60s'", ""), FAIL);
}

#[test]
fn a_recorded_session_is_timed_to_the_prompt_and_not_to_the_answer() {
    for version in [2, 3] {
        let run = only_run(cast(version, &session(2.0)));
        assert_eq!(
            (known_ms(&run), stages_ms(&run)),
            (4000, vec![("U-Boot", 750), ("Linux", 3000), ("user space", 4000)])
        );
        assert_eq!(
            ["syslogd", "network", "sshd"].map(|name| span(&run, name).total_ns / MS),
            [500, 2000, 1000]
        );
    }
}

#[test]
fn explain_and_diff_name_the_slow_part_of_user_space() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("old"), cast(2, &session(2.0))).unwrap();
    fs::write(folder.path().join("new"), cast(2, &session(7.0))).unwrap();
    let explained = tracehost(folder.path(), "decode new --explain user*").1;
    assert!(
        explained.contains("user space (stage): ~ 9.000 s") && explained.contains("network"),
        "{explained}"
    );
    let (code, report, _) = tracehost(folder.path(), "diff old new");
    assert!(code == FAIL && report.contains("5.000 s more in span network"), "{report}");
    assert_eq!(tracehost(folder.path(), "diff old old").0, PASS);
}

#[test]
fn each_kind_of_crash_is_a_fault_with_its_lines() {
    let oops = "[    4.000000] Unable to handle kernel paging request at virtual address 00000000000000f8\n\
                [    4.000100] Oops [#1]\n[    4.000200] epc : swake_up+0x1c/0x4e\n[    4.000300] ---[ end trace 0 ]---\n[    5.000000] later\n";
    let fault = only_run(format!("{KERNEL}{oops}")).fault.unwrap();
    assert_eq!(
        (fault.ts_ns, fault.address, fault.function.as_deref(), fault.lines.len()),
        (4000 * MS as i64, Some(0xF8), Some("swake_up"), 4)
    );
    let crashes = [
        (format!("{KERNEL}[    4.000000] kernel BUG at mm/slub.c:379!\n"), "kernel BUG at mm/slub.c:379!", None),
        (format!("{KERNEL}[    4.000000] BUG: scheduling while atomic: sh/7/0x2\n"), "BUG: scheduling while atomic: sh/7/0x2", None),
        (format!("{KERNEL}[    4.000000] Kernel panic - not syncing: no init\n"), "panic: no init", None),
        (format!("{KERNEL}[    4.000000] Oops[#1]:\n"), "Oops[#1]:", None),
        (format!("{KERNEL}[    4.000000] divide error: 0000 [#1] SMP\n"), "divide error: 0000 [#1] SMP", None),
        ("OpenSBI v1.4\nsbi_trap_error: hart0: trap handler failed\nsbi_trap_error: hart0: mepc=0x0000000080001234 mstatus=0x0\n".into(), "sbi_trap_error: hart0: trap handler failed", Some(0x8000_1234)),
        ("U-Boot 2024.01\nABCUnhandled exception: Load access fault\nEPC: 0000000040200628 RA: 0 TVAL: 8\n".into(), "Unhandled exception: Load access fault", Some(0x4020_0628)),
        ("\"Synchronous Abort\" handler, esr 0x96000004\nelr: 00000000000101fc lr : 0\n".into(), "\"Synchronous Abort\" handler, esr 0x96000004", Some(0x101FC)),
    ];
    for (log, cause, pc) in crashes {
        let fault = only_run(&log).fault.unwrap();
        assert_eq!((&*fault.cause, fault.pc, fault.is_timed), (cause, pc, pc.is_none()));
        let screen = decode([log.as_bytes()], Options::default(), Format::Summary).unwrap().1;
        assert!(String::from_utf8(screen).unwrap().contains(&format!("| {}", fault.lines[0])));
    }
    assert_eq!(verdict(format!("{KERNEL}{oops}").as_bytes(), "[boot]\nmax = '9s'", ""), FAIL);
    let harmless = "[    4.000000] [Firmware Bug]: no cache\n[    4.100000] DEBUG: Oops handler ready\n*** Unhandled DHCP Option\n";
    assert_eq!(only_run(format!("{KERNEL}{harmless}")).fault, None);
}

#[test]
fn a_fault_long_after_the_boot_keeps_its_lines_and_an_init_that_is_not_found_is_not_reached() {
    let chatter: String = (0..21_000).map(|count| format!("[   10.{count:06}] tick\n")).collect();
    let late = only_run(format!(
        "{KERNEL}{chatter}[   20.000000] Oops [#1]\n[   20.000001] epc : late+0x2/0x4\n"
    ));
    assert_eq!(late.fault.unwrap().function.as_deref(), Some("late"));
    let no_init = only_run(format!(
        "{KERNEL}[    3.100000] Kernel panic - not syncing: No working init found.\n"
    ));
    assert!(!no_init.boot.unwrap().has_ended);
}

#[test]
fn a_terminals_whole_seconds_leave_linuxs_own_time_as_it_is() {
    let stamped = |(seconds, line): (f64, &str)| {
        format!("[2024-01-01 10:00:{:02}] {line}", (seconds + 0.4) as u32)
    };
    let loader = [(0.0, "U-Boot 2024.01\n"), (0.7, "Starting kernel ...\n")];
    let log: String =
        loader.into_iter().chain(session(0.0)[2..8].iter().copied()).map(stamped).collect();
    assert_eq!(stage(&only_run(log), "Linux").duration_ns, 3000 * MS);
}

#[test]
fn a_log_that_only_lacks_its_initcalls_is_no_regression() {
    let folder = TempDir::new().unwrap();
    let without: String =
        KERNEL.split_inclusive('\n').filter(|line| !line.contains("mmc_init")).collect();
    fs::write(folder.path().join("old"), KERNEL).unwrap();
    fs::write(folder.path().join("new"), without).unwrap();
    assert_eq!(tracehost(folder.path(), "diff old new").0, PASS);
}
