//! The 16 bits with which every record begins. They say what it is and how long.
//!
//! ```text
//! a site:   | 0 0 |          tag 14           |     a tag is a site's index times four, plus an edge
//! the rest: | code + 16 : 6 | width 2 | detail 8 |
//! ```
//!
//! The highest bits are on the left. The *code* is the kind of record, and the *detail* is a byte whose meaning
//! depends on the code. The *width*, from 0 to 3, gives the size of the operand: 0, 2, 4 or 8 bytes. The code is
//! stored plus 16 so that one of the top two bits is set, which tells it from a site's tag.

/// A label below this is a site's tag.
pub const FIRST_WITH_CODE: u16 = 0x4000;
/// The position of the width.
pub const WIDTH_SHIFT: u32 = 8;
/// Among the codes that have an id, this bit is set for an object's and clear for a task's.
pub const OF_OBJECT: u16 = 0x8000;

const CODE_SHIFT: u32 = 10;

/// The label for a [`code`](crate::code), with a width of 0.
#[inline(always)]
pub const fn with_code(code: u32, detail: u8) -> u16 {
    FIRST_WITH_CODE + ((code as u16) << CODE_SHIFT) + detail as u16
}

/// The code in `label`. If `label` is a site's tag, the result is 48 or more, which is above every code.
#[inline(always)]
pub const fn code(label: u16) -> u32 {
    (label.wrapping_sub(FIRST_WITH_CODE) >> CODE_SHIFT) as u32
}

/// The least width that holds `bits`.
#[inline(always)]
pub const fn width_for(bits: u64) -> u16 {
    let low = bits as u32;
    if bits >> 32 != 0 {
        3
    } else if low >> 16 != 0 {
        2
    } else {
        (low != 0) as u16
    }
}

/// The size of an operand of `width`, in halfwords.
#[inline(always)]
pub const fn halfwords(width: u16) -> usize {
    (1 << width) >> 1
}
