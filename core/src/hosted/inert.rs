//! Replaces `session.rs` in a build that records nothing: one with the feature `off`, or for a target without ELF.
//! It must export the same names.

use crate::bind::recorder::Recorder;
use crate::clock::{Clock, Rate, Scripted};
use crate::ring::Ring;
use std::io;
use std::path::Path;

/// A recorder with no rings.
pub struct Hosted;

impl Recorder for Hosted {
    const HAS_STATIC_RINGS: bool = false;

    fn clock() -> impl Clock {
        Scripted::new(Rate::UNKNOWN)
    }

    fn ring(_: usize) -> Option<Ring<'static>> {
        None
    }

    fn ring_count() -> usize {
        0
    }

    fn running_core() -> usize {
        0
    }

    fn ring_of(_: usize) -> Option<Ring<'static>> {
        None
    }
}

/// Makes no file.
pub fn start(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Does nothing, since this build records nothing.
///
/// # Errors
///
/// None.
pub fn flush() -> io::Result<()> {
    Ok(())
}
