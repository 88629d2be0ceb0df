//! Gives each sample that fell due while interrupts were off to the caller that had masked them.
//!
//! Such a sample is taken where they come on again, and would make that line look hot. It is known by
//! its place and its time together: right beside the latest unmasking, and right after it.

use crate::trace::catalog::{Catalog, Frame, FrameId, entry};
use crate::trace::event::{Event, Kind, Nanos};

/// From the call that records an unmasking to the instruction after the one that unmasks. A compiler may put either first.
const MOST_BYTES: u64 = 64;
/// From that record to the sample's, through the entry of the sampler's handler.
const MOST_TIME: Nanos = 20_000;

/// By core id.
#[derive(Default)]
pub(super) struct LateSamples(Vec<Core>);

#[derive(Default)]
struct Core {
    masked_by: Option<FrameId>,
    /// When its latest sleep ended, if interrupts were off in that.
    woke: Option<Nanos>,
    unmasked: Option<Unmasking>,
}

#[derive(Clone, Copy)]
struct Unmasking {
    /// `None` if the core had only just woken, so that what was pending fell due in its sleep.
    masked_by: Option<FrameId>,
    address: u64,
    /// How far from there a sample that was held back can land.
    reach: u64,
    time: Nanos,
}

impl LateSamples {
    #[inline]
    pub(super) fn follow(&mut self, event: &mut Event, catalog: &mut Catalog) {
        let (core, time) = (entry(&mut self.0, event.core.0), event.time);
        match &mut event.kind {
            &mut Kind::InterruptsOff(caller) => core.masked_by = Some(caller),
            &mut Kind::InterruptsOn { address, is_exact } => {
                let has_just_woken = core.woke.take().is_some_and(|woke| time - woke <= MOST_TIME);
                core.unmasked = core.masked_by.take().map(|caller| Unmasking {
                    masked_by: (!has_just_woken).then_some(caller),
                    address,
                    reach: if is_exact { 0 } else { MOST_BYTES },
                    time,
                })
            }
            Kind::Idle(false) => core.woke = core.masked_by.map(|_| time),
            Kind::Sample { frame, is_late, pc, .. } => {
                let held_it_back = |own: &Unmasking| {
                    pc.abs_diff(own.address) <= own.reach && time - own.time <= MOST_TIME
                };
                if let Some(unmasking) = core.unmasked.take().filter(held_it_back) {
                    *is_late = unmasking.masked_by.is_some();
                    *frame = unmasking.masked_by.unwrap_or_else(|| {
                        let function = catalog.name("idle");
                        catalog.frame(Frame { function, source: None, caller: None })
                    });
                }
            }
            Kind::Gap { .. } | Kind::ClassSwitched { .. } => *core = Core::default(),
            Kind::RunEnd(_) => self.0.clear(),
            _ => {}
        }
    }
}
