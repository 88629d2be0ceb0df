//! Runs firmware on Renode's models of real chips, which `tests/rigs/renode` describes.
//!
//! Renode takes many seconds to start, so one start runs any number of machines, one after another.
//! Its gdb server would listen on every address, so `loopback.c` confines that to 127.0.0.1.

use crate::process::Running;
use crate::{paths, process, setup};
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

/// The wall time after which Renode counts as hung. It is generous, for a busy computer.
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// A model of a chip. Its RAM starts at 0x2000_0000.
#[derive(Clone, Copy)]
pub struct Model {
    /// The name of its platform file, which must agree with the other fields.
    name: &'static str,
    /// The instructions that it executes in a second of virtual time, while it is awake.
    pub hz: u64,
    flash_start: u32,
    ram_bytes: u32,
    uart: &'static str,
}

#[allow(missing_docs, reason = "each names the chip that it stands for")]
impl Model {
    pub const NRF52840: Self = Self {
        name: "nrf52840",
        hz: 64_000_000,
        flash_start: 0,
        ram_bytes: 256 << 10,
        uart: "uart0",
    };
    pub const STM32F407: Self = Self {
        name: "stm32f407",
        hz: 16_000_000,
        flash_start: 0x800_0000,
        ram_bytes: 128 << 10,
        uart: "usart2",
    };
    pub const STM32L072: Self = Self {
        name: "stm32l072",
        hz: 4_000_000,
        flash_start: 0x800_0000,
        ram_bytes: 20 << 10,
        uart: "usart2",
    };
}

/// How the core's cycle counter behaves.
#[derive(Clone, Copy)]
pub enum Dwt {
    /// It stands still while the core sleeps, as on most chips.
    StopsInSleep,
    /// It counts on in sleep, as when a debugger keeps the core's clock running.
    NeverStops,
    /// It can be switched on, but always reads 0.
    Dead,
    /// It stops in sleep, and is switched off at this time, as by a debugger that detaches.
    SwitchedOffAt(Duration),
    /// There is none, as on a Cortex-M0+.
    Absent,
}

/// One run of one program.
pub struct Machine {
    /// The chip.
    pub model: Model,
    /// Its cycle counter.
    pub dwt: Dwt,
    /// The program.
    pub elf: PathBuf,
    /// When to dump it, in rising virtual time from its reset. It ends with the last dump.
    pub dumps: Vec<Duration>,
}

/// What a machine left.
pub struct Outcome {
    /// All that its UART sent.
    pub uart: Vec<u8>,
    /// One for each of the times that were asked for.
    pub dumps: Vec<Dump>,
}

/// A machine's state at one moment. Taking it does not disturb the firmware.
pub struct Dump {
    /// All its RAM.
    pub ram: Vec<u8>,
    /// Renode's own count of the instructions that it has executed.
    pub instructions: u64,
}

/// Runs each of `machines`, and returns what they left, in the same order.
pub fn run(machines: &[Machine]) -> Result<Vec<Outcome>> {
    let scratch = tempfile::tempdir()?;
    let stem = |index: usize| scratch.path().join(index.to_string());
    let mut script = Vec::new();
    for (index, machine) in machines.iter().enumerate() {
        script.extend(machine.commands(&stem(index)));
        script.push("Clear".into());
    }
    let ended = Running::spawn(&mut renode(scratch.path(), &script)?)?.wait(TIME_LIMIT);

    // Renode exits with 0 even after an error, so only the files prove that a machine ran.
    let outcomes =
        machines.iter().enumerate().map(|(index, machine)| machine.outcome(&stem(index)));
    ended.and_then(|_| outcomes.collect()).with_context(|| failure(scratch.path()))
}

/// Runs `machine` to its last dump, and then calls `debug` with the port of its gdb server.
pub fn serve_gdb<T>(machine: &Machine, debug: impl FnOnce(u16) -> T) -> Result<T> {
    let scratch = tempfile::tempdir()?;
    let [library, listening, done] =
        ["loopback.so", "listening", "done"].map(|name| scratch.path().join(name));
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o"]).arg(&library);
    process::output(compile.arg(rig().join("loopback.c")))?;

    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let mut script = machine.commands(&scratch.path().join("machine"));
    script.extend([
        format!("machine StartGdbServer {port}"),
        format!("python \"open(r'{}', 'w').close()\"", listening.display()),
        // Renode serves only for as long as its script lasts.
        format!(
            "python \"import os, time; [time.sleep(0.1) for _ in range({}) if not os.path.exists(r'{}')]\"",
            TIME_LIMIT.as_millis() / 100,
            done.display()
        ),
    ]);
    let mut server = Running::spawn(renode(scratch.path(), &script)?.env("LD_PRELOAD", library))?;
    let started = Instant::now();
    while !listening.exists() {
        let is_starting = server.child().try_wait()?.is_none() && started.elapsed() < TIME_LIMIT;
        ensure!(is_starting, failure(scratch.path()));
        thread::sleep(Duration::from_millis(20));
    }
    let result = debug(port);
    File::create(done)?;
    server.wait(TIME_LIMIT)?;
    Ok(result)
}

/// The command that runs `script` and quits. It keeps all its files in `scratch`.
fn renode(scratch: &Path, script: &[String]) -> Result<Command> {
    let script_path = scratch.join("run.resc");
    let dwt = argument(&rig().join("SleepingDwt.cs"));
    fs::write(&script_path, format!("include {dwt}\n{}", script.join("\n")))?;

    let mut renode = setup::renode()?;
    // An error ends the script but not Renode, so `quit` must be outside the script.
    renode.args(["--console", "--disable-gui", "--plain", "-e"]);
    renode.arg(format!("include {}; quit", argument(&script_path)));
    // This keeps the user's own settings out of the run, and Renode's litter out of their folders.
    renode.envs(["HOME", "XDG_CONFIG_HOME", "TMPDIR"].map(|name| (name, scratch)));
    // .NET would otherwise open a socket for its debuggers.
    renode.env("DOTNET_EnableDiagnostics", "0");
    let log = File::create(scratch.join("log"))?;
    renode.stdout(log.try_clone()?).stderr(log);
    Ok(renode)
}

fn failure(scratch: &Path) -> String {
    let log = fs::read_to_string(scratch.join("log")).unwrap_or_default();
    format!("Renode did not finish:\n{log}")
}

impl Machine {
    /// The commands that run it, and write the files that `outcome` reads from `stem`.
    fn commands(&self, stem: &Path) -> Vec<String> {
        let Model { name, hz, flash_start, uart, .. } = self.model;
        let platform = rig().join(name).with_extension("repl");
        let mut commands = vec![
            "mach create".into(),
            format!("machine LoadPlatformDescription {}", argument(&platform)),
        ];
        commands.extend(self.dwt.description(hz).map(|description| {
            format!("machine LoadPlatformDescriptionFromString \"{description}\"")
        }));
        commands.extend([
            "logLevel 3".into(), // Only errors.
            format!("sysbus LoadELF {}", argument(&self.elf)),
            format!("cpu VectorTableOffset {flash_start:#x}"),
            format!("{uart} CreateFileBackend {} true", argument(&stem.with_extension("uart"))),
            // Virtual time need not wait for the wall clock.
            "emulation SetAdvanceImmediately true".into(),
            // A `wfe` can stall for a whole quantum, so that must be shorter than a tick of an RTC.
            "emulation SetGlobalQuantum \"0.00001\"".into(),
        ]);

        let dumps = self.dumps.iter().enumerate();
        let mut stops: Vec<_> =
            dumps.map(|(index, &time)| (time, self.dump_command(stem, index))).collect();
        if let Dwt::SwitchedOffAt(time) = self.dwt {
            stops.push((time, format!("sysbus WriteDoubleWord {DWT_CONTROL:#x} 0")));
            stops.sort();
        }
        let mut now = Duration::ZERO;
        for (time, command) in stops {
            commands
                .extend([format!("emulation RunFor \"{}\"", (time - now).as_secs_f64()), command]);
            now = time;
        }
        commands
    }

    /// Renode has no command that writes memory to a file, but it has Python.
    fn dump_command(&self, stem: &Path, index: usize) -> String {
        let [ram, count] = dump_files(stem, index).map(|path| path.display().to_string());
        let bytes = self.model.ram_bytes;
        format!(
            "python \"from System.IO import File; \
             File.WriteAllBytes(r'{ram}', self.Machine.SystemBus.ReadBytes(0x20000000, {bytes})); \
             File.WriteAllText(r'{count}', str(self.Machine['sysbus.cpu'].ExecutedInstructions))\""
        )
    }

    fn outcome(&self, stem: &Path) -> Result<Outcome> {
        let dump = |index| {
            let [ram, count] = dump_files(stem, index);
            Ok(Dump { ram: fs::read(ram)?, instructions: fs::read_to_string(count)?.parse()? })
        };
        let dumps = (0..self.dumps.len()).map(dump).collect::<Result<_>>()?;
        Ok(Outcome { uart: fs::read(stem.with_extension("uart"))?, dumps })
    }
}

/// The address of the DWT's first register.
const DWT_CONTROL: u32 = 0xE000_1000;

impl Dwt {
    /// Its line for a platform file, on a core that runs at `hz`.
    fn description(self, hz: u64) -> Option<String> {
        let (class, setting) = match self {
            Self::StopsInSleep | Self::SwitchedOffAt(_) => {
                ("Miscellaneous.SleepingDwt", "cpu: cpu".into())
            }
            Self::NeverStops => ("Miscellaneous.DWT", format!("frequency: {hz}")),
            Self::Dead => ("Memory.MappedMemory", "size: 0x1000".into()),
            Self::Absent => return None,
        };
        Some(format!("dwt: {class} @ sysbus {DWT_CONTROL:#x} {{ {setting} }}"))
    }
}

/// The files for a dump's RAM and for its count of instructions.
fn dump_files(stem: &Path, index: usize) -> [PathBuf; 2] {
    ["ram", "instructions"].map(|kind| stem.with_extension(format!("{index}.{kind}")))
}

fn rig() -> PathBuf {
    paths::root().join("tests/rigs/renode")
}

/// `path` as Renode's commands take it.
fn argument(path: &Path) -> String {
    format!("@{}", path.display().to_string().replace(' ', "\\ "))
}
