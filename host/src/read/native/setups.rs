//! Keeps the setups that have arrived, and chooses the one by which to read each packet.
//!
//! A *setup* is the record that gives a core's clock rate and the build's identity. Each change, such as a new rate
//! or a new boot stage, makes a new *generation*, and a packet's header says which generation it belongs to.

use super::packet::Header;
use crate::error::{Result, fail};
use std::collections::BTreeMap;
use tracecore_wire::MAX_SITES;
use tracecore_wire::metadata::Setup;

/// The period of a setup that the host has made up from `--clock-hz`. No real clock has this period, so it marks a
/// setup whose identity means nothing.
const MADE_UP: u64 = 1;

#[derive(Default)]
pub(super) struct Setups {
    /// By the number of the run in the capture, the core and the generation.
    known: BTreeMap<(u64, u32, u32), Setup>,
    /// The rate from `--clock-hz`, which replaces the rate of every setup.
    clock_hz: Option<u64>,
    /// With `clock_hz`: the ticks from which each core's times count.
    origins: BTreeMap<u32, u64>,
    /// A run's number, and that run's latest setup which gave the rate of a counter that all cores share.
    shared: Option<(u64, Setup)>,
}

impl Setups {
    pub(super) fn new(clock_hz: Option<u64>) -> Self {
        Self { clock_hz, ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub(super) fn has_users_rate(&self) -> bool {
        self.clock_hz.is_some()
    }

    pub(super) fn has(&self, run: u64, header: &Header) -> bool {
        self.known.contains_key(&(run, header.core, header.generation))
    }

    pub(super) fn learn(&mut self, run: u64, core: u32, setup: Setup) {
        let known = self.known.entry((run, core, setup.generation)).or_insert(setup);
        if setup.rate_ticks != 0 {
            *known = setup;
            if setup.flags & (Setup::PER_CORE | Setup::PAIRED) == 0 {
                self.shared = Some((run, setup));
            }
            let shared = self.shared.filter(|&(own, _)| own == run).map(|(_, shared)| shared);
            // Firmware may learn its rate only after it has begun to record. That rate then also holds for the
            // earlier generations that had none.
            let earlier = self.known.range_mut((run, core, 0)..(run, core, setup.generation)).rev();
            for (_, earlier) in earlier.take_while(|(_, earlier)| earlier.rate_ticks == 0) {
                // If the core has switched to a paired clock meanwhile, it was stamping with the shared counter
                // before, which is now its reference. So the shared counter's rate applies.
                let has_changed_counter = setup.flags & !earlier.flags & Setup::PAIRED != 0;
                if let Some(rate) = if has_changed_counter { shared } else { Some(setup) } {
                    earlier.rate_ticks = rate.rate_ticks;
                    earlier.rate_seconds = rate.rate_seconds;
                }
            }
        }
    }

    pub(super) fn forget_runs_before(&mut self, run: u64) {
        self.known = self.known.split_off(&(run, 0, 0));
        self.origins.clear();
    }

    /// The packet's own setup, if that has arrived and a rate is known. Call it in the order of the packets, since it
    /// forgets earlier generations.
    pub(super) fn ready(&mut self, run: u64, header: &Header) -> Option<Setup> {
        let key = (run, header.core, header.generation);
        if let Some((&stale, _)) = self.known.range((run, header.core, 0)..key).next() {
            self.known.remove(&stale);
        }
        self.known.get(&key).copied().filter(|setup| setup.rate_ticks != 0 || self.has_users_rate())
    }

    /// A setup for a packet that can wait no longer. In order of preference, that is its own setup with no rate,
    /// another core's if both are of generation 1, or one made up from the user's rate.
    pub(super) fn second_best(&mut self, run: u64, header: &Header) -> Option<Setup> {
        let key = (run, header.core, header.generation);
        let mut this_run = self.known.range((run, 0, 0)..(run + 1, 0, 0));
        let shared =
            this_run.find(|((.., generation), _)| (*generation, header.generation) == (1, 1));
        let made_up = self.clock_hz.map(|_| Setup {
            since_ticks: header.ticks,
            period: MADE_UP,
            ..Setup::default()
        });
        let setup = self.known.get(&key).or(shared.map(|(_, setup)| setup)).copied().or(made_up)?;
        Some(*self.known.entry(key).or_insert(setup))
    }

    /// `setup`, with its rate replaced by the user's if there is one. It fails if there is no rate at all, or if the
    /// firmware has too many tracepoints.
    pub(super) fn usable(&mut self, core: u32, setup: Setup) -> Result<Setup> {
        if setup.flags & Setup::TOO_MANY_SITES != 0 {
            fail!(
                "the firmware has more than {MAX_SITES} tracepoints. Compile some domains out with TRACECORE_DOMAINS_OFF"
            );
        }
        match self.clock_hz {
            Some(hz) => {
                // After a change of rate, `since_ns` was worked out with the firmware's own rate, which the user has
                // overridden. So times count from the core's first setup instead.
                let origin = *self.origins.entry(core).or_insert(setup.since_ticks);
                let since_ticks = if setup.since_ns == 0 { setup.since_ticks } else { origin };
                Ok(Setup { rate_ticks: hz, rate_seconds: 1, since_ticks, since_ns: 0, ..setup })
            }
            None if setup.rate_ticks == 0 || setup.rate_seconds == 0 => {
                fail!(
                    "the firmware never gave its clock's rate. Call `tracecore::set_rate`, or pass --clock-hz"
                )
            }
            None => Ok(setup),
        }
    }
}

pub(super) fn names_a_build(setup: &Setup) -> bool {
    setup.period != MADE_UP
}
