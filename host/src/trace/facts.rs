//! What is known of a run only when it has ended: its loss, its clock and how it ended.
//!
//! A reader collects these facts, and hands them to the model in the run's last event, `Kind::RunEnd`.

use super::awaits::{AwaitsLack, Parked};
use super::catalog::CoreId;
use super::class::Classes;
use serde::Serialize;
use tracecore_wire::metadata::ClockCheck;

/// A drain that keeps up sends each record within this many nanoseconds of its being recorded.
pub(crate) const DRAIN_PATIENCE: i64 = 125_000_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct RunFacts {
    pub(crate) cores: Vec<CoreId>,
    /// Where the run's rings were found, if it was read from a memory dump.
    pub(crate) found_at: Vec<String>,
    pub(crate) closed: bool,
    /// How many events were decoded or lost in transit.
    pub(crate) events: u64,
    pub(crate) dropped: u64,
    pub(crate) abandoned: u64,
    /// How many events were lost because their core has no ring. `ringless_core` is the latest such core's id.
    pub(crate) ringless: u64,
    pub(crate) ringless_core: u32,
    pub(crate) overwritten: u64,
    pub(crate) in_transit: u64,
    /// The part of `in_transit` that was sent before the capture began.
    pub(crate) before_capture: u64,
    pub(crate) damaged_frames: u64,
    pub(crate) stalled_slots: u64,
    /// The name of the input's format, if it is another tool's.
    pub(crate) imported: Option<&'static str>,
    pub(crate) untold: Untold,
    /// The imported file's own timestamp at the start of the run.
    pub(crate) origin_ns: Option<i64>,
    /// Whether part of the run was not recorded, because a schedule paused recording or the firmware switched it off.
    pub(crate) is_sampled: bool,
    /// The classes of event that were off at any time.
    pub(crate) classes_off: Classes,
    /// Whether its cores are a program's threads.
    pub(crate) is_hosted: bool,
    /// Whether its recorder is the C library's.
    pub(crate) is_c: bool,
    /// The hash of the build's tracepoints.
    pub(crate) identity: Option<u32>,
    /// `None` if the input does not say, or there are several devices.
    pub(crate) counter: Option<Counter>,
    pub(crate) clock_faults: ClockFaults,
    /// The cores whose counters may have wrapped between two events without the recorder noticing.
    pub(crate) unvouched: Vec<(CoreId, WrapDoubt)>,
    /// Whether the ring was read, or the board was reset, while it could still record. The run may then have gone on
    /// after its last event.
    pub(crate) was_still_recording: bool,
    /// `None` unless the host timed the end of the capture by its own clock.
    pub(crate) watch: Option<Watch>,
    /// How long nothing arrived at the end of the capture: `Watch::silent_for`, scaled to the target's time. It is 0
    /// if the silence was too short to mean anything.
    pub(crate) silent_ns: i64,
    /// The cores that sent nothing at the end, while the drain went on sending for other cores.
    pub(crate) silent: Vec<CoreId>,
    /// For a format that does not mark where a flush begins: how long before the run's end it may have begun.
    pub(crate) flush_margin_ns: i64,
    /// In a merge of several devices, how many times any of them restarted.
    pub(crate) restarts: u64,
    /// Whether the run merges devices whose times are not aligned with each other.
    pub(crate) devices_disagree: bool,
    /// How far two cores' times may be apart, if they were aligned by readings of a shared reference clock.
    pub(crate) uncertainty_ns: Option<u64>,
    /// The possible error of a duration that includes a sleep, if a reference clock measured the sleeps.
    pub(crate) sleep_uncertainty_ns: u64,
    /// How much the delay of a device's bytes varied, if their arrival aligned the devices.
    pub(crate) device_uncertainty_ns: Option<u64>,
    pub(crate) boot: Option<BootFacts>,
    /// Where the async tasks were parked at the run's end, as read from the target's memory.
    pub(crate) parked: Vec<Parked>,
    pub(crate) awaits_lack: Option<AwaitsLack>,
}

/// The kinds of event that an imported recording seems to lack. Each field that is set holds a sentence for the user,
/// which names the hook that would record that kind.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Untold {
    pub(crate) blocking: Option<&'static str>,
    pub(crate) wake_ups: Option<&'static str>,
    /// Where handlers begin and end.
    pub(crate) handlers: Option<&'static str>,
}

impl Untold {
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            blocking: self.blocking.or(other.blocking),
            wake_ups: self.wake_ups.or(other.wake_ups),
            handlers: self.handlers.or(other.handlers),
        }
    }
}

/// A time between two events in which a counter may have wrapped unseen.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WrapDoubt {
    /// The time in which the counter wraps once.
    pub(crate) period_ns: i64,
    /// The time between the two events by the counter. The true time may be longer by whole periods.
    pub(crate) length_ns: i64,
}

impl WrapDoubt {
    /// A counter with a shorter period than this, in nanoseconds, may wrap during an everyday overrun.
    pub(crate) const SHORT_PERIOD: i64 = 4_000_000_000;
}

/// A live capture, by the host's own clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Watch {
    /// From the run's first records to its last. `None` if that is not known.
    pub(crate) heard_for: Option<i64>,
    /// From the last record to the end of the capture.
    pub(crate) silent_for: i64,
    /// Whether the host read the rings itself. It then knows that nothing was recorded during `silent_for`, whereas
    /// silence on a link could also be a stuck drain.
    pub(crate) reads_rings: bool,
}

/// What a console's text tells of a boot, beside its stages and spans.
#[derive(Clone, Debug, Default)]
pub(crate) struct BootFacts {
    /// Whether the boot reached init. `None` if that must be worked out from its stages.
    pub(crate) has_ended: Option<bool>,
    /// Whether the boot reached init, but no line says when.
    pub(crate) is_end_untimed: bool,
    pub(crate) has_unknown_gap: bool,
    /// What ends the stage after init, in words.
    pub(crate) last_landmark: Option<&'static str>,
    /// The possible error of the times that are taken from when lines arrived at the host.
    pub(crate) uncertainty_ns: u64,
    /// The programs whose banners came beside a native trace, with no times.
    pub(crate) untraced: Vec<&'static str>,
    pub(crate) notes: Vec<String>,
    pub(crate) silences: Vec<Silence>,
    pub(crate) accumulated: Vec<Accumulated>,
}

/// A stretch of a boot in which the console printed nothing.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Silence {
    /// Counted from the start of the run.
    pub start_ns: i64,
    /// Until the next line.
    pub duration_ns: u64,
    /// The line before it.
    pub after: String,
}

/// A time that U-Boot adds up over its stages.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Accumulated {
    /// Its name in U-Boot's report, such as `dm_r`.
    pub name: String,
    /// The sum.
    pub duration_ns: u64,
}

/// The hardware counter that gave the events their timestamps.
#[derive(Clone, Debug)]
pub(crate) struct Counter {
    pub(crate) name: String,
    pub(crate) hz: f64,
    pub(crate) period: Option<u64>,
    /// Why the recorder chose it, if it had a choice.
    pub(crate) reason: Option<String>,
    pub(crate) reading: Option<Reading>,
}

/// What it costs to read the clock once, as the recorder measured it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub(crate) nanos: f64,
    pub(crate) is_slow: bool,
    /// A constant of [`ClockCheck`].
    pub(crate) choice: u32,
}

impl Reading {
    /// `None` if the clock is too coarse to time its own readings: one tick may pass by chance.
    pub(crate) fn new(check: ClockCheck, hz: f64) -> Option<Self> {
        let nanos = f64::from(check.ticks()) * 1e9 / hz / f64::from(ClockCheck::READINGS);
        let reading = Self { nanos, is_slow: check.is_slow(), choice: check.choice() };
        (check.ticks() >= 2 && nanos.is_finite()).then_some(reading)
    }
}

/// Faults of a run's clock that the host could not correct.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClockFaults {
    pub(crate) stops_in_sleep: bool,
    pub(crate) was_switched_off: bool,
    pub(crate) cores_disagree: bool,
}

impl RunFacts {
    /// Adds one device's run to a merged one.
    pub(crate) fn absorb(&mut self, run: &Self) {
        self.cores.extend(&run.cores);
        self.unvouched.extend(&run.unvouched);
        self.flush_margin_ns = self.flush_margin_ns.max(run.flush_margin_ns);
        self.uncertainty_ns = self.uncertainty_ns.max(run.uncertainty_ns);
        self.sleep_uncertainty_ns = self.sleep_uncertainty_ns.max(run.sleep_uncertainty_ns);
        self.was_still_recording |= run.was_still_recording;
        // Devices end at different times, so one device's silence does not lengthen the merged run. It is kept only
        // to warn that a device fell silent without closing its run.
        if !run.closed {
            self.silent_ns = self.silent_ns.max(run.silent_ns);
        }
        self.found_at.extend_from_slice(&run.found_at);
        self.parked.extend_from_slice(&run.parked);
        self.awaits_lack = self.awaits_lack.or(run.awaits_lack);
        self.closed &= run.closed;
        self.is_hosted |= run.is_hosted;
        self.is_sampled |= run.is_sampled;
        self.classes_off.add(run.classes_off);
        if run.ringless > 0 {
            self.ringless_core = run.ringless_core;
        }
        self.imported = self.imported.or(run.imported);
        self.untold = self.untold.or(run.untold);
        let sums = [
            (&mut self.events, run.events),
            (&mut self.dropped, run.dropped),
            (&mut self.abandoned, run.abandoned),
            (&mut self.ringless, run.ringless),
            (&mut self.overwritten, run.overwritten),
            (&mut self.in_transit, run.in_transit),
            (&mut self.before_capture, run.before_capture),
            (&mut self.damaged_frames, run.damaged_frames),
            (&mut self.stalled_slots, run.stalled_slots),
        ];
        sums.into_iter().for_each(|(sum, own)| *sum = sum.saturating_add(own));
        self.clock_faults.stops_in_sleep |= run.clock_faults.stops_in_sleep;
        self.clock_faults.was_switched_off |= run.clock_faults.was_switched_off;
        self.clock_faults.cores_disagree |= run.clock_faults.cores_disagree;
    }
}
