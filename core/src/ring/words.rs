//! Plain data that is stored as an array of atomic words, so that contexts can share it without a lock.
//!
//! Only each word is atomic. A load that races with a store may mix old and new words, so where that matters the
//! caller must detect it, as `setup.rs` and `names.rs` do with a sequence lock.

use crate::arch::Word;
use bytemuck::Pod;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;

#[repr(C)]
pub(crate) struct Words<const N: usize>(pub(super) [Word; N]);

impl<const N: usize> Default for Words<N> {
    fn default() -> Self {
        Self(core::array::from_fn(|_| Word::default()))
    }
}

impl<const N: usize> Words<N> {
    #[inline(always)]
    pub(crate) fn load<T: Pod>(&self) -> T {
        *self.load_into(&mut MaybeUninit::uninit())
    }

    /// As `load`, but into the caller's `place`. Returning or zeroing a large value would link `memcpy` or
    /// `memset`, which costs flash.
    #[inline(always)]
    pub(crate) fn load_into<'a, T: Pod>(&self, place: &'a mut MaybeUninit<T>) -> &'a mut T {
        const { assert!(size_of::<T>() == 4 * N && align_of::<T>() >= 4) };
        let words = place.as_mut_ptr().cast::<u32>();
        // SAFETY: it has room for these words, which are all of it, and any bits are a `T`.
        unsafe {
            for (index, shared) in self.0.iter().enumerate() {
                words.add(index).write(shared.load(Relaxed));
            }
            place.assume_init_mut()
        }
    }

    #[inline(always)]
    pub(crate) fn store<T: Pod>(&self, value: &T) {
        const { assert!(size_of::<T>() == 4 * N) };
        for (shared, word) in self.0.iter().zip(bytemuck::bytes_of(value).as_chunks().0) {
            shared.store(u32::from_ne_bytes(*word), Relaxed);
        }
    }
}
