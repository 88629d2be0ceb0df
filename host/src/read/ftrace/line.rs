//! Parses the columns that every event's line has. The parser is written by hand, since it must read millions of
//! lines a second.

use crate::trace::event::Nanos;

/// The `pid` of a line of `perf script` whose task is exiting.
pub(super) const EXITING: u32 = u32::MAX;

/// `TASK-PID (TGID) [CPU] FLAGS TIME: NAME: FIELDS`, or in the latency layout `TASK-PID CPUFLAGS TIMEus : ...`.
pub(super) struct Line<'a> {
    /// The task's name. It is empty if ftrace has forgotten the name, or may have cut it short.
    pub(super) task: &'a str,
    pub(super) pid: u32,
    pub(super) cpu: u32,
    /// The first three of its flags, such as `d.h`. Empty if the layout has none.
    flags: &'a str,
    pub(super) stamp: Stamp,
    pub(super) name: &'a str,
    pub(super) fields: &'a str,
}

impl Line<'_> {
    /// Whether its flags say that it comes from a hard or a soft interrupt.
    pub(super) fn is_in_interrupt(&self) -> bool {
        matches!(self.flags.as_bytes().get(2), Some(b'h' | b'H' | b's' | b'z' | b'Z'))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Stamp {
    Time(Nanos),
    /// The raw count of a clock such as `x86-tsc`, whose rate the trace does not give.
    Count(u64),
}

pub(super) fn parse(text: &str) -> Option<Line<'_>> {
    // A task's name may itself hold dashes, so each dash near the start is tried as the one in `TASK-PID`.
    let start = &text.as_bytes()[..text.len().min(64)];
    memchr::memchr_iter(b'-', start)
        .find_map(|dash| columns(text[..dash].trim_ascii(), &text[dash + 1..]))
        .or_else(|| perf_columns(text))
}

/// `perf script` prints `TASK PID [CPU] TIME: GROUP:NAME: FIELDS`, and may have `PID/TID`, or a period before the name.
fn perf_columns(text: &str) -> Option<Line<'_>> {
    let (task_and_pid, rest) = text.split_once(" [")?;
    let (cpu, rest) = digits(rest)?;
    let (stamp, rest) = stamp(rest.strip_prefix(']')?.trim_ascii_start())?;
    let (task, pid) = task_and_pid.trim_ascii().rsplit_once(' ')?;
    let rest = rest.trim_ascii();
    let rest = digits(rest).map_or(rest, |(_, after)| after.trim_ascii_start());
    let (name, fields) = rest.split_once(' ').unwrap_or((rest, ""));
    let name = name.strip_suffix(':')?;
    // A tracepoint is `GROUP:NAME`. But a sampled event has no group, and may end in a short modifier, as
    // `cycles:ppp` does.
    let is_modifier = |text: &str| text.len() <= 3;
    Some(Line {
        task: task.trim_ascii(),
        // A task that is exiting has the id -1. Only the fields of its last switch say which it is.
        pid: pid.rsplit('/').next()?.parse::<i32>().ok()? as u32,
        cpu: cpu.try_into().ok()?,
        flags: "",
        stamp,
        name: name
            .split_once(':')
            .filter(|(_, own)| !is_modifier(own))
            .map_or(name, |(_, own)| own),
        fields: fields.trim_ascii_start(),
    })
}

fn columns<'a>(task: &'a str, text: &'a str) -> Option<Line<'a>> {
    let (pid, rest) = digits(text)?;
    let mut rest = rest.strip_prefix(' ')?.trim_ascii_start();
    if rest.starts_with('(') {
        rest = rest.split_once(')')?.1.trim_ascii_start();
    }
    let is_cut_short = !rest.starts_with('[') && task.len() >= 8;
    let (cpu, rest) = digits(rest.strip_prefix('[').unwrap_or(rest))?;
    // In the latency layout, the flags follow the CPU at once.
    let mut flags = rest;
    let mut rest = after_word(rest);
    // This is a line of `perf script` such as `worker-1 123 [002] ...`. The `1` was taken for the pid and `123` for
    // the CPU, and the real CPU comes only now.
    if rest.starts_with('[') {
        return None;
    } else if !rest.starts_with(|letter: char| letter.is_ascii_digit()) {
        flags = rest;
        rest = after_word(rest);
    }
    let (stamp, rest) = stamp(rest)?;
    let rest = rest.trim_ascii();
    let end =
        rest.bytes().position(|byte| matches!(byte, b':' | b' ' | b'(')).unwrap_or(rest.len());
    Some(Line {
        task: if is_cut_short || task == "<...>" { "" } else { task },
        pid: pid.try_into().ok()?,
        cpu: cpu.try_into().ok()?,
        flags: flags.get(..3).filter(|own| !own.starts_with(']')).unwrap_or_default(),
        stamp,
        name: &rest[..end],
        fields: rest[end..].strip_prefix(':').unwrap_or(&rest[end..]).trim_ascii_start(),
    })
}

fn stamp(text: &str) -> Option<(Stamp, &str)> {
    let (whole, rest) = digits(text)?;
    if let Some(rest) = rest.strip_prefix("us") {
        // The latency layout may put a mark for a long delay, such as `+` or `!`, before the colon.
        let rest = rest.get(1..)?.strip_prefix(':').or(rest.strip_prefix(':'))?;
        return Some((Stamp::Time(whole.min(1 << 50) as Nanos * 1000), rest));
    } else if let Some(rest) = rest.strip_prefix(':') {
        return Some((Stamp::Count(whole), rest));
    }
    let (nanos, rest) = decimal(text, 9)?;
    Some((Stamp::Time(nanos), rest.strip_prefix(':')?))
}

/// Parses the decimal number that `text` begins with, and returns it times 10^`places`, with the rest of `text`. With
/// 3 places, `1.5 us` gives 1500.
pub(super) fn decimal(text: &str, places: u32) -> Option<(Nanos, &str)> {
    let (whole, rest) = digits(text)?;
    let whole = whole.checked_mul(10u64.pow(places)).filter(|&own| own < 1 << 61)?;
    let Some(rest) = rest.strip_prefix('.') else { return Some((whole as Nanos, rest)) };
    let (fraction, after) = digits(rest)?;
    let scale = 10u64.pow(places.checked_sub((rest.len() - after.len()) as u32)?);
    Some(((whole + fraction * scale) as Nanos, after))
}

#[inline]
pub(super) fn digits(text: &str) -> Option<(u64, &str)> {
    let (mut number, mut count) = (0u64, 0);
    for digit in text.bytes().take_while(u8::is_ascii_digit) {
        number = number.checked_mul(10)?.checked_add((digit - b'0').into())?;
        count += 1;
    }
    (count > 0).then(|| (number, &text[count..]))
}

fn after_word(text: &str) -> &str {
    let end = text.bytes().position(|byte| byte == b' ').unwrap_or(text.len());
    text[end..].trim_ascii_start()
}

/// The text before `key` in `fields`, and the text after it. A task's name may hold spaces, so only the next key
/// shows where the name ends.
#[inline]
pub(super) fn split<'a>(fields: &'a str, key: &str) -> Option<(&'a str, &'a str)> {
    let mut ends = memchr::memchr_iter(*key.as_bytes().last()?, fields.as_bytes());
    let end = ends.find(|&end| fields.as_bytes()[..=end].ends_with(key.as_bytes()))? + 1;
    Some((&fields[..end - key.len()], &fields[end..]))
}
