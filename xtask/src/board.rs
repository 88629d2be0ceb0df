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
    pub const MPS2: Self = Self::arm("thumbv7em-none-eabi", "-M mps2-an386");
    /// A Cortex-M0.
    pub const MICROBIT: Self = Self::arm("thumbv6m-none-eabi", "-M microbit");
    /// One hart with no atomics, in machine mode.
    pub const RISCV32: Self = Self {
        target: "riscv32imc-unknown-none-elf",
        program: "qemu-system-riscv32",
        ..Self::RISCV64
    };
    /// One hart in machine mode.
    pub const RISCV64: Self = Self::riscv64("-M virt -bios none");
    /// Four harts in machine mode.
    pub const RISCV64_SMP: Self = Self::riscv64("-M virt -bios none -smp 4");
    /// Two harts under OpenSBI.
    pub const RISCV64_SBI: Self = Self::riscv64("-M virt -smp 2");
    /// Three.
    pub const RISCV64_SBI_3: Self = Self::riscv64("-M virt -smp 3");
    /// Two harts under OpenSBI, and a smaller one.
    pub const SIFIVE_U: Self = Self::riscv64("-M sifive_u -smp 3");
    /// One hart and the smaller one, in machine mode.
    pub const SIFIVE_U_BARE: Self = Self::riscv64("-M sifive_u -smp 2 -bios none");
    /// For a Linux kernel. It has one hart, since QEMU starves a second while it counts instructions.
    pub const RISCV64_LINUX: Self =
        Self { target: "riscv64gc-unknown-linux-gnu", ..Self::riscv64("-M virt -m 256M") };

    const fn arm(target: &'static str, arguments: &'static str) -> Self {
        Self { target, qemu: Tool::QEMU_ARM, program: "qemu-system-arm", arguments }
    }

    const fn riscv64(arguments: &'static str) -> Self {
        Self {
            target: "riscv64gc-unknown-none-elf",
            qemu: Tool::QEMU_RISCV,
            program: "qemu-system-riscv64",
            arguments,
        }
    }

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
