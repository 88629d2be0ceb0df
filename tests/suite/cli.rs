//! The `tracehost` program: its messages, its exit codes and its files.

use harness::target::{SCRIPT, Script, advance};
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use tempfile::TempDir;

/// `tracehost` with the words of `arguments`, in `folder`.
pub(crate) fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tracehost-under-test"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// The exit code, stdout and stderr.
pub(crate) fn finish(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (output.status.code().unwrap(), text(&output.stdout), text(&output.stderr))
}

pub(crate) fn tracehost(folder: &Path, arguments: &str) -> (i32, String, String) {
    finish(&mut command(folder, arguments))
}

/// A folder with `good.trace`, and `lossy.trace`, which loses events after 3 ms.
fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, flood) in [("good.trace", 0), ("lossy.trace", 1000)] {
        let mut target = Script { bytes: 4096, ..SCRIPT }.start();
        for _ in 0..3000 {
            let _span = tracecore::span!("step");
            tracecore::idle(|| advance(1000));
            target.drain();
        }
        (0..flood).for_each(|_| tracecore::instant!("flood"));
        fs::write(folder.path().join(name), target.flush_with_names()).unwrap();
    }
    folder
}

#[test]
fn each_unusable_input_has_its_own_message_and_exits_2() {
    let folder = folder();
    fs::write(folder.path().join("empty"), "").unwrap();
    fs::write(folder.path().join("text"), "U-Boot 2024.01\n").unwrap();
    let cases = [
        ("empty", "empty: the input is empty"),
        ("text", "no trace in these 15 bytes"),
        ("missing", "missing: there is no such file"),
        (".", "this is a folder"),
        ("good.trace --elf text", "text: this is not an ELF file"),
        ("good.trace --elf /bin/sh", "but /bin/sh has no tracepoints"),
        ("good.trace --from 2ms --to 1ms", "--from must be earlier"),
        ("good.trace --from 2", "Write a number and a unit"),
        ("good.trace -o out.xyz", "no format goes with `.xyz`"),
        ("good.trace -o nowhere/out.csv", "cannot create it"),
        ("good.trace --format csv -o ./good.trace", "the output is also an input"),
        ("good.trace --format events -o /dev/full", "cannot write the result"),
    ];
    for (arguments, message) in cases {
        let (code, stdout, stderr) = tracehost(folder.path(), &format!("decode {arguments}"));
        assert!(
            code == 2 && stdout.is_empty() && stderr.contains(message),
            "{arguments}: {code} {stderr}"
        );
    }
}

#[test]
fn a_failure_leaves_the_old_result_and_no_other_file() {
    let folder = folder();
    fs::write(folder.path().join("out.json"), "old").unwrap();
    assert_eq!(tracehost(folder.path(), "decode /dev/null -o out.json").0, 2);
    assert_eq!(fs::read_to_string(folder.path().join("out.json")).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn the_extension_chooses_the_format() {
    let folder = folder();
    for (extension, format) in [
        ("pftrace", "perfetto"),
        ("json", "chrome"),
        ("jsonl", "jsonl"),
        ("CSV", "csv"),
        ("html", "html"),
        ("folded", "folded"),
    ] {
        assert_eq!(
            tracehost(folder.path(), &format!("decode good.trace -o out.{extension}")),
            (0, String::new(), String::new())
        );
        let named = command(folder.path(), &format!("decode good.trace --format {format}"))
            .output()
            .unwrap()
            .stdout;
        assert_eq!(fs::read(folder.path().join(format!("out.{extension}"))).unwrap(), named);
    }
}

#[test]
fn stdin_gives_what_the_file_does() {
    let folder = folder();
    let piped = finish(
        command(folder.path(), "decode -")
            .stdin(File::open(folder.path().join("good.trace")).unwrap()),
    );
    assert_eq!(piped, tracehost(folder.path(), "decode good.trace"));
    assert!(piped.1.contains("12,000 events in 3.000 ms"), "{}", piped.1);
}

#[test]
fn strict_is_inconclusive_only_for_loss_in_the_window() {
    let folder = folder();
    let cases = [
        ("good.trace --strict", 0),
        ("lossy.trace", 0),
        ("lossy.trace --strict", 3),
        ("lossy.trace --strict --to 2ms", 0),
    ];
    for (arguments, code) in cases {
        assert_eq!(tracehost(folder.path(), &format!("decode {arguments}")).0, code, "{arguments}");
    }
}

#[test]
fn a_closed_stdout_is_quiet_and_keeps_the_exit_code() {
    let folder = folder();
    for (arguments, code) in [
        ("good.trace --format events", 0),
        ("lossy.trace --format events --strict", 3),
        ("good.trace", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let result = finish(
            command(folder.path(), &format!("decode {arguments}")).stdout(Stdio::from(writer)),
        );
        assert_eq!((result.0, result.2.as_str()), (code, ""), "{arguments}");
    }
}
