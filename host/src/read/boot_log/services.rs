//! Finds when each service of user space starts and finishes starting: systemd's units, and the steps of init
//! scripts.

use super::axis::Axis;
use super::line::{Line, Origin, pattern};
use crate::trace::event::Nanos;
use regex::Regex;
use std::sync::LazyLock;

/// At most this many units are tracked while they are starting.
const MAX_OPEN: usize = 256;

/// The line with which a unit begins to start. It has two forms, since systemd writes to the kernel's log at first,
/// and to the console all along.
static UNIT_BEGINS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:(?:[!-~]+ )?systemd\[1\]: | {8,9})(?:Starting|Mounting) (.+?)(?:\.\.\.)?\s*$")
});
static UNIT_ENDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:(?:[!-~]+ )?systemd\[1\]: |\[(?:  OK  |FAILED)\] )(?:Started|Finished|Mounted|Failed to start|Failed to mount) (.+?)\.?\s*$",
    )
});
/// The line with which a step begins, as OpenRC or the scripts of Buildroot, Yocto and Debian print it.
static STEP_BEGINS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?: \* ([A-Z].*?) +\.\.\.|((?:Starting|Running|Populating|Saving|Seeding|Initializing|Configuring|Mounting) .+?) ?(?::|\.\.\.|$))",
    )
});

pub(super) struct Service {
    pub(super) name: String,
    pub(super) start: Nanos,
    pub(super) end: Nanos,
}

#[derive(Default)]
pub(super) struct Services {
    /// The services whose start and end both have times.
    pub(super) timed: Vec<Service>,
    /// The units that have not finished starting, each with when it began if that is known.
    units: Vec<(String, Option<Nanos>)>,
    /// The running step of an init script, and its start. Scripts run in turn, so a step lasts until the next begins.
    step: Option<(String, Nanos)>,
}

impl Services {
    /// `lines` are those from init on, with the login prompt if it came.
    pub(super) fn of(lines: &[Line], has_login: bool, axis: &Axis) -> Self {
        let mut services = Self::default();
        for line in lines {
            services.read(line, axis);
        }
        if let Some(prompt) = lines.last().filter(|_| has_login) {
            services.end_step(axis.beginning_of(prompt));
        }
        services
    }

    /// The latest of the units that never finished starting.
    pub(super) fn unfinished(&self) -> Option<&str> {
        self.units.last().map(|(name, _)| name.as_str())
    }

    fn read(&mut self, line: &Line, axis: &Axis) {
        let time = axis.time_of(line).filter(|_| line.origin != Origin::SomeSteps);
        if let Some(found) = UNIT_BEGINS.captures(&line.text) {
            if self.place_of(&found[1]).is_none() && self.units.len() < MAX_OPEN {
                self.units.push((found[1].into(), time));
            }
        } else if let Some(found) = UNIT_ENDS.captures(&line.text) {
            let Some(place) = self.place_of(&found[1]) else { return };
            if let ((name, Some(start)), Some(end)) = (self.units.remove(place), time) {
                let name = if line.text.contains("Failed to ") { name + " (failed)" } else { name };
                self.timed.push(Service { name, start, end: end.max(start) });
            }
        } else if let Some(found) =
            STEP_BEGINS.captures(&line.text).filter(|_| line.printk.is_none())
        {
            let (name, start) = (found.get(1).or(found.get(2)), axis.beginning_of(line));
            self.end_step(start);
            self.step =
                name.map(|name| name.as_str().trim_start_matches("Starting ").into()).zip(start);
        }
    }

    fn end_step(&mut self, end: Option<Nanos>) {
        if let Some(((name, start), end)) = self.step.take().zip(end) {
            self.timed.push(Service { name, start, end: end.max(start) });
        }
    }

    /// The index in `units` of the unit called `name`. On the console, systemd puts `…` in place of the middle of a
    /// long name, and not always of the same part, so only the two ends are compared.
    fn place_of(&self, name: &str) -> Option<usize> {
        let (start, end) = name.split_once('…').unwrap_or((name, name));
        self.units.iter().position(|(own, _)| {
            let (own_start, own_end) = own.split_once('…').unwrap_or((own, own));
            let may_be_shortened = name.contains('…') || own.contains('…');
            own == name
                || (may_be_shortened
                    && (start.starts_with(own_start) || own_start.starts_with(start))
                    && (end.ends_with(own_end) || own_end.ends_with(end)))
        })
    }
}
