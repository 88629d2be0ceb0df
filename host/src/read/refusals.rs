//! The error messages for an input in which nothing can be read. Each guesses what the input is, and says what to do.

use crate::error::Error;
use crate::trace::units::counted;
use rustc_hash::FxHashSet;

/// Files that tracehost does not read: the magic number that each begins with, and the advice for it.
const KNOWN_FILES: [(&[u8], &str); 7] = [
    (
        b"\x17\x08\x44tracing",
        "this is trace-cmd's trace.dat. Run `trace-cmd report trace.dat > trace.txt`, and decode that",
    ),
    (
        b"PERFILE2",
        "this is perf's perf.data. Run `perf script > trace.txt`, and decode that. For tasks and load, record with `perf sched record`",
    ),
    (b"\xFD7zXZ\0", "this is compressed with xz. Pipe it in: xz -dc FILE | tracehost decode -"),
    (
        b"\x28\xB5\x2F\xFD",
        "this is compressed with zstd. Pipe it in: zstd -dc FILE | tracehost decode -",
    ),
    (
        b"BZh91AY&SY",
        "this is compressed with bzip2. Pipe it in: bzip2 -dc FILE | tracehost decode -",
    ),
    (b"PK\x03\x04", "this is a zip archive. Unpack it, and pass the capture that it holds"),
    (
        b"7z\xBC\xAF\x27\x1C",
        "this is a 7-Zip archive. Unpack it, and pass the capture that it holds",
    ),
];

/// A regex for the start of a TraceX buffer: its id in either byte order, and then the mask of its timer.
pub(super) const TRACEX_SIGN: &str = r"BTXT\xFF\xFF|TXTB(?:\xFF\xFF|\x00[\x00\xFF])\xFF\xFF";
pub(super) const TRACEX: &str = "this is a TraceX buffer of ThreadX, which tracehost does not read, and no \
    tool converts. Open it in TraceX, or record with tracecore's C library or with SystemView";
/// A regex for the start of a Tracealyzer recording: the marks of a snapshot, or the id and the version of a stream.
pub(super) const TRACEALYZER_SIGN: &str = r"\x01\x02\x03\x04\x71\x72\x73\x74\xF1\xF2\xF3\xF4|\x00FSP[\x01-\x20]\x00|PSF\x00\x00[\x01-\x20]";
pub(super) const TRACEALYZER: &str = "this is a recording for Tracealyzer, which tracehost does not read, and no \
    tool converts. Open it in Tracealyzer, or record with tracecore's C library or with SystemView";

/// The error for an input whose `first` bytes are a magic number in `KNOWN_FILES`. `None` for any other input.
pub(super) fn of_known_file(first: &[u8]) -> Option<Error> {
    KNOWN_FILES.iter().find(|(magic, _)| first.starts_with(magic)).map(|(_, own)| Error::new(*own))
}

/// For an input of `length` bytes that begins with `first`, and in which no reader has found anything.
pub(super) fn of_nothing_found(first: &[u8], length: u64) -> Error {
    let mut marks = first.iter().filter(|byte| !byte.is_ascii_whitespace());
    let is_json = matches!(
        (marks.next(), marks.next()),
        (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']' | b'"'))
    );
    let no_trace =
        |advice| format!("there is no trace in these {}. {advice}", counted(length, "byte"));
    Error::new(if first.starts_with(&object::elf::ELFMAG) {
        "this ELF file holds no ring. If it is the firmware, pass it with --elf, beside a capture"
            .into()
    } else if memchr::memmem::find(first, b"\"traceEvents\"").is_some() {
        "it looks like a Chrome trace with something before it. Delete what comes before the JSON"
            .into()
    } else if is_json {
        "this JSON is no Chrome trace: it has no `traceEvents`, and no event with a `ph`. Export the trace in that format".into()
    } else if is_text(first) {
        no_trace(
            "They are text, with no dump, boot log or ftrace event. If it is the firmware's console, check that the firmware polls its drain",
        )
    } else if has_wrong_baud_rate(first) {
        no_trace("They look like a serial line read at the wrong speed. Check the baud rate")
    } else {
        no_trace(
            "If they are RAM, dump the part that holds the rings. A CTF stream needs --metadata, and a dump of \
             SystemView's buffer must hold the packets with which a recording starts",
        )
    })
}

fn is_text(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let is_odd = |letter: &char| {
        *letter == char::REPLACEMENT_CHARACTER
            || (letter.is_control() && !"\t\n\r\x1B\x08".contains(*letter))
    };
    text.chars().filter(is_odd).count() <= bytes.len() / 20
}

/// Guesses whether `bytes` came from a UART that was read at the wrong speed.
///
/// A receiver that is too fast samples each bit several times, so its bytes are runs of equal bits, such as
/// `0b1111_0000`, and hardly ever hold a lone bit, as `0b0001_0000` does. A receiver that is too slow samples at
/// random, so its bytes are noise of many values.
fn has_wrong_baud_rate(bytes: &[u8]) -> bool {
    let has_lone_bit = |byte: u8| {
        let changes = (byte ^ (byte >> 1)) & 0x7F;
        changes & (changes >> 1) != 0
    };
    // Memory is full of 0x00 and 0xFF, so those bytes are no evidence.
    let telling = || bytes.iter().copied().filter(|byte| ![0x00, 0xFF].contains(byte));
    let (count, stretched) =
        (telling().count(), telling().filter(|&own| !has_lone_bit(own)).count());
    let is_too_fast = count > bytes.len() / 50 && stretched > count * 9 / 10;
    // Other tools' records are full of small numbers, and memory has runs of zeros.
    let small = telling().filter(|&byte| byte < 0x20).count();
    let values: FxHashSet<u8> = telling().collect();
    let is_too_slow = count > bytes.len() * 3 / 4
        && small < count * 2 / 5
        && memchr::memmem::find(bytes, &[0; 8]).is_none()
        && values.len() >= (count / 4).min(32);
    is_too_fast || is_too_slow
}
