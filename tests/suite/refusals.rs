//! What is said of an input that holds nothing which can be read.

use harness::decoding::decode;
use tracehost::{Format, Options};

fn refusal(file: &[u8]) -> String {
    decode([file], Options::default(), Format::Json).unwrap_err().to_string()
}

/// What a UART at `receiver` baud makes of `text`, which is sent at `sender` baud.
fn received(text: &[u8], sender: usize, receiver: usize) -> Vec<u8> {
    let frame = |&byte: &u8| (0..10).map(move |bit| (0x200 | u32::from(byte) << 1) >> bit & 1 == 1);
    let line: Vec<bool> = text.iter().flat_map(frame).collect();
    // Time counts in sixteenths of the receiver's bits.
    let level = |time: usize| line.get(time * sender / receiver / 16).copied();
    let (mut bytes, mut time) = (Vec::new(), 0);
    while let Some(is_high) = level(time) {
        if !is_high && (time == 0 || level(time - 1) == Some(true)) {
            bytes.push(
                (0..8)
                    .map(|bit| u8::from(level(time + 24 + 16 * bit).unwrap_or(true)) << bit)
                    .sum(),
            );
            time += 16 * 9 + 8;
        }
        time += 1;
    }
    bytes
}

#[test]
fn only_bytes_from_a_line_at_the_wrong_speed_are_blamed_on_the_baud_rate() {
    let text = include_str!("refusals.rs").as_bytes();
    for (sender, receiver) in [
        (19_200, 115_200),
        (115_200, 921_600),
        (57_600, 115_200),
        (921_600, 115_200),
        (115_200, 57_600),
    ] {
        let message = refusal(&received(text, sender, receiver));
        assert!(message.contains("baud"), "{sender} at {receiver}: {message}");
    }
    let words: Vec<u8> =
        (0..4000u32).flat_map(|index| (0x2000_0000 + 4 * index).to_le_bytes()).collect();
    let repeating = b"\xAC\x04\x02\x0F\xD4\x78\x03".repeat(500);
    for other in [&b"hello, world\n"[..], &[0; 5000], &[0xFF; 5000], &words, &repeating] {
        let message = refusal(other);
        assert!(message.contains("no trace") && !message.contains("baud"), "{message}");
    }
}

#[test]
fn a_format_that_is_known_and_not_read_is_named() {
    let inside_ram = |buffer: &[u8]| [&[7; 3000], buffer].concat();
    for (start, words) in [
        (b"\x17\x08\x44tracing6\0".into(), "trace-cmd report"),
        (b"PERFILE2h\0".into(), "perf script"),
        (b"\xFD7zXZ\0".into(), "xz -dc"),
        (b"BTXT\xFF\xFF\0\0".into(), "TraceX"),
        (inside_ram(b"BTXT\xFF\xFF\xFF\xFF"), "TraceX"),
        (b"\0FSP\x0E\0".into(), "Tracealyzer"),
        (inside_ram(b"\x01\x02\x03\x04\x71\x72\x73\x74\xF1\xF2\xF3\xF4"), "Tracealyzer"),
    ] {
        let message = refusal(&[start, vec![0; 100]].concat());
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_buffer_that_is_not_read_does_not_hide_a_later_one_that_is() {
    let ram = [&[7; 300][..], b"BTXT\xFF\xFF\0\0\n", crate::ftrace::KERNEL.as_bytes()].concat();
    assert_eq!(crate::imports::import(ram).runs[0].imported, Some("ftrace log"));
}

#[test]
fn a_ring_of_our_own_comes_before_another_tools_buffer_in_the_same_ram() {
    let ram = std::fs::read(
        xtask::paths::root()
            .join("tests/golden/v2")
            .read_dir()
            .unwrap()
            .flatten()
            .map(|entry| entry.path())
            .find(|path| path.extension().is_some_and(|own| own == "ram"))
            .unwrap(),
    )
    .unwrap();
    let others = crate::systemview::recording(&[&[4, 7]]);
    let both = crate::imports::import(
        [&[7; 64], &others[..], &[0; 64][others.len() % 64..], &ram].concat(),
    );
    assert_eq!(
        (both.runs[0].imported, both.runs[0].events),
        (None, crate::imports::import(ram).runs[0].events)
    );
}
