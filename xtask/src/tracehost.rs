//! Builds and runs this checkout's `tracehost`.

use crate::examples::Traced;
use crate::{paths, process};
use anyhow::Result;
use std::process::Command;

/// The program, built for release.
pub struct Tracehost(());

impl Tracehost {
    /// Builds it if it is out of date.
    pub fn build() -> Result<Self> {
        process::run(process::cargo().args(["build", "--release", "--package", "tracehost"]))
            .map(Self)
    }

    /// The program with no arguments.
    pub fn command(&self) -> Command {
        Command::new(paths::target().join("release/tracehost"))
    }

    /// `tracehost decode` of a run.
    pub fn decode(&self, traced: &Traced) -> Command {
        let mut decode = self.command();
        decode.arg("decode").arg(&traced.capture).arg("--elf").arg(&traced.elf);
        decode
    }
}
