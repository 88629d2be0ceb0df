//! Plain data that is shared a word at a time.

use crate::port::Word;
use bytemuck::Pod;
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
        let mut value = T::zeroed();
        self.load_into(&mut value);
        value
    }

    /// For the drain: moving a large value would link `memcpy`, which is half its size again.
    #[inline(always)]
    pub(crate) fn load_into<T: Pod>(&self, value: &mut T) {
        const { assert!(size_of::<T>() == 4 * N) };
        for (shared, word) in self.0.iter().zip(bytemuck::bytes_of_mut(value).as_chunks_mut().0) {
            *word = shared.load(Relaxed).to_ne_bytes();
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
