//! Collects what the recorder found when it tested its clock at start-up: why it chose that counter, and how long a
//! reading takes. It also notices a counter that stops later.

use crate::trace::facts::Reading;
use tracecore_wire::metadata::{self, ClockCheck, Setup};

/// This many events in a row cannot have the same stamp while a cycle counter runs.
const EVENTS_IN_ONE_TICK: u32 = 4;

#[derive(Default)]
pub(super) struct Checked {
    /// The latest result of the recorder's test, with the setup that came before it.
    check: Option<(ClockCheck, Setup)>,
    /// The latest setup in any packet.
    setup: Setup,
    /// A hosted program's own words on why it chose its clock.
    text: Option<String>,
    pub(super) has_stopped: bool,
}

impl Checked {
    /// Call it for every record of metadata. Returns true if the record is only about the clock's test, so that the
    /// caller can skip it.
    pub(super) fn take(&mut self, kind: u32, payload: &[u8]) -> bool {
        if kind == metadata::CLOCK_REASON {
            self.text = Some(String::from_utf8_lossy(payload).into());
        } else if kind == metadata::SETUP
            && let Some(setup) = Setup::parse(payload)
        {
            self.setup = setup;
        } else if kind == metadata::CLOCK_CHECK
            && let Ok(check) = postcard::from_bytes(payload)
        {
            self.check = Some((check, self.setup));
        }
        matches!(kind, metadata::CLOCK_REASON | metadata::CLOCK_CHECK)
    }

    /// Notes that this many `events` in a row had the same stamp, which shows a stopped counter.
    ///
    /// Only a per-core counter with no reference is judged so: that is the kind which a debugger switches off, and
    /// with no heartbeat and no clock pairs the recorder cannot notice. The test at start-up must also have shown at
    /// least one tick for each reading, since a coarse clock gives equal stamps anyway.
    #[inline(always)]
    pub(super) fn note_events_in_one_tick(&mut self, events: u32, setup: &Setup) {
        if events == EVENTS_IN_ONE_TICK {
            self.has_stopped |= setup.flags & (Setup::PER_CORE | Setup::PAIRED) == Setup::PER_CORE
                && self.check.is_some_and(|(check, _)| check.ticks() >= ClockCheck::READINGS);
        }
    }

    /// Why the recorder stamps with this counter, if it had a choice.
    pub(super) fn reason(&self) -> Option<String> {
        let chosen = self.check.and_then(|(check, _)| {
            Some(match check.choice() {
                ClockCheck::NO_TIMEBASE => "the recorder was not given the timebase",
                ClockCheck::LATE_TIMEBASE => "the timebase came after other harts had recorded",
                ClockCheck::TIME_IS_FAST => "reading it takes no trap",
                ClockCheck::CYCLE => "the SBI emulates time, so that is only the reference",
                ClockCheck::CYCLE_FORBIDDEN => "the SBI emulates it, but forbids cycle",
                ClockCheck::CYCLE_FROZEN => "the SBI emulates it, but cycle stands still",
                ClockCheck::CYCLE_IS_NO_FASTER => "cycle costs about as much to read",
                _ => return None,
            })
        });
        self.text.clone().or(chosen.map(Into::into))
    }

    /// What one reading of the clock costs. `hz` is the run's rate, which is used if the recorder did not know the
    /// rate at the time of its test.
    pub(super) fn reading(&self, hz: f64) -> Option<Reading> {
        let (check, setup) = self.check?;
        let own_hz = setup.rate_ticks as f64 / f64::from(setup.rate_seconds);
        let reading = Reading::new(check, if own_hz.is_normal() { own_hz } else { hz })?;
        // A per-core counter is never reported as slow. There is no faster one to recommend, and only an emulator
        // makes it slow.
        Some(Reading { is_slow: reading.is_slow && setup.flags & Setup::PER_CORE == 0, ..reading })
    }
}
