//! Tells a reset of the target from a lost or a repeated packet.
//!
//! Within a run, a core's sequence number and its count of events only grow. Firmware seldom has the entropy to
//! choose a different run id at each boot, so counts that go back also mean a new run.

use super::packet::Header;
use rustc_hash::FxHashMap;

/// A repeat is recognised if it comes within this many packets of its first copy.
const REMEMBERED: usize = 64;
/// A packet that was missing and comes up to this many packets late is dropped like a repeat. Its events have already
/// been counted as lost, and its lower sequence number would otherwise look like a reset.
const OVERTAKEN_BY: i32 = 8;

#[derive(PartialEq)]
pub(super) enum Arrival {
    Next,
    Repeat,
    NewRun,
}

struct Latest {
    header: Header,
    /// The header of the latest packet that had a time, and whether any packet has been lost since.
    timed: Option<(Header, bool)>,
    /// The sequence number and the checksum of each recent packet, indexed by sequence number modulo `REMEMBERED`.
    seen: [(u32, u32); REMEMBERED],
}

#[derive(Default)]
pub(super) struct Boots {
    run: Option<u32>,
    cores: FxHashMap<u32, Latest>,
}

impl Boots {
    pub(super) fn classify(&mut self, header: &Header, check: u32) -> Arrival {
        let slot = header.sequence as usize % REMEMBERED;
        let mut is_new_run = self.run.replace(header.run).is_some_and(|run| run != header.run);
        let mut is_after_loss = false;
        if let Some(Latest { header: last, timed, seen }) =
            self.cores.get(&header.core).filter(|_| !is_new_run)
        {
            let step = header.sequence.wrapping_sub(last.sequence) as i32;
            // A board that boots the same way twice sends the same first packet twice. So packet 0 is a repeat only
            // if it comes straight after packet 0.
            let may_be_repeat = step == 0 || header.sequence != 0;
            let is_overtaken =
                (-OVERTAKEN_BY..0).contains(&step) && seen[slot].0 != header.sequence;
            if may_be_repeat && (seen[slot] == (header.sequence, check) || is_overtaken) {
                return Arrival::Repeat;
            }
            is_after_loss = step > 1 || timed.is_some_and(|(_, is_after_loss)| is_after_loss);
            let went_back = timed.is_some_and(|(earlier, _)| {
                header.generation < earlier.generation
                    || (header.ticks.wrapping_sub(earlier.ticks) as i64) < 0
            });
            is_new_run |= step <= 0
                || header.events < last.events
                || (is_after_loss && header.is_timed && went_back);
        }
        if is_new_run {
            self.cores.clear();
        }
        let latest = self.cores.entry(header.core).or_insert_with(|| Latest {
            header: *header,
            timed: None,
            seen: [(0, 0); REMEMBERED],
        });
        (latest.header, latest.seen[slot]) = (*header, (header.sequence, check));
        latest.timed = if header.is_timed {
            Some((*header, false))
        } else {
            latest.timed.map(|(earlier, _)| (earlier, is_after_loss))
        };
        if is_new_run { Arrival::NewRun } else { Arrival::Next }
    }
}
