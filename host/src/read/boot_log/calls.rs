//! Parses what Linux's `initcall_debug` prints into a tree of initcalls and the driver probes inside them.
//!
//! Each call keeps the length that Linux reports for it. printk's stamps are used only to place the call in time.

use super::line::{Line, number, pattern};
use crate::trace::event::Nanos;
use regex::{Captures, Regex};
use std::sync::LazyLock;

/// Early in a boot, Linux measures in jiffies, so a probe can seem to begin this long before the initcall that
/// contains it.
const JIFFY: Nanos = 10_000_000;
/// Linux's `EPROBE_DEFER`: the probe will be tried again later.
const DEFERRED: i64 = 517;
const MAX_DEPTH: u8 = 32;
const MAX_OPEN: usize = 256;

const FUNCTION: &str = r"([!-~]+?)(?:\+0x[0-9a-f]+/0x[0-9a-f]+)?(?: \[[!-~]+\])?";
static CALLING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"calling +{FUNCTION} @ (\d{{1,9}})(?: irqs_disabled.*)?\s*$"))
});
static RETURNED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"initcall {FUNCTION} returned (-?\d+) after (\d{{1,12}}) usecs"))
});
static PROBED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"probe of (.+?) returned (-?\d+) after (\d{1,12}) usecs"));

pub(super) fn is_call(text: &str) -> bool {
    [&CALLING, &RETURNED, &PROBED].iter().any(|pattern| pattern.is_match(text))
}

/// Many modules' initcalls are all called `init_module`, so those keep the module's name.
fn initcall_name(found: &Captures) -> String {
    let module = found[0]
        .split(' ')
        .find(|word| word.starts_with('['))
        .filter(|_| &found[1] == "init_module");
    module.map_or_else(|| found[1].into(), |module| format!("init_module {module}"))
}

/// Whether `text` is about a PCI quirk. A quirk prints `pci 0000:01:00.0: calling ...` inside whichever initcall
/// finds that device, and must not be taken for the start of another initcall.
fn is_quirk(text: &str) -> bool {
    text.split_once(": calling ")
        .is_some_and(|(device, _)| device.ends_with(|last: char| last.is_ascii_digit()))
}

pub(super) struct Call {
    pub(super) name: String,
    pub(super) is_probe: bool,
    /// By printk's clock.
    pub(super) start: Nanos,
    pub(super) length: Nanos,
    /// `None` if it was not seen to return.
    pub(super) result: Option<i64>,
    pub(super) inner: Vec<Call>,
    task: Option<u32>,
    depth: u8,
}

impl Call {
    pub(super) fn is_deferred(&self) -> bool {
        self.is_probe && self.result.is_some_and(|result| result.unsigned_abs() == DEFERRED as u64)
    }
}

#[derive(Default)]
pub(super) struct Calls {
    /// The initcalls of the task that boots the kernel. They run one after another.
    pub(super) in_turn: Vec<Call>,
    /// The calls that may overlap those in `in_turn`: modules' initcalls, and probes in other threads.
    pub(super) beside: Vec<Call>,
    open: Vec<Call>,
    /// The start of a line that another core's message cut off. Its rest may come as a later line.
    broken: Option<Line>,
    now: Nanos,
}

impl Calls {
    pub(super) fn read(&mut self, line: &Line) {
        self.now = line.printk.unwrap_or(self.now);
        if self.read_whole(line) {
            return;
        }
        let starts = ["calling ", "initcall ", "probe of "];
        if starts.iter().any(|start| line.text.starts_with(start)) {
            self.broken = Some(line.clone());
        } else if let Some(mut whole) = self.broken.clone() {
            whole.text += &line.text;
            if self.read_whole(&whole) {
                self.broken = None;
            }
        }
    }

    /// Closes at `end` every initcall that has not returned. Returns the name of the latest of them.
    pub(super) fn finish(&mut self, end: Nanos) -> Option<String> {
        let name = self.open.last().map(|call| call.name.clone());
        for call in std::mem::take(&mut self.open) {
            self.close(Call { length: (end - call.start).max(0), ..call });
        }
        name
    }

    pub(super) fn latest(&self) -> Nanos {
        self.now
    }

    fn read_whole(&mut self, line: &Line) -> bool {
        let now = line.printk.unwrap_or(self.now);
        let call = |name: &str, task| Call {
            name: name.into(),
            is_probe: false,
            start: now,
            length: 0,
            result: None,
            inner: Vec::new(),
            task,
            depth: 0,
        };
        if let Some(found) = CALLING.captures(&line.text).filter(|_| !is_quirk(&line.text)) {
            let task = Some(number(&found, 2) as u32);
            // A task runs one initcall at a time. If it still has one open, that call's `returned` line is missing.
            let is_full = self.open.len() == MAX_OPEN;
            if let Some(place) = self.open.iter().position(|own| own.task == task || is_full) {
                let unended = self.open.remove(place);
                self.close(unended);
            }
            self.open.push(call(&initcall_name(&found), task));
        } else if let Some(found) = RETURNED.captures(&line.text) {
            let name = initcall_name(&found);
            let place = self.open.iter().rposition(|own| own.name == name);
            let call =
                place.map_or_else(|| call(&name, line.caller), |place| self.open.remove(place));
            let length = number(&found, 3) * 1000;
            let start = if line.printk.is_some() { now - length } else { call.start };
            self.now = self.now.max(start + length).min(1 << 60);
            self.close(Call { start, length, result: Some(number(&found, 2)), ..call });
        } else if let Some(found) = PROBED.captures(&line.text) {
            let length = number(&found, 3) * 1000;
            let start = if line.printk.is_some() { now - length } else { now };
            let result = Some(number(&found, 2));
            self.add_probe(Call {
                is_probe: true,
                start,
                length,
                result,
                ..call(&found[1], line.caller)
            });
        } else {
            return false;
        }
        true
    }

    fn close(&mut self, call: Call) {
        if call.task > Some(1) { self.beside.push(call) } else { self.in_turn.push(call) }
    }

    fn add_probe(&mut self, mut probe: Call) {
        let is_inside = |call: &&mut Call| {
            probe.start >= call.start - JIFFY && (probe.task.is_none() || probe.task == call.task)
        };
        let parent = self.open.iter_mut().rev().find(is_inside);
        // A probe is printed when it returns, so the probes nested in it have already been listed, and are moved into
        // it here. That is safe only if they are known to be of the same thread: outside an initcall, a probe that
        // lies within another's time may simply have run in parallel.
        let is_one_thread = parent.is_some() || probe.task.is_some();
        let siblings = parent.map_or(&mut self.beside, |parent| &mut parent.inner);
        let is_child = |own: &&Call| {
            is_one_thread
                && own.is_probe
                && own.task == probe.task
                && own.depth < MAX_DEPTH
                && own.length <= probe.length
                && own.start + own.length / 2 > probe.start
        };
        let children = siblings.iter().rev().take_while(is_child).count();
        probe.inner = siblings.split_off(siblings.len() - children);
        probe.depth = probe.inner.iter().map(|own| own.depth + 1).max().unwrap_or(0);
        siblings.push(probe);
    }
}
