//! What is known of a run only when it has ended.

use super::awaits::{AwaitsLack, Parked};
use super::catalog::CoreId;
use super::class::Classes;
use serde::Serialize;
use tracecore_wire::metadata::ClockCheck;

/// A drain that keeps up sends a record within so many nanoseconds.
pub(crate) const DRAIN_PATIENCE: i64 = 125_000_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct RunFacts {
    pub(crate) cores: Vec<CoreId>,
    /// Where its rings were, if it comes from memory.
    pub(crate) found_at: Vec<String>,
    pub(crate) closed: bool,
    /// Decoded or lost in transit.
    pub(crate) events: u64,
    pub(crate) dropped: u64,
    pub(crate) abandoned: u64,
    /// Events of cores that have no ring, and the id of the latest.
    pub(crate) ringless: u64,
    pub(crate) ringless_core: u32,
    pub(crate) overwritten: u64,
    pub(crate) in_transit: u64,
    /// The part of `in_transit` that was sent before the capture began.
    pub(crate) before_capture: u64,
    pub(crate) damaged_frames: u64,
    pub(crate) stalled_slots: u64,
    /// The format, if it is another tool's.
    pub(crate) imported: Option<&'static str>,
    pub(crate) untold: Untold,
    /// That file's own time at the start.
    pub(crate) origin_ns: Option<i64>,
    /// Whether a schedule, or a switch of all recording, left part of it out.
    pub(crate) is_sampled: bool,
    /// The classes of event that were off at any time.
    pub(crate) classes_off: Classes,
    /// Whether its cores are a program's threads.
    pub(crate) is_hosted: bool,
    /// Whether its recorder is the C library's.
    pub(crate) is_c: bool,
    /// Of the build.
    pub(crate) identity: Option<u32>,
    /// `None` if the input does not say, or there are several devices.
    pub(crate) counter: Option<Counter>,
    pub(crate) clock_faults: ClockFaults,
    /// The cores whose counters may have wrapped while nothing looked.
    pub(crate) unvouched: Vec<(CoreId, WrapDoubt)>,
    /// Whether it comes from a ring that was read, or reset, without having been frozen.
    pub(crate) was_still_recording: bool,
    /// `None` unless the host's own clock saw the capture end.
    pub(crate) watch: Option<Watch>,
    /// For how long that host then heard nothing, in the target's time. 0 if that was only a moment.
    pub(crate) silent_ns: i64,
    /// Those that sent nothing at the end, while the drain went on sending for others.
    pub(crate) silent: Vec<CoreId>,
    /// How long before the run's end a flush may have begun that does not say so.
    pub(crate) flush_margin_ns: i64,
    /// Of the devices that were merged into it.
    pub(crate) restarts: u64,
    /// Nothing ties its devices' times together.
    pub(crate) devices_disagree: bool,
    /// How far two cores' times may be apart, if pairs aligned them.
    pub(crate) uncertainty_ns: Option<u64>,
    /// How far a time that lasted through a sleep may be off, if a reference measured the sleeps.
    pub(crate) sleep_uncertainty_ns: u64,
    /// How much the delay of a device's bytes varied, if their arrival aligned the devices.
    pub(crate) device_uncertainty_ns: Option<u64>,
    pub(crate) boot: Option<BootFacts>,
    /// Its async tasks at its end, by the target's memory.
    pub(crate) parked: Vec<Parked>,
    pub(crate) awaits_lack: Option<AwaitsLack>,
}

/// What another tool's recording does not tell, to judge by what it holds. Each is a sentence that names the hook which would.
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
    /// After how long the counter wraps.
    pub(crate) period_ns: i64,
    /// How long the time reads. It may have been longer by whole periods.
    pub(crate) length_ns: i64,
}

impl WrapDoubt {
    /// A counter that wraps within so many nanoseconds may do so in an everyday overrun.
    pub(crate) const SHORT_PERIOD: i64 = 4_000_000_000;
}

/// A live capture, by the host's own clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Watch {
    /// From the run's first records to its last. `None` if that is not known.
    pub(crate) heard_for: Option<i64>,
    /// From then to the end of the capture.
    pub(crate) silent_for: i64,
    /// Whether the host read the rings itself, and so knows that nothing was recorded in that time.
    pub(crate) reads_rings: bool,
}

/// What a console's text tells of a boot, beside its stages and spans.
#[derive(Clone, Debug, Default)]
pub(crate) struct BootFacts {
    /// Whether it reached init. `None` if only its stages can tell.
    pub(crate) has_ended: Option<bool>,
    /// It reached init, but no line says when.
    pub(crate) is_end_untimed: bool,
    pub(crate) has_unknown_gap: bool,
    /// What ends the stage after init, in words.
    pub(crate) last_landmark: Option<&'static str>,
    /// Of what rests on when lines arrived.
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
    /// As its report has it, such as `dm_r`.
    pub name: String,
    /// The sum.
    pub duration_ns: u64,
}

/// What stamped the events.
#[derive(Clone, Debug)]
pub(crate) struct Counter {
    pub(crate) name: String,
    pub(crate) hz: f64,
    pub(crate) period: Option<u64>,
    /// Why the recorder chose it, if it had a choice.
    pub(crate) reason: Option<String>,
    pub(crate) reading: Option<Reading>,
}

/// What the recorder found that a reading of its clock costs.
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

/// What is wrong with a run's times, and was not made up for.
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
        // Devices end at different times, so a silence extends none of them, and only leaves a doubt.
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
