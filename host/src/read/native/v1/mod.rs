//! The readers of format 1. They are frozen: stored files depend on them, and no target writes
//! that format any more. `docs/old-formats.md` says how it differs from today's.

pub(super) mod packet;
pub(super) mod ring;
mod salvage;
