//! Runs firmware, fixtures and the real Perfetto.

use crate::decoding::{decode, parse_lines};
use serde_json::Value;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use tempfile::TempDir;
use tracehost::{Elf, Format, Options, Summary};
use xtask::examples::{self, Example};
use xtask::{paths, process, setup};

/// A capture and its ELF, in a folder that goes with this value.
pub struct Recording {
    /// Holds the two files.
    pub folder: TempDir,
    /// The capture's path.
    pub capture: PathBuf,
    /// The program's path.
    pub elf: PathBuf,
}

impl Recording {
    /// Names the files, which do not exist yet.
    pub fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            capture: folder.path().join("capture.trace"),
            elf: folder.path().join("firmware.elf"),
            folder,
        }
    }

    /// A run of the example `name` in QEMU. Many tests look at the same example, so it is built and
    /// run once, and each caller gets its own copy of the files.
    pub fn of(name: &str) -> Self {
        type Files = Vec<(OsString, Vec<u8>)>;
        static RUNS: [OnceLock<Files>; examples::ALL.len()] =
            [const { OnceLock::new() }; examples::ALL.len()];

        let index = examples::ALL.iter().position(|example| example.name == name).expect(name);
        let files = RUNS[index].get_or_init(|| {
            let run = Self::of_example(examples::ALL[index]);
            let entries = fs::read_dir(&run.folder).unwrap().map(Result::unwrap);
            let files = entries.filter(|entry| entry.path().is_file());
            files.map(|file| (file.file_name(), fs::read(file.path()).unwrap())).collect()
        });
        let copy = Self::empty();
        for (file, contents) in files {
            fs::write(copy.folder.path().join(file), contents).unwrap();
        }
        copy
    }

    /// Builds `example` and runs it afresh in QEMU.
    pub fn of_example(example: Example) -> Self {
        let recording = Self::empty();
        example.run_in(recording.folder.path()).unwrap();
        recording
    }

    /// Builds a program of `tests/fixtures` with `cargo rustc` and these arguments.
    pub fn build_fixture(arguments: &[&str]) -> Self {
        let recording = Self::empty();
        let mut cargo = process::cargo();
        cargo
            .current_dir(paths::fixtures())
            .env("CARGO_TARGET_DIR", paths::target().join("fixtures"));
        cargo.args(["rustc", "--locked", "--quiet", examples::MESSAGES]).args(arguments);
        examples::build_and_copy(&mut cargo, &recording.elf).unwrap();
        recording
    }

    /// Builds a fixture, and runs it with the capture's path as its argument.
    pub fn of_fixture(arguments: &[&str]) -> Self {
        let recording = Self::build_fixture(arguments);
        process::run(Command::new(&recording.elf).arg(&recording.capture)).unwrap();
        recording
    }

    /// Options with the program's names.
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        let others = examples::other_elves(self.folder.path()).into_iter();
        let others = others.map(|name| (self.elf.with_file_name(&name), name));
        for (path, label) in [(self.elf.clone(), "firmware.elf".into())].into_iter().chain(others) {
            options
                .elves
                .extend(fs::read(path).ok().map(|contents| Elf::parse(&label, contents).unwrap()));
        }
        options
    }

    /// The summary, and the output in `format`.
    pub fn decode(&self, format: Format) -> (Summary, Vec<u8>) {
        decode([&fs::read(&self.capture).unwrap()[..]], self.options(), format).unwrap()
    }

    /// The summary and the events.
    pub fn events(&self) -> (Summary, Vec<Value>) {
        let (summary, lines) = self.decode(Format::Jsonl);
        (summary, parse_lines(&lines))
    }
}

/// Loads each trace in the real Perfetto, which must find no error in it, and returns its rows for `query`.
pub fn perfetto_rows(traces: &[&[u8]], query: &str) -> Vec<Value> {
    let folder = TempDir::new().unwrap();
    let mut node = setup::node_tool("node").unwrap();
    node.arg(Path::new("tests/browser/perfetto.js")).arg(setup::perfetto_ui().unwrap()).arg(query);
    for (index, trace) in traces.iter().enumerate() {
        let path = folder.path().join(index.to_string());
        fs::write(&path, trace).unwrap();
        node.arg(path);
    }
    parse_lines(process::output(&mut node).unwrap().as_bytes())
}
