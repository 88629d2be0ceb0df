//! Recognises and parses the crashes that a console reports: Linux's panics and oopses, and the traps in OpenSBI,
//! TF-A and U-Boot.

use super::line::{Line, pattern};
use crate::trace::event::Fault;
use regex::Regex;
use std::sync::LazyLock;

/// Of one fault, so many lines are kept.
pub(super) const MAX_LINES: usize = 64;

/// Matches the first line of a crash report. Some patterns are not anchored, since a trap may break into a line that
/// another program has begun.
static FIRST_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"Kernel panic - not syncing|^(?:CPU \d+ )?Unable to handle kernel |^(?:watchdog: )?BUG: |^[Kk]ernel BUG ",
        r"|^Oops(?:: | ?\[#| - )|^Internal error: .*\[#\d|^[ -~]{4,80}(?:: [0-9a-f]{4} \[#\d+\]|\[#\d+\]: *$)",
        r"|sbi_trap_error: |Unhandled exception: |Unhandled (?:Exception (?:in EL3|from lower EL)|External Abort)|^PANIC at PC",
        r#"|"(?:Synchronous Abort|Error)" handler, esr|^(?:data abort|prefetch abort|undefined instruction) *$"#,
    ))
});
static PC: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:mepc=0x|^EPC: |^ ?epc ?: |^elr: |^pc : \[<)([0-9a-f]{8,16})(?:[ >]|$)")
});
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:mtval=0x|TVAL: |virtual address |, address: |, far 0x)([0-9a-f]{1,16})")
});
static FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ ?(?:e?pc : |PC is at |RIP: \d+:)([A-Za-z_][A-Za-z_.0-9]*)\+0x"));

pub(super) fn begins_one(text: &str) -> bool {
    FIRST_LINE.is_match(text) && !text.starts_with("---[ end")
}

pub(super) fn is_panic(text: &str) -> bool {
    text.contains("Kernel panic - ")
}

/// Parses the crash report that begins at the first of `lines`.
pub(super) fn read(lines: &[Line]) -> Fault {
    let is_last = |text: &str| text.starts_with("---[ end") || text.starts_with("resetting");
    let texts = lines.iter().take(MAX_LINES).map(|line| line.text.trim_end());
    let count = texts.clone().position(is_last).map_or(MAX_LINES, |last| last + 1);
    let lines: Vec<String> = texts.take(count).map(String::from).collect();
    let find =
        |pattern: &Regex| lines.iter().find_map(|line| Some(pattern.captures(line)?[1].to_owned()));
    let number = |pattern| u64::from_str_radix(&find(pattern)?, 16).ok();
    Fault {
        cause: lines.first().map_or_else(String::new, |first| cause(first)),
        pc: number(&PC),
        address: number(&ADDRESS),
        function: find(&FUNCTION),
        lines,
        ..Fault::default()
    }
}

fn cause(first_line: &str) -> String {
    let text = FIRST_LINE.find(first_line).map_or(first_line, |found| &first_line[found.start()..]);
    match text.split_once("not syncing: ") {
        Some((_, message)) => format!("panic: {}", message.trim()),
        // The address has a field of its own.
        None => text.split(" at virtual address").next().unwrap_or(text).into(),
    }
}
