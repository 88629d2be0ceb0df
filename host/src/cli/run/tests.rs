//! Runs the tests of `embedded-test` for `cargo test`. The firmware is started once for each test, and asks by
//! semihosting which one to run.

use super::runner::Runner;
use crate::cli::{VIOLATED, say};
use crate::error::{Error, Result, fail};
use crate::input::arrivals;
use crate::input::launch::Ending;
use crate::trace::bytes::little_endian;
use libtest_mimic::{FormatSetting, Trial};
use object::{Object, ObjectSection, ObjectSymbol};
use std::fs;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// The time limit for a test that has none of its own. It is the same as in probe-rs.
const DEFAULT_SECONDS: u64 = 60;

/// libtest's arguments.
#[derive(clap::Args)]
#[command(next_help_heading = "Tests")]
pub(super) struct Choice {
    /// Run only the tests whose names have this in them
    #[arg(value_name = "FILTER")]
    filter: Option<String>,
    /// Match whole names
    #[arg(long)]
    exact: bool,
    /// Leave out the tests whose names have this in them; may be repeated
    #[arg(long, alias = "skip", value_name = "FILTER")]
    skip_test: Vec<String>,
    /// Run only the ignored tests
    #[arg(long)]
    ignored: bool,
    /// Run the ignored tests too
    #[arg(long)]
    include_ignored: bool,
    /// List the tests, and run none
    #[arg(long)]
    list: bool,
    /// How to print the results
    #[arg(long)]
    format: Option<FormatSetting>,
}

impl Choice {
    pub(super) fn is_given(&self) -> bool {
        let has_filter = self.filter.is_some() || !self.skip_test.is_empty();
        has_filter
            || self.exact
            || self.ignored
            || self.include_ignored
            || self.list
            || self.format.is_some()
    }
}

/// One test. `embedded-test` stores these fields as JSON in the name of the test's symbol.
#[derive(serde::Deserialize)]
pub(super) struct Test {
    name: String,
    ignored: bool,
    should_panic: bool,
    timeout: Option<u64>,
    #[serde(skip)]
    address: u64,
}

/// `None` if the firmware has no `embedded-test`.
pub(super) fn list(runner: &Runner) -> Result<Option<Vec<Test>>> {
    let Ok(file) = object::File::parse(runner.elf.contents()) else { return Ok(None) };
    let Some((section, version)) =
        file.section_by_name(".embedded_test").zip(file.symbol_by_name("EMBEDDED_TEST_VERSION"))
    else {
        return Ok(None);
    };
    let data =
        |symbol: &object::Symbol| section.data_range(symbol.address(), symbol.size()).ok()?;
    if data(&version).map(little_endian) != Some(1) {
        fail!(
            "{}: tracehost runs the tests of embedded-test 0.7. Use that version",
            runner.launch.firmware.display()
        );
    }
    let read = |symbol: object::Symbol| {
        let test: Test = serde_json::from_str(symbol.name().ok()?).ok()?;
        // The symbol's data is three words: the test function's address, and the address and length of its module's
        // path.
        let word = if file.is_64() { 8 } else { 4 };
        let words = data(&symbol).filter(|bytes| bytes.len() == 3 * word)?;
        let [address, path, length] =
            [0, 1, 2].map(|index| little_endian(&words[index * word..][..word]));
        let path = file.sections().find_map(|own| own.data_range(path, length).ok()?)?;
        let name = format!("{}::{}", String::from_utf8_lossy(path), test.name);
        Some(Test { name: name.split_once("::")?.1.into(), address, ..test })
    };
    let own = file.symbols().filter(|symbol| symbol.section_index() == Some(section.index()));
    Ok(Some(own.filter_map(read).collect()))
}

/// What the tests share.
struct Suite {
    runner: Runner,
    /// An error that keeps the remaining tests from running, such as a lost probe.
    obstacle: Option<Error>,
}

pub(super) fn run(runner: Runner, tests: Vec<Test>, choice: Choice) -> Result<u8> {
    let suite = Arc::new(Mutex::new(Suite { runner, obstacle: None }));
    let trial = |test: Test| {
        let (suite, name, is_ignored) = (suite.clone(), test.name.clone(), test.ignored);
        let run = move || {
            let mut suite = suite.lock().unwrap_or_else(PoisonError::into_inner);
            if suite.obstacle.is_none() {
                match run_one(&mut suite.runner, &test) {
                    Ok(failure) => return failure.map_or(Ok(()), |reason| Err(reason.into())),
                    Err(error) => suite.obstacle = Some(error),
                }
            }
            Err("it could not be run".into())
        };
        Trial::test(name, run).with_ignored_flag(is_ignored)
    };
    let arguments = libtest_mimic::Arguments {
        test_threads: Some(1),
        filter: choice.filter,
        exact: choice.exact,
        skip: choice.skip_test,
        ignored: choice.ignored,
        include_ignored: choice.include_ignored,
        list: choice.list,
        format: choice.format,
        ..Default::default()
    };
    let conclusion = libtest_mimic::run(&arguments, tests.into_iter().map(trial).collect());
    let obstacle = suite.lock().unwrap_or_else(PoisonError::into_inner).obstacle.take();
    obstacle.map_or(Ok(if conclusion.has_failed() { VIOLATED } else { 0 }), Err)
}

/// Runs one test, and returns why it failed, if it did. The trace and the report are kept only for a failed test.
fn run_one(runner: &mut Runner, test: &Test) -> Result<Option<String>> {
    let is_plain = |letter: char| letter.is_alphanumeric() || letter == '_';
    let stem = test.name.split("::").map(|part| part.replace(|letter| !is_plain(letter), "_"));
    let stem = stem.collect::<Vec<_>>().join(".");
    let [trace, report] = ["trace", "html"]
        .map(|ending| runner.launch.firmware.with_extension(format!("{stem}.{ending}")));

    let limit = Duration::from_secs(test.timeout.unwrap_or(DEFAULT_SECONDS));
    runner.duration = Some(limit);
    runner.launch.command_line = Some(format!("run_addr {}", test.address));
    let outcome = runner.capture(&trace, || ())?;
    runner.launch.is_flashed = true;
    let failure = match outcome.ending? {
        None if outcome.was_interrupted => fail!("interrupted, so not every test has run"),
        None => Some(format!("it has not ended after {limit:?}")),
        Some(Ending::Exit) => test.should_panic.then(|| "it should panic, but passed".into()),
        Some(Ending::FailedExit(_)) => {
            (!test.should_panic).then(|| "it panicked, or returned an error".into())
        }
        Some(Ending::Stopped(reason)) => Some(reason),
    };
    let Some(reason) = failure.as_ref().filter(|_| outcome.has_trace) else {
        for stale in [arrivals::path_beside(&trace), trace, report] {
            let _ = fs::remove_file(stale);
        }
        return Ok(failure);
    };
    // A failure to write the report is only a warning, so that the other tests still run.
    if let Err(error) =
        runner.open_report(&report, &trace).and_then(|own| runner.write_report(&trace, own))
    {
        say("warning", &error.to_string());
        return Ok(Some(format!("{reason}. Its trace is {}", trace.display())));
    }
    Ok(Some(format!(
        "{reason}. Its trace is {}, and its report {}",
        trace.display(),
        report.display()
    )))
}
