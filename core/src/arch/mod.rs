//! The primitives that differ between architectures, chosen by one `cfg_select!`.
//!
//! Each architecture defines these:
//!
//! - `load_in_order(word)`: a load that this core's later accesses do not overtake.
//! - `compare_exchange(word, old, new)`, where there is such an instruction. It fails only if the word differs from
//!   `old`, never spuriously.
//! - `address_here()`: an address in the caller's code. Like a return address, it points just after an instruction,
//!   so that the host can look both up in the same way.
//! - `IS_SHORT_OF_FLASH`: whether code size matters more than a few instructions.
//!
//! A *swap* here is a compare-and-swap. Cores that have no such instruction, and any with the feature `masking`,
//! make one by masking interrupts round a load, a compare and a store. `Section` hides that difference from the
//! ring.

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

/// Returns `value`, but hides it from the optimiser. The compiler then neither unrolls a loop that counts with it,
/// nor loads a static's address again for each use.
#[inline(always)]
pub(crate) fn opaque(mut value: usize) -> usize {
    // SAFETY: it runs no instruction.
    unsafe {
        core::arch::asm!("/* {0} */", inout(reg) value, options(nomem, nostack, pure, preserves_flags))
    };
    value
}

/// A hardware fence if another core may access the ring, and otherwise only a compiler fence, since one core sees
/// its own accesses in order. Under an operating system it is always a hardware fence, as any thread may be on
/// another core.
#[inline(always)]
pub(crate) fn fence_if(has_other_cores: bool, ordering: Ordering) {
    if has_other_cores || !cfg!(target_os = "none") {
        fence(ordering);
    } else {
        core::sync::atomic::compiler_fence(ordering);
    }
}

/// Keeps the compiler from moving later loads ahead of a reading of the clock. A writer reads the clock, and then
/// checks that the page's slice or the epoch is still valid. A check that ran first could miss a change that came
/// before the reading.
#[inline(always)]
pub(crate) fn after_the_clock() {
    core::sync::atomic::compiler_fence(Ordering::SeqCst);
}

/// Whether a swap is made by masking interrupts. An NMI can still interrupt such a swap halfway.
pub(crate) const MASKS: bool = cfg!(masking);

/// A flag that is set, or *open*, while a swap runs with interrupts masked. An NMI that finds it open knows that it
/// has interrupted that swap, and must leave the ring alone. With a real compare-and-swap it is never open.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Section {
    /// Written with interrupts masked.
    open: Byte,
}

impl Section {
    /// Whether a masked swap is under way. If only the running core ever opens this section, the caller has
    /// interrupted that swap. If other cores may open it too, use `is_interrupted`.
    #[inline(always)]
    pub(crate) fn is_open(&self) -> bool {
        MASKS && self.open.load(Relaxed) != 0
    }

    /// For a fault handler: the code that opened the section will never resume to close it.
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

/// Compare-and-swap that opens no ring's section, so any core may use it. Where swaps mask, an NMI cannot tell that
/// it has interrupted this one, and its own change to the same `word` may be overwritten.
#[inline(always)]
pub(crate) fn swap_unwatched(word: &Word, old: u32, new: u32) -> bool {
    Section::default().swap_if(word, old, new)
}

/// Makes the compiler take the memory at `pointer` as written, with whatever bits it holds.
///
/// It is undefined behaviour to read memory that the compiler believes was never written, such as RAM that an
/// earlier boot filled. But the compiler must assume that assembly which is given the pointer has written there.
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

/// A flag for something that may be taken only once, such as the drain.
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
