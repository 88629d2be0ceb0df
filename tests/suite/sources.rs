//! The drivers and `record`, against servers that the tests play.

use crate::cli::{command, finish, tracehost};
use crate::transport::all_bytes;
use harness::waiting::{pty, signal, until};
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use tempfile::TempDir;
use xtask::board::TIME_LIMIT;
use xtask::process::Running;

fn server() -> (TcpListener, String) {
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
    use std::os::unix::{fs::PermissionsExt, process::CommandExt};
    let (folder, (_device, terminal, path)) = (TempDir::new().unwrap(), pty());
    terminal.set_permissions(fs::Permissions::from_mode(0o0)).unwrap();
    let mut decode = command(folder.path(), &format!("decode serial:{path}"));
    const DAC_OVERRIDE: libc::c_ulong = 1;
    // SAFETY: `prctl` may be called between fork and exec. For root, it gives up opening any file.
    unsafe {
        decode.pre_exec(|| {
            libc::prctl(libc::PR_CAPBSET_DROP, DAC_OVERRIDE);
            Ok(())
        })
    };
    let (code, _, stderr) = finish(decode.arg("--duration=1s"));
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
    assert_eq!(tracehost(folder.path(), "record --device out.trace -o /dev/full").0, 2);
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

/// Plays a gdb stub with `ram` at 0x1000, which exits at its second continue.
fn play_stub(listener: &TcpListener, ram: &[u8]) {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let (mut request, mut continues) = (Vec::new(), 0);
    while stream.skip_until(b'$').is_ok()
        && stream.read_until(b'#', &mut request).is_ok_and(|count| count > 0)
    {
        let text = String::from_utf8(std::mem::take(&mut request)).unwrap();
        let number = |text: &str| usize::from_str_radix(text.trim_matches(['m', '#']), 16).unwrap();
        continues += u32::from(text == "c#");
        let reply = match (&text[..1], text.split_once(',')) {
            ("c", _) if continues > 1 => "W00".into(),
            ("c" | "?", _) => "S05".into(),
            ("m", Some((address, length))) => match ram
                .get(number(address).wrapping_sub(0x1000)..)
                .and_then(|rest| rest.get(..number(length)))
            {
                Some(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
                None => "E14".into(),
            },
            _ => String::from("OK"),
        };
        let _ =
            write!(stream.get_mut(), "+${reply}#{:02x}", reply.bytes().fold(0, u8::wrapping_add));
    }
}

#[test]
fn a_half_built_rtt_block_is_passed_over_and_two_good_ones_are_listed() {
    let block = |name: u32, size: u32| {
        [&b"SEGGER RTT\0\0\0\0\0\0"[..], bytemuck::cast_slice(&[1, 0, name, 0x1200, size, 5, 0, 0])]
            .concat()
    };
    let one_block = "no trace in these 5 bytes";
    let cases = [
        (block(0xDEAD_BEEF, 64), one_block),
        (block(0x1100, 3), one_block),
        (block(0x1100, 64), "blocks at 0x1000 and 0x1080"),
    ];
    for (first, expected) in cases {
        let (folder, (listener, address), mut ram) =
            (TempDir::new().unwrap(), server(), vec![0; 0x400]);
        for (offset, bytes) in
            [(0, &first[..]), (0x80, &block(0x1100, 64)), (0x100, b"tracecore"), (0x200, b"hello")]
        {
            ram[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        std::thread::spawn(move || play_stub(&listener, &ram));
        let (code, _, stderr) =
            tracehost(folder.path(), &format!("decode gdb://{address}?ram=0x1000..0x1400"));
        assert!(code == 2 && stderr.contains(expected), "{stderr}");
    }
}
