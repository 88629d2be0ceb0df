//! The compression of ids: a record leaves out the upper part of an id where that is the same as in the id before.
//!
//! For example, after the task `0x2000_1000`, a record need hold only `0x1400` for the task `0x2000_1400`, and
//! nothing at all if the task is the same. A checkpoint resets this state, so that a reader can start there.

use crate::{Checkpoint, Context, label};

/// The low part of an id, which takes the place of as many bits in the latest id of its kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Id {
    /// The new bits.
    pub bits: u64,
    /// How many bits there are, as the width in a [`label`]: 0 to 3 stand for 0, 16, 32 and 64.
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
    /// A mask of the bits that an id never takes from `latest`: the upper 32 on a core with 32-bit pointers, else
    /// none.
    forgotten: u64,
}

impl Ids {
    /// The state after `checkpoint`: the latest task and the latest object are both its `task`.
    #[inline(always)]
    pub fn new(checkpoint: &Checkpoint) -> Self {
        let is_short = checkpoint.context & Context::HAS_SHORT_IDS != 0;
        Self { latest: [checkpoint.task; 2], forgotten: if is_short { u64::MAX << 32 } else { 0 } }
    }

    /// The whole id of the next record, which has this `code` and holds `id`. It becomes the latest of its kind.
    #[inline(always)]
    pub fn resolve(&mut self, code: u32, id: Id) -> u64 {
        let kept = u64::MAX.checked_shl(16 * label::halfwords(id.width) as u32).unwrap_or(0);
        let latest =
            &mut self.latest[usize::from(label::with_code(code, 0) & label::OF_OBJECT != 0)];
        *latest = *latest & kept & !self.forgotten | id.bits;
        *latest
    }
}
