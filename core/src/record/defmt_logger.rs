//! The global `defmt` logger (feature `defmt-logger`). Each message becomes one record.
//!
//! defmt hands over a message in pieces, with nothing to say which message a piece belongs to. Other loggers mask
//! interrupts for the whole message. This one does not: it gathers each message in a *draft*, a buffer that it finds
//! again by the `Owner` number of the running task or handler.
//!
//! An untraced handler has the same number as the code that it interrupts. But its message ends before that code
//! goes on, so one owner's drafts form a stack, and each piece belongs to the innermost.

use super::owner::Owner;
use crate::arch::Word;
use crate::bind::calls;
use crate::record::run::running_ring;
use crate::ring::label::Label;
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::{Relaxed, Release};
use tracecore_wire::{MAX_PAYLOAD, message};

/// So many messages can be in progress at once. More are dropped and counted.
const DRAFTS: usize = 6;

struct Draft {
    /// The `Owner` number of the context that is writing, or 0 while the draft is free. It is claimed by
    /// compare-and-swap, and freed with Release.
    owner: Word,
    /// The draft's place in its owner's stack, from 0 for the outermost.
    level: Word,
    /// How many messages nested in this one are under way without a draft. While there are any, pieces are theirs
    /// and are thrown away.
    skipped: Word,
    /// The message's length so far. If it exceeds the size of `bytes`, the message is cut short.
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

/// Set in `Draft::owner` while the draft is being set up. Otherwise a handler that logged at that moment could find
/// the draft, and use the `level` and `skipped` that an earlier message left.
const RESERVED: u32 = 1 << 31;

/// Frees the drafts of an owner that will never finish them, and counts their messages as lost.
pub(super) fn release(Owner(owner): Owner) {
    let _pinned = calls::pin();
    let Some(ring) = running_ring() else { return };
    for draft in &POOL {
        let held = draft.owner.load(Relaxed);
        if held & !RESERVED == owner && ring.swap_if(&draft.owner, held, 0) {
            ring.count_drop();
        }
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
        let _pinned = calls::pin();
        let Some(ring) = running_ring() else { return };
        let Owner(owner) = Owner::running();
        let outer = innermost(owner);
        let is_skipping = outer.is_some_and(|outer| outer.skipped.load(Relaxed) != 0);
        match (
            POOL.iter()
                .find(|draft| !is_skipping && ring.swap_if(&draft.owner, 0, owner | RESERVED)),
            outer,
        ) {
            (Some(draft), _) => {
                draft.level.store(outer.map_or(0, |outer| outer.level.load(Relaxed) + 1), Relaxed);
                draft.length.store(0, Relaxed);
                draft.skipped.store(0, Relaxed);
                draft.owner.store(owner, Release);
            }
            (None, Some(outer)) => outer.skipped.store(outer.skipped.load(Relaxed) + 1, Relaxed),
            (None, None) => {}
        }
    }

    unsafe fn write(bytes: &[u8]) {
        let draft = innermost(Owner::running().0);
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
        let _pinned = calls::pin();
        let Some(ring) = running_ring() else { return };
        let Some(draft) = innermost(Owner::running().0) else { return ring.count_drop() };
        if let Some(skipped) = draft.skipped.load(Relaxed).checked_sub(1) {
            draft.skipped.store(skipped, Relaxed);
            return ring.count_drop();
        }
        let (bytes, length) =
            (draft.bytes.each_ref().map(|byte| byte.load(Relaxed)), draft.length.load(Relaxed));
        draft.owner.store(0, Release);
        // `defmt::flush` also calls `acquire` and `release`, with no bytes in between. That is not a message.
        if length != 0 {
            calls::write(
                Label::message(message::LOG),
                bytes.get(..length as usize).unwrap_or(&bytes),
            );
        }
    }

    /// Does nothing: it would have to wait for the drain, and recording never blocks.
    unsafe fn flush() {}
}
