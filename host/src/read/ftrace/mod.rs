//! Linux's ftrace as text: from `trace`, `trace-cmd report`, `perf script`, systrace, NuttX's shell, or a dump on the console.

mod converter;
mod graph;
mod line;
mod markers;
mod scheduler;
mod survey;
mod syscalls;

pub(super) use converter::Converter;

use super::lines::Lines;
use super::{Fit, Reader, Settings};
use crate::error::{Result, fail};
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, Kind};

/// The header or an event is among so many lines.
const FIRST_LINES: usize = 8;

/// A regex that finds ftrace's output among other text: its header, an event, or a call in a function graph.
pub(super) const SIGN: &str = concat!(
    r"# tracer: \w+",
    r"|[\r\n][^\[\r\n][^\r\n]{0,40}[- ]\d{1,7} +(?:\([- \d]{1,8}\) +)?\[\d{1,4}\] [ -~]{0,12}\d\.\d{6,9}: ",
    r"|[\r\n] {0,3}\d{1,3}\) [ -~]{0,60}\|  +[\w.]{1,64}\(\)(?:;| \{)",
);

pub(super) fn fits(first: &[u8]) -> Fit {
    let text = String::from_utf8_lossy(&first[..first.len().min(1 << 12)]);
    let whole = &text[..text.rfind(['\n', '\r']).unwrap_or(0)];
    let lines = || whole.split(['\n', '\r']).filter(|line| !line.is_empty());
    let is_ftrace = |text: &str| {
        text.starts_with("# tracer: ")
            || text.contains("Android System Trace")
            || (!text.starts_with('[') && line::parse(text).is_some())
    };
    if lines().take(FIRST_LINES).any(is_ftrace) {
        Fit::Yes
    } else if first.len() < 1 << 12 && lines().count() < FIRST_LINES {
        Fit::TooEarlyToSay
    } else {
        Fit::No
    }
}

pub(super) fn open(settings: Settings) -> Box<dyn Reader> {
    let converter = Converter::new(settings.device, settings.clock_hz);
    Box::new(Ftrace { lines: Lines::default(), converter, events: Vec::new() })
}

struct Ftrace {
    lines: Lines,
    converter: Converter,
    events: Vec<Event>,
}

impl Reader for Ftrace {
    fn feed(&mut self, bytes: &[u8], catalog: &mut Catalog) -> Result<()> {
        self.lines.feed(bytes, |line| self.converter.read(line, catalog, &mut self.events));
        self.converter.check()
    }

    fn end(&mut self, catalog: &mut Catalog) -> Result<()> {
        self.lines.finish(|line| self.converter.read(line, catalog, &mut self.events));
        let facts = self.converter.finish(catalog, &mut self.events);
        self.converter.check()?;
        if facts.cores.is_empty() {
            fail!(
                "this ftrace output holds no event. Enable some, such as events/sched, and set tracing_on"
            );
        }
        self.events.push(Event::new(0, CoreId(0), Kind::RunEnd(Box::new(facts))));
        Ok(())
    }

    fn step(&mut self, _: &mut Catalog, events: &mut Vec<Event>) -> Result<bool> {
        std::mem::swap(events, &mut self.events);
        Ok(!events.is_empty())
    }
}
