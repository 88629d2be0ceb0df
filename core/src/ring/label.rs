//! The kind of a record, packed into one word so that the recorder's functions can pass it in a register.

use tracecore_wire::{code, label, message};

/// A record's [label](tracecore_wire::label) with a width of 0, and above it the record's subject, if it has one.
///
/// ```text
/// | subject 16 | code + 16 : 6 | width 2 | detail 8 |
/// ```
///
/// A *subject* is a site's tag or an interrupt's number, in a record whose label has no room for that. It is stored
/// in a halfword after the stamp.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Label(pub(crate) u32);

impl Label {
    /// A placeholder for when only a checkpoint is wanted. It is not an event, so it is never counted as lost.
    pub(crate) const NONE: Self = Self::metadata(0);
    /// A placeholder for an event that is counted as lost, and never written.
    pub(super) const ANY_EVENT: Self = Self::message(0);

    #[inline(always)]
    pub(crate) const fn system(code: u32, detail: u8) -> Self {
        Self(label::with_code(code, 0) as u32 + detail as u32)
    }

    #[inline(always)]
    pub(crate) const fn message(kind: u32) -> Self {
        Self::system(code::MESSAGE, kind as u8)
    }

    #[inline(always)]
    pub(crate) const fn metadata(kind: u32) -> Self {
        Self::system(code::METADATA, kind as u8)
    }

    /// The label that consists of a site's `tag` alone. `None` if the tag needs more than 14 bits.
    #[inline(always)]
    pub(crate) fn short_site(tag: u32) -> Option<Self> {
        (tag < label::FIRST_WITH_CODE.into()).then_some(Self(tag))
    }

    /// The label for a code that has a subject, which `about` adds later. `what` goes in the detail's high four
    /// bits: it is the kind of a site's number, or the depth beneath a handler.
    #[inline(always)]
    pub(crate) const fn without_subject(code: u32, what: u8) -> Self {
        Self::system(code, what << 4)
    }

    /// Adds a subject of up to 20 bits. Its low 16 bits go to the upper half, and the next four to the detail's low
    /// bits: the subject `0x5_1234` sets the bits `0x1234_0005`.
    #[inline(always)]
    pub(crate) fn about(self, subject: u32) -> Self {
        Self(self.0 | subject.rotate_left(16))
    }

    /// Marks that a short path has already failed once for this record, so that it is not retried for ever. The
    /// mark is in the upper half, so this is only for a label with no subject.
    #[inline(always)]
    pub(crate) fn for_second_try(self) -> Self {
        Self(self.0 | 1 << 16)
    }

    #[inline(always)]
    pub(crate) fn is_second_try(self) -> bool {
        self.0 >> 16 != 0
    }

    /// The first halfword of the record, for an operand of this `width`.
    #[inline(always)]
    pub(crate) fn with_width(self, width: u16) -> u16 {
        self.0 as u16 | width << label::WIDTH_SHIFT
    }

    #[inline(always)]
    pub(super) fn subject(self) -> u16 {
        (self.0 >> 16) as u16
    }

    #[inline(always)]
    pub(crate) fn code(self) -> u32 {
        label::code(self.0 as u16)
    }

    #[inline(always)]
    pub(super) fn has_id(self) -> bool {
        code::has_id(self.code())
    }

    #[inline(always)]
    pub(super) fn has_subject(self) -> bool {
        code::has_subject(self.code())
    }

    /// Whether the record's id is an object's, and not a task's. The label must have an id.
    #[inline(always)]
    pub(super) fn is_of_object(self) -> bool {
        self.0 & u32::from(label::OF_OBJECT) != 0
    }

    /// A fault or a panic.
    #[inline(always)]
    pub(super) fn is_last_words(self) -> bool {
        self == Self::message(message::FAULT) || self == Self::message(message::PANIC)
    }

    /// Whether the record counts as an event. This is wrong for checkpoints, `SLICES` and `PAIR`, which are no
    /// events either, but those never come to the general path as a label.
    #[inline(always)]
    pub(crate) fn is_event(self) -> bool {
        self.code() != code::METADATA
    }
}
