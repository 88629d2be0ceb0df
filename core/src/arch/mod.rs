//! What differs between architectures, behind one switch.
//!
//! Each architecture defines these:
//!
//! - `load_in_order(word)`: a load that this core's later accesses do not overtake.
//! - `compare_exchange(word, old, new)`, where there is such an instruction.
//! - `address_here()`: an address just after an instruction of the caller's, as a return address is.
//! - `IS_SHORT_OF_FLASH`: whether size matters more than a few instructions.
//!
//! Cores without compare-and-swap, and any with the feature `masking`, swap by masking instead.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{self, Relaxed};
#[cfg(not(loom))]
pub(crate) use core::sync::atomic::{
    AtomicU8 as Byte, AtomicU16 as Half, AtomicU32 as Word, AtomicUsize as Native, fence,
};
#[cfg(loom)]
pub(crate) use loom::sync::atomic::{
    AtomicU8 as Byte, AtomicU16 as Half, AtomicU32 as Word, AtomicUsize as Native, fence,
};

core::cfg_select! {
    cortex_m => {
        mod cortex_m;
        pub(crate) use cortex_m::*;
    }
    riscv => {
        mod riscv;
        pub(crate) use riscv::*;
    }
    _ => {
        mod portable;
        pub(crate) use portable::*;
    }
}

#[cfg(masking)]
mod masking;
mod pinned;
#[cfg(any(armv6m, all(cortex_m, feature = "critical-section-single-core")))]
pub(crate) mod primask;
#[cfg(all(cortex_m_mainline, not(masking)))]
pub mod thumb2;
#[cfg(cortex_m)]
pub(crate) mod vectors;

pub(crate) use pinned::Pinned;

/// `value`, in a way that the compiler cannot see through. So it neither unrolls a loop that counts
/// with it, nor works out a static's address anew for each use.
#[inline(always)]
pub(crate) fn opaque(mut value: usize) -> usize {
    // SAFETY: it runs no instruction.
    unsafe {
        core::arch::asm!("/* {0} */", inout(reg) value, options(nomem, nostack, pure, preserves_flags))
    };
    value
}

/// A fence, where other cores may look. One core sees its own accesses in order, but under an
/// operating system any thread may be on another.
#[inline(always)]
pub(crate) fn fence_if(has_other_cores: bool, ordering: Ordering) {
    if has_other_cores || !cfg!(target_os = "none") {
        fence(ordering);
    } else {
        core::sync::atomic::compiler_fence(ordering);
    }
}

/// Keeps later loads after a reading of the clock. What they find to hold then held at that reading too.
#[inline(always)]
pub(crate) fn after_the_clock() {
    core::sync::atomic::compiler_fence(Ordering::SeqCst);
}

/// Whether a swap is a masked section, in which an NMI can land.
pub(crate) const MASKS: bool = cfg!(masking);

/// Lets an NMI see that it has landed inside a masked section. Elsewhere it is never open.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Section {
    /// Written with interrupts masked.
    open: Byte,
}

impl Section {
    /// For a section that only the running core ever opens.
    #[inline(always)]
    pub(crate) fn is_open(&self) -> bool {
        MASKS && self.open.load(Relaxed) != 0
    }

    /// The context that had it open will never go on.
    pub(crate) fn force_closed(&self) {
        self.open.store(0, Relaxed);
    }
}

#[cfg(not(masking))]
impl Section {
    /// Whether this context has interrupted a swap. Another core's swap does not count.
    #[inline(always)]
    pub(crate) fn is_interrupted(&self) -> bool {
        false
    }

    /// Compare-and-swap. It fails only if the word differs.
    #[inline(always)]
    pub(crate) fn swap_if(&self, word: &Word, old: u32, new: u32) -> bool {
        compare_exchange(word, old, new)
    }

    /// Runs a short path, which returns whether it wrote its record.
    #[inline(always)]
    pub(crate) fn attempt(&self, short_path: impl FnOnce() -> bool) -> bool {
        short_path()
    }

    /// The one swap of an [`attempt`](Self::attempt).
    #[inline(always)]
    pub(crate) fn reserve(&self, word: &Word, old: u32, new: u32) -> bool {
        compare_exchange(word, old, new)
    }
}

/// Compare-and-swap outside a ring, where nothing asks whether it has interrupted one.
#[inline(always)]
pub(crate) fn swap_unwatched(word: &Word, old: u32, new: u32) -> bool {
    Section::default().swap_if(word, old, new)
}

/// Makes the compiler take the memory at `pointer` as written, with whatever bits it holds.
///
/// Rust has no way to read memory that it believes was never written. But assembly that is given
/// a pointer may have stored anything there, and what an earlier boot left is such a thing.
#[inline(always)]
pub(crate) fn adopt<T>(pointer: *mut T) {
    // SAFETY: it runs no instruction.
    unsafe { core::arch::asm!("/* {0} */", in(reg) pointer, options(nostack, preserves_flags)) };
}

/// A buffer with whatever bits it holds. Clearing it would take time, and link `memset`.
#[inline(always)]
pub(crate) fn adopt_buffer<const N: usize>(buffer: &mut MaybeUninit<[u16; N]>) -> &mut [u16; N] {
    adopt(buffer.as_mut_ptr());
    // SAFETY: it now holds some bits, and any bits are integers.
    unsafe { buffer.assume_init_mut() }
}

/// Something that is handed out once.
#[derive(Default)]
pub(crate) struct Claim {
    section: Section,
    is_taken: Word,
}

impl Claim {
    /// True for the first caller alone.
    #[inline]
    pub(crate) fn take(&self) -> bool {
        !self.section.is_interrupted() && self.section.swap_if(&self.is_taken, 0, 1)
    }

    #[inline]
    pub(crate) fn is_taken(&self) -> bool {
        self.is_taken.load(Relaxed) != 0
    }
}

/// Declares a static [`Claim`]. loom's atomics cannot be built in a constant.
macro_rules! claim {
    ($name:ident) => {
        #[cfg(not(loom))]
        // SAFETY: it is atomic integers.
        static $name: $crate::arch::Claim = unsafe { core::mem::zeroed() };
        #[cfg(loom)]
        loom::lazy_static! { static ref $name: $crate::arch::Claim = Default::default(); }
    };
}
pub(crate) use claim;
