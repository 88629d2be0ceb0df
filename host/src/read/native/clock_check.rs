//! What the recorder found out about its clock when it started, and what follows from that.

use crate::trace::facts::Reading;
use tracecore_wire::metadata::{self, ClockCheck, Setup};

/// So many events in a row cannot share a tick of a counter that runs.
const EVENTS_IN_ONE_TICK: u32 = 4;

#[derive(Default)]
pub(super) struct Checked {
    /// The latest check, with the setup that it followed.
    check: Option<(ClockCheck, Setup)>,
    /// The latest that any packet held.
    setup: Setup,
    /// What a hosted program said of its choice.
    text: Option<String>,
    pub(super) has_stopped: bool,
}

impl Checked {
    /// Looks at any metadata, and returns whether it is of a kind that nothing else reads.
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

    /// Says that so many `events` in a row had the same count. A core's own counter is the kind that
    /// a debugger switches off, and with no heartbeat and no pairs the recorder cannot notice.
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

    /// `hz` is the run's rate, for a recorder that did not know its own.
    pub(super) fn reading(&self, hz: f64) -> Option<Reading> {
        let (check, setup) = self.check?;
        let own_hz = setup.rate_ticks as f64 / f64::from(setup.rate_seconds);
        let reading = Reading::new(check, if own_hz.is_normal() { own_hz } else { hz })?;
        // No counter is faster than the core's own, which only an emulator makes slow.
        Some(Reading { is_slow: reading.is_slow && setup.flags & Setup::PER_CORE == 0, ..reading })
    }
}
