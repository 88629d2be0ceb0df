//! Runs other programs and turns their failures into errors.

use anyhow::{Context, Result, bail, ensure};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

/// The cargo that started us, without the variables that would leak our build into the next.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    for (name, _) in env::vars_os() {
        let name = name.to_string_lossy();
        let inherited = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_TARGET_DIR", "RUSTFLAGS"];
        if inherited.iter().any(|prefix| name.starts_with(prefix)) {
            cargo.env_remove(&*name);
        }
    }
    cargo.current_dir(crate::paths::root());
    cargo
}

/// What cargo says of one package of this workspace.
pub(crate) fn manifest(package: &str) -> Result<serde_json::Value> {
    let json = output(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
    let metadata: serde_json::Value = serde_json::from_str(&json)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let found = packages.find(|own| own["name"] == package);
    found.cloned().with_context(|| format!("cargo does not list {package}"))
}

/// Runs `command` on our terminal.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| cannot_start(command))?;
    ensure!(status.success(), "`{}` failed ({status})", spelled(command));
    Ok(())
}

/// Runs `command`, and shows what it printed only if it fails. Steps that run side by side use this,
/// so that their lines do not mix.
pub(crate) fn quietly(command: &mut Command) -> Result<()> {
    let result = command.output().with_context(|| cannot_start(command))?;
    ensure!(
        result.status.success(),
        "`{}` failed ({}):\n{}{}",
        spelled(command),
        result.status,
        String::from_utf8_lossy(&result.stdout),
        String::from_utf8_lossy(&result.stderr)
    );
    Ok(())
}

/// Runs `command` quietly and returns what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let result = command.output().with_context(|| cannot_start(command))?;
    let complaint = String::from_utf8_lossy(&result.stderr);
    ensure!(
        result.status.success(),
        "`{}` failed ({}):\n{complaint}",
        spelled(command),
        result.status
    );
    Ok(String::from_utf8_lossy(&result.stdout).into_owned())
}

fn spelled(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start `{}`", spelled(command))
}

/// A child process that is killed when this value is dropped.
pub struct Running(Child);

impl Running {
    /// Starts `command` with no input.
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let child = command.stdin(Stdio::null()).spawn();
        Ok(Self(child.with_context(|| cannot_start(command))?))
    }

    /// The process itself.
    pub fn child(&mut self) -> &mut Child {
        &mut self.0
    }

    /// Waits for the process to end, but no longer than `limit`.
    pub fn wait(&mut self, limit: Duration) -> Result<ExitStatus> {
        let started = Instant::now();
        while started.elapsed() < limit {
            if let Some(status) = self.0.try_wait()? {
                return Ok(status);
            }
            thread::sleep(Duration::from_millis(5));
        }
        bail!("still running after {limit:?}")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if the process has gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
