//! Programs from the system's package manager.

use crate::process;
use anyhow::{Context, Result, bail, ensure};
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::Command;

/// A program or file that a job needs, and the packages that provide it.
#[derive(Clone, Copy, PartialEq)]
pub struct Tool {
    /// A program on `PATH`, or an absolute path.
    probe: &'static str,
    /// Package names for each of `MANAGERS`; empty where none is known.
    packages: [&'static str; 4],
}

const MANAGERS: [&str; 4] = [
    "apt-get install -y --no-install-recommends",
    "dnf install -y",
    "pacman -S --noconfirm --needed",
    "brew install",
];

#[allow(missing_docs, reason = "each names the program that it stands for")]
impl Tool {
    pub const QEMU_ARM: Self = Self::new(
        "qemu-system-arm",
        ["qemu-system-arm", "qemu-system-arm", "qemu-system-arm", "qemu"],
    );
    pub const QEMU_RISCV: Self = Self::new(
        "qemu-system-riscv64",
        ["qemu-system-misc qemu-system-data", "qemu-system-riscv", "qemu-system-riscv", "qemu"],
    );
    pub const ARM_GCC: Self = Self::new(
        "arm-none-eabi-gcc",
        [
            "gcc-arm-none-eabi libnewlib-arm-none-eabi",
            "arm-none-eabi-gcc-cs arm-none-eabi-newlib",
            "arm-none-eabi-gcc arm-none-eabi-newlib",
            "gcc-arm-embedded",
        ],
    );
    pub const RISCV_GCC: Self = Self::debian(
        "riscv64-unknown-elf-gcc",
        "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf",
    );
    pub const RISCV_LINUX_GCC: Self =
        Self::debian("riscv64-linux-gnu-gcc", "gcc-riscv64-linux-gnu libc6-dev-riscv64-cross");
    pub const BABELTRACE: Self = Self::debian("babeltrace2", "babeltrace2");
    pub const OPENOCD: Self = Self::new("openocd", ["openocd", "openocd", "openocd", "open-ocd"]);
    pub const CHROMIUM: Self = Self::new("chromium", ["chromium", "chromium", "chromium", ""]);
    pub const CMAKE: Self = Self::new("cmake", ["cmake"; 4]);
    pub const CPPCHECK: Self = Self::new("cppcheck", ["cppcheck"; 4]);
    pub const MAKE: Self = Self::new("make", ["make"; 4]);
    pub const GDB: Self = Self::debian("gdb-multiarch", "gdb-multiarch");
    pub const HEXDUMP: Self =
        Self::new("hexdump", ["bsdextrautils", "util-linux", "util-linux", ""]);
    pub const XXD: Self = Self::new("xxd", ["xxd", "xxd", "tinyxxd", ""]);
    pub const NPM: Self = Self::new("npm", ["nodejs npm", "nodejs npm", "nodejs npm", "node"]);
    pub const PIP: Self = Self::new("pip3", ["python3-pip", "python3-pip", "python-pip", "python"]);

    const fn new(probe: &'static str, packages: [&'static str; 4]) -> Self {
        Self { probe, packages }
    }

    pub const fn debian(probe: &'static str, packages: &'static str) -> Self {
        Self::new(probe, [packages, "", "", ""])
    }

    fn is_present(&self) -> bool {
        let path = Path::new(self.probe);
        if path.is_absolute() { path.exists() } else { which::which(path).is_ok() }
    }
}

/// Installs those of `tools` that are missing, asking first when there is a terminal.
pub fn require(tools: &[Tool]) -> Result<()> {
    if tools.iter().all(Tool::is_present) {
        return Ok(());
    }
    let _lock = super::lock("packages")?;
    let missing: Vec<_> = tools.iter().filter(|tool| !tool.is_present()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.iter().map(|tool| tool.probe).collect::<Vec<_>>().join(", ");
    eprintln!("missing: {names}");
    let Some(script) = install_script(&missing) else {
        bail!("no known package provides all of these here: {names}. Install them, then try again");
    };
    let advice = || format!("{names} must be installed first. Run:\n    {script}");
    ensure!(confirmed(&script)?, advice());
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).env("DEBIAN_FRONTEND", "noninteractive").stdout(io::stderr());
    process::run(&mut shell).with_context(advice)?;
    ensure!(missing.iter().all(|tool| tool.is_present()), advice());
    Ok(())
}

fn install_script(missing: &[&Tool]) -> Option<String> {
    let program = |manager: &'static str| manager.split(' ').next().unwrap_or(manager);
    let index = MANAGERS.iter().position(|manager| which::which(program(manager)).is_ok())?;
    let packages: Vec<_> = missing.iter().map(|tool| tool.packages[index]).collect();
    if packages.contains(&"") {
        return None;
    }
    let manager = MANAGERS[index];
    let is_root = process::output(Command::new("id").arg("-u")).is_ok_and(|id| id.trim() == "0");
    let sudo = if is_root || program(manager) == "brew" { "" } else { "sudo " };
    let install = format!("{sudo}{manager} {}", packages.join(" "));
    Some(match program(manager) {
        "apt-get" => format!("{sudo}apt-get update && {install}"),
        _ => install,
    })
}

fn confirmed(script: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        eprintln!("running: {script}");
        return Ok(true);
    }
    eprint!("Run `{script}`? [Y/n] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim(), "" | "y" | "Y" | "yes"))
}
