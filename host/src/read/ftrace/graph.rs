//! Reads the output of the tracer `function_graph`, and makes a span of each call. A span takes its length from the
//! duration column, which is more precise than the timestamps.

use super::line::decimal;
use crate::trace::catalog::{Catalog, CoreId, SiteId};
use crate::trace::event::{Event, Kind, Nanos};
use rustc_hash::FxHashMap;

const MAX_DEPTH: usize = 1024;
/// A call's printed length may disagree with the times of the calls inside it by up to this much.
const SLACK: Nanos = 1_000_000;

/// `TIME | CPU) TASK-PID | FLAGS | LENGTH us | CALL`. Only the call is always there.
pub(super) struct Line<'a> {
    pub(super) time: Option<Nanos>,
    pub(super) cpu: u32,
    pub(super) task: Option<&'a str>,
    /// If the line reports a switch to `task`: the task that leaves the CPU.
    pub(super) previous_task: Option<&'a str>,
    pub(super) call: Call<'a>,
}

pub(super) struct Call<'a> {
    length: Option<Nanos>,
    text: &'a str,
}

pub(super) fn parse(text: &str) -> Option<Line<'_>> {
    let (time, cpu, rest) = with_cpu(text).or_else(|| without_cpu(text))?;
    let time = decimal(time.trim(), 9).map(|(time, _)| time);
    // `CPU) OLD-PID => NEW-PID` tells of a switch.
    if let Some((old, new)) = rest.split_once(" => ").filter(|_| !rest.contains('|')) {
        let (previous_task, task) = (Some(old.trim()), Some(new.trim()));
        return Some(Line {
            time,
            cpu,
            task,
            previous_task,
            call: Call { length: None, text: "" },
        });
    }
    let is_task =
        |column: &&str| column.rsplit_once('-').is_some_and(|(_, pid)| pid.parse::<u32>().is_ok());
    let task = rest.split('|').next().map(str::trim).filter(is_task);
    Some(Line { time, cpu, task, previous_task: None, call: Call::parse(rest)? })
}

/// Splits `text` into the column of the time, the CPU's number, and the rest.
fn with_cpu(text: &str) -> Option<(&str, u32, &str)> {
    let (columns, rest) = text.split_once(')')?;
    let (time, cpu) = columns.rsplit_once('|').unwrap_or(("", columns));
    Some((time, cpu.trim().parse().ok()?, rest))
}

/// As `with_cpu`, for the option `nofuncgraph-cpu`. Only the shape of its call tells such a line from other text.
fn without_cpu(text: &str) -> Option<(&str, u32, &str)> {
    let call = Call::parse(text)?.text;
    let code = call.split("/*").next()?.trim_end();
    let is_name = |name: &str| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_. []".contains(&byte))
    };
    let name = code.strip_suffix("() {").or(code.strip_suffix("();"));
    if code != "}" && !name.is_some_and(is_name) {
        return None;
    }
    let (first, rest) = text.split_once('|')?;
    let is_time = decimal(first.trim(), 9).is_some_and(|(_, after)| after.is_empty());
    Some(if is_time { (first, 0, rest) } else { ("", 0, text) })
}

impl<'a> Call<'a> {
    /// `columns` end with `LENGTH us | CALL`.
    pub(super) fn parse(columns: &'a str) -> Option<Self> {
        let before_comment = &columns[..columns.find("/*").unwrap_or(columns.len())];
        let (before, text) = columns.split_at(before_comment.rfind('|')?);
        let length = before
            .trim_end()
            .strip_suffix("us")
            .and_then(|number| decimal(number.trim_end().rsplit([' ', '|']).next()?, 3));
        Some(Self { length: length.map(|(length, _)| length.min(1 << 50)), text: text[1..].trim() })
    }
}

#[derive(Default)]
struct Stack {
    open: Vec<(SiteId, Nanos)>,
    latest: Nanos,
}

#[derive(Default)]
pub(super) struct Graphs {
    by_lane: FxHashMap<CoreId, Stack>,
}

impl Graphs {
    /// Opens or closes a span on `lane`. With no `time`, a call begins right after the lane's latest event.
    pub(super) fn read(
        &mut self,
        lane: CoreId,
        time: Option<Nanos>,
        call: &Call,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) {
        let stack = self.by_lane.entry(lane).or_default();
        let mut emit = |time, kind| events.push(Event::new(time, lane, kind));
        if call.text.starts_with('}') {
            if let Some((site, begin)) = stack.open.pop() {
                let end = call.length.map(|length| begin + length).or(time);
                // By the printed length, the open call ended well before the lane's latest event. So this brace
                // belongs to another call, as where two traces are joined, and the open call's end is missing.
                if end.is_some_and(|end| end + SLACK < stack.latest) {
                    return emit(begin, Kind::Cut(site));
                }
                stack.latest = stack.latest.max(end.unwrap_or(0)).min(1 << 61);
                emit(stack.latest, Kind::End(site));
            }
        } else if let Some((name, rest)) =
            call.text.split_once('(').filter(|_| !call.text.starts_with("/*"))
        {
            let site = catalog.site(name.split(' ').next().unwrap_or(name), "function");
            stack.latest = stack.latest.max(time.unwrap_or(0));
            emit(stack.latest, Kind::Begin(site));
            if rest.contains('{') {
                if stack.open.len() <= MAX_DEPTH {
                    stack.open.push((site, stack.latest));
                }
            } else {
                stack.latest = (stack.latest + call.length.unwrap_or(0)).min(1 << 61);
                emit(stack.latest, Kind::End(site));
            }
        }
    }

    /// Cuts off every open call. Call it when events were lost, since no later brace can then be matched to its call.
    pub(super) fn cut(&mut self, events: &mut Vec<Event>) {
        for (&lane, stack) in &mut self.by_lane {
            let cuts = stack
                .open
                .drain(..)
                .rev()
                .map(|(site, _)| Event::new(stack.latest, lane, Kind::Cut(site)));
            events.extend(cuts);
        }
    }
}
