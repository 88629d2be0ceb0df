//! Builds and runs this checkout's `tracehost`.

use crate::examples::Traced;
use crate::{paths, process};
use anyhow::Result;
use std::path::PathBuf;
use std::process::Command;

/// A build of the program.
pub struct Tracehost(pub PathBuf);

impl Tracehost {
    /// Builds it for release, in a folder of its own so that it replaces no full build.
    /// It has no probe-rs, which takes longer to compile than all the rest.
    pub fn build() -> Result<Self> {
        let folder = paths::target().join("no-probe");
        let mut cargo = process::cargo();
        cargo.args(["build", "--release", "--package", "tracehost", "--no-default-features"]);
        process::run(cargo.env("CARGO_TARGET_DIR", &folder))?;
        Ok(Self(folder.join("release/tracehost")))
    }

    /// The program with no arguments.
    pub fn command(&self) -> Command {
        Command::new(&self.0)
    }

    /// `tracehost decode` of a run.
    pub fn decode(&self, traced: &Traced) -> Command {
        let mut decode = self.command();
        decode.arg("decode").arg(&traced.capture).arg("--elf").arg(&traced.elf);
        decode
    }
}
