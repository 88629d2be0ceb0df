//! The emulated boards.

use crate::process::Running;
use crate::setup::{self, Tool};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// No emulator runs for longer.
pub const TIME_LIMIT: Duration = Duration::from_secs(180);

/// A QEMU machine and the Rust target that runs on it.
#[derive(Clone, Copy, PartialEq)]
pub struct Board {
    /// The Rust target.
    pub target: &'static str,
    /// The emulator.
    pub qemu: Tool,
    program: &'static str,
    arguments: &'static str,
}

impl Board {
    /// A Cortex-M4.
    pub const MPS2: Self = Self {
        target: "thumbv7em-none-eabi",
        qemu: Tool::QEMU_ARM,
        program: "qemu-system-arm",
        arguments: "-M mps2-an386",
    };

    /// QEMU, ready to run `elf` and to exit when it does. The caller connects the serial port.
    pub fn emulator(&self, elf: &Path) -> Result<Command> {
        setup::require(&[self.qemu])?;
        let mut qemu = Command::new(self.program);
        qemu.args(self.arguments.split(' '));
        qemu.args(["-display", "none", "-monitor", "none", "-nic", "none"]);
        qemu.args(["-semihosting-config", "enable=on,target=native", "-kernel"]).arg(elf);
        Ok(qemu)
    }
}

/// Runs `qemu` to its end, with its serial port saved in `capture`.
pub fn capture(mut qemu: Command, capture: &Path) -> Result<()> {
    // QEMU complains of devices that the examples do not use, so this shows only on a failure.
    let log = tempfile::NamedTempFile::new()?;
    qemu.arg("-serial").arg(format!("file:{}", capture.display())).stderr(log.reopen()?);
    let status =
        Running::spawn(&mut qemu)?.wait(TIME_LIMIT).context("the firmware did not finish")?;
    ensure!(
        status.success(),
        "the firmware failed ({status}):\n{}",
        std::fs::read_to_string(log.path())?
    );
    Ok(())
}
