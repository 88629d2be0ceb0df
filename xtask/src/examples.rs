//! The example firmware: how each is built and run.

use crate::board::{self, Board};
use crate::{linux, paths, process, setup};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// One program on one board.
#[derive(Clone, Copy)]
pub struct Example {
    /// What `cargo xtask run` calls it.
    pub name: &'static str,
    /// Its package in `firmware-examples`.
    pub package: &'static str,
    /// The program in that package.
    pub binary: &'static str,
    /// The package's features, with commas between them.
    pub features: &'static str,
    /// Cargo's profile.
    pub profile: &'static str,
    /// A program of the same package that boots first, as `first-stage.elf`.
    pub first_stage: Option<&'static str>,
    /// Programs of the same package that run in user mode, as `NAME.elf`, each with the address at which that file is put.
    pub user_programs: &'static [(&'static str, u32)],
    /// What `mps2::jumper` reads.
    pub jumper: Option<u32>,
    /// Whether it resets itself. Its RAM at that moment is saved as `ram.bin`.
    pub resets: bool,
    /// What builds the folder `package`.
    pub builder: Builder,
    /// What is planted in a driver of U-Boot, and in one of Linux.
    pub delays_ms: [u32; 2],
    /// What QEMU adds to the board.
    pub devices: &'static [&'static str],
    /// Where it runs.
    pub board: Board,
    /// An instruction takes 2^`shift` ns, which makes a run repeatable. `None` runs in real time.
    pub shift: Option<u8>,
}

/// How an example is built.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "each is what its name says")]
pub enum Builder {
    Cargo,
    CMake,
    UBoot,
}

/// Every example.
pub const ALL: &[Example] = &[
    // About 31 million instructions a second, as a small microcontroller has.
    Example { shift: Some(5), ..Example::new("control-loop", Board::MPS2) },
    Example { resets: true, ..crash("crash", "cortex-m", Board::MPS2) },
    Example { resets: true, ..crash("crash-riscv64", "riscv64", Board::RISCV64) },
    Example { resets: true, ..in_c("crash-c", "bare-c", "crash") },
    crash("crash-panic", "panic", Board::MPS2),
    Example { shift: Some(4), ..Example::new("critical-sections", Board::MPS2) },
    Example { name: "defmt-killed", binary: "killed", ..Example::new("defmt-logs", Board::MPS2) },
    Example::new("defmt-logs", Board::MPS2),
    Example { devices: &["tmp105,address=0x48"], ..Example::new("drivers", Board::MPS2) },
    Example { shift: Some(4), ..Example::new("embassy", Board::MPS2) },
    every_record("every-record", "mps2", Board::MPS2),
    every_record("every-record-riscv32", "riscv32", Board::RISCV32),
    every_record("every-record-riscv64", "riscv", Board::RISCV64),
    in_c("freertos", "freertos", "firmware"),
    in_c("freertos-bugs", "freertos-bugs", "bugs"),
    in_c("freertos-mended", "freertos-bugs", "mended"),
    Example::new("known-load", Board::MPS2),
    // It ends by itself only with this setting.
    Example { jumper: Some(3), ..Example::new("live", Board::MPS2) },
    DEADLINE,
    Example { name: "missed-deadline-healthy", features: "healthy", ..DEADLINE },
    Example { name: "missed-deadline-slower", features: "healthy,slower", ..DEADLINE },
    NESTED,
    Example { name: "nested-interrupts-overwrite", features: "overwrite", ..NESTED },
    on_target("cortex-m0", "microbit", Board::MICROBIT),
    Example {
        name: "cortex-m0-tickless",
        ..on_target("cortex-m0", "microbit,tickless", Board::MICROBIT)
    },
    on_target("dwt", "mps2", Board::MPS2),
    on_target("riscv32", "riscv32", Board::RISCV32),
    on_target("systick", "mps2", Board::MPS2),
    named_after_its_framework("riscv-rt", "riscv-rt-example", Board::RISCV64),
    BOOT,
    Example { name: "riscv64-boot-sifive", board: Board::SIFIVE_U, ..BOOT },
    Example::new("riscv64-clock", Board::SIFIVE_U),
    Example {
        board: Board::SIFIVE_U_BARE,
        first_stage: Some("firmware"),
        shift: Some(0),
        ..in_c("riscv64-firmware", "riscv64-firmware", "kernel")
    },
    Example { board: Board::RISCV64, ..in_c("riscv64-freertos", "riscv64-freertos", "firmware") },
    Example {
        shift: Some(2),
        user_programs: &[("sh", 0x8100_0000), ("cc", 0x8120_0000)],
        ..Example::new("riscv64-kernel", Board::RISCV64_SBI_3)
    },
    Example::new("riscv64-linux", Board::RISCV64_LINUX),
    Example::new("riscv64-preempted", Board::RISCV64),
    SMP,
    Example { name: "riscv64-smp-masking", features: "masking", ..SMP },
    Example {
        board: Board::RISCV64,
        first_stage: Some("monitor"),
        shift: Some(0),
        ..in_c("riscv64-stages", "riscv64-stages", "loader")
    },
    U_BOOT,
    Example { name: "riscv64-u-boot-slower", delays_ms: [150, 400], ..U_BOOT },
    Example { shift: Some(4), ..named_after_its_framework("rtic", "rtic-example", Board::MPS2) },
    sampled("sampled", "cortex-m", Board::MPS2),
    sampled("sampled-riscv64", "riscv64", Board::RISCV64),
    in_c("slow-request", "slow-request", "firmware"),
    Example::new("vector-table", Board::MPS2),
];

const BOOT: Example = Example {
    binary: "kernel",
    first_stage: Some("loader"),
    ..Example::new("riscv64-boot", Board::RISCV64_SBI)
};
const U_BOOT: Example = Example {
    builder: Builder::UBoot,
    shift: Some(1),
    ..Example::new("riscv64-u-boot", Board::RISCV64_LINUX)
};
const NESTED: Example = Example::new("nested-interrupts", Board::MPS2);
const DEADLINE: Example =
    Example { shift: Some(3), ..Example::new("missed-deadline", Board::MPS2) };
// QEMU runs harts in parallel only in real time.
const SMP: Example = Example { shift: None, ..Example::new("riscv64-smp", Board::RISCV64_SMP) };

const fn in_c(name: &'static str, package: &'static str, binary: &'static str) -> Example {
    Example {
        package,
        binary,
        builder: Builder::CMake,
        shift: Some(4),
        ..Example::new(name, Board::MPS2)
    }
}

const fn sampled(name: &'static str, binary: &'static str, board: Board) -> Example {
    Example {
        package: "sampled",
        binary,
        features: binary,
        shift: Some(4),
        ..Example::new(name, board)
    }
}

const fn crash(name: &'static str, binary: &'static str, board: Board) -> Example {
    Example {
        package: "crash",
        binary,
        features: binary,
        shift: Some(5),
        ..Example::new(name, board)
    }
}

/// A package cannot have the name of its dependency.
const fn named_after_its_framework(
    name: &'static str,
    package: &'static str,
    board: Board,
) -> Example {
    Example { name, ..Example::new(package, board) }
}

const fn every_record(name: &'static str, features: &'static str, board: Board) -> Example {
    Example { name, features, ..Example::new("every-record", board) }
}

const fn on_target(name: &'static str, features: &'static str, board: Board) -> Example {
    Example { package: "on-target", features, shift: Some(7), ..Example::new(name, board) }
}

/// The file that `first_stage` is copied to.
pub const FIRST_STAGE: &str = "first-stage.elf";

/// The names of the ELF files that a run has left in `folder` beside `firmware.elf`: a first stage's, and user programs'.
pub fn other_elves(folder: &Path) -> Vec<String> {
    let programs = ALL.iter().flat_map(|example| example.user_programs);
    let names = programs.map(|(name, _)| format!("{name}.elf")).chain([FIRST_STAGE.into()]);
    names.filter(|name| folder.join(name).exists()).collect()
}

/// It is only built, to compare sizes.
pub const COMPILED_OUT: Example = Example::new("compiled-out", Board::MPS2);

/// It runs for ever, for `tracehost run`.
pub const PROBE_ONLY: Example = Example { shift: None, ..Example::new("probe-only", Board::MPS2) };

/// It prints by RTT and by semihosting, and needs a probe that serves both.
pub const CONSOLE: Example = Example { package: "runner", binary: "console", ..PROBE_ONLY };
/// It has `embedded-test`.
pub const TESTS: Example = Example { binary: "tests", ..CONSOLE };

/// It runs for ever, for a host to capture.
pub const RTT_IN_C: Example = Example { shift: None, ..in_c("rtt-c", "bare-c", "rtt") };

/// What a run leaves behind.
pub struct Traced {
    /// The folder that holds the rest.
    pub folder: PathBuf,
    /// The bytes from the serial port.
    pub capture: PathBuf,
    /// The firmware.
    pub elf: PathBuf,
}

/// The example called `name`.
pub fn find(name: &str) -> Result<Example> {
    let names = || ALL.iter().map(|example| example.name).collect::<Vec<_>>().join(", ");
    let example = ALL.iter().find(|example| example.name == name);
    example
        .copied()
        .with_context(|| format!("there is no example `{name}`. Choose from: {}", names()))
}

impl Example {
    /// The package and program `name`, at one instruction a nanosecond.
    pub const fn new(name: &'static str, board: Board) -> Self {
        Self {
            name,
            package: name,
            binary: name,
            features: "",
            profile: "release",
            first_stage: None,
            user_programs: &[],
            jumper: None,
            resets: false,
            builder: Builder::Cargo,
            delays_ms: [0; 2],
            devices: &[],
            board,
            shift: Some(0),
        }
    }

    /// Whether it needs riscv64 Linux, which takes minutes to build.
    pub fn boots_linux(&self) -> bool {
        self.board == Board::RISCV64_LINUX
    }

    /// `cargo SUBCOMMAND` for this example's package.
    pub fn cargo(&self, subcommand: &str) -> Result<Command> {
        let mut cargo = setup::cross_cargo(subcommand, self.board.target)?;
        cargo
            .current_dir(paths::firmware())
            .env("CARGO_TARGET_DIR", paths::target().join("firmware"));
        cargo.args([
            "--profile",
            self.profile,
            "--locked",
            "--package",
            self.package,
            "--features",
            self.features,
        ]);
        Ok(cargo)
    }

    /// Builds it, and copies it to `firmware.elf` in `folder`.
    pub fn build(&self, folder: &Path) -> Result<PathBuf> {
        match self.builder {
            Builder::CMake => {
                if let Some(binary) = self.first_stage {
                    crate::c::build(&Self { binary, ..*self }, &folder.join(FIRST_STAGE))?;
                }
                return crate::c::build(self, &folder.join("firmware.elf"));
            }
            Builder::UBoot => return crate::u_boot::build(&folder.join("firmware.elf")),
            Builder::Cargo => {}
        }
        let build = |binary, file: &str| {
            build_and_copy(
                self.cargo("build")?.args([MESSAGES, "--bin", binary]),
                &folder.join(file),
            )
        };
        self.first_stage.map(|binary| build(binary, FIRST_STAGE)).transpose()?;
        for (program, _) in self.user_programs {
            build(program, &format!("{program}.elf"))?;
        }
        build(self.binary, "firmware.elf")
    }

    /// QEMU, ready to run `elf` but for its serial port.
    pub fn emulator(&self, elf: &Path) -> Result<Command> {
        let mut qemu = if self.builder == Builder::UBoot {
            crate::u_boot::emulator(self, elf)?
        } else if self.board == Board::RISCV64_LINUX {
            linux::emulator(elf)?
        } else if self.first_stage.is_some() {
            let mut qemu = self.board.emulator(&elf.with_file_name(FIRST_STAGE))?;
            qemu.arg("-device").arg(format!("loader,file={}", elf.display()));
            qemu
        } else {
            self.board.emulator(elf)?
        };
        qemu.args(self.devices.iter().flat_map(|device| ["-device", device]));
        for (program, address) in self.user_programs {
            let file = elf.with_file_name(format!("{program}.elf"));
            qemu.arg("-device")
                .arg(format!("loader,file={},addr={address:#x},force-raw=on", file.display()));
        }
        if let Some(jumper) = self.jumper {
            qemu.args(["-device", &format!("loader,addr=0x20000000,data={jumper},data-len=4")]);
        }
        if let Some(shift) = self.shift {
            qemu.args(["-icount", &format!("shift={shift},sleep=off")]);
        }
        Ok(qemu)
    }

    /// Builds it and runs it, into `folder`.
    pub fn run_in(&self, folder: &Path) -> Result<Traced> {
        let (elf, capture) = (self.build(folder)?, folder.join("capture.trace"));
        if self.resets {
            crate::crash::run(self, &elf, &capture)?;
        } else {
            board::capture(self.emulator(&elf)?, &capture)?;
        }
        Ok(Traced { folder: folder.into(), capture, elf })
    }

    /// Builds it and runs it, into its folder under `target/traces`.
    pub fn run(&self) -> Result<Traced> {
        self.run_in(&paths::target().join("traces").join(self.name))
    }
}

/// Makes cargo say where it puts a program.
pub const MESSAGES: &str = "--message-format=json-render-diagnostics";

/// Runs a cargo build of one program, which has the flag [`MESSAGES`], and copies that program to `destination`.
pub fn build_and_copy(cargo: &mut Command, destination: &Path) -> Result<PathBuf> {
    // Another build in the same folder, with other features, would write to the same file.
    let folder = cargo.get_envs().find(|(name, _)| *name == "CARGO_TARGET_DIR");
    let folder = folder.and_then(|(_, path)| Path::new(path?).file_name()).unwrap_or_default();
    let _lock = setup::lock(&format!("build-{}", folder.display()))?;
    let messages = process::output(cargo.stderr(Stdio::inherit()))?;
    let executable = |line| {
        Some(
            serde_json::from_str::<serde_json::Value>(line).ok()?["executable"]
                .as_str()?
                .to_owned(),
        )
    };
    let built = messages.lines().rev().find_map(executable).context("cargo built no program")?;
    fs::create_dir_all(destination.parent().context("the destination has no folder")?)?;
    // By another process: a file that ours had open for writing could not be run while a fork still held it.
    process::run(Command::new("cp").arg(built).arg(destination))?;
    Ok(destination.into())
}
