//! Runs a test in a process of its own, since it changes what all of a program's threads share.

use std::process::Command;

const MARK: &str = "TRACECORE_TEST_IS_ALONE";

/// Starts the test program again with only the calling test, which then runs `test`.
pub fn in_own_process(test: impl FnOnce()) {
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    let thread = std::thread::current();
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", thread.name().unwrap()]).env(MARK, "1");
    let output = again.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}
