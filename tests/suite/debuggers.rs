//! `tracehost run` through the real probe-rs, and the driver `gdb` through the real OpenOCD and pyOCD.

use crate::cli::finish;
use crate::live::{Board, NO_DRAIN, assert_accounted_for};
use crate::sources::server;
use harness::debug_port::DebugPort;
use harness::decoding::warns;
use harness::mock_core::MockCore;
use harness::waiting::{signal, until};
use std::fs::{self, File};
use std::net::TcpStream;
use std::process::Command;
use xtask::board::TIME_LIMIT;
use xtask::examples::PROBE_ONLY;
use xtask::process::Running;
use xtask::setup::{self, Tool};

fn read(board: &Board, file: &str) -> String {
    fs::read_to_string(board.files.folder.path().join(file)).unwrap_or_default()
}

/// With all that it prints in the file `log`.
fn start(board: &Board, command: &mut Command) -> Running {
    let log = File::create(board.files.folder.path().join("log")).unwrap();
    Running::spawn(
        command.current_dir(&board.files.folder).stderr(log.try_clone().unwrap()).stdout(log),
    )
    .unwrap()
}

/// Waits until `find` makes something of the log of `program`, which must not end before.
fn until_logged<T>(board: &Board, program: &mut Running, find: impl Fn(&str) -> Option<T>) -> T {
    let mut shown = 0;
    until(|| {
        let log = read(board, "log");
        // A test that fails shows it.
        print!("{}", &log[std::mem::replace(&mut shown, log.len())..]);
        find(&log).or_else(|| program.child().try_wait().unwrap().map(|_| panic!("it has ended")))
    })
}

#[test]
fn run_flashes_prints_logs_as_they_come_and_reports_however_the_firmware_ends() {
    for (end, failure) in [
        ("ctrl-c", None),
        ("breakpoint", Some("failed: the core halted, as at a breakpoint")),
        ("watchdog", Some("failed: the core was reset")),
        ("hard-fault", Some("failed: the firmware is in its HardFault handler")),
        ("lockup", Some("failed: the core has locked up")),
        ("failed-exit", Some("failed: the firmware exited with a failure (reason: 0x20023)")),
    ] {
        let mut board = Board::new(PROBE_ONLY);
        let file = |name| board.files.folder.path().join(name);
        let [ram, started, flash, order] = ["ram", "started", "flash.bin", end].map(file);
        File::create(ram).unwrap().set_len(16 << 20).unwrap();
        let mut run =
            start(&board, &mut board.tracehost("run --chip mps2 --probe 1209:0001 firmware.elf"));
        // The core also runs for a moment before it is flashed.
        until_logged(&board, &mut run, |log| log.find("running: ").filter(|_| started.exists()));
        assert!(flash.exists());
        // What runs is what the probe has programmed.
        board.qemu = PROBE_ONLY.emulator(&flash).unwrap();
        board.qemu.current_dir(&board.files.folder).stderr(std::process::Stdio::null());
        let _qemu = board.share_ram();
        until_logged(&board, &mut run, |log| log.find("INFO  step 49\nWARN  done\n"));
        match end {
            "ctrl-c" => signal(&mut run, libc::SIGINT),
            _ => fs::write(order, "").unwrap(),
        }

        let (status, log) = (run.wait(TIME_LIMIT).unwrap(), read(&board, "log"));
        assert_eq!(status.code(), Some(failure.is_some().into()), "{log}");
        assert!(failure.map_or(!log.contains("failed: "), |reason| log.contains(reason)), "{log}");
        assert!(log.contains("INFO  step 0\n") && log.contains("100 events in"), "{log}");
        assert!(end != "ctrl-c" || read(&board, "firmware.trace.times").contains("\n0,0,"));
        assert!(read(&board, "firmware.html").contains("\"step = 49\""));
        assert_eq!(
            finish(&mut board.tracehost("decode firmware.trace --elf firmware.elf --strict")).0,
            0
        );
    }
}

/// The server that `command` starts for a port, which says its own between the two `marks`.
fn serve(
    board: &Board,
    speak: fn(DebugPort, TcpStream) -> std::io::Result<()>,
    command: impl Fn(&str) -> Command,
    marks: [&str; 2],
) -> (Running, String) {
    let (listener, address) = server();
    let port = DebugPort::new(MockCore::attach(board.files.folder.path()).unwrap());
    std::thread::spawn(move || speak(port, listener.accept()?.0));
    let mut server = start(board, &mut command(address.split_once(':').unwrap().1));
    let find = |log: &str| log.split_once(marks[0])?.1.split_once(marks[1])?.0.parse::<u16>().ok();
    let uri = format!("gdb://127.0.0.1:{}", until_logged(board, &mut server, find));
    (server, uri)
}

fn is_running(board: &Board) -> Option<()> {
    ["DHCSR 0x0 ", "DHCSR 0x1 "]
        .iter()
        .any(|state| read(board, "registers").starts_with(state))
        .then_some(())
}

#[test]
fn openocd_reads_the_ring_without_halting_and_leaves_the_core_running() {
    setup::require(&[Tool::OPENOCD]).unwrap();
    let mut board = Board::live(NO_DRAIN);
    let _qemu = board.share_ram();
    let openocd = |port: &str| {
        let script = format!(
            "bindto 127.0.0.1; gdb_port 0; tcl_port disabled; telnet_port disabled; adapter driver remote_bitbang; \
             remote_bitbang host 127.0.0.1; remote_bitbang port {port}; transport select jtag; jtag newtap mock cpu -irlen 4; \
             dap create mock.dap -chain-position mock.cpu; target create mock.core cortex_m -dap mock.dap"
        );
        let mut command = Command::new("openocd");
        command.args(["-c", &script]);
        command
    };
    let (_openocd, uri) =
        serve(&board, DebugPort::serve_jtag, openocd, ["Listening on port ", " for gdb"]);
    let recorded = board.record(&uri, libc::SIGINT);
    assert_accounted_for(&recorded);
    assert!(!warns(&recorded.0, "halted"));
    // OpenOCD halts it when a client connects.
    assert_eq!(read(&board, "halts"), "1");
    until(|| is_running(&board));
}

#[test]
fn pyocd_reads_the_ring_takes_a_reset_and_leaves_the_core_running() {
    let mut board = Board::live(NO_DRAIN);
    let _qemu = board.share_ram();
    let pyocd = |port: &str| {
        let mut command = setup::python_tool("pyocd", "pyocd==0.47.0").unwrap();
        command.args(
            "gdbserver --no-config --target cortex_m --port 0 --telnet-port 0 --persist --uid"
                .split(' '),
        );
        command.arg(format!("remote:127.0.0.1:{port}"));
        command
    };
    let (_pyocd, uri) =
        serve(&board, DebugPort::serve_remote_probe, pyocd, ["Listening on port ", " "]);
    assert_accounted_for(&board.record(&uri, libc::SIGINT));
    until(|| is_running(&board));

    // QEMU does not start again, so there is nothing to find afterwards.
    let (_, _, errors) = finish(&mut board.tracehost(&format!(
        "record --device {uri} --elf firmware.elf --reset --duration 1ms -o again.trace"
    )));
    assert!(errors.contains("sent nothing"), "{errors}");
}
