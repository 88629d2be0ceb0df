//! Turns a copy of a ring in memory into the frames that its firmware's drain would have sent.
//!
//! A dump and a live target are thus decoded by the same code as a stream. `pages` has the ring's layout, `live`
//! drains a ring that is still being written, `salvage` reads a whole ring once, and `v2` reads the previous layout.
//! Any byte of a copy may be stale or damaged, and none may cause a panic.

mod follower;
mod live;
mod packets;
mod pages;
mod salvage;
mod v2;

pub(crate) use follower::{Follower, records};
pub(crate) use live::Progress;
pub(crate) use pages::{Pages, version_of};

/// A copy of a ring of version 2 or later. The caller fills in as much of `bytes` as its dump holds.
pub(crate) enum Image {
    V2(v2::Ring),
    Newest(Pages),
}

impl Image {
    /// An image that begins with `start`, if that is the start of a ring.
    pub(crate) fn new(start: &[u8]) -> Option<Self> {
        v2::Ring::new(start).map(Self::V2).or_else(|| Pages::new(start).map(Self::Newest))
    }

    /// The ring as it lies in memory. The next core's follows it.
    pub(crate) fn bytes(&mut self) -> &mut [u8] {
        match self {
            Self::V2(ring) => &mut ring.bytes,
            Self::Newest(pages) => &mut pages.bytes,
        }
    }

    /// Appends frames for all records that can be trusted, even if a writer was stopped in the middle of one.
    /// `is_partial` says that some of the bytes were never filled in.
    pub(crate) fn salvage(&self, is_partial: bool, frames: &mut Vec<u8>) {
        match self {
            Self::V2(ring) => ring.salvage(frames),
            Self::Newest(pages) => pages.salvage(is_partial, frames),
        }
    }
}
