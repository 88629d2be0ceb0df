//! The global `defmt` logger (feature `defmt-logger`). Each message becomes one record.
//!
//! defmt hands over a message in pieces, with nothing to say whose they are, and other loggers
//! mask interrupts meanwhile. Here each message in progress has a draft, found again by the
//! running task or interrupt. Within one of those, an untraced handler can only nest.

use crate::link::calls;
use crate::port::Word;
use crate::record::run::running_ring;
use crate::ring::Ring;
use crate::ring::slot::Label;
use crate::wire::{MAX_PAYLOAD, code};
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::{Relaxed, Release};

/// So many messages can be in progress at once. More are dropped and counted.
const DRAFTS: usize = 6;

struct Draft {
    /// 0 while free. Claimed by a swap, and freed with Release.
    owner: Word,
    /// How many of the owner's drafts lie beneath this one.
    level: Word,
    /// Messages nested in this one that found no draft.
    skipped: Word,
    /// It may pass the size of `bytes`, and then the message is cut.
    length: Word,
    bytes: [AtomicU8; MAX_PAYLOAD],
}

static POOL: [Draft; DRAFTS] = [const {
    Draft {
        owner: Word::new(0),
        level: Word::new(0),
        skipped: Word::new(0),
        length: Word::new(0),
        bytes: [const { AtomicU8::new(0) }; _],
    }
}; DRAFTS];

/// Owns a draft that is being set up, which nothing else may take for its own.
const RESERVED: u32 = u32::MAX;

/// Never 0. A task keeps its number when it moves to another core.
fn owner(ring: Ring) -> u32 {
    match (ring.header.depth.load(Relaxed), ring.header.task.load::<u64>()) {
        (0, task @ 1..) => {
            let high = ((task >> 31) as u32).wrapping_mul(0x9E37_79B1);
            ((task as u32 ^ high) & !(1 << 31)).max(1)
        }
        (depth, _) => 1 << 31 | (ring.header.core.load(Relaxed) & 0xFFFF) << 8 | u32::from(depth),
    }
}

fn innermost(owner: u32) -> Option<&'static Draft> {
    POOL.iter()
        .filter(|draft| draft.owner.load(Relaxed) == owner)
        .max_by_key(|draft| draft.level.load(Relaxed))
}

#[defmt::global_logger]
struct Logger;

// SAFETY: no state is borrowed, so any context may come in at any moment.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        let Some(ring) = running_ring() else { return };
        let (owner, outer) = (owner(ring), innermost(owner(ring)));
        let is_skipping = outer.is_some_and(|outer| outer.skipped.load(Relaxed) != 0);
        match (
            POOL.iter().find(|draft| !is_skipping && ring.swap_if(&draft.owner, 0, RESERVED)),
            outer,
        ) {
            (Some(draft), _) => {
                draft.level.store(outer.map_or(0, |outer| outer.level.load(Relaxed) + 1), Relaxed);
                draft.length.store(0, Relaxed);
                draft.owner.store(owner, Release);
            }
            (None, Some(outer)) => outer.skipped.store(outer.skipped.load(Relaxed) + 1, Relaxed),
            (None, None) => {}
        }
    }

    unsafe fn write(bytes: &[u8]) {
        let draft = running_ring().and_then(|ring| innermost(owner(ring)));
        let Some(draft) = draft.filter(|draft| draft.skipped.load(Relaxed) == 0) else { return };
        let length = draft.length.load(Relaxed);
        draft
            .bytes
            .iter()
            .skip(length as usize)
            .zip(bytes)
            .for_each(|(place, &byte)| place.store(byte, Relaxed));
        draft.length.store(length.saturating_add(bytes.len() as u32), Relaxed);
    }

    unsafe fn release() {
        let Some(ring) = running_ring() else { return };
        let Some(draft) = innermost(owner(ring)) else { return ring.count_drop() };
        if let Some(skipped) = draft.skipped.load(Relaxed).checked_sub(1) {
            draft.skipped.store(skipped, Relaxed);
            return ring.count_drop();
        }
        let (bytes, length) =
            (draft.bytes.each_ref().map(|byte| byte.load(Relaxed)), draft.length.load(Relaxed));
        draft.owner.store(0, Release);
        // `defmt::flush` acquires and releases too.
        if length != 0 {
            calls::write(Label::system(code::LOG), bytes.get(..length as usize).unwrap_or(&bytes));
        }
    }

    /// Waiting for the drain is what this logger never does.
    unsafe fn flush() {}
}
