//! Every block, command and link in the Markdown, taken from the pages themselves.

use crate::cli::{command, command_names, finish, tracehost};
use crate::integrations;
use crate::limits::gzip;
use crate::sources::server;
use crate::top::Top;
use harness::pages::{Block, Page, assert_prints, files_in, pages, reads_a_boot_log};
use harness::programs::Recording;
use std::fs;
use std::io::Write;
use std::path::Path;
use tempfile::TempDir;
use xtask::{examples, paths, process, setup, zephyr};

/// Commands that no test runs. Each is here in full, so that a change to one is noticed.
const NOT_RUN: [&str; 3] = [
    // It takes minutes. `cargo xtask release-check` installs it.
    "cargo install --locked --path host",
    // These need a board.
    "probe-rs download --chip nRF52840_xxAA firmware.elf",
    "probe-rs run --chip YOUR_CHIP target/thumbv7em-none-eabi/release/board",
];

const HEALTHY: &str = "missed-deadline-healthy";

/// The example that a block's commands are about: the last that the page has named before it, or else its first.
fn example_of<'a>(page: &'a Page, block: &Block) -> &'a str {
    let named = |prose| words_after(prose, "cargo xtask run ");
    named(&page.prose[..block.place]).last().or(named(&page.prose).next()).unwrap_or(HEALTHY)
}

/// Placeholders, which are in capitals, are left out.
fn words_after<'a>(text: &'a str, start: &'a str) -> impl Iterator<Item = &'a str> {
    let is_end = |c: char| !matches!(c, 'a'..='z' | '0'..='9' | '-');
    let words = text.split(start).skip(1).filter_map(move |rest| rest.split(is_end).next());
    words.filter(|word| !word.is_empty())
}

/// Gives the crate in `folder` the versions and the profile of the examples, so that it reuses what they built.
pub(crate) fn share_builds(folder: &Path) {
    let manifest = |folder: &Path| fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    let theirs = manifest(&paths::firmware());
    let profiles = &theirs[theirs.find("[profile.").unwrap()..];
    fs::write(folder.join("Cargo.toml"), manifest(folder) + profiles).unwrap();
    fs::copy(paths::firmware().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
}

#[test]
fn no_block_is_of_a_kind_that_nothing_checks() {
    for page in pages() {
        let name = page.path.trim_start_matches("docs/").trim_end_matches(".md");
        for block in &page.blocks {
            let is_checked = match &*block.language {
                "console" | "rust" | "sh" | "toml" => true,
                "diff" => integrations::GUIDES.contains(&name),
                // By `wire_format.rs`.
                "hex" => name == "wire-format",
                // By `sql.rs`.
                "sql" => name == "sql",
                // A picture.
                "text" => block.text.contains("-->"),
                _ => false,
            };
            assert!(is_checked, "{}: no test checks this block:\n{}", page.path, block.text);
        }
    }
}

#[test]
fn every_link_and_anchor_resolves() {
    let anchor = |heading: &str| {
        let is_dropped = |c: char| !c.is_alphanumeric() && !"-_ ".contains(c);
        heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")
    };
    let mut broken = Vec::new();
    for page in pages() {
        let links = page.prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let here = Path::new(&page.path);
            let path = if file.is_empty() { here.into() } else { here.with_file_name(file) };
            let has_anchor = || {
                Page::read(path.to_str().unwrap()).headings().any(|found| anchor(found) == wanted)
            };
            if !paths::root().join(&path).exists() || !(wanted.is_empty() || has_anchor()) {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert!(broken.is_empty(), "these lead nowhere: {broken:#?}");
}

#[test]
fn every_job_and_example_that_is_named_exists() {
    let help = process::output(process::cargo().args(["xtask", "--help"])).unwrap();
    let mut unknown = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(paths::root().join(&page.path)).unwrap();
        let jobs =
            words_after(&text, "cargo xtask ").filter(|job| !help.contains(&format!("\n  {job} ")));
        let examples =
            words_after(&text, "cargo xtask run ").filter(|name| examples::find(name).is_err());
        unknown.extend(jobs.chain(examples).map(|name| format!("{}: {name}", page.path)));
    }
    assert!(unknown.is_empty(), "these do not exist: {unknown:#?}");
}

/// `tests/snippets/Cargo.toml` says how to add one.
#[test]
fn every_rust_block_compiles() {
    let (pages, folder) = (pages(), paths::target().join("snippets"));
    let mut unplaced = Vec::new();
    for page in &pages {
        unplaced.extend(page.blocks_in("rust").map(|block| (&page.path, block)));
    }
    fs::create_dir_all(&folder).unwrap();
    for path in files_in("tests/snippets", ".rs") {
        let copy = |from: &str, to| fs::copy(paths::root().join(from), folder.join(to));
        let is_on_a_hal = copy(&path.replace(".rs", ".toml"), "Cargo.toml").is_ok();
        if is_on_a_hal {
            copy("tests/chips/Cargo.lock", "Cargo.lock").unwrap();
        } else {
            copy("tests/snippets/Cargo.toml", "Cargo.toml").unwrap();
            share_builds(&folder);
        }
        let scaffold = fs::read_to_string(paths::root().join(&path)).unwrap();
        let filled = scaffold.lines().map(|line| {
            let mark = line.trim().strip_prefix("// ").and_then(|mark| mark.split_once(": "));
            let Some((page, text)) = mark.filter(|(page, _)| page.ends_with(".md")) else {
                return line;
            };
            let found = unplaced.iter().position(|(on, block)| *on == page && block.contains(text));
            unplaced.remove(found.unwrap_or_else(|| panic!("{path}: no block for {line}"))).1
        });
        fs::write(folder.join("lib.rs"), Vec::from_iter(filled).join("\n")).unwrap();

        // Not `check`, which passes over assembly and constant assertions.
        let target = words_after(&scaffold, "//! ").next().unwrap();
        let mut cargo = setup::cross_cargo("build", target).unwrap();
        let (settings, built) = match is_on_a_hal {
            true => (paths::root().join("tests/chips"), "chips"),
            false => (paths::firmware(), "firmware"),
        };
        cargo.current_dir(settings).env("CARGO_TARGET_DIR", paths::target().join(built));
        cargo.args(["--release", "--manifest-path"]).arg(folder.join("Cargo.toml"));
        process::output(&mut cargo).unwrap_or_else(|error| panic!("{path}: {error}"));
    }
    assert!(unplaced.is_empty(), "these have no place in tests/snippets: {unplaced:#?}");
}

#[test]
fn every_toml_block_is_a_budget_that_can_be_judged() {
    // Two runs in one file, to have both spans and tasks.
    let (spans, tasks) = (Recording::of(HEALTHY), Recording::of("embassy"));
    let both = [&spans, &tasks].map(|recording| fs::read(&recording.capture).unwrap()).concat();
    fs::write(&spans.capture, both).unwrap();
    let check = format!(
        "check capture.trace --elf firmware.elf --elf {} --budget budget.toml",
        tasks.elf.display()
    );
    for page in pages() {
        for budget in page.blocks_in("toml") {
            fs::write(spans.folder.path().join("budget.toml"), budget).unwrap();
            let (code, stdout, stderr) = tracehost(spans.folder.path(), &check);
            assert!(code <= 1, "{}:\n{budget}{stdout}{stderr}", page.path);
        }
    }
}

#[test]
fn every_command_runs() {
    for page in pages() {
        // The tests in `tests/systems` run those that need a real boot.
        let blocks_in = |language| page.blocks.iter().filter(move |own| own.language == language);
        for (block, (line, shown)) in blocks_in("console").zip(page.transcripts()) {
            if !reads_a_boot_log(line) {
                assert_prints(&run(line, example_of(&page, block)), shown);
            }
        }
        for block in blocks_in("sh") {
            let mut folder = paths::root().to_owned();
            for line in block.text.lines().map(|line| line.split(" #").next().unwrap().trim()) {
                match Vec::from_iter(line.split(' '))[..] {
                    ["tracehost", ..] => _ = run(line, example_of(&page, block)),
                    ["cd", into] => folder.push(into),
                    ["cargo", "build", ..] => build(line, &folder),
                    // Another test looks for the job.
                    ["cargo", "xtask", ..] => {}
                    _ => assert!(NOT_RUN.contains(&line), "{}: nothing runs `{line}`", page.path),
                }
            }
        }
    }
}

#[test]
fn every_example_in_the_help_runs() {
    for name in command_names().into_iter().chain([String::new()]) {
        let help = tracehost(paths::root(), &format!("{name} --help")).1;
        let (_, lines) = help.split_once("Examples:\n").expect(&help);
        for line in lines.lines().take_while(|line| !line.is_empty()) {
            run(line.trim(), HEALTHY);
        }
    }
}

fn build(line: &str, folder: &Path) {
    let target = words_after(line, "--target ").next().unwrap();
    let mut cargo = process::cargo();
    cargo.args(line.split(' ').skip(1)).envs(setup::cross_environment(target).unwrap());
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", paths::target().join("firmware"));
    process::output(&mut cargo).unwrap();
}

/// The file that the docs call `name`, on a page about `example`.
fn file(name: &str, example: &str) -> Option<Vec<u8>> {
    let (stem, extension) = name.split_once('.')?;
    let example = match stem {
        "recording" => return Some(crate::systemview::recording(&[&[4, 7], &[17]])),
        "capture" | "firmware" | "first-stage" | "sh" | "cc" | "good" | "run" => example,
        "old" => HEALTHY,
        "new" => "missed-deadline-slower",
        "arm" => "live",
        "riscv" => "riscv64-smp",
        "budget" => {
            return fs::read(paths::firmware().join("missed-deadline/budget.toml")).ok();
        }
        "kineto" => return Some(gzip(KINETO.as_bytes())),
        "profile_log_device" => return Some(TT_METAL.into()),
        _ => return None,
    };
    let recording = Recording::of(example);
    match extension {
        "elf" if recording.elf.with_file_name(name).exists() => {
            fs::read(recording.elf.with_file_name(name)).ok()
        }
        "elf" => fs::read(&recording.elf).ok(),
        "trace" => fs::read(&recording.capture).ok(),
        _ => None,
    }
}

/// Runs a `tracehost` line in a folder with the files that it reads, and returns what it printed.
fn run(line: &str, example: &str) -> String {
    let folder = TempDir::new().unwrap();
    let words = line.strip_prefix("tracehost ").expect(line).split_whitespace();
    let words = words.take_while(|word| !["|", ">"].contains(word));
    let (mut arguments, mut output, mut absent) = (Vec::new(), None, None);
    for word in words.map(|word| word.trim_matches('\'')) {
        // No line may reach a device that happens to be attached, or a server of someone else's.
        let parameters = word.find('?').map_or("", |start| &word[start..]);
        let replaced = match word.split_once(':') {
            Some(("serial", _)) => {
                absent = Some("there is no such port");
                format!("serial:./absent{parameters}")
            }
            Some(("probe", _)) => {
                absent = Some("no such probe is attached");
                format!("probe://0000:0000:absent{parameters}")
            }
            Some(("tcp", _)) => serve(file("capture.trace", example).unwrap()),
            Some(_) => panic!("{line}: nothing stands in for {word}"),
            None => word.into(),
        };
        if arguments.last().is_some_and(|last| last == "-o") {
            output = Some(folder.path().join(word));
        } else if word == "channel0_0" {
            fs::write(folder.path().join(word), zephyr::stream(16, 3)).unwrap();
            fs::write(folder.path().join("metadata"), zephyr::metadata(16)).unwrap();
        } else if let Some(contents) = file(word, example) {
            fs::write(folder.path().join(word), contents).unwrap();
        }
        arguments.push(replaced);
    }
    if arguments[0] == "run" {
        absent = Some("no such probe is attached");
        arguments.push("--probe=0000:0000:absent".into());
    } else if arguments[0] == "top" {
        let top = Top::start(folder.path(), &arguments[1..].join(" "));
        return top.sees(|screen| screen.contains(absent.unwrap_or("control")));
    }

    let (code, stdout, stderr) = finish(command(folder.path(), "").args(&arguments));
    let is_right = match (absent, &*arguments[0]) {
        (Some(reason), _) => code == 2 && stderr.contains(reason),
        // The new capture is the slower.
        (None, name) => {
            code == i32::from(name == "diff")
                && !stderr.contains("matches nothing")
                && output.is_none_or(|path| path.exists())
        }
    };
    assert!(is_right, "{line}: exit {code}\n{stdout}{stderr}");
    stdout
}

const KINETO: &str =
    r#"{"traceEvents":[{"ph":"X","cat":"kernel","name":"add","pid":0,"tid":7,"ts":1,"dur":2}]}"#;
const TT_METAL: &str = "ARCH: blackhole, CHIP_FREQ[MHz]: 800
PCIe slot, core_x, core_y, RISC processor type, time[cycles since reset], zone name, type
0,1,2,NCRISC,100,read,ZONE_START
0,1,2,NCRISC,900,read,ZONE_END
";

/// The URI of a server that sends `capture` once.
fn serve(capture: Vec<u8>) -> String {
    let (listener, address) = server();
    std::thread::spawn(move || listener.accept()?.0.write_all(&capture));
    format!("tcp://{address}")
}
