//! The `tracehost` program: its messages, its exit codes and its files.

pub(crate) use harness::cli::{command, finish, tracehost};
use harness::target::{SCRIPT, Script, advance};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

/// As `--help` lists them, less `help` itself.
pub(crate) fn command_names() -> Vec<String> {
    let help = tracehost(Path::new("."), "--help").1;
    let listed = help.split_once("Commands:\n").unwrap().1.lines();
    let names = listed.map_while(|line| line.split_whitespace().next());
    names.filter(|&name| name != "help").map(String::from).collect()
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
    fs::write(folder.path().join("fenced"), "```json\n{\"traceEvents\": []}\n```").unwrap();
    fs::write(folder.path().join("text"), "Hello, world!!\n").unwrap();
    fs::write(folder.path().join("untimed"), "U-Boot 2024.01\n").unwrap();
    let cases = [
        ("empty", "empty: the input is empty"),
        ("text", "no trace in these 15 bytes"),
        ("untimed", "turn on CONFIG_BOOTSTAGE"),
        ("fenced", "Delete what comes before the JSON"),
        ("missing", "missing: there is no such file"),
        (".", "this folder has no `metadata`"),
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

#[test]
fn banners_and_appended_captures_read_the_same_from_a_pipe_and_their_text_is_shown() {
    let folder = folder();
    let good = fs::read(folder.path().join("good.trace")).unwrap();
    let putty =
        b"=~=~=~=~=~=~=~=~=~=~=~= PuTTY log 2024.07.23 11:52:04 =~=~=~=~=~=~=~=~=~=~=~=\r\n";
    let banner = b"SEGGER J-Link V7.94 - Real time terminal output\r\nProcess: JLinkExe\r\n";
    let saved = [&putty[..], banner, &good, banner, &good, b"panicked at main.rs"].concat();
    fs::write(folder.path().join("saved"), &saved).unwrap();
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::thread::spawn(move || saved.chunks(61).try_for_each(|chunk| writer.write_all(chunk)));
    let piped = finish(command(folder.path(), "decode - --all").stdin(reader));
    assert_eq!(piped, tracehost(folder.path(), "decode saved --all"));
    assert_eq!(piped.1.matches("12,000 events").count(), 2, "{}", piped.1);
    assert!(piped.1.contains("panicked at main.rs"), "{}", piped.1);
}

/// Each command that writes, and the name of its result.
const WRITERS: [(&str, &str); 5] = [
    ("decode good.trace --format events", "old.txt"),
    ("decode good.trace", "old.html"),
    ("check good.trace --budget budget.toml", "old.xml"),
    ("diff good.trace lossy.trace", "old.json"),
    ("record --device good.trace --force", "old.trace"),
];

/// A folder with the inputs of [`WRITERS`], and a result of each.
fn folder_with_results() -> TempDir {
    let folder = folder();
    fs::write(folder.path().join("budget.toml"), "[span.step]\nmax = '1ms'").unwrap();
    WRITERS.iter().for_each(|(_, old)| fs::write(folder.path().join(old), "old").unwrap());
    folder
}

fn contents(folder: &TempDir) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// Runs `prepare`, which may make only system calls, in the program's process.
pub(crate) fn prepared(
    mut command: Command,
    prepare: impl Fn() + Send + Sync + 'static,
) -> Command {
    // SAFETY: system calls may be made between fork and exec.
    unsafe {
        command.pre_exec(move || {
            prepare();
            Ok(())
        })
    };
    command
}

/// Makes root, too, mind a file's mode.
pub(crate) fn give_up_privilege() {
    const DAC_OVERRIDE: libc::c_ulong = 1;
    // SAFETY: it touches no memory.
    unsafe { libc::prctl(libc::PR_CAPBSET_DROP, DAC_OVERRIDE) };
}

#[test]
fn a_disk_that_fills_in_mid_write_loses_no_old_result() {
    let folder = folder_with_results();
    let before = contents(&folder);
    let fill_after_50_bytes = || {
        let limit = libc::rlimit { rlim_cur: 50, rlim_max: 50 };
        // SAFETY: the limit outlives the call.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &raw const limit);
        }
    };
    for (arguments, old) in WRITERS {
        let command = command(folder.path(), &format!("{arguments} -o {old}"));
        let (code, _, stderr) = finish(&mut prepared(command, fill_after_50_bytes));
        assert!(code == 2 && stderr.contains("cannot write"), "{arguments}: {stderr}");
        assert!(contents(&folder) == before, "{arguments}");
    }
}

#[test]
fn a_folder_that_may_not_be_written_is_named_before_any_work() {
    let folder = folder_with_results();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o555)).unwrap();
    let before = contents(&folder);
    for (arguments, old) in WRITERS {
        let command = command(folder.path(), &format!("{arguments} -o new-{old}"));
        let (code, _, stderr) = finish(&mut prepared(command, give_up_privilege));
        assert!(code == 2 && stderr.contains("a folder that you can write to"), "{stderr}");
    }
    assert!(contents(&folder) == before);
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn no_command_writes_over_an_input_under_any_of_its_names() {
    let folder = folder_with_results();
    let at = |name| folder.path().join(name);
    std::os::unix::fs::symlink("good.trace", at("soft")).unwrap();
    fs::hard_link(at("good.trace"), at("hard")).unwrap();
    let before = contents(&folder);
    for (arguments, _) in WRITERS {
        for name in ["soft", "hard"] {
            let (code, _, stderr) = tracehost(folder.path(), &format!("{arguments} -o {name}"));
            assert!(code == 2 && stderr.contains("also an input"), "{arguments}: {stderr}");
        }
    }
    let to_budget = "check good.trace --budget budget.toml --format json -o budget.toml";
    assert!(tracehost(folder.path(), to_budget).2.contains("also an input"));
    let appending = File::options().append(true).open(at("good.trace")).unwrap();
    let (code, _, stderr) = finish(command(folder.path(), "decode good.trace").stdout(appending));
    assert!(code == 2 && stderr.contains("also an input"), "{stderr}");
    assert!(contents(&folder) == before);
}

#[test]
fn every_command_keeps_its_flags_and_has_examples_completions_and_a_manual() {
    let folder = TempDir::new().unwrap();
    let names = command_names();
    assert!(names.contains(&"decode".into()) && names.contains(&"man".into()), "{names:?}");
    let (manual, mut flags) = (tracehost(folder.path(), "man").1, String::new());
    for name in names {
        let help = tracehost(folder.path(), &format!("{name} --help")).1;
        assert!(help.contains(&format!("Examples:\n  tracehost {name}")), "{name}");
        assert!(manual.contains(&format!(".SH \"TRACEHOST {}\"", name.to_uppercase())), "{name}");
        let is_flag = |word: &&str| word.starts_with('-') && word.len() > 1;
        let own = help.lines().flat_map(|line| line.split_whitespace().take_while(is_flag));
        flags += &format!("{name} {}\n", Vec::from_iter(own).join(" ").replace(',', ""));
    }
    let listed =
        fs::read_to_string(xtask::paths::root().join("tests/api/tracehost-flags.txt")).unwrap();
    assert_eq!(flags, listed, "a released flag must stay, and a new one goes in that list");
    let script = tracehost(folder.path(), "completions bash").1
        + "COMP_WORDS=(tracehost decode --format pe) COMP_CWORD=3\n\
           _tracehost tracehost pe --format; echo $COMPREPLY";
    assert_eq!(finish(Command::new("bash").args(["-c", &script])).1, "perfetto\n");
}
