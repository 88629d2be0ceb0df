//! Turns a copy of a ring in memory into the frames that its firmware's drain would have sent.

mod follower;
mod live;
mod packets;
mod pages;
mod salvage;
mod v2;

pub(crate) use follower::{Follower, records};
pub(crate) use live::Progress;
pub(crate) use pages::{Pages, version_of};

/// A copy of a ring of version 2 or later, to fill in as far as a dump goes.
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

    /// Adds the frames for all that can be trusted, wherever the writers stopped.
    /// `is_partial` if some of the bytes were never filled in.
    pub(crate) fn salvage(&self, is_partial: bool, frames: &mut Vec<u8>) {
        match self {
            Self::V2(ring) => ring.salvage(frames),
            Self::Newest(pages) => pages.salvage(is_partial, frames),
        }
    }
}
