//! Each mistake in setting up fails the build, with an error that says what to do.

use std::fs;
use std::process::Command;
use xtask::{paths, process, setup};

const RECORDER: &str = "recorder! { clock: &CLOCK, bytes: 512 }";

/// What cargo says to these items in the fixture `mistakes`. `None` if they build.
fn errors(items: &str, features: &str) -> Option<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, items).unwrap();
    let mut cargo = process::cargo();
    cargo.current_dir(paths::fixtures()).env("MISTAKE", file.path());
    cargo.env("CARGO_TARGET_DIR", paths::target().join("fixtures"));
    cargo.args(["build", "--locked", "--quiet", "--color=never", "--package", "mistakes"]);
    let output = cargo.args(["--features", "included", "--features", features]).output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into())
}

fn assert_refused(items: &str, advice: &str) {
    let errors = errors(items, "").unwrap_or_else(|| panic!("`{items}` builds"));
    assert!(errors.contains(advice), "`{items}` does not get `{advice}`, but:\n{errors}");
}

#[test]
fn a_program_needs_exactly_one_recorder_unless_tracing_is_off() {
    assert_eq!(errors(RECORDER, ""), None);
    assert_refused("", "tracecore_needs_exactly_one_recorder_macro");
    assert_refused(&RECORDER.repeat(2), "tracecore_needs_exactly_one_recorder_macro");
    assert_eq!(errors("", "tracecore/off"), None);
}

#[test]
fn a_wrong_recorder_says_what_to_write() {
    const ORDER: &str = "The keys come in this order: clock, cores";
    for (keys, advice) in [
        ("clock: &CLOCK, bytes: 1000", "`bytes` must be a power of two"),
        ("clock: &CLOCK, bytes: 256", "`bytes` must be a power of two"),
        ("clock: &CLOCK", ORDER),
        ("clock: &CLOCK, size: 512", ORDER),
        ("bytes: 512, clock: &CLOCK", ORDER),
        ("clock: &CLOCK, bytes: 512, cores: 1", ORDER),
        ("clock: &CLOCK, cores: 2, bytes: 512", "add `core:`"),
        ("clock: &CLOCK, bytes: 512, mode: circular", "write `mode: overwrite`"),
        ("clock: &CLOCK, bytes: 512, memory: noinit", "`memory` is `no_init`"),
        ("clock: 64_000_000, bytes: 512", "give `clock:` one from `tracecore::clock`"),
    ] {
        assert_refused(&format!("recorder! {{ {keys} }}"), advice);
    }
}

#[test]
fn an_impossible_clock_is_refused() {
    for (spec, advice) in [
        ("Rate::ratio(1, 0))", "divider must not be 0"),
        ("Rate::hz(1)).bits(0)", "from 1 to 64 bits"),
        ("Rate::hz(1)).bits(65)", "from 1 to 64 bits"),
        ("Rate::hz(1)).period(1)", "period must be at least 2"),
    ] {
        assert_refused(&format!("const _: ClockSpec = ClockSpec::new(\"\", {spec};"), advice);
    }
}

#[test]
fn a_wrong_tracepoint_says_what_to_write() {
    const PLOT: &str = "give it an integer or a float";
    const OPTIONS: &str = "and no options";
    for (code, advice) in [
        (r#"instant!("a", [1u8]);"#, "`tracecore::Serde(&value)`"),
        (r#"instant!("read {} bytes", x);"#, "put values after it"),
        (r#"instant!("a", x, x = 2u8);"#, "two values are called `x`"),
        (r#"counter!("a", "text");"#, PLOT),
        (r#"counter!("a", Flow::start(1));"#, PLOT),
        (r#"counter!("a", Serde(x));"#, PLOT),
        (r#"const NET: Domain = Domain::new(); instant!(domain: NET, "a");"#, "`static`"),
        (r#"#[instrument(name = "a")] fn f() {}"#, OPTIONS),
        (r#"#[instrument(level = "info")] fn f() {}"#, OPTIONS),
        ("#[instrument(skip(x))] fn f(x: u8) {}", OPTIONS),
        ("#[instrument(fields(y = x))] fn f(x: u8) {}", OPTIONS),
        ("tracecore::measure_overhead!(64);", "with no arguments"),
        ("#[tracecore::trace_rtic(all)] mod app {}", "with no arguments"),
    ] {
        assert_refused(&format!("{RECORDER} fn wrong(x: u8) {{ {code} }}"), advice);
    }
}

#[test]
fn the_c_build_refuses_a_missing_value_and_a_direction_that_is_no_digit() {
    setup::require(&[setup::Tool::CMAKE]).unwrap();
    let (c, script) = (paths::root().join("core/c"), tempfile::NamedTempFile::new().unwrap());
    let call = "tracecore_add_library(x TARGET thumbv7em-none-eabi CLOCK dwt BYTES)";
    fs::write(&script, format!("include(\"{}/tracecore.cmake\")\n{call}\n", c.display())).unwrap();
    let error = process::output(Command::new("cmake").arg("-P").arg(script.path())).unwrap_err();
    assert!(error.to_string().contains("give a value after BYTES"), "{error}");

    let mut cargo = setup::cross_cargo("check", "thumbv7em-none-eabi").unwrap();
    cargo.current_dir(c).env("CARGO_TARGET_DIR", paths::target().join("c")).arg("--locked");
    // The other tests of the C library build it for release, so this reuses their dependencies.
    cargo.arg("--release");
    cargo.envs([("TRACECORE_CLOCK", "function"), ("TRACECORE_COUNTS_DOWN", "false")]);
    let error = process::output(&mut cargo).unwrap_err();
    assert!(error.to_string().contains("Give 0 or 1"), "{error}");
}
