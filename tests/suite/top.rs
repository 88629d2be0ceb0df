//! `tracehost top`, on a real pty that a terminal emulator reads.

use crate::cli::{command, tracehost};
use crate::live::{Board, UART};
use harness::decoding::decode;
use harness::target::{SCRIPT, advance};
use harness::waiting::{pty, signal, until};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use tracehost::Format;
use xtask::board::TIME_LIMIT;
use xtask::process::Running;

const PAGE_DOWN: &str = "\x1b[6~";

pub(crate) struct Top {
    process: Running,
    keyboard: File,
    terminal: File,
    screen: Arc<Mutex<vt100::Parser>>,
}

impl Top {
    pub(crate) fn start(folder: &Path, arguments: &str) -> Self {
        let (keyboard, terminal, _) = pty();
        let screen = Arc::new(Mutex::new(vt100::Parser::new(24, 80, 0)));
        resize(&keyboard, &screen, 24, 80);
        let mut top = command(folder, &format!("top {arguments}"));
        top.stdout(terminal.try_clone().unwrap()).stderr(terminal.try_clone().unwrap());
        // SAFETY: both may be called between fork and exec. They make the pty its controlling terminal.
        unsafe {
            top.pre_exec(|| {
                libc::setsid();
                libc::ioctl(1, libc::TIOCSCTTY, 0);
                Ok(())
            })
        };
        let (mut output, shown) = (keyboard.try_clone().unwrap(), screen.clone());
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shown.lock().unwrap().process(&bytes[..count]);
            }
        });
        Self { process: Running::spawn(&mut top).unwrap(), keyboard, terminal, screen }
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// The screen, once `is_ready` says so.
    pub(crate) fn sees(&self, is_ready: impl Fn(&str) -> bool) -> String {
        let rows =
            || Vec::from_iter(self.screen.lock().unwrap().screen().rows(0, u16::MAX)).join("\n");
        let mut shown = String::new();
        until(|| {
            // A test that fails shows each screen that it saw.
            if std::mem::replace(&mut shown, rows()) != shown {
                println!("{shown}");
            }
            is_ready(&shown).then(|| shown.clone())
        })
    }

    /// Waits for the exit, and checks that the terminal is as it was.
    fn assert_restored(&mut self, code: i32) {
        assert_eq!(self.process.wait(TIME_LIMIT).unwrap().code(), Some(code));
        until(|| {
            let parser = self.screen.lock().unwrap();
            (!parser.screen().alternate_screen() && !parser.screen().hide_cursor()).then_some(())
        });
        // SAFETY: the call fills the structure, for which zeros are valid.
        let modes = unsafe {
            let mut modes: libc::termios = std::mem::zeroed();
            libc::tcgetattr(self.terminal.as_raw_fd(), &raw mut modes);
            modes.c_lflag
        };
        assert_eq!(modes & (libc::ICANON | libc::ECHO), libc::ICANON | libc::ECHO);
    }
}

fn resize(pty: &File, screen: &Mutex<vt100::Parser>, rows: u16, columns: u16) {
    screen.lock().unwrap().screen_mut().set_size(rows, columns);
    let size = libc::winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: it only reads the structure.
    assert_eq!(unsafe { libc::ioctl(pty.as_raw_fd(), libc::TIOCSWINSZ, &raw const size) }, 0);
}

/// The words of the row that begins with `name`.
fn row<'a>(screen: &'a str, name: &str) -> Vec<&'a str> {
    screen
        .lines()
        .find_map(|line| line.strip_prefix(name))
        .unwrap_or_default()
        .split_whitespace()
        .collect()
}

#[test]
fn it_follows_running_firmware_through_a_resize_a_disconnect_and_a_reset() {
    let mut board = Board::live(UART);
    let [for_top, for_qemu] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    board.qemu.args(["-serial", &format!("tcp:{}", for_qemu.local_addr().unwrap())]);
    let folder = board.files.folder.path();
    let device = format!(
        "--device tcp://{} --elf firmware.elf -o capture.trace",
        for_top.local_addr().unwrap()
    );
    let mut top = Top::start(folder, &device);
    // The cable: when the board goes, so does the connection.
    let mut power_on = || {
        let (mut host, qemu) =
            (for_top.accept().unwrap().0, Running::spawn(&mut board.qemu).unwrap());
        let mut uart: TcpStream = for_qemu.accept().unwrap().0;
        thread::spawn(move || std::io::copy(&mut uart, &mut host));
        qemu
    };
    // It may have dropped events on a busy machine, but it has told its tally.
    let has_run = |screen: &str| {
        row(screen, "period").len() > 2
            && screen.contains("At ")
            && row(screen, "At ").get(1) == Some(&"s")
    };

    top.sees(|screen| screen.contains("Waiting for events"));
    let qemu = power_on();
    let screen = top.sees(has_run);
    assert!(
        row(&screen, "core 0")[0].ends_with('%')
            && screen.lines().nth(23).unwrap().contains("quit"),
        "{screen}"
    );
    assert_eq!(row(&screen, "main")[0], "task");

    resize(&top.keyboard, &top.screen, 50, 132);
    top.sees(|screen| {
        screen.lines().nth(49).is_some_and(|last| last.contains("quit")) && has_run(screen)
    });
    resize(&top.keyboard, &top.screen, 3, 10);
    top.sees(|screen| screen.contains("tracehost") && screen.lines().count() == 3);
    resize(&top.keyboard, &top.screen, 24, 100);

    drop(qemu);
    top.sees(|screen| {
        screen.contains("tcp://") && (screen.contains("has gone") || screen.contains("is back"))
    });
    let _qemu = power_on();
    top.sees(|screen| {
        screen.contains("1 reset") && screen.contains("the target started again") && has_run(screen)
    });
    top.press("q");
    top.assert_restored(0);

    let saved = fs::read(&board.files.capture).unwrap();
    assert_eq!(decode([&saved[..]], board.files.options(), Format::Json).unwrap().0.runs.len(), 2);
}

/// A folder with `run.trace`: 10 ms, of which a span takes 20% and another, with a hostile name, 10%.
fn replay() -> tempfile::TempDir {
    let target = SCRIPT.start();
    for _ in 0..10 {
        let costly = tracecore::span!("costly");
        advance(200_000);
        drop(costly);
        for _ in 0..4 {
            let _frequent = tracecore::span!("\u{1b}[2J</script>");
            advance(25_000);
        }
        tracecore::idle(|| advance(700_000));
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("run.trace"),
        [target.flush_with_names(), b"last words\n".into()].concat(),
    )
    .unwrap();
    folder
}

#[test]
fn a_replay_has_the_true_figures_and_the_keys_sort_filter_pause_and_reset() {
    const HOSTILE: &str = "\\u{1b}[2J</script>";
    let folder = replay();
    let mut top = Top::start(folder.path(), "run.trace");
    let screen = top.sees(|screen| {
        screen.contains("The input has ended")
            && screen.contains("last words")
            && screen.contains("quit")
    });
    assert_eq!(row(&screen, "core 0")[0], "30.00%");
    assert_eq!(row(&screen, "costly"), ["20.00%", "10", "1000.0", "200.0", "us", "200.0", "us"]);
    assert_eq!(row(&screen, HOSTILE)[..2], ["10.00%", "40"]);
    assert!(screen.find("costly") < screen.find(HOSTILE));

    top.press("s");
    top.sees(|screen| screen.contains("Count▼") && screen.find("costly") > screen.find(HOSTILE));
    top.press("/COST\r");
    top.sees(|screen| {
        screen.contains("filter: COST") && screen.contains("costly") && !screen.contains(HOSTILE)
    });
    top.press("prs");
    top.sees(|screen| {
        screen.contains("PAUSED") && screen.contains("Max▼") && screen.contains("costly")
    });
    top.press("p");
    top.sees(|screen| !screen.contains("PAUSED") && !screen.contains("costly"));
    top.press("\x03");
    top.assert_restored(0);
}

#[test]
fn the_terminal_is_restored_after_a_signal_or_an_error_and_is_needed() {
    let folder = replay();
    let mut top = Top::start(folder.path(), "run.trace");
    top.sees(|screen| screen.contains("costly"));
    signal(&mut top.process, libc::SIGTERM);
    top.assert_restored(0);

    let mut top = Top::start(folder.path(), "run.trace --elf /bin/sh");
    top.assert_restored(2);
    top.sees(|screen| screen.contains("wrong ELF"));
    assert!(tracehost(folder.path(), "top run.trace").2.contains("needs a terminal"));
}

#[test]
fn in_80_columns_it_scrolls_through_each_tasks_state_and_leaves_the_summary_when_it_quits() {
    let target = SCRIPT.start();
    for task in 10..50 {
        tracecore::name_task(task, &format!("worker {task}"));
        tracecore::task_ready(task);
        tracecore::task_switch(task);
        // The first runs longest, and has been blocked longest.
        advance(1000 * (100 - task));
        tracecore::rtos::task_wait(tracecore::rtos::Wait::Notification);
    }
    tracecore::task_switch(0);
    tracecore::idle(|| advance(1000));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("run.trace"), target.flush_with_names()).unwrap();

    let mut top = Top::start(folder.path(), "run.trace");
    let is_at_top = |screen: &str| screen.contains("worker 10") && !screen.contains("worker 49");
    let is_at_foot = |screen: &str| screen.contains("worker 49") && !screen.contains("worker 10");
    top.sees(|screen| screen.contains("The input has ended") && is_at_top(screen));
    top.press(&PAGE_DOWN.repeat(3));
    top.sees(is_at_foot);
    top.press("t");
    let screen = top.sees(|screen| screen.contains("At the end") && is_at_top(screen));
    assert_eq!(row(&screen, "worker 10"), ["blocked", "2.731", "ms", "a", "notification"]);
    top.press(&PAGE_DOWN.repeat(3));
    top.sees(is_at_foot);
    top.press("q");
    top.assert_restored(0);
    top.sees(|screen| screen.contains("Loss: none"));
}
