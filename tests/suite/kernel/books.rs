//! What the simulated kernel knows that it did. It counts by adding up each step of time.

use super::chains::Lives;
use std::collections::BTreeMap;

/// A task or a handler, under the name that it has at some moment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Who {
    pub(super) kind: &'static str,
    pub(super) id: u64,
    pub(super) name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Running {
    pub(super) who: Who,
    /// The thread on whose own stack it is, if it has ever been switched out with that.
    pub(super) carrier: Option<Who>,
}

#[derive(Clone, Debug)]
pub(super) struct Interval {
    pub(super) begin: u64,
    pub(super) end: u64,
    /// How long its context ran meanwhile.
    pub(super) net: u64,
    /// The part of that with no span inside.
    pub(super) own: u64,
}

impl Interval {
    pub(super) fn at(now: u64) -> Self {
        Self { begin: now, end: now, net: 0, own: 0 }
    }

    pub(super) fn length(&self) -> u64 {
        self.end - self.begin
    }
}

/// The instances of one span, or the activations of one task or handler.
#[derive(Default)]
pub(super) struct Account {
    pub(super) finished: Vec<Interval>,
    /// Those that their task's end or the run's end cut off.
    pub(super) unfinished: Vec<Interval>,
    pub(super) periods: Vec<u64>,
    pub(super) latencies: Vec<u64>,
    pub(super) unfinished_latencies: Vec<u64>,
    pub(super) mutex_waits: Vec<u64>,
}

#[derive(Default)]
pub(super) struct Books {
    pub(super) now: u64,
    /// For each core, from when it ran what. `None` is idling.
    pub(super) timelines: Vec<Vec<(u64, Option<Running>)>>,
    pub(super) idle: Vec<u64>,
    /// By core.
    pub(super) run_times: BTreeMap<(usize, Who), u64>,
    /// By core and carrier.
    pub(super) carried_times: BTreeMap<(usize, Who), u64>,
    pub(super) spans: BTreeMap<&'static str, Account>,
    pub(super) activations: BTreeMap<Who, Account>,
    pub(super) lives: Lives,
    pub(super) flows: Vec<u64>,
    /// How long each had been open at the end.
    pub(super) unanswered_flows: Vec<u64>,
    pub(super) has_had_a_wait: bool,
    pub(super) latest_beginnings: BTreeMap<&'static str, u64>,
}

impl Books {
    pub(super) fn new(cores: usize) -> Self {
        Self { timelines: vec![Vec::new(); cores], idle: vec![0; cores], ..Self::default() }
    }

    /// `core` spends the next `step` so, or idles.
    pub(super) fn spend(&mut self, core: usize, running: Option<Running>, step: u64) {
        match &running {
            Some(own) => *self.run_times.entry((core, own.who.clone())).or_default() += step,
            None => self.idle[core] += step,
        }
        if let Some(carrier) = running.as_ref().and_then(|own| own.carrier.clone()) {
            *self.carried_times.entry((core, carrier)).or_default() += step;
        }
        let timeline = &mut self.timelines[core];
        if timeline.last().is_none_or(|(_, latest)| *latest != running) {
            timeline.push((self.now, running));
        }
    }

    pub(super) fn begin_span(&mut self, name: &'static str) {
        let earlier = self.latest_beginnings.insert(name, self.now);
        let periods = &mut self.spans.entry(name).or_default().periods;
        periods.extend(earlier.map(|earlier| self.now - earlier));
    }

    pub(super) fn of(&mut self, who: &Who) -> &mut Account {
        self.activations.entry(who.clone()).or_default()
    }
}
