//! The text on a console, from reset to login: banners, U-Boot's report, Linux's messages and those of init.
//!
//! A boot is kept until it is over, since what joins its clocks comes late.

mod axis;
mod boot;
mod calls;
mod faults;
mod layout;
mod line;
mod programs;
mod report;
mod restarts;
mod services;
mod stages;
mod user_space;

use crate::error::{Error, Result};
use crate::read::lines::undecorated;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, Kind, Nanos};
use crate::trace::facts::RunFacts;
use crate::trace::limits::Limit;
use axis::{Axis, Trace};
use boot::Boot;
use line::{Line, Stamps};
use programs::Program;
use regex::Regex;
use restarts::CurrentBoot;
use std::collections::VecDeque;
use std::sync::LazyLock;

/// Whether `line` may tell of a boot.
pub(super) fn is_sign(line: &str) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        line::pattern(
            r"U-Boot |OpenSBI |Linux version |Booting Linux |Starting kernel|Timer summary|initcall |calling  |\d\.\d{6}[ \]@]|,-[,;]|^\[ *\d+\.\d{3}\]|NOTICE: +BL",
        )
    });
    SIGN.is_match(line)
        || report::is_row(line)
        || Program::of_banner(line).is_some()
        || faults::begins_one(line)
        || user_space::is_sign(line)
}

#[derive(Default)]
pub(super) struct BootLog {
    device: Option<u32>,
    stamps: Stamps,
    present: CurrentBoot,
    /// Boots that are over, and wait for a native run to end or for one with times.
    earlier: VecDeque<Boot>,
    /// Of the native run that is under way.
    trace: Option<Trace>,
    has_had_trace: bool,
    has_given_run: bool,
}

impl BootLog {
    pub(super) fn new(device: Option<u32>) -> Self {
        Self { device, ..Self::default() }
    }

    /// `received` is when the line's first byte reached the host, and when its last did.
    /// Returns whether the boot will show the line, at its own time.
    pub(super) fn read(
        &mut self,
        text: &str,
        received: Option<(Nanos, Nanos)>,
        may_claim: bool,
    ) -> bool {
        if self.present.boot.lines.is_empty() && !is_sign(&undecorated(text)) {
            return false;
        }
        let mut is_claimed = false;
        for line in self.stamps.split(text, received) {
            is_claimed =
                self.present.read(Line { is_claimed: may_claim, ..line }, &mut self.earlier);
        }
        is_claimed
    }

    /// A native run begins, at `counter_origin` since its counter's zero.
    /// Returns what to add to its times, so that it comes after what the text has timed.
    pub(super) fn begin_trace(&mut self, counter_origin: Nanos) -> Nanos {
        self.earlier.clear();
        self.has_had_trace = true;
        self.present.boot.is_traced = true;
        let trace = Trace::after(&self.present.boot, counter_origin);
        self.trace.insert(trace).shift
    }

    pub(super) fn is_tracing(&self) -> bool {
        self.trace.is_some()
    }

    /// Adds what the text tells of the native run whose last event is at `last`.
    pub(super) fn end_trace(
        &mut self,
        last: Nanos,
        facts: &mut RunFacts,
        catalog: &mut Catalog,
    ) -> Vec<Event> {
        let trace = self.trace.take().map(|trace| Trace { last, ..trace });
        let own = self.earlier.pop_front_if(|boot| boot.is_traced);
        let boot = own.unwrap_or_else(|| self.present.finish());
        layout::events(&boot, &Axis::new(&boot, trace), self.device, facts, catalog)
    }

    /// The runs of boots that are over and had no native trace.
    pub(super) fn take_runs(&mut self, catalog: &mut Catalog) -> Result<Vec<Event>> {
        Limit::RUNS.check(self.earlier.len())?;
        let waiting = self.earlier.iter().map(|boot| boot.lines.len()).sum::<usize>();
        if self.is_tracing() || !self.earlier.back().is_some_and(Boot::is_worth_a_run) {
            return Limit::BOOT_LINES
                .check(waiting + self.present.boot.lines.len())
                .map(|()| Vec::new());
        }
        Ok(self.give_runs(catalog))
    }

    /// The runs that are left at the end of the input.
    pub(super) fn finish(&mut self, catalog: &mut Catalog) -> Vec<Event> {
        let last = self.present.finish();
        self.earlier.extend(Some(last).filter(Boot::is_real));
        if self.has_had_trace {
            self.earlier.retain(Boot::is_worth_a_run);
        }
        let is_wanted = self.has_given_run || self.earlier.iter().any(Boot::is_worth_a_run);
        if is_wanted { self.give_runs(catalog) } else { Vec::new() }
    }

    pub(super) fn has_given_run(&self) -> bool {
        self.has_given_run
    }

    /// Call it after `finish`. `None` if the text is no boot's.
    pub(super) fn lack_of_times(&self) -> Option<Error> {
        (!self.earlier.is_empty()).then(|| {
            Error::new(
                "there is no trace in this boot log, and it has no times. For U-Boot, turn on \
                 CONFIG_BOOTSTAGE and CONFIG_BOOTSTAGE_REPORT. For Linux, add `printk.time=1 \
                 initcall_debug loglevel=8` to its command line; journalctl needs `-o \
                 short-monotonic`. Or capture with `tracehost record`, which times each line",
            )
        })
    }

    fn give_runs(&mut self, catalog: &mut Catalog) -> Vec<Event> {
        let mut events = Vec::new();
        for boot in std::mem::take(&mut self.earlier) {
            let mut facts =
                RunFacts { closed: true, imported: Some("boot log"), ..RunFacts::default() };
            let axis = Axis::new(&boot, None);
            events.extend(layout::events(&boot, &axis, self.device, &mut facts, catalog));
            events.push(Event::new(0, CoreId(0), Kind::RunEnd(Box::new(facts))));
            self.has_given_run = true;
        }
        events
    }
}
