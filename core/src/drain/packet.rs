//! Chooses a ring's next packet: the setup or some run-time names if those are due, or else the records at its
//! tail.
//!
//! The setup and the names are repeated so that a host which attaches late, or loses packets, can still decode.

use super::frame::Frame;
use crate::ring::Ring;
use crate::ring::label::Label;
use crate::ring::read::Unread;
use core::mem::MaybeUninit;
use tracecore_wire::code;
use tracecore_wire::metadata;

/// The setup repeats once in so many packets. It is a power of two.
const SETUP_EVERY: u32 = 32;
/// As `SETUP_EVERY`, while there is no full page to send. Packets are few then, and the link has room.
const SETUP_EVERY_WHEN_QUIET: u32 = 8;
/// Two run-time names repeat once in so many packets.
const NAMES_EVERY: u32 = 4;
/// An unfinished record is given up as lost at the second beat that finds it. The first may come at once, so its
/// writer gets at least one beat's time, about 1/16 s, to finish.
const BEATS_TO_ABANDON: u8 = 2;

/// Which records are sent, and how long the reader waits for an unfinished one. `build` relies on this order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Urgency {
    /// Only pages that the writers have moved on from. It waits for an unfinished record until the ring is about
    /// three quarters full.
    Usual,
    /// A beat has passed, so also what the open page holds so far. It counts towards `BEATS_TO_ABANDON`.
    Beat,
    /// As `Beat`, but an unfinished record is given up at once if later pages wait behind it.
    Flush,
    /// The writers have stopped, so no record will ever be finished.
    Salvage,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Built {
    Nothing,
    /// The next record is unfinished, and may yet be finished.
    Stalled,
    /// A packet of the setup or of names. The ring's records are still to be sent.
    SetupOrNames,
    Records,
}

/// Fills `frame` with the next packet of `ring`, if it has one.
#[inline(never)]
pub(super) fn build(frame: &mut Frame, ring: Ring, urgency: Urgency) -> Built {
    let Unread { mut committed, mut reserved } = ring.advance_to_unread();
    let (tail, backlog) = (ring.tail(), ring.backlog());
    if backlog == 0 && (urgency == Urgency::Usual || reserved == tail) {
        return Built::Nothing;
    }
    if repeat(frame, ring, if backlog == 0 { SETUP_EVERY_WHEN_QUIET } else { SETUP_EVERY }) {
        return Built::SetupOrNames;
    }
    if backlog == 0 {
        // The rest of this page will be another packet, which must be readable without this one.
        ring.request_checkpoint_unless_paused();
        Unread { committed, reserved } = ring.advance_to_unread();
    }
    if committed != tail && !ring.has_right_sum(committed) {
        // A flight recorder's checksum is wrong. A writer stores the sum just before it commits, so one that was
        // stopped in between has left a whole record that the sum includes. If the sum is wrong with that record
        // too, part of the page was lost in a cache, and all its events are counted as lost.
        committed = if ring.has_right_sum(reserved) { reserved } else { tail };
    }
    if committed == tail {
        if backlog == 0 && urgency != Urgency::Salvage {
            return Built::Nothing;
        }
        let beats = ring.count_stalled_beats((urgency == Urgency::Beat).into());
        let is_filling = backlog + 1 >= ring.pages() / 4 * 3;
        if urgency < Urgency::Flush && beats < BEATS_TO_ABANDON && !is_filling {
            return Built::Stalled;
        }
    }
    frame.begin(ring);
    if committed != tail {
        frame.add_records_until(committed);
    } else {
        let events = reserved.events().saturating_sub(tail.events());
        frame.skip_until(
            reserved,
            (events != 0).then(|| Label::system(code::ABANDONED, events as u8)),
        );
    }
    frame.seal(ring);
    Built::Records
}

/// Fills `frame` with the setup or with names, if either is due.
#[inline(always)]
fn repeat(frame: &mut Frame, ring: Ring, setup_every: u32) -> bool {
    let sequence = ring.sequence();
    if sequence & (setup_every - 1) == 0 || !ring.is_described() {
        frame.begin(ring);
        describe(frame, ring);
    } else if ring.name_count() != 0 && sequence % NAMES_EVERY == 1 {
        frame.begin(ring);
        let first = (sequence / NAMES_EVERY) as usize * 2;
        for turn in first..first + ring.name_count().min(2) {
            repeat_name(frame, ring, turn.checked_rem(ring.name_count()).unwrap_or(0));
        }
        if frame.discard_if_empty() {
            return false;
        }
    } else {
        return false;
    }
    frame.seal(ring);
    true
}

/// Adds the setup, without which a host cannot read the ring's packets. With it go the clock check and the count of
/// events from cores that have no ring, if there are any.
#[inline]
pub(super) fn describe(frame: &mut Frame, ring: Ring) {
    let mut place = MaybeUninit::uninit();
    let setup = ring.load_setup(&mut place);
    ring.note_described(setup.generation);
    frame.add_metadata(metadata::SETUP, setup.payload());
    let check = ring.clock_check();
    if check.0 != 0 {
        frame.add_metadata(metadata::CLOCK_CHECK, bytemuck::bytes_of(&check));
    }
    let ringless = ring.ringless();
    if ringless.events != 0 {
        frame.add_metadata(metadata::RINGLESS, bytemuck::bytes_of(&ringless));
    }
}

/// Adds as many names as fit, from the one at `first` on. Returns the index of the next.
#[inline(always)]
pub(super) fn repeat_names(frame: &mut Frame, ring: Ring, first: usize) -> usize {
    let mut next = first;
    while next < ring.name_count() && repeat_name(frame, ring, next) {
        next += 1;
    }
    next
}

/// False if the name does not fit.
#[inline(always)]
fn repeat_name(frame: &mut Frame, ring: Ring, index: usize) -> bool {
    // No closure here: one that is not inlined would stay in a program that keeps no names.
    match ring.name(index) {
        Some(name) => frame.add_metadata(metadata::NAME_REPEATED, name.payload()),
        None => true,
    }
}
