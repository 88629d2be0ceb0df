//! Runs the `tracehost` program that cargo built for the tests.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Cargo puts a test program in the folder `deps`, and the package's own programs beside that folder.
fn program() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    test.parent().unwrap().with_file_name("tracehost-under-test")
}

/// `tracehost` with the words of `arguments`, in `folder`.
pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(program());
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// The exit code, stdout and stderr.
pub fn finish(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (output.status.code().unwrap(), text(&output.stdout), text(&output.stderr))
}

/// Runs `tracehost` to its end, and returns the exit code, stdout and stderr.
pub fn tracehost(folder: &Path, arguments: &str) -> (i32, String, String) {
    finish(&mut command(folder, arguments))
}
