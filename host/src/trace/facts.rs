//! What is known of a run only when it has ended.

use super::catalog::CoreId;
use tracecore_wire::metadata::{Ringless, Setup};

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
    pub(crate) ringless: Ringless,
    pub(crate) overwritten: u64,
    pub(crate) in_transit: u64,
    /// The part of `in_transit` that was sent before the capture began.
    pub(crate) before_capture: u64,
    pub(crate) damaged_frames: u64,
    pub(crate) stalled_slots: u64,
    /// The format, if it is another tool's.
    pub(crate) imported: Option<&'static str>,
    /// That file's own time at the start.
    pub(crate) origin_ns: Option<i64>,
    /// Whether a schedule left part of it out.
    pub(crate) is_sampled: bool,
    /// The latest, with the flags of all.
    pub(crate) setup: Option<Setup>,
    pub(crate) clock_reason: Option<String>,
    /// How far two cores' times may be apart, if pairs aligned them.
    pub(crate) uncertainty_ns: Option<u64>,
    /// Whether it is made of several devices' runs.
    pub(crate) is_merged: bool,
    /// How much the delay of a device's bytes varied, if their arrival aligned the devices.
    pub(crate) device_uncertainty_ns: Option<u64>,
}

impl RunFacts {
    /// Adds one device's run to a merged one.
    pub(crate) fn absorb(&mut self, run: &Self) {
        self.cores.extend(&run.cores);
        self.found_at.extend_from_slice(&run.found_at);
        (self.closed, self.is_merged) = (self.closed && run.closed, true);
        self.is_sampled |= run.is_sampled;
        if run.ringless.events > 0 {
            let events = self.ringless.events.saturating_add(run.ringless.events);
            self.ringless = Ringless { events, ..run.ringless };
        }
        self.imported = self.imported.or(run.imported);
        let sums = [
            (&mut self.events, run.events),
            (&mut self.dropped, run.dropped),
            (&mut self.abandoned, run.abandoned),
            (&mut self.overwritten, run.overwritten),
            (&mut self.in_transit, run.in_transit),
            (&mut self.before_capture, run.before_capture),
            (&mut self.damaged_frames, run.damaged_frames),
            (&mut self.stalled_slots, run.stalled_slots),
        ];
        sums.into_iter().for_each(|(sum, own)| *sum = sum.saturating_add(own));
        // These flags call for a warning only where nothing makes up for them.
        let aligned =
            if run.uncertainty_ns.is_some() { Setup::PER_CORE | Setup::STOPS_IN_SLEEP } else { 0 };
        let harmless = aligned | if run.cores.len() == 1 { Setup::PER_CORE } else { 0 };
        self.setup.get_or_insert_default().flags |=
            run.setup.map_or(0, |setup| setup.flags) & !harmless;
    }

    /// Whether any setup had this flag.
    pub(crate) fn has(&self, flag: u16) -> bool {
        self.setup.is_some_and(|setup| setup.flags & flag != 0)
    }
}
