//! The layout of a ring in memory: a header, its pages, and its run-time names.
//!
//! The recorder and a host that reads the target's RAM both go by this module. A ring holds no pointer, so a copy
//! of its bytes is enough to read it.

/// The bytes that mark a ring of any version.
pub const SIGNATURE: [u8; 8] = *b"\xF7\xC1trRing";
/// The version of the layout that this module describes.
pub const VERSION: u32 = 3;
/// The first page begins here.
pub const HEADER_BYTES: usize = 224;
/// The size of an entry in the table of run-time names. It has a word that is odd while the entry is being written,
/// and then the payload of a name record, padded with zeros.
pub const NAME_BYTES: usize = 40;
/// In a page's `slice`, this makes the next record bring a checkpoint.
pub const NO_SLICE: u32 = u32::MAX;

/// The offsets of the header's fields that a reader needs. `docs/wire-format.md` describes them.
#[allow(missing_docs, reason = "each is the name of a field")]
pub mod header {
    pub const HEAD: usize = 0;
    pub const TAIL: usize = 12;
    pub const EVENTS_LEFT: usize = 20;
    pub const SIGNATURE: usize = 32;
    pub const VERSION: usize = 40;
    pub const SHAPE: usize = 44;
    pub const CORE: usize = 48;
    pub const RUN: usize = 52;
    pub const SETUP: usize = 56;
    pub const CLOCK_CHECK: usize = 144;
    pub const EVENT_HALVES: usize = 148;
    pub const DROPPED: usize = 152;
    pub const REFUSED: usize = 160;
    pub const RINGLESS: usize = 168;
    pub const RINGLESS_CORE: usize = 176;
    pub const READER: usize = 180;
    pub const SEQUENCE: usize = 184;
}

/// The offsets of a page's fields.
#[allow(missing_docs, reason = "each is the name of a field")]
pub mod page {
    pub const COMMIT: usize = 0;
    pub const SLICE: usize = 4;
    pub const END: usize = 8;
    pub const EVENTS_BEFORE: usize = 12;
    pub const IDS: usize = 16;
    /// The page's checksum. Only a flight recorder has one, and its records begin a halfword after `RECORDS`.
    pub const SUM: usize = 32;
    pub const RECORDS: usize = 32;
}

/// The sizes of a ring, packed into a word. The highest bits are on the left, and each field has its width in bits.
///
/// ```text
/// | names 16 | halfwords of records in a page 8 | overwrites 1 | log2 of the pages 7 |
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape(pub u32);

impl Shape {
    /// `pages` is a power of two.
    pub const fn new(pages: usize, halfwords: u8, names: u16, overwrites: bool) -> Self {
        Self(
            pages.ilog2()
                | (overwrites as u32) << 7
                | (halfwords as u32) << 8
                | (names as u32) << 16,
        )
    }

    /// How many pages it has.
    #[inline(always)]
    pub const fn pages(self) -> u32 {
        1 << (self.0 % 32)
    }

    /// The room in an empty page.
    #[inline(always)]
    pub const fn halfwords(self) -> usize {
        (self.0 >> 8) as u8 as usize
    }

    /// The size of a page. Its records lie at its end.
    #[inline(always)]
    pub const fn page_bytes(self) -> usize {
        page::RECORDS + 2 * (self.halfwords() + self.overwrites() as usize)
    }

    /// How many run-time names it keeps.
    #[inline(always)]
    pub const fn names(self) -> usize {
        (self.0 >> 16) as usize
    }

    /// Whether a full ring loses its oldest records, not the newest.
    #[inline(always)]
    pub const fn overwrites(self) -> bool {
        self.0 & 1 << 7 != 0
    }
}

/// A place between two records, such as a ring's head or tail, packed into a word. The highest bits are on the
/// left.
///
/// ```text
/// | halfwords of room left in the page 8 | events so far in the page 7 | the page's number 17 |
/// ```
///
/// A page's number goes up by one for each page that the head comes to, and goes on counting from lap to lap. Its
/// low bits say which page of the ring that is: in a ring of 8 pages, the numbers 3, 11 and 19 are uses of the same
/// page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position(pub u32);

impl Position {
    /// The lowest bit of the field that has the room.
    pub const ROOM_SHIFT: u32 = 24;
    /// The lowest bit of the field that counts the events.
    pub const EVENTS_SHIFT: u32 = 17;
    const NUMBER: u32 = (1 << Self::EVENTS_SHIFT) - 1;

    /// The start of a page. Its `number` wraps.
    #[inline(always)]
    pub const fn start_of(number: u32, shape: Shape) -> Self {
        Self((shape.halfwords() as u32) << Self::ROOM_SHIFT | number & Self::NUMBER)
    }

    /// The page's number.
    #[inline(always)]
    pub const fn page(self) -> u32 {
        self.0 & Self::NUMBER
    }

    /// The halfwords from here to the end of the page.
    #[inline(always)]
    pub const fn room(self) -> usize {
        (self.0 >> Self::ROOM_SHIFT) as usize
    }

    /// The events from the start of the page to here.
    #[inline(always)]
    pub const fn events(self) -> u32 {
        self.0 >> Self::EVENTS_SHIFT & 0x7F
    }

    /// How many pages this is after `earlier`.
    #[inline(always)]
    pub const fn pages_after(self, earlier: Self) -> u32 {
        self.0.wrapping_sub(earlier.0) & Self::NUMBER
    }

    /// Whether both have the same page number, and so lie in the same page in the same lap.
    #[inline(always)]
    pub const fn shares_page_with(self, other: Self) -> bool {
        self.pages_after(other) == 0
    }

    /// What to subtract from a position's word to move it past so many halfwords and events. That one subtraction
    /// lowers the room and raises the count of events.
    #[inline(always)]
    pub const fn step(halfwords: usize, events: u32) -> u32 {
        ((halfwords as u32) << Self::ROOM_SHIFT).wrapping_sub(events << Self::EVENTS_SHIFT)
    }
}

/// Puts a 64-bit count together from its `low` 32 bits, and from `halves`, which is the count divided by 2^31.
///
/// The two words cannot be changed at once, so `halves` may be one off while the count is near a multiple of 2^31.
/// The result is therefore the number with these `low` bits that is nearest to the middle of the range that
/// `halves` gives. For example, a `low` of 5 with a `halves` of either 1 or 2 gives 2^32 + 5.
#[inline(always)]
pub const fn long_count(low: u32, halves: u32) -> u64 {
    let middle = (halves as u64) << 31 | 1 << 30;
    middle.wrapping_add_signed(low.wrapping_sub(middle as u32) as i32 as i64)
}
