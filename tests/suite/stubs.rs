//! Finding and reading an RTT channel, through a gdb stub that the tests play.

use crate::cli::tracehost;
use crate::sources::server;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use tempfile::TempDir;

/// Its RAM at 0x1000 is each of `moments` in turn, and then the program exits. Returns all that it was sent.
fn play_stub(listener: &TcpListener, moments: &[Vec<u8>]) -> String {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let (mut heard, mut continues) = (Vec::new(), 0);
    while stream.read_until(b'#', &mut heard).is_ok_and(|count| count > 0) && heard.ends_with(b"#")
    {
        let all = String::from_utf8_lossy(&heard);
        let text = all.rsplit('$').next().unwrap().trim_end_matches('#');
        let number = |text: &str| usize::from_str_radix(text.trim_matches('m'), 16).unwrap();
        continues += usize::from(text == "c");
        let reply = match (&text[..1], text.split_once(',')) {
            _ if text.starts_with("qSupported:") => "QStartNoAckMode+".into(),
            // As Black Magic, which has no target at first.
            ("?", _) if moments[0].ends_with(b"BMP") => "W00".into(),
            ("v", _) => "T05".into(),
            ("c", _) if continues > moments.len() => "W00".into(),
            ("c" | "?", _) => "S05".into(),
            ("m", Some((address, length))) => match moments[continues.max(1) - 1]
                .get(number(address).wrapping_sub(0x1000)..)
                .and_then(|rest| rest.get(..number(length)))
            {
                Some(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
                None => "E14".into(),
            },
            _ => String::from("OK"),
        };
        let _ =
            write!(stream.get_mut(), "${reply}#{:02x}", reply.bytes().fold(0, u8::wrapping_add));
    }
    String::from_utf8_lossy(&heard).into()
}

/// What `decode` says, and what the stub heard.
fn decode(folder: &Path, moments: Vec<Vec<u8>>, flags: &str) -> (String, String) {
    let (listener, address) = server();
    let stub = std::thread::spawn(move || play_stub(&listener, &moments));
    let stderr = tracehost(folder, &format!("decode gdb://{address}?ram=0x1000..0x1400 {flags}")).2;
    (stderr, stub.join().unwrap())
}

const NAME: u32 = 0x1100;
const BUFFER: u32 = 0x1200;
/// A block's five bytes follow the 44 of the line that tells of halts.
const ONE_BLOCK: &str = "no trace in these 49 bytes";

/// With five bytes to read.
fn block(name: u32, buffer: u32, size: u32) -> Vec<u8> {
    let words = [1, 0, name, buffer, size, 5, 0, 0];
    [&b"SEGGER RTT\0\0\0\0\0\0"[..], bytemuck::cast_slice(&words)].concat()
}

/// With `first` at 0x1000, and `second` at 0x1080.
fn ram(first: &[u8], second: &[u8]) -> Vec<u8> {
    let mut ram = vec![0; 0x400];
    for (offset, bytes) in [(0, first), (0x80, second), (0x100, b"tracecore"), (0x200, b"hello")] {
        ram[offset..][..bytes.len()].copy_from_slice(bytes);
    }
    ram
}

#[test]
fn a_half_built_rtt_block_is_passed_over_and_two_good_ones_are_listed() {
    let cases = [
        (block(0xDEAD_BEEF, 0x1300, 64), ONE_BLOCK),
        (block(NAME, 0xDEAD_0000, 64), ONE_BLOCK),
        (block(NAME, 0x1300, 3), ONE_BLOCK),
        // The same block, as at a second address of the RAM.
        (block(NAME, BUFFER, 64), ONE_BLOCK),
        (block(NAME, 0x1300, 64), "blocks at 0x1000 and 0x1080"),
    ];
    for (first, expected) in cases {
        let (stderr, _) = decode(Path::new("."), vec![ram(&first, &block(NAME, BUFFER, 64))], "");
        assert!(stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn of_two_good_blocks_the_one_that_the_elf_names_is_read() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in"), "x").unwrap();
    let mut link = std::process::Command::new("arm-none-eabi-ld");
    link.args("-b binary --defsym=_SEGGER_RTT=0x1080 -e 0 in -o elf".split(' '));
    xtask::process::run(link.current_dir(&folder)).unwrap();
    let ram = ram(&block(NAME, 0x1300, 64), &block(NAME, BUFFER, 64));
    let (stderr, heard) = decode(folder.path(), vec![ram], "--elf elf");
    assert!(stderr.contains(ONE_BLOCK) && heard.contains("$m1200,5#"), "{stderr}");
}

#[test]
fn a_block_that_a_reset_has_wiped_is_left_and_the_new_one_is_found() {
    let good = block(NAME, BUFFER, 64);
    let wiped = [&[0; 16], &good[16..]].concat();
    let moments = vec![ram(&good, &[]), ram(&wiped, &[]), ram(&wiped, &good)];
    let (stderr, _) = decode(Path::new("."), moments, "");
    assert!(stderr.contains("no trace in these 98 bytes"), "{stderr}");
}

#[test]
fn a_stub_that_is_not_qemu_needs_no_acknowledgements_and_is_told_to_resume_the_core() {
    let (_, heard) = decode(Path::new("."), vec![ram(&block(NAME, BUFFER, 64), &[])], "");
    let (_, agreed) = heard.split_once("$?").unwrap();
    assert!(!agreed.contains('+'), "{heard}");
    // `resume`, in hex.
    assert!(
        agreed.split_once("$qRcmd,726573756d65#").is_some_and(|(_, rest)| rest.contains("$D#"))
    );
}

#[test]
fn both_layouts_of_64_bits_are_read_and_acknowledged_in_their_own_places() {
    let (name, buffer) = (NAME.into(), BUFFER.into());
    let layouts: [(&[u64], _); 2] = [
        (&[1, name, buffer, 5 << 32 | 64, 0], "$M1030,4:05000000#"),
        (&[1, 0, name, buffer, 64, 5, 0, 0], "$M1040,4:05000000#"),
    ];
    for (words, acknowledgement) in layouts {
        let block = [&b"SEGGER RTT\0\0\0\0\0\0"[..], bytemuck::cast_slice(words)].concat();
        let (stderr, heard) = decode(Path::new("."), vec![ram(&block, &[])], "");
        assert!(stderr.contains(ONE_BLOCK) && heard.contains(acknowledgement), "{stderr}{heard}");
    }
}

#[test]
fn black_magic_is_told_to_find_its_target_and_restarts_it_in_its_own_way() {
    let ram = [&ram(&block(NAME, BUFFER, 64), &[])[..], b"BMP"].concat();
    let (stderr, heard) = decode(Path::new("."), vec![ram], "--reset");
    assert!(
        stderr.contains(ONE_BLOCK) && heard.contains("$vAttach;1#") && heard.contains("$vRun;#"),
        "{stderr}{heard}"
    );
}
