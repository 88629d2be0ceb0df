//! Tells a reset from a lost or a repeated packet.
//!
//! Within a run a core's counts only grow. Firmware seldom has the entropy for a run id that
//! differs at each boot, so counts that go back mean a new run too.

use rustc_hash::FxHashMap;
use tracecore_wire::PacketHeader;

/// A repeat is recognised up to so many packets later.
const REMEMBERED: usize = 64;
/// So is one whose first copy was lost, up to so many. It has been counted as lost, and stays so.
const OVERTAKEN_BY: i32 = 8;

#[derive(PartialEq)]
pub(super) enum Arrival {
    Next,
    Repeat,
    NewRun,
}

struct Latest {
    header: PacketHeader,
    /// Sequence numbers, each with its packet's check.
    seen: [(u32, u32); REMEMBERED],
}

#[derive(Default)]
pub(super) struct Boots {
    run: Option<u32>,
    cores: FxHashMap<u32, Latest>,
}

impl Boots {
    pub(super) fn classify(&mut self, header: &PacketHeader, check: u32) -> Arrival {
        let slot = header.sequence as usize % REMEMBERED;
        let mut is_new_run = self.run.replace(header.run).is_some_and(|run| run != header.run);
        if let Some(Latest { header: last, seen }) =
            self.cores.get(&header.core).filter(|_| !is_new_run)
        {
            let step = header.sequence.wrapping_sub(last.sequence) as i32;
            // A board that boots the same way twice sends the same first packet twice.
            let may_be_repeat = step == 0 || header.sequence != 0;
            let is_overtaken =
                (-OVERTAKEN_BY..0).contains(&step) && seen[slot].0 != header.sequence;
            if may_be_repeat && (seen[slot] == (header.sequence, check) || is_overtaken) {
                return Arrival::Repeat;
            }
            let went_back = header.generation < last.generation
                || (header.ticks.wrapping_sub(last.ticks) as i64) < 0;
            is_new_run |= step <= 0
                || header.events < last.events
                || (step > 1 && went_back && last.ticks != 0);
        }
        if is_new_run {
            self.cores.clear();
        }
        let latest = self
            .cores
            .entry(header.core)
            .or_insert_with(|| Latest { header: *header, seen: [(0, 0); REMEMBERED] });
        (latest.header, latest.seen[slot]) = (*header, (header.sequence, check));
        if is_new_run { Arrival::NewRun } else { Arrival::Next }
    }
}
