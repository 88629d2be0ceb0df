//! Attributes each profiler sample that fell due while interrupts were masked to the code that had masked them.
//!
//! The sampling interrupt stays pending until interrupts are unmasked, so the sample lands on the unmasking
//! instruction and would make that line look hot. A sample counts as late if its pc is close to the latest unmasking
//! and it also comes right after that unmasking in time.

use crate::trace::catalog::{Catalog, Frame, FrameId, entry};
use crate::trace::event::{Event, Kind, Nanos};

/// The greatest distance between the call that records an unmasking and the instruction after the unmask itself. A
/// compiler may put either first.
const MOST_BYTES: u64 = 64;
/// The longest time from the record of an unmasking to the record of a late sample, which includes the entry of the
/// sampler's handler.
const MOST_TIME: Nanos = 20_000;

/// The state of each core, indexed by core id.
#[derive(Default)]
pub(super) struct LateSamples(Vec<Core>);

#[derive(Default)]
struct Core {
    masked_by: Option<FrameId>,
    /// When the core's latest sleep ended, if interrupts were masked during that sleep.
    woke: Option<Nanos>,
    unmasked: Option<Unmasking>,
}

#[derive(Clone, Copy)]
struct Unmasking {
    /// The caller that had masked interrupts. `None` if the core had only just woken: a pending sample then fell due
    /// during the sleep, and is attributed to `idle`.
    masked_by: Option<FrameId>,
    address: u64,
    /// How many bytes from `address` a late sample's pc can be.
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
