//! `tracehost run` in the place of `probe-rs run`, on a mock core that halts, resets and has registers.
//!
//! The exit codes and the output that are expected are those in the source of `probe-rs run` 0.32.

use crate::cli::finish;
use crate::live::Board;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use xtask::examples::{CONSOLE, Example, TESTS};
use xtask::process::Running;

/// A board whose flash is empty.
struct Bench {
    board: Board,
    _qemu: Running,
}

impl Bench {
    fn new(example: Example) -> Self {
        let mut board = Board::new(example);
        let folder = board.files.folder.path().to_owned();
        board.qemu = Command::new("qemu-system-arm");
        board.qemu.args("-M mps2-an386 -display none -serial null -monitor none -S".split(' '));
        let jumper =
            format!("loader,addr=0x20000000,data={},data-len=4", example.jumper.unwrap_or(0));
        board.qemu.args(["-device", &jumper]).current_dir(&folder).stderr(Stdio::null());
        let (_listener, address) = board.listen("-gdb", "off");
        fs::write(folder.join("stub"), address).unwrap();
        File::create(folder.join("flash.bin")).unwrap();
        Self { _qemu: board.share_ram(), board }
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.board.tracehost(&format!("run {arguments}"));
        command.envs([("PROBE_RS_CHIP", "mps2"), ("PROBE_RS_PROBE", "1209:0001")]);
        command
    }

    fn run(&self, arguments: &str) -> (i32, String, String) {
        finish(&mut self.command(arguments))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.board.files.folder.path().join(name)
    }
}

#[test]
fn no_log_of_a_burst_is_lost_and_semihosting_has_its_console_and_its_exit() {
    for (exit, expected) in [(0, 0), (7, 1)] {
        let bench = Bench::new(Example { jumper: Some(exit), ..CONSOLE });
        let (code, stdout, stderr) = bench.run("firmware.elf");
        assert_eq!(code, expected, "{stdout}{stderr}");
        // A line of one channel may be cut by one of another.
        let logs = (0..200).map(|line| format!("INFO  log {line}\n"));
        let rest = logs.fold(stdout.clone(), |rest, log| {
            assert!(rest.contains(&log), "no {log} in {stdout}");
            rest.replacen(&log, "", 1)
        });
        let text = String::from_iter((0..200).map(|line| format!("text {line}\n")));
        assert!(
            rest.starts_with(&(text + "to stdout\n")) && rest.contains("400 events in"),
            "{rest}"
        );
        assert!(
            stderr.contains("to stderr\n") && stderr.contains("exit_status: 0x7") == (exit == 7),
            "{stderr}"
        );
        assert!(rest.contains("halted for each read or for semihosting"), "{rest}");
    }
}

#[test]
fn the_flags_of_probe_rs_reach_the_probe_or_are_refused_by_name() {
    let bench = Bench::new(CONSOLE);
    let flags =
        "--protocol swd --connect-under-reset --preverify --verify --no-location --catch-hardfault";
    let (code, _, stderr) =
        finish(bench.command(&format!("{flags} firmware.elf")).env("PROBE_RS_SPEED", "950"));
    assert_eq!(code, 0, "{stderr}");
    for done in ["by-SWD", "held-in-reset", "at-950-khz", "programmed"] {
        fs::remove_file(bench.file(done)).expect(done);
    }
    let (code, stdout, _) = bench.run("--preverify --rtt-up-channels 1 firmware.elf");
    assert!(code == 0 && stdout.contains("log 199") && !stdout.contains("text 1"), "{stdout}");
    assert!(!bench.file("programmed").exists() && !bench.file("held-in-reset").exists());

    for (arguments, words) in [
        (
            "--always-print-stacktrace firmware.elf",
            "--always-print-stacktrace is a flag of probe-rs",
        ),
        ("firmware.elf --log-format=oneline", "--log-format is a flag of probe-rs"),
        ("--log-format oneline firmware.elf", "--log-format is a flag of probe-rs"),
        ("firmware.elf --ignored", "has no embedded-test"),
        ("firmware.elf --exact adds", "has no embedded-test"),
    ] {
        let (code, _, stderr) = bench.run(arguments);
        assert!(code == 2 && stderr.contains(words), "{stderr}");
    }
    let (code, _, stderr) = finish(bench.command("firmware.elf").env("PROBE_RS_DRY_RUN", "true"));
    assert!(code == 2 && stderr.contains("unset PROBE_RS_DRY_RUN"), "{stderr}");
    assert!(!bench.file("programmed").exists());
}

#[test]
fn a_locked_chip_is_erased_only_if_that_is_allowed() {
    let bench = Bench::new(CONSOLE);
    File::create(bench.file("locked")).unwrap();
    let (code, _, stderr) = bench.run("--chip nRF52840_xxAA firmware.elf");
    assert!(
        code == 2 && stderr.contains("--allow-erase-all") && !bench.file("erased").exists(),
        "{stderr}"
    );
    // The mock core has no nRF52's RAM, so only the flashing fails then.
    let stderr = bench.run("--chip nRF52840_xxAA --allow-erase-all firmware.elf").2;
    assert!(bench.file("erased").exists() && stderr.contains("cannot flash"), "{stderr}");
}

#[test]
fn firmware_that_records_nothing_still_runs() {
    let bench = Bench::new(Example { features: "tracecore/off", ..CONSOLE });
    let (code, stdout, stderr) = bench.run("firmware.elf");
    assert!(
        code == 0 && stdout.contains("to stdout") && stderr.contains("recorded nothing"),
        "{stderr}"
    );
    assert!(!bench.file("firmware.trace").exists());
}

#[test]
fn each_test_runs_after_a_reset_and_one_that_fails_leaves_its_trace() {
    let bench = Bench::new(TESTS);
    fs::write(bench.file("firmware.tests.passes.trace"), "of an earlier run").unwrap();
    let (code, stdout, stderr) = bench.run("firmware.elf --nocapture --skip hangs");
    assert_eq!(code, 1, "{stdout}{stderr}");
    for (test, result) in
        [("passes", "ok"), ("fails", "FAILED"), ("panics", "ok"), ("is_ignored", "ignored")]
    {
        let line = stdout.lines().find(|line| line.starts_with(&format!("test tests::{test} ")));
        assert!(line.is_some_and(|line| line.ends_with(result)), "{stdout}");
        let has = |ending| bench.file(&format!("firmware.tests.{test}.{ending}")).exists();
        assert_eq!([has("trace"), has("html")], [test == "fails"; 2], "{test}");
    }
    assert!(
        stdout.contains("2 passed; 1 failed; 1 ignored; 0 measured; 1 filtered out"),
        "{stdout}"
    );
    let decode = "decode firmware.tests.fails.trace --elf firmware.elf --format events";
    let events = finish(&mut bench.board.tracehost(decode)).1;
    assert!(events.contains("adding") && !events.contains("passing"), "{events}");

    assert_eq!(bench.run("firmware.elf --exact tests::passes").0, 0);
    let (code, stdout, _) = bench.run("firmware.elf hangs");
    assert!(code == 1 && stdout.contains("has not ended after 1s"), "{stdout}");
    let (code, stdout, _) = bench.run("firmware.elf --list --format terse --probe 0000:0000");
    assert!(code == 0 && stdout.contains("tests::panics: test"), "{stdout}");
}
