//! Turns the text on a console, from reset to login, into the stages of a boot. It reads the loaders' banners,
//! U-Boot's bootstage report, Linux's messages and those of init.
//!
//! `line` strips each line's timestamps, `restarts` cuts the lines into boots, and `boot` finds the landmarks of
//! each. `axis` then puts the boot's clocks on one time axis, and `layout` makes the events. A boot's lines are kept
//! until the boot is over, because the lines that relate its clocks to each other may come last.
//!
//! The same console may also carry a *native* trace, which is tracecore's own packets. The text of that boot is then
//! added to the native run, and makes no run of its own.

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
    /// Boots that are over and have not become events yet. They wait until the native run has ended, and until a boot
    /// comes that is worth a run.
    earlier: VecDeque<Boot>,
    /// Where the native run that is under way lies on the boot's time axis.
    trace: Option<Trace>,
    has_had_trace: bool,
    has_given_run: bool,
}

impl BootLog {
    pub(super) fn new(device: Option<u32>) -> Self {
        Self { device, ..Self::default() }
    }

    /// Takes one line of the console. `received` is when its first byte reached the host, and when its last did.
    ///
    /// Returns true if the boot *claims* the line: the boot's events will show it, at the time that the line itself
    /// states, so the native trace must not show it too. No line is claimed unless `may_claim` is set.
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

    /// Notes that a native run begins, `counter_origin` nanoseconds after its counter was zero. Returns the shift to
    /// add to the run's times, which puts the run after the stages that the text has already timed.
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

    /// Ends the native run, whose last event is at `last`. Returns the events of its boot's text, and adds to
    /// `facts`.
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

    /// The events of the boots that are over and had no native trace, as one run for each boot. It returns none while
    /// those boots must still wait.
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

    /// The error for a boot log that has no times at all. `None` if the text held no boot. Call it after `finish`.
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
