//! A record leaves out the upper part of an id where that is the same as in the id before.

use crate::{Checkpoint, Context, label};

/// The low part of an id, which takes the place of as many bits in the latest id of its kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Id {
    /// The new bits.
    pub bits: u64,
    /// How many there are, as in a [`label`].
    pub width: u16,
}

impl Id {
    /// All of `id`.
    pub const fn whole(id: u64) -> Self {
        Self { bits: id, width: 3 }
    }
}

/// The latest ids. Tasks have one and objects another, since each kind tends to lie together in memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ids {
    latest: [u64; 2],
    /// The bits that a later id never takes from those.
    forgotten: u64,
}

impl Ids {
    /// After a checkpoint, both are its `task`.
    #[inline(always)]
    pub fn new(checkpoint: &Checkpoint) -> Self {
        let is_short = checkpoint.context & Context::HAS_SHORT_IDS != 0;
        Self { latest: [checkpoint.task; 2], forgotten: if is_short { u64::MAX << 32 } else { 0 } }
    }

    /// The id of the next record, which has this `code` and holds `id`.
    #[inline(always)]
    pub fn resolve(&mut self, code: u32, id: Id) -> u64 {
        let kept = u64::MAX.checked_shl(16 * label::halfwords(id.width) as u32).unwrap_or(0);
        let latest =
            &mut self.latest[usize::from(label::with_code(code, 0) & label::OF_OBJECT != 0)];
        *latest = *latest & kept & !self.forgotten | id.bits;
        *latest
    }
}
