//! A capture gives the same events however it was saved.

use crate::post_mortem::{RECORDER, numbered};
use crate::transport::{all_bytes, diagnosis, through_a_cooked_terminal};
use embedded_io::Write;
use harness::decoding::{decode, events, options, parse_lines, summary, warns};
use harness::programs::Recording;
use harness::target::Script;
use serde_json::Value;
use std::fs;
use std::process::Command;
use tracecore::sink::TextSafe;
use tracehost::Format;

/// A ring that is half empty, so that dumpers fold lines, between other things.
fn memory() -> Vec<u8> {
    let target = Script { bytes: 4096, ..RECORDER }.start();
    (1..=60).for_each(numbered);
    [&b"0123456789abcdef de ad be ef  00".repeat(3), &[0; 512][..], &target.image(), b"cafe 12"]
        .concat()
}

/// What a shell command prints, with `bytes` in the file `in`.
fn shell(script: &str, bytes: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), bytes).unwrap();
    let output = Command::new("sh").args(["-c", script]).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn traced(saved: &[u8], chunk: usize) -> Result<Vec<Value>, String> {
    let (summary, lines) =
        decode(saved.chunks(chunk), options(), Format::Jsonl).map_err(|error| error.to_string())?;
    let events = parse_lines(&lines).into_iter().filter(|event| event["kind"] != "console");
    if summary.inconclusive { Err(format!("{:?}", summary.warnings)) } else { Ok(events.collect()) }
}

/// `text` as terminals, loggers and editors leave it.
fn as_people_save(text: &[u8]) -> Vec<Vec<u8>> {
    let text = std::str::from_utf8(text).unwrap();
    let each_line = |before: &str, after: &str| {
        text.lines().map(|line| format!("{before}{line}{after}")).collect::<String>()
    };
    let putty = format!(
        "=~=~=~=~=~=~=~=~=~=~=~= PuTTY log 2024.07.23 11:52:04 =~=~=~=~=~=~=~=~=~=~=~=\r\n=> md 41000000 400\r\n{}=> ",
        each_line("", "\r\n")
    );
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{FEFF}{putty}").encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let plain = [
        text.trim_end().into(),
        format!("\u{FEFF}{text}"),
        each_line("[2026-12-25 06:06:39.005] ", " \n"),
        putty.clone(),
    ];
    let mut forms: Vec<_> = plain
        .into_iter()
        .map(String::into_bytes)
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)])
        .collect();
    forms.push(shell("gzip < in", &forms[4]));
    forms.extend(
        [each_line("\x1B[1;32m", "\x1B[0m\r"), text.replace(' ', "\u{A0}")].map(String::into_bytes),
    );
    forms
}

#[test]
fn each_real_dumper_at_each_width_gives_what_the_raw_bytes_do() {
    let dumpers = [
        "xxd in",
        "xxd -a -u in",
        "xxd -g1 -c 7 in",
        "xxd -g4 -c 32 -o 0x20000000 in",
        "xxd -e in",
        "xxd -e -g2 in",
        "xxd -e -g8 in",
        "xxd -p in",
        "xxd -p -c 4 in",
        "xxd -p -c 100000 in",
        "hexdump in",
        "hexdump -C in",
        "hexdump -v -x in",
        "od -t x1 in",
        "od -A x -t x1z in",
        "od -A d -t x4 -w32 in",
        "od -A n -v -t x8 in",
        "arm-none-eabi-objcopy -I binary -O ihex --change-addresses 0x2000F800 in out && cat out",
    ];
    for raw in [memory(), [&all_bytes()[..], &[0; 16]].concat()] {
        for dumper in dumpers {
            for (form, saved) in as_people_save(&shell(dumper, &raw)).iter().enumerate() {
                let result = traced(saved, if form == 0 { 5 } else { 1000 });
                assert!(
                    result == Ok(events(&raw)),
                    "{dumper}, form {form}: {:?}",
                    result.map(|events| events.len())
                );
            }
        }
    }
}

#[test]
fn the_dumps_of_u_boot_and_openocd_are_read_in_their_byte_order() {
    let raw = memory();
    for (word, width, prefix, has_text) in [
        (1, 16, "", true),
        (2, 16, "", true),
        (4, 16, "", true),
        (8, 16, "", true),
        (4, 32, "0x", false),
    ] {
        let line = |(index, bytes): (usize, &[u8])| {
            let words: String = bytes
                .chunks(word)
                .map(|word| {
                    word.iter().rev().fold(" ".to_owned(), |text, byte| format!("{text}{byte:02x}"))
                })
                .collect();
            let text: String = bytes
                .iter()
                .filter(|_| has_text)
                .map(|&byte| if (32..127).contains(&byte) { byte as char } else { '.' })
                .collect();
            format!("{prefix}{:08x}:{words}  {text}\r\n", 0x4100_0000 + index * width)
        };
        let dump: String = raw.chunks(width).enumerate().map(line).collect();
        assert_eq!(traced(dump.as_bytes(), 1000), Ok(events(&raw)), "words of {word}");
        assert_eq!(summary(dump.as_bytes()).runs[0].found_at, ["address 0x41000260"]);
    }
}

#[test]
fn what_the_real_gdb_dumps_of_a_crashed_board_is_what_the_next_boot_sends() {
    let recording = Recording::of("crash");
    let qemu = "qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -icount shift=5,sleep=off -S -gdb stdio";
    let commands = [
        &format!("target remote | exec timeout 60 {qemu} -kernel firmware.elf"),
        "set language c",
        // Just before the reset is requested.
        "rwatch *(int *)0xE000ED0C",
        "continue",
        "dump binary memory raw 0x21000000 0x21001000",
        "dump ihex memory ihex 0x21000000 0x21001000",
        "pipe x/1024xw 0x21000000 | cat > words",
        "pipe x/512xg 0x21000000 | cat > giants",
        "pipe x/4096xb 0x21000000 | cat > bytes",
        "kill",
    ];
    let mut gdb = Command::new("gdb-multiarch");
    gdb.args(["-nx", "-batch", "firmware.elf"])
        .args(commands.iter().flat_map(|command| ["-ex", command]))
        .current_dir(&recording.folder);
    let log = gdb.output().unwrap();
    let expected = recording.events().1;
    for file in ["raw", "ihex", "words", "giants", "bytes"] {
        let dump =
            fs::read(recording.folder.path().join(file)).unwrap_or_else(|_| panic!("{log:?}"));
        assert_eq!(
            parse_lines(&decode([&dump[..]], recording.options(), Format::Jsonl).unwrap().1),
            expected,
            "{file}"
        );
    }
}

#[test]
fn a_ring_in_a_core_file_is_found_at_its_address() {
    let link =
        "arm-none-eabi-ld -b binary --section-start=.data=0x20001000 -e 0 in -o out && cat out";
    assert_eq!(summary(&shell(link, &memory())).runs[0].found_at, ["address 0x20001260"]);
}

fn text_safe(capture: &[u8]) -> Vec<u8> {
    let mut text = TextSafe::new(Vec::new());
    text.write_all(capture).unwrap();
    text.into_inner()
}

/// It drops some control bytes, and the byte after an escape.
fn through_minicom(bytes: &[u8]) -> Vec<u8> {
    let is_kept = |index: &usize| {
        !b"\0\x05\x0B\x0C\r\x0E\x0F\x18\x1A\x1B\x9B".contains(&bytes[*index])
            && !bytes[..*index].ends_with(b"\x1B")
    };
    (0..bytes.len()).filter(is_kept).map(|index| bytes[index]).collect()
}

#[test]
fn the_text_safe_encoding_survives_what_ruins_raw_bytes() {
    let (raw, text) = (all_bytes(), text_safe(&all_bytes()));
    let mut forms = as_people_save(&text);
    forms.extend([
        through_a_cooked_terminal(&text, true),
        through_a_cooked_terminal(&text, false),
        through_minicom(&text),
    ]);
    forms.extend([shell("fold -w 40 in", &text), shell("tr -d '\\r\\n' < in", &text)]);
    for (form, saved) in forms.iter().enumerate() {
        assert!(traced(saved, 1000) == Ok(events(&raw)), "form {form}");
    }
}

#[test]
fn a_tool_that_destroyed_bytes_is_named() {
    let raw = all_bytes();
    let as_text = String::from_utf8_lossy(&raw).into_owned();
    let utf16: Vec<_> =
        format!("\u{FEFF}{as_text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (saved, tool) in [
        (through_minicom(&raw), "minicom"),
        (as_text.into_bytes(), "PowerShell"),
        (utf16, "PowerShell"),
    ] {
        assert!(diagnosis(&saved).contains(tool), "{tool}: {}", diagnosis(&saved));
    }
}

#[test]
fn gzip_may_be_joined_nested_or_cut_short() {
    let raw = all_bytes();
    for script in ["gzip < in | gzip", "head -c 999 in | gzip; tail -c +1000 in | gzip"] {
        assert_eq!(traced(&shell(script, &raw), 100), Ok(events(&raw)), "{script}");
    }
    let packed = shell("gzip < in", &raw);
    let cut = summary(&packed[..packed.len() * 9 / 10]);
    assert!(warns(&cut, "broken_gzip") && cut.runs[0].events > 256);
}
