//! The drivers and `record`, against servers that the tests play.

use crate::cli::{command, finish, give_up_privilege, prepared, tracehost};
use crate::transport::all_bytes;
use harness::waiting::{pty, signal, until};
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use tempfile::TempDir;
use xtask::board::TIME_LIMIT;
use xtask::process::Running;

pub(crate) fn server() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

#[test]
fn each_mistake_names_its_cause_and_the_next_step() {
    let folder = TempDir::new().unwrap();
    let (_device, terminal, busy) = pty();
    terminal.lock().unwrap();
    // A client's port: it is ours, and nothing listens on it.
    let (_listener, address) = server();
    let client = std::net::TcpStream::connect(address).unwrap();
    let refusing = client.local_addr().unwrap();
    let cases = [
        ("usb:0".into(), "there is no driver `usb`. Choose from: file, tcp"),
        ("serial:/dev/null?speed=9600".into(), "no parameter `speed`. Choose from: baud"),
        ("serial:/dev/null?baud=fast".into(), "Write, for example, baud=921600"),
        ("serial:missing".into(), "there is no such port"),
        (format!("serial:{busy}"), "the port is busy"),
        ("tcp://localhost".into(), "it needs a host and a port"),
        (format!("tcp://{refusing}"), "Check that the server is running"),
        (format!("tcp://{refusing} --reset"), "cannot reset the target"),
        (format!("gdb://{refusing}?via=swo"), "via=rtt or via=ring"),
        ("probe:?chip=nRF52841".into(), "Did you mean one of: nRF52840_xxAA"),
        ("probe://ffff:ffff:none?chip=cortex-m4".into(), "no such probe is attached"),
    ];
    for (device, message) in cases {
        let (code, _, stderr) =
            tracehost(folder.path(), &format!("record -o out.trace --device {device}"));
        assert!(code == 2 && stderr.contains(message), "{device}: {stderr}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    let drivers: Vec<_> = tracehost(folder.path(), "devices --drivers")
        .1
        .lines()
        .map(|line| line.split(':').next().unwrap().to_owned())
        .collect();
    assert_eq!(drivers, ["file", "tcp", "serial", "probe", "gdb"]);
}

#[test]
fn a_port_that_may_not_be_opened_says_how_to_get_permission() {
    use std::os::unix::fs::PermissionsExt;
    let (folder, (_device, terminal, path)) = (TempDir::new().unwrap(), pty());
    terminal.set_permissions(fs::Permissions::from_mode(0o0)).unwrap();
    let decode = command(folder.path(), &format!("decode serial:{path} --duration=1s"));
    let (code, _, stderr) = finish(&mut prepared(decode, give_up_privilege));
    assert!(code == 2 && stderr.contains("permission denied. Join the group"), "{stderr}");
}

#[test]
fn record_reconnects_keeps_every_byte_and_never_overwrites_unasked() {
    let (folder, (listener, address), capture) = (TempDir::new().unwrap(), server(), all_bytes());
    let arguments = format!("record --device tcp://{address} -o out.trace");
    let mut record =
        Running::spawn(command(folder.path(), &arguments).stderr(Stdio::null())).unwrap();
    let sent = [b"banner\r\n", &capture[..], b"banner\r\n", &capture[..]].concat();
    for half in sent.chunks(sent.len() / 2) {
        listener.accept().unwrap().0.write_all(half).unwrap();
    }
    until(|| fs::read(folder.path().join("out.trace")).ok().filter(|saved| *saved == sent));
    signal(&mut record, libc::SIGINT);
    assert!(record.wait(TIME_LIMIT).unwrap().success());

    let (code, _, stderr) = tracehost(folder.path(), &arguments);
    assert!(code == 2 && stderr.contains("--force"), "{stderr}");
    let (code, _, stderr) =
        tracehost(folder.path(), &format!("{arguments} --force --duration 10ms"));
    assert!(
        code == 2
            && stderr.contains("sent nothing")
            && fs::read(folder.path().join("out.trace")).unwrap() == sent
    );
    let (code, _, stderr) = tracehost(folder.path(), "record --device out.trace -o /dev/full");
    assert!(code == 2 && stderr.contains("cannot write"), "{stderr}");
}

#[test]
fn a_live_decode_prints_events_as_they_arrive_and_finishes_its_output_on_a_signal() {
    let (folder, (listener, address), capture) = (TempDir::new().unwrap(), server(), all_bytes());
    let elf = std::env::current_exe().unwrap();
    let decode = |format: &str| {
        command(
            folder.path(),
            &format!("decode tcp://{address} --elf {} --format {format}", elf.display()),
        )
    };
    for (format, stop) in [("events", libc::SIGINT), ("chrome", libc::SIGTERM)] {
        let mut decode =
            Running::spawn(decode(format).stdout(Stdio::piped()).stderr(Stdio::null())).unwrap();
        let mut connection = listener.accept().unwrap().0;
        connection.write_all(&capture[..capture.len() / 2]).unwrap();
        let (mut stdout, mut output) =
            (BufReader::new(decode.child().stdout.take().unwrap()), String::new());
        while output.lines().count() < 50 {
            assert_ne!(stdout.read_line(&mut output).unwrap(), 0);
        }
        signal(&mut decode, stop);
        stdout.read_to_string(&mut output).unwrap();
        assert!(decode.wait(TIME_LIMIT).unwrap().success());
        assert!(format == "events" || serde_json::from_str::<serde_json::Value>(&output).is_ok());
    }
}

#[test]
fn a_live_decode_ends_when_its_reader_leaves_and_keeps_its_file_on_a_signal() {
    let (folder, (listener, address)) = (TempDir::new().unwrap(), server());
    let elf = std::env::current_exe().unwrap();
    let start = |rest: &str, stdout: Stdio| {
        let arguments = format!("decode tcp://{address} --elf {} {rest}", elf.display());
        let mut decode = command(folder.path(), &arguments);
        let decode = Running::spawn(decode.stdout(stdout).stderr(Stdio::null())).unwrap();
        let mut connection = listener.accept().unwrap().0;
        connection.write_all(&all_bytes()).unwrap();
        (decode, connection)
    };
    let closed = std::io::pipe().unwrap().1;
    let (mut decode, _connection) = start("--format events", closed.into());
    assert!(decode.wait(TIME_LIMIT).unwrap().success());

    let (mut decode, _connection) = start("-o out.json", Stdio::null());
    until(|| {
        fs::read_dir(&folder).unwrap().flatten().find(|file| file.metadata().unwrap().len() > 0)
    });
    signal(&mut decode, libc::SIGTERM);
    assert!(decode.wait(TIME_LIMIT).unwrap().success());
    let saved = fs::read(folder.path().join("out.json")).unwrap();
    serde_json::from_slice::<serde_json::Value>(&saved).unwrap();
}

#[test]
fn a_default_terminal_is_made_raw_so_that_every_byte_arrives_and_none_is_echoed() {
    use std::os::fd::AsRawFd;
    let (folder, (mut device, _terminal, path)) = (TempDir::new().unwrap(), pty());
    let arguments = format!("record --device serial:{path} -o out.trace");
    let _record = Running::spawn(command(folder.path(), &arguments).stderr(Stdio::null())).unwrap();
    // SAFETY: the call fills the settings.
    until(|| unsafe {
        let mut settings: libc::termios = std::mem::zeroed();
        libc::tcgetattr(device.as_raw_fd(), &raw mut settings);
        (settings.c_lflag & (libc::ICANON | libc::ECHO) == 0).then_some(())
    });
    let sent: Vec<u8> = (0..=255).collect();
    device.write_all(&sent).unwrap();
    until(|| fs::read(folder.path().join("out.trace")).ok().filter(|saved| *saved == sent));
}

#[test]
fn a_second_record_on_one_path_is_refused_and_the_first_keeps_its_data() {
    let (folder, (listener, address), capture) = (TempDir::new().unwrap(), server(), all_bytes());
    let arguments = format!("record --device tcp://{address} -o out.trace");
    let mut first =
        Running::spawn(command(folder.path(), &arguments).stderr(Stdio::null())).unwrap();
    let mut connection = listener.accept().unwrap().0;
    connection.write_all(&capture).unwrap();
    let is_whole = || fs::read(folder.path().join("out.trace")).is_ok_and(|saved| saved == capture);
    until(|| is_whole().then_some(()));
    let (code, _, stderr) = tracehost(folder.path(), &format!("{arguments} --force"));
    assert!(code == 2 && stderr.contains("another capture is being written"), "{stderr}");
    signal(&mut first, libc::SIGHUP);
    assert!(first.wait(TIME_LIMIT).unwrap().success() && is_whole());
}

#[test]
fn record_does_not_say_saved_after_its_reader_has_left() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in.trace"), all_bytes()).unwrap();
    let mut record = command(folder.path(), "record --device in.trace -o -");
    let closed = std::io::pipe().unwrap().1;
    let (code, _, stderr) = finish(record.stdout(closed));
    assert!(code == 2 && stderr.contains("cannot write") && !stderr.contains("saved"), "{stderr}");
}
