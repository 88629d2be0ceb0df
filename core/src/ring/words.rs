//! Plain data that is shared a word at a time.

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

    /// For the drain: moving or clearing a large value would link `memcpy` or `memset`.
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
