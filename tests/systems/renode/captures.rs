//! Builds the firmware, runs it in Renode, and gives what it left to the `tracehost` program.

use harness::cli;
use harness::decoding::parse_lines;
use object::{Object, ObjectSymbol};
use serde_json::Value;
use std::fs;
use std::io::{BufRead, BufReader};
use std::iter::{once, zip};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;
use tempfile::TempDir;
use xtask::chips::{self, Chip};
use xtask::examples::{MESSAGES, build_and_copy};
use xtask::process::Running;
use xtask::renode::{self, Dwt, Machine, Model};

/// By then each program has started tracing and gone to sleep, and none has woken for a step.
pub(super) const START_UP: Duration = Duration::from_millis(9);

/// The program with bugs is asleep then.
const BUGS_MS: u64 = 503;

/// The runs on the nRF52840. They share one start of Renode, which costs more than any of them.
pub(super) struct Nrf {
    pub(super) readme: Capture,
    pub(super) dead: Capture,
    pub(super) switched_off: Capture,
    pub(super) timer_never_stops: Capture,
    pub(super) timer_stops: Capture,
    pub(super) stream: Capture,
    /// What the async drain has sent after 0.5 s, and after 6.5 s.
    pub(super) asynchronous: [Capture; 2],
    pub(super) spinning: Capture,
    pub(super) frozen: Capture,
    /// Three tasks are parked for ever.
    pub(super) bugs: Capture,
    /// These two came by the UART.
    pub(super) deadlock: Capture,
    pub(super) crash: Capture,
    /// A dump after each of many steps, so that the ring begins at a different event in each.
    pub(super) flight: Vec<Capture>,
}

pub(super) static NRF: LazyLock<Nrf> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let readme = build(&folder, Model::NRF52840, chips::NRF52840, "nrf52840");
    let [flight, timer, stream, asynchronous, hang, bugs, deadlock, crash] =
        ["flight", "timer", "stream", "asynchronous", "hang", "bugs", "deadlock", "crash"]
            .map(|program| build(&folder, Model::NRF52840, chips::NRF52840_VARIANTS, program));
    let mut captures = run(&[
        readme(Dwt::StopsInSleep, &[308]),
        readme(Dwt::Dead, &[108]),
        readme(Dwt::SwitchedOffAt(Duration::from_millis(55)), &[108]),
        timer(Dwt::NeverStops, &[101]),
        timer(Dwt::StopsInSleep, &[101]),
        stream(Dwt::StopsInSleep, &[1510]),
        asynchronous(Dwt::StopsInSleep, &[500]),
        asynchronous(Dwt::StopsInSleep, &[6500]),
        hang(Dwt::StopsInSleep, &[250, 310]),
        bugs(Dwt::StopsInSleep, &[BUGS_MS]),
        deadlock(Dwt::StopsInSleep, &[400]),
        crash(Dwt::StopsInSleep, &[200]),
        flight(Dwt::StopsInSleep, &Vec::from_iter((608..768).step_by(10))),
    ]);
    let mut next = || captures.remove(0);
    Nrf {
        readme: next(),
        dead: next(),
        switched_off: next(),
        timer_never_stops: next(),
        timer_stops: next(),
        stream: next(),
        asynchronous: [next(), next()],
        spinning: next(),
        frozen: next(),
        bugs: next(),
        deadlock: next(),
        crash: next(),
        flight: captures,
    }
});

/// The runs on the STM32s. They are apart so that a test of the nRF does not build their HAL.
pub(super) struct Stm32 {
    pub(super) f4: Capture,
    pub(super) l0: Capture,
    /// The rest are on the STM32F407.
    pub(super) rtic: Capture,
    pub(super) deadlock: Capture,
    pub(super) crash: Capture,
}

pub(super) static STM32: LazyLock<Stm32> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let [f4, deadlock, crash] = ["stm32f407", "deadlock", "crash"]
        .map(|program| build(&folder, Model::STM32F407, chips::STM32F407, program));
    let l0 = build(&folder, Model::STM32L072, chips::STM32L072, "stm32l072");
    let rtic = build(&folder, Model::STM32F407, chips::STM32F407_RTIC, "stm32f407-rtic");
    // A project is dumped midway between two steps. The slower chip takes some 7 ms to start.
    let mut captures = run(&[
        f4(Dwt::StopsInSleep, &[306]),
        l0(Dwt::Absent, &[313]),
        rtic(Dwt::StopsInSleep, &[306]),
        deadlock(Dwt::StopsInSleep, &[400]),
        crash(Dwt::StopsInSleep, &[200]),
    ]);
    let mut next = || captures.remove(0);
    Stm32 { f4: next(), l0: next(), rtic: next(), deadlock: next(), crash: next() }
});

/// The numbers of the first `count` steps that `tracehost` shows of the README's project through Renode's gdb server,
/// with `--reset`. By then the project has run for so long that its ring has overflowed.
pub(super) fn steps_after_a_reset(count: usize) -> Vec<u64> {
    let folder = TempDir::new().unwrap();
    let readme = build(&folder, Model::NRF52840, chips::NRF52840, "nrf52840");
    let follow = |port| {
        let arguments = format!("decode gdb://127.0.0.1:{port} --elf nrf52840 --reset -f jsonl");
        let mut decode = cli::command(folder.path(), &arguments);
        let mut decode = Running::spawn(decode.stdout(Stdio::piped())).unwrap();
        let lines = BufReader::new(decode.child().stdout.take().unwrap()).lines();
        let events = lines.flat_map(|line| parse_lines(line.unwrap().as_bytes()));
        events.filter_map(|event| event["args"]["step"].as_u64()).take(count).collect()
    };
    renode::serve_gdb(&readme(Dwt::StopsInSleep, &[3000]), follow).unwrap()
}

/// What `tracehost` saves of the program with bugs through Renode's gdb server.
pub(super) fn bugs_by_gdb() -> Capture {
    let folder = TempDir::new().unwrap();
    let bugs = build(&folder, Model::NRF52840, chips::NRF52840_VARIANTS, "bugs");
    let machine = bugs(Dwt::StopsInSleep, &[BUGS_MS]);
    let capture = |port| {
        let listeners = fs::read_to_string("/proc/net/tcp").unwrap();
        assert!(listeners.contains(&format!("0100007F:{port:04X} 00000000:0000")));
        let arguments = format!("record --device gdb://127.0.0.1:{port} --elf bugs -o saved");
        cli::tracehost(folder.path(), &arguments)
    };
    let (code, _, stderr) = renode::serve_gdb(&machine, capture).unwrap();
    assert_eq!(code, 0, "{stderr}");
    Capture {
        bytes: fs::read(folder.path().join("saved")).unwrap(),
        elf: fs::read(&machine.elf).unwrap(),
        ..NRF.bugs.clone()
    }
}

/// Builds `program` into `folder`. The result makes a machine that runs it, and is dumped at
/// `START_UP` and then at the given milliseconds.
fn build(
    folder: &TempDir,
    model: Model,
    chip: Chip,
    program: &str,
) -> impl Fn(Dwt, &[u64]) -> Machine + use<> {
    let mut cargo = chip.cargo("build").unwrap();
    cargo.args(["--release", "--quiet", MESSAGES, "--bin", program]);
    let elf = build_and_copy(&mut cargo, &folder.path().join(program)).unwrap();
    move |dwt, millis| {
        let later = millis.iter().copied().map(Duration::from_millis);
        Machine { model, dwt, elf: elf.clone(), dumps: once(START_UP).chain(later).collect() }
    }
}

/// A capture for each dump after `START_UP`, in order.
fn run(machines: &[Machine]) -> Vec<Capture> {
    let mut captures = Vec::new();
    for (machine, outcome) in zip(machines, renode::run(machines).unwrap()) {
        for (time, dump) in zip(&machine.dumps, &outcome.dumps).skip(1) {
            let instructions = dump.instructions - outcome.dumps[0].instructions;
            captures.push(Capture {
                bytes: if outcome.uart.is_empty() { &dump.ram } else { &outcome.uart }.clone(),
                elf: fs::read(&machine.elf).unwrap(),
                virtual_ns: time.as_nanos() as f64,
                awake_ns: instructions as f64 * 1e9 / machine.model.hz as f64,
            });
        }
    }
    captures
}

/// What one machine left, and what Renode knows of its run.
#[derive(Clone)]
pub(super) struct Capture {
    /// What the UART sent, or the RAM if it sent nothing.
    pub(super) bytes: Vec<u8>,
    elf: Vec<u8>,
    /// The time from the reset to the dump.
    pub(super) virtual_ns: f64,
    /// The time since `START_UP` in which the core executed instructions.
    pub(super) awake_ns: f64,
}

impl Capture {
    /// The JSON summary. It must be of one run, in which no time is negative.
    pub(super) fn summary(&self, flags: &str) -> Value {
        let summary = self.decode(&format!("--format json {flags}")).remove(0);
        assert_eq!(summary["runs"].as_array().unwrap().len(), 1);
        assert_no_time_is_negative("", &summary);
        summary
    }

    /// Every event. No time may be negative, or earlier than the one before it.
    pub(super) fn events(&self) -> Vec<Value> {
        let events = self.decode("--format jsonl");
        events.iter().for_each(|event| assert_no_time_is_negative("", event));
        assert!(events.is_sorted_by_key(|event| event["ts_ns"].as_u64()));
        events
    }

    /// The summary, as it is printed.
    pub(super) fn text(&self, flags: &str) -> String {
        self.tracehost(&format!("decode {flags}"), "").1
    }

    /// The word at `symbol` in a dump of RAM.
    pub(super) fn word(&self, symbol: &str) -> u64 {
        let elf = object::File::parse(&self.elf[..]).unwrap();
        let offset = elf.symbol_by_name(symbol).unwrap().address() as usize - 0x2000_0000;
        u32::from_le_bytes(*self.bytes[offset..].first_chunk().unwrap()).into()
    }

    /// Asserts that `tracehost check` ends with the exit code `verdict`.
    #[track_caller]
    pub(super) fn assert_verdict(&self, budget: &str, flags: &str, verdict: i32) {
        let (code, stdout, stderr) =
            self.tracehost(&format!("check --budget budget.toml {flags}"), budget);
        assert_eq!(code, verdict, "{budget}\n{stdout}{stderr}");
    }

    fn decode(&self, flags: &str) -> Vec<Value> {
        let (code, stdout, stderr) = self.tracehost(&format!("decode {flags}"), "");
        assert_eq!(code, 0, "{stderr}");
        parse_lines(stdout.as_bytes())
    }

    fn tracehost(&self, arguments: &str, budget: &str) -> (i32, String, String) {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("capture"), &self.bytes).unwrap();
        fs::write(folder.path().join("firmware.elf"), &self.elf).unwrap();
        fs::write(folder.path().join("budget.toml"), budget).unwrap();
        cli::tracehost(folder.path(), &format!("{arguments} capture --elf firmware.elf"))
    }
}

fn assert_no_time_is_negative(key: &str, value: &Value) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| assert_no_time_is_negative(key, value))
        }
        Value::Array(items) => items.iter().for_each(|item| assert_no_time_is_negative(key, item)),
        Value::Number(number) if key.ends_with("_ns") => {
            assert!(number.as_f64() >= Some(0.0), "{key} is {number}")
        }
        _ => {}
    }
}
