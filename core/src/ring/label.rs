//! What a record is, in the form in which the recorder's functions pass that to each other.

use tracecore_wire::{code, label, message};

/// A [label](tracecore_wire::label) with a width of 0, and in the upper half the record's subject, if it has one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Label(pub(crate) u32);

impl Label {
    /// It stands for no record at all, where only a checkpoint is wanted.
    pub(crate) const NONE: Self = Self::metadata(0);
    /// It stands for an event that is only counted.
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

    /// The label that is only a site's `tag`, if that is small enough.
    #[inline(always)]
    pub(crate) fn short_site(tag: u32) -> Option<Self> {
        (tag < label::FIRST_WITH_CODE.into()).then_some(Self(tag))
    }

    /// For a code that has a subject. `what` is the kind of a number, or the depth beneath a handler.
    #[inline(always)]
    pub(crate) const fn without_subject(code: u32, what: u8) -> Self {
        Self::system(code, what << 4)
    }

    /// The low 16 bits of `subject` go to the upper half, and the next four to the detail.
    #[inline(always)]
    pub(crate) fn about(self, subject: u32) -> Self {
        Self(self.0 | subject.rotate_left(16))
    }

    /// For one with no subject, whose upper half is free to mark that a short path has failed for it.
    #[inline(always)]
    pub(crate) fn for_second_try(self) -> Self {
        Self(self.0 | 1 << 16)
    }

    #[inline(always)]
    pub(crate) fn is_second_try(self) -> bool {
        self.0 >> 16 != 0
    }

    /// As the record has it.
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

    /// For one that has an id, and so no subject.
    #[inline(always)]
    pub(super) fn is_of_object(self) -> bool {
        self.0 & u32::from(label::OF_OBJECT) != 0
    }

    /// A fault or a panic.
    #[inline(always)]
    pub(super) fn is_last_words(self) -> bool {
        self == Self::message(message::FAULT) || self == Self::message(message::PANIC)
    }

    /// For a record of the general path, which writes no other kind that is not an event.
    #[inline(always)]
    pub(crate) fn is_event(self) -> bool {
        self.code() != code::METADATA
    }
}
