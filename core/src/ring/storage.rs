//! The memory of a ring, and how it is cut into pages.

use super::Ring;
use super::header::Header;
use super::names::NameEntry;
use super::page::Control;
use crate::arch::Half;
use core::ptr::NonNull;
use tracecore_wire::ring::{Shape, page};

/// One page may be on its way out while a preempted writer holds another, and there must still be pages to fill.
const FEWEST_PAGES: usize = 4;
/// In bytes. The longest checkpoint and the longest record fit a page of this size together.
const SMALLEST_PAGE: usize = 200;
/// In bytes. A page's records go out in one frame, and those of a page twice this size would not fit.
const LARGEST_PAGE: usize = 512;

/// How many pages a ring of `bytes` has.
pub const fn pages_in(bytes: usize) -> usize {
    match bytes {
        ..=1024 => FEWEST_PAGES,
        2048 => 8,
        _ => bytes / LARGEST_PAGE,
    }
}

/// How many halfwords follow the control words in each page of a ring of `bytes`.
pub const fn halfwords_in_a_page(bytes: usize) -> usize {
    let size = bytes / pages_in(bytes);
    (if size < SMALLEST_PAGE { SMALLEST_PAGE } else { size } - page::RECORDS) / 2
}

#[repr(C)]
struct PageStorage<const HALFWORDS: usize> {
    control: Control,
    records: [Half; HALFWORDS],
}

/// A header, the pages and the run-time names. All zeros is a valid value.
#[repr(C)]
pub struct Storage<
    const PAGES: usize,
    const HALFWORDS: usize,
    const NAMES: usize,
    const OVERWRITES: bool,
> {
    header: Header,
    pages: [PageStorage<HALFWORDS>; PAGES],
    names: [NameEntry; NAMES],
}

/// The [`Storage`] for a ring of so many bytes.
#[doc(hidden)]
#[macro_export]
macro_rules! __storage {
    ($bytes:expr, $names:expr, $overwrites:expr) => {
        $crate::__private::Storage<
            { $crate::__private::pages_in($bytes) },
            { $crate::__private::halfwords_in_a_page($bytes) },
            { $names },
            { $overwrites },
        >
    };
}

impl<const PAGES: usize, const HALFWORDS: usize, const NAMES: usize, const OVERWRITES: bool>
    Storage<PAGES, HALFWORDS, NAMES, OVERWRITES>
{
    /// A ring that has not started.
    #[cfg(not(loom))]
    pub const fn zeroed() -> Self {
        // SAFETY: every field is an atomic integer.
        unsafe { core::mem::zeroed() }
    }

    /// loom's atomics cannot be built in a constant.
    #[cfg(loom)]
    pub fn zeroed() -> Self {
        use core::array::from_fn;
        let page = |_| PageStorage { control: Control::default(), records: from_fn(|_| 0.into()) };
        Self {
            header: Header::default(),
            pages: from_fn(page),
            names: from_fn(|_| Default::default()),
        }
    }

    /// The view that writers and the reader use.
    #[inline(always)]
    pub fn ring(&self) -> Ring<'_> {
        // Page numbers have 17 bits. With more than 2^16 pages, a full ring could look like an empty one. A page
        // must also be a multiple of its alignment of 8 bytes, since `Page::size` allows for no padding.
        const { assert!(PAGES.is_power_of_two() && PAGES <= 1 << 16) };
        const { assert!(HALFWORDS.is_multiple_of(4) && HALFWORDS <= u8::MAX as usize) };
        const { assert!(NAMES <= u16::MAX as usize, "a ring keeps at most 65,535 names") };
        // In a flight recorder, a page's first halfword is its sum.
        let shape = const {
            Shape::new(PAGES, HALFWORDS as u8 - OVERWRITES as u8, NAMES as u16, OVERWRITES)
        };
        // SAFETY: the pointer is to the whole of this storage, which has that shape.
        unsafe { Ring::new(NonNull::from_ref(self).cast(), shape) }
    }
}
