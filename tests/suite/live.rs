//! Firmware in QEMU, captured as it runs through each driver.

use crate::cli::{command, finish};
use harness::decoding::{decode, parse_lines, times_of, warns};
use harness::programs::Recording;
use harness::waiting::{signal, until};
use serde_json::Value;
use std::fs;
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use tracehost::{Format, Summary};
use xtask::board::TIME_LIMIT;
use xtask::examples::{self, Example};
use xtask::process::Running;

pub(crate) const UART: u32 = 0;
const RTT: u32 = 1;
pub(crate) const NO_DRAIN: u32 = 2;

pub(crate) struct Board {
    pub(crate) files: Recording,
    pub(crate) qemu: Command,
}

impl Board {
    pub(crate) fn new(example: Example) -> Self {
        let files = Recording::empty();
        let mut qemu = example.emulator(&example.build(files.folder.path()).unwrap()).unwrap();
        qemu.current_dir(&files.folder).stderr(Stdio::null());
        Self { files, qemu }
    }

    /// `live`, in real time.
    pub(crate) fn live(jumper: u32) -> Self {
        Self::new(Example { jumper: Some(jumper), shift: None, ..examples::find("live").unwrap() })
    }

    /// Gives QEMU `option` on a TCP server, with that address. The server must last until QEMU has started.
    pub(crate) fn listen(&mut self, option: &str, wait: &str) -> (TcpListener, String) {
        // QEMU inherits a socket that listens already, so no port can be taken meanwhile.
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let descriptor = listener.as_raw_fd();
        // SAFETY: `fcntl` may be called between fork and exec.
        unsafe {
            self.qemu.pre_exec(move || {
                libc::fcntl(descriptor, libc::F_SETFD, 0);
                Ok(())
            })
        };
        self.qemu.args([
            "-chardev",
            &format!("socket,id=link,fd={descriptor},server=on,wait={wait},nodelay=on"),
            option,
            "chardev:link",
        ]);
        let address = listener.local_addr().unwrap().to_string();
        (listener, address)
    }

    /// Starts it with such a server.
    fn serve(&mut self, option: &str, wait: &str) -> (Running, String) {
        let (_listener, address) = self.listen(option, wait);
        (Running::spawn(&mut self.qemu).unwrap(), address)
    }

    /// For the mock core. Unless a probe has flashed something, the firmware is put in its flash.
    pub(crate) fn share_ram(&mut self) -> Running {
        if !self.files.folder.path().join("flash.bin").exists() {
            let mut copy = Command::new("arm-none-eabi-objcopy");
            copy.current_dir(&self.files.folder).args(["-Obinary", "firmware.elf", "flash.bin"]);
            xtask::process::run(&mut copy).unwrap();
        }
        self.qemu.args([
            "-M",
            "memory-backend=ram",
            "-object",
            "memory-backend-file,id=ram,size=16M,mem-path=ram,share=on",
        ]);
        let qemu = Running::spawn(&mut self.qemu).unwrap();
        until(|| {
            fs::metadata(self.files.folder.path().join("ram")).ok().filter(|ram| ram.len() > 0)
        });
        qemu
    }

    pub(crate) fn tracehost(&self, arguments: &str) -> Command {
        let mut tracehost = command(self.files.folder.path(), arguments);
        tracehost.env("TEST_PROBE_FOLDER", self.files.folder.path());
        tracehost
    }

    fn decoded(&self) -> Option<(Summary, Vec<Value>)> {
        let (summary, lines) =
            decode([&fs::read(&self.files.capture).ok()?[..]], self.files.options(), Format::Jsonl)
                .ok()?;
        Some((summary, parse_lines(&lines)))
    }

    /// Records until the firmware has told its tally, and then ends `record` with a signal.
    pub(crate) fn record(&self, device: &str, stop: i32) -> (Summary, Vec<Value>) {
        let mut record =
            Running::spawn(&mut self.tracehost(&format!(
                "record --elf firmware.elf -o capture.trace --device {device}"
            )))
            .unwrap();
        until(|| {
            assert_eq!(record.child().try_wait().unwrap(), None, "record has ended");
            self.decoded()
                .filter(|(_, events)| events.iter().any(|event| event["name"] == "attempted"))
        });
        signal(&mut record, stop);
        assert_eq!(record.wait(TIME_LIMIT).unwrap().code(), (stop != libc::SIGKILL).then_some(0));
        self.decoded().unwrap()
    }
}

/// Up to the firmware's first tally, every event was decoded or counted as dropped. Returns the dropped.
pub(crate) fn assert_accounted_for((summary, events): &(Summary, Vec<Value>)) -> u64 {
    let tally = events.iter().position(|event| event["name"] == "attempted").unwrap();
    let (gaps, decoded): (Vec<_>, Vec<_>) =
        events[..=tally].iter().partition(|event| event["kind"] == "gap");
    let dropped: u64 = gaps.iter().map(|gap| gap["args"]["events"].as_u64().unwrap()).sum();
    assert_eq!(
        decoded.len() as u64 + dropped,
        events[tally]["args"]["attempted"].as_u64().unwrap()
    );
    assert_eq!(
        (summary.runs.len(), summary.runs[0].loss.in_transit, summary.runs[0].loss.damaged_frames),
        (1, 0, 0)
    );
    dropped
}

#[test]
fn tcp_carries_a_uart_that_an_interrupt_feeds_and_sigkill_loses_no_packet() {
    let mut board = Board::live(UART);
    let (_qemu, address) = board.serve("-serial", "on");
    assert_accounted_for(&board.record(&format!("tcp://{address}"), libc::SIGKILL));
}

#[test]
fn serial_carries_it_through_a_pty() {
    let mut board = Board::live(UART);
    let (device, _terminal, path) = harness::waiting::pty();
    // The firmware must not start until `record` has made the terminal raw.
    let is_raw = || {
        // SAFETY: the call fills the settings.
        let settings = unsafe {
            let mut settings: libc::termios = std::mem::zeroed();
            libc::tcgetattr(device.as_raw_fd(), &raw mut settings);
            settings
        };
        (settings.c_lflag & libc::ICANON == 0).then_some(())
    };
    let mut qemu = std::mem::replace(&mut board.qemu, Command::new("true"));
    qemu.args(["-serial", "stdio"]).stdout(device.try_clone().unwrap());
    std::thread::scope(|scope| {
        let recorded =
            scope.spawn(|| board.record(&format!("serial:{path}?baud=921600"), libc::SIGINT));
        until(is_raw);
        let _qemu = Running::spawn(&mut qemu).unwrap();
        assert_accounted_for(&recorded.join().unwrap());
    });
}

#[test]
fn gdb_reads_rtt_and_the_ring_itself_from_the_first_instruction_after_a_reset() {
    for jumper in [RTT, NO_DRAIN] {
        let mut board = Board::live(jumper);
        let (_qemu, address) = board.serve("-gdb", "off");
        assert_accounted_for(&board.record(&format!("gdb://{address}"), libc::SIGINT));
        // The first boot is long past its first event now.
        fs::remove_file(&board.files.capture).unwrap();
        let recorded = board.record(&format!("gdb://{address} --reset"), libc::SIGTERM);
        assert_accounted_for(&recorded);
        assert!(warns(&recorded.0, "halted") && recorded.0.inconclusive);
        assert_eq!(
            (times_of(&recorded.1, "sync").len(), recorded.0.runs[0].closed),
            (1, jumper == NO_DRAIN)
        );
    }
}

#[test]
fn gdb_finds_the_ring_of_a_position_independent_program() {
    let files = Recording::empty();
    let [archive, image] = ["libtracecore_c.a", "image"].map(|name| files.folder.path().join(name));
    let options = [("CLOCK", "time"), ("PIC", "1")];
    xtask::c::build_library("riscv64gc-unknown-none-elf", &options, &archive).unwrap();
    let mut link = Command::new("riscv64-linux-gnu-gcc");
    let flags = "-O2 -Wall -Wextra -Werror -Icore/include -ffreestanding -nostdlib -static-pie \
        -Wl,--gc-sections,--build-id=none,--no-dynamic-linker -Ttests/c/moved.ld tests/c/moved.c tests/c/memory.c";
    link.current_dir(xtask::paths::root()).args(flags.split(' '));
    xtask::process::output(link.arg(archive).arg("-o").arg(&files.elf)).unwrap();
    let mut copy = Command::new("riscv64-linux-gnu-objcopy");
    xtask::process::run(copy.arg("-Obinary").arg(&files.elf).arg(&image)).unwrap();

    let mut qemu = Command::new("qemu-system-riscv64");
    qemu.args("-M virt -display none -serial null -monitor none -S -bios".split(' ')).arg(image);
    let mut board = Board { files, qemu };
    let (_qemu, address) = board.serve("-gdb", "off");
    let (summary, _) = board.record(&format!("gdb://{address}"), libc::SIGINT);
    assert_eq!(harness::decoding::span(&summary.runs[0], "step").count, 5);
}

#[test]
fn the_twin_in_c_sends_the_same_by_rtt() {
    let [from_c, from_rust] =
        [Board::new(examples::RTT_IN_C), Board::live(RTT)].map(|mut board| {
            board.qemu.arg("-S");
            let (_qemu, address) = board.serve("-gdb", "off");
            let recorded = board.record(&format!("gdb://{address}"), libc::SIGINT);
            assert_accounted_for(&recorded);
            let claims = recorded
                .1
                .iter()
                .take(60)
                .map(|event| ["kind", "name", "args"].map(|key| event[key].clone()));
            claims.collect::<Vec<_>>()
        });
    assert_eq!(from_c, from_rust);
}

#[test]
fn probe_rs_reads_rtt_and_the_ring_itself_while_the_firmware_writes() {
    for jumper in [RTT, NO_DRAIN] {
        let mut board = Board::live(jumper);
        let _qemu = board.share_ram();
        let (_, listed, _) = finish(&mut board.tracehost("devices probe"));
        let uri = listed.lines().find(|uri| uri.contains("1209")).unwrap();
        let recorded = board.record(&format!("{uri}?chip=cortex-m4"), libc::SIGINT);
        assert_accounted_for(&recorded);
        assert!(!warns(&recorded.0, "halted"));
        // Running, out of debug mode, and with the DWT still on.
        let left = fs::read_to_string(board.files.folder.path().join("registers")).unwrap();
        assert_eq!(left, "DHCSR 0x0 DEMCR 0x1000000");
    }
}

#[test]
fn with_the_reader_stalled_the_loop_keeps_its_period_and_the_loss_is_counted() {
    let mut board = Board::new(Example { jumper: Some(RTT), ..examples::find("live").unwrap() });
    let _qemu = board.share_ram();
    let (elf, ram) = (
        fs::read(&board.files.elf).unwrap(),
        fs::File::open(board.files.folder.path().join("ram")).unwrap(),
    );
    let ticks = object::Object::symbols(&object::File::parse(&*elf).unwrap()).find_map(|symbol| {
        object::ObjectSymbol::name(&symbol)
            .unwrap()
            .contains("TICKS")
            .then(|| object::ObjectSymbol::address(&symbol))
    });
    until(|| {
        let mut word = [0; 4];
        std::os::unix::fs::FileExt::read_exact_at(&ram, &mut word, ticks.unwrap() - 0x2100_0000)
            .unwrap();
        (u32::from_le_bytes(word) > 1000).then_some(())
    });
    let recorded = board.record("probe:?chip=cortex-m4", libc::SIGINT);
    assert!(assert_accounted_for(&recorded) > 3000);

    // Each period begins on time to 10 us, and after the loss no period is missing.
    let events = &recorded.1;
    let mut beats = events.iter().filter(|event| event["kind"] == "span_begin");
    let first = beats.next().unwrap()["ts_ns"].as_u64().unwrap();
    assert!(
        beats.all(|beat| (beat["ts_ns"].as_u64().unwrap() - first + 10_000) % 1_000_000 < 20_000)
    );
    let tally = events.iter().find(|event| event["name"] == "attempted").unwrap();
    let period = 1000 + (tally["args"]["attempted"].as_u64().unwrap() - 6001) * 20;
    assert!(
        tally["ts_ns"].as_u64().unwrap().abs_diff(period * 1_000_000) < 500_000,
        "{tally} is late"
    );
}

#[test]
fn the_async_drain_sends_every_event() {
    let run = &Recording::of("live").decode(Format::Json).0.runs[0];
    assert_eq!((run.events, run.loss.clone(), run.closed), (6001, Default::default(), true));
}

#[test]
fn a_cortex_m_and_a_riscv64_merge_into_one_timeline_live_and_from_files() {
    let (mut arm, mut riscv) = (
        Board::new(examples::find("live").unwrap()),
        Board::new(examples::find("riscv64-smp").unwrap()),
    );
    let ((_arm, first), (_riscv, second)) =
        (arm.serve("-serial", "on"), riscv.serve("-serial", "on"));
    // The ELFs come in the other order: identity matches them.
    let elves = format!("--elf {} --elf firmware.elf", riscv.files.elf.display());
    let (code, json, errors) = finish(&mut arm.tracehost(&format!(
        "decode --device tcp://{first} --device tcp://{second} {elves} --format json"
    )));
    let summary: Value = serde_json::from_str(&json).expect(&errors);
    let run = &summary["runs"][0];
    let count = |name: &str| {
        run["spans"].as_array().unwrap().iter().find(|span| span["name"] == name).unwrap()["count"]
            .as_u64()
    };
    assert_eq!(
        (code, summary["runs"][1].is_null(), count("period"), count("work")),
        (0, true, Some(1000), Some(800))
    );
    assert!(
        run["device_uncertainty_ns"].is_u64()
            && run["cores"].as_array().unwrap().len() == 5
            && run["closed"] == true
    );

    let (arm_run, riscv_run) = (Recording::of("live"), Recording::of("riscv64-smp"));
    let inputs = format!(
        "decode {} {} {elves} --format jsonl",
        arm_run.capture.display(),
        riscv_run.capture.display()
    );
    let events =
        parse_lines(finish(&mut arm.tracehost(&format!("{inputs} --align sync"))).1.as_bytes());
    let syncs = times_of(&events, "sync");
    assert!(
        syncs.len() == 2
            && syncs[0] == syncs[1]
            && events.is_sorted_by_key(|event| event["ts_ns"].as_u64().unwrap())
    );
    assert!(finish(&mut arm.tracehost(&inputs)).2.contains("pass --align"));
    assert_eq!(finish(&mut arm.tracehost(&format!("{inputs} --align nothing"))).0, 2);
}

#[test]
fn each_defmt_message_decodes_whole_in_its_own_context() {
    let (summary, events) = Recording::of("defmt-logs").events();
    let logs: Vec<_> = events.iter().filter(|event| event["kind"] == "log").collect();
    let lines: Vec<_> = logs
        .iter()
        .map(|log| {
            format!("{} {} {}", log["context"], log["args"]["level"], log["name"]).replace('"', "")
        })
        .collect();
    let round = |round: u32| {
        [
            "inner info not traced".into(),
            "inner error inner raises interrupt 8, unbroken".into(),
            "outer warn outer raises interrupt 15 at 3.3 V".into(),
            format!("main info round {round} raises interrupt 14 and goes on to {}", round + 1),
        ]
    };
    assert_eq!(lines[..80], (0..20).flat_map(round).collect::<Vec<_>>());
    assert!(lines[80].contains("more than 107 bytes") && !summary.inconclusive);
    let in_tasks: Vec<_> = logs[81..].iter().map(|log| &log["name"]).collect();
    assert_eq!(in_tasks, ["in task 0x80000000", "in task 0x100000001"]);

    let source = fs::read_to_string(
        xtask::paths::firmware().join(logs[2]["args"]["file"].as_str().unwrap()),
    )
    .unwrap();
    assert!(
        source
            .lines()
            .nth(logs[2]["args"]["line"].as_u64().unwrap() as usize - 1)
            .unwrap()
            .contains("outer raises")
    );
    let place = events.iter().position(|event| event == logs[2]).unwrap();
    assert_eq!(
        (&events[place + 1]["kind"], &events[place + 1]["name"]),
        (&"span_end".into(), &"handling".into())
    );
}

#[test]
fn a_task_that_is_killed_in_mid_message_gives_its_draft_back() {
    let (summary, events) = Recording::of("defmt-killed").events();
    let logs = events.iter().filter(|event| event["kind"] == "log");
    let lines: Vec<_> = logs.map(|log| log["name"].as_str().unwrap()).collect();
    assert_eq!(lines, (1..=10).map(|task| format!("task {task} is gone")).collect::<Vec<_>>());
    assert_eq!(summary.runs[0].loss.dropped, 10);
}
