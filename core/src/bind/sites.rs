//! The table of sites, which the linker gathers from every crate.
//!
//! A *site* is one tracepoint in the source. Each has one word, a hash of its text, in the loaded section
//! `tracecore_sites`. The word's index there is the site's id: unique by construction, and the same at any load
//! address. The text goes to `.tracecore.text`, which is not loaded, where it follows the address of the site's
//! word.

use crate::check::xxh32;

/// One tracepoint's word.
#[repr(transparent)]
pub struct Site(pub u32);

impl Site {
    /// What a tracepoint passes to the recorder for `edge` at this site: the site's address, with the edge in its
    /// two low bits. The recorder subtracts the table's address from that to get the record's tag.
    #[inline(always)]
    pub fn tag(&'static self, edge: u32) -> u32 {
        (core::ptr::from_ref(self).addr() as u32).wrapping_add(edge)
    }
}

/// A site's text, in firmware that sends its names.
#[repr(C)]
pub struct EmbeddedText {
    /// The site that `text` describes.
    pub site: &'static Site,
    /// An encoded [`SiteText`](tracecore_wire::SiteText).
    pub text: &'static [u8],
}

#[cfg(inert)]
macro_rules! section {
    ($name:literal, $type:ty) => {
        &[]
    };
}

/// The contents of a section of `$type`s.
#[cfg(not(inert))]
macro_rules! section {
    ($name:literal, $type:ty) => {{
        // Makes the section, and so its bounds, exist in a program with no site.
        #[used]
        #[unsafe(link_section = $name)]
        static NOTHING: [$type; 0] = [];
        unsafe extern "Rust" {
            #[link_name = concat!("__start_", $name)]
            static START: [$type; 0];
            #[link_name = concat!("__stop_", $name)]
            static STOP: [$type; 0];
        }
        let (start, stop) = (&raw const START, &raw const STOP);
        let count = (stop.addr() - start.addr()) / size_of::<$type>();
        // SAFETY: the linker puts only immutable statics of this type between the two symbols.
        unsafe { core::slice::from_raw_parts(core::hint::black_box(start.cast::<$type>()), count) }
    }};
}

// This marks `tracecore_sites` as executable, to steer where it lands. If no linker script names the section, the
// linker puts it after the last section with the same flags. The last read-only section is often a chip's
// configuration, such as an RP2040's boot block or an nRF's UICR, where the table must not go. The last executable
// one is nearly always `.text`.
#[cfg(all(cortex_m, not(inert)))]
core::arch::global_asm!(
    ".pushsection tracecore_sites,\"axR\",%progbits,unique,1",
    ".balign 4",
    ".popsection",
);

// This symbol marks where ordinary constants lie. `link/tracecore-place.x` stops the link if the table of sites is
// far from it, since the table has then landed in a chip's configuration or in special RAM.
#[cfg(all(target_os = "none", not(inert)))]
core::arch::global_asm!(
    ".pushsection .rodata.tracecore_constants,\"a\",%progbits",
    ".globl tracecore_constants_",
    "tracecore_constants_:",
    ".popsection",
);

#[inline]
pub(crate) fn words() -> &'static [u32] {
    section!("tracecore_sites", u32)
}

#[cfg(feature = "names-in-stream")]
pub(crate) fn texts() -> &'static [EmbeddedText] {
    section!("tracecore_texts", EmbeddedText)
}

/// The tag that a record holds for `address`, which is a site's address plus an edge. It is the offset in the
/// table, and so the site's index times four, plus the edge.
#[inline(always)]
pub(crate) fn tag(address: u32) -> u32 {
    unsafe extern "Rust" {
        #[cfg(not(inert))]
        static __start_tracecore_sites: [u32; 0];
    }
    core::cfg_select! {
        inert => address,
        _ => address.wrapping_sub((&raw const __start_tracecore_sites).addr() as u32),
    }
}

/// The table's address at run time. From it the host works out how far the program has moved from its link address.
#[inline]
pub(crate) fn anchor() -> u64 {
    words().as_ptr().addr() as u64
}

/// A hash of the table, which differs between two builds whose site ids or texts differ.
#[inline]
pub(crate) fn identity() -> u32 {
    xxh32(bytemuck::must_cast_slice(words()), 0)
}

/// Declares a site and evaluates to a reference to it. The text comes twice: as a list for the
/// assembler and as a byte string.
#[cfg(not(inert))]
#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($hash:literal, $listed:literal, $text:literal) => {{
        mod __site {
            #[used]
            #[unsafe(link_section = "tracecore_sites")]
            pub(super) static SITE: $crate::__private::Site = $crate::__private::Site($hash);

            // `link_section` would load the text, and `asm!` would repeat it wherever it is inlined.
            // Without the flag "R", GNU ld drops the section.
            ::core::arch::global_asm!(
                ".pushsection .tracecore.text,\"R\",%progbits",
                ".dc.a {site}",
                ::core::concat!(".byte ", $listed),
                ".popsection",
                site = sym SITE,
            );

            $crate::__embed_text!(SITE, $text);
        }
        &__site::SITE
    }};
}

#[cfg(inert)]
#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($hash:literal, $listed:literal, $text:literal) => {
        &$crate::__private::Site($hash)
    };
}

#[cfg(feature = "names-in-stream")]
#[doc(hidden)]
#[macro_export]
macro_rules! __embed_text {
    ($site:ident, $text:literal) => {
        #[used]
        #[unsafe(link_section = "tracecore_texts")]
        static TEXT: $crate::__private::EmbeddedText =
            $crate::__private::EmbeddedText { site: &$site, text: $text };
    };
}

#[cfg(not(feature = "names-in-stream"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __embed_text {
    ($site:ident, $text:literal) => {};
}
