//! Programs from the system's package manager.

use crate::process;
use anyhow::{Context, Result, bail, ensure};
use std::fs;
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
    /// For a C compiler, the flag with which it links a program against its C library.
    c_library: Option<&'static str>,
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
    )
    .with_c_library("--specs=nosys.specs");
    pub const RISCV_GCC: Self = Self::debian(
        "riscv64-unknown-elf-gcc",
        "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf",
    )
    .with_c_library("--specs=picolibc.specs");
    pub const RISCV_LINUX_GCC: Self =
        Self::debian("riscv64-linux-gnu-gcc", "gcc-riscv64-linux-gnu libc6-dev-riscv64-cross")
            .with_c_library("-static");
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
    pub const VERILATOR: Self = Self::new("verilator", ["verilator"; 4]);
    pub const NPM: Self = Self::new("npm", ["nodejs npm", "nodejs npm", "nodejs npm", "node"]);
    pub const PIP: Self = Self::new("pip3", ["python3-pip", "python3-pip", "python-pip", "python"]);

    const fn new(probe: &'static str, packages: [&'static str; 4]) -> Self {
        Self { probe, packages, c_library: None }
    }

    pub const fn debian(probe: &'static str, packages: &'static str) -> Self {
        Self::new(probe, [packages, "", "", ""])
    }

    /// Package managers install a cross compiler without its C library unless they are asked for
    /// both, so to find the compiler is not enough.
    const fn with_c_library(self, flag: &'static str) -> Self {
        Self { c_library: Some(flag), ..self }
    }

    fn is_present(&self) -> bool {
        self.is_found() && self.c_library.is_none_or(|flag| self.link_a_program(flag).is_ok())
    }

    fn is_found(&self) -> bool {
        let path = Path::new(self.probe);
        if path.is_absolute() { path.exists() } else { which::which(path).is_ok() }
    }

    /// This needs both the library's headers and its archive, which can be separate packages.
    fn link_a_program(&self, flag: &str) -> Result<()> {
        const PROGRAM: &str =
            "#include <string.h>\nint main(int count, char **words) { return strlen(*words); }\n";
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("main.c"), PROGRAM)?;
        process::quietly(Command::new(self.probe).current_dir(&folder).args([flag, "main.c"]))
    }

    /// What to call the part that is missing.
    fn missing_part(&self) -> String {
        if self.is_found() { format!("the C library of {}", self.probe) } else { self.probe.into() }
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
    let names = missing.iter().map(|tool| tool.missing_part()).collect::<Vec<_>>().join(", ");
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::env;
    use std::os::unix::fs::{PermissionsExt, symlink};

    const COMPILERS: [Tool; 3] = [Tool::ARM_GCC, Tool::RISCV_GCC, Tool::RISCV_LINUX_GCC];

    #[test]
    fn a_real_compiler_counts_only_with_its_headers_and_its_archive() {
        require(&COMPILERS).unwrap();
        for compiler in COMPILERS {
            // These flags hide the headers and the archive, as if they were not installed.
            for flag in ["-nostdinc", "-nostdlib"] {
                assert!(!compiler.with_c_library(flag).is_present(), "{} {flag}", compiler.probe);
            }
        }
    }

    /// The test runs itself again, with nothing on `PATH` but a shell and mocks.
    #[test]
    fn the_c_library_of_a_compiler_that_is_on_the_path_is_installed_once() {
        const INSIDE: &str = "XTASK_TEST_HAS_MOCKS";
        if env::var_os(INSIDE).is_some() {
            return (0..2).for_each(|_| require(&COMPILERS).unwrap());
        }
        let folder = tempfile::tempdir().unwrap();
        let mock = |name: &str, script: &str| {
            let path = folder.path().join(name);
            fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        };
        symlink("/bin/sh", folder.path().join("sh")).unwrap();
        mock("id", "echo 0");
        mock("apt-get", r#"test "$1" = update || echo "$@" >> "$PATH/installed""#);
        COMPILERS.iter().for_each(|tool| mock(tool.probe, r#"test -e "$PATH/installed""#));

        let mut again = Command::new(env::current_exe().unwrap());
        again.args(["--nocapture", "--exact", std::thread::current().name().unwrap()]);
        again.env(INSIDE, "1").env("PATH", folder.path()).env("XDG_CACHE_HOME", folder.path());
        let output = again.output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{said}");
        assert!(said.contains("missing: the C library of arm-none-eabi-gcc"), "{said}");

        let installed = fs::read_to_string(folder.path().join("installed")).unwrap();
        assert_eq!(installed.lines().count(), 1, "{installed}");
        for library in ["libnewlib-arm-none-eabi", "picolibc-riscv64", "libc6-dev-riscv64-cross"] {
            assert!(installed.contains(library), "{installed}");
        }
    }
}
