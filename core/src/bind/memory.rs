//! The places where a recorder's rings can be, one for each value of `memory` in `recorder!`: an ordinary static,
//! RAM that survives a reset, or memory that one boot stage hands to the next.
//!
//! In the last two, the rings are reached through a pointer, which is null until `start`, `boot::begin` or
//! `boot::resume` sets it. So a tracepoint that runs earlier writes nothing there.

use crate::arch;
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Memory that the start-up code leaves as it was.
pub struct Retained<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: it is reached only as a `T`, or as atomic words.
unsafe impl<T: Sync> Sync for Retained<T> {}

impl<T> Retained<T> {
    /// For a static in a section that is not loaded.
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    /// What is there, which an earlier boot may have left.
    ///
    /// # Safety
    ///
    /// `T` is made of atomic integers, with no padding.
    #[inline(always)]
    pub unsafe fn adopt(&self) -> &T {
        arch::adopt(self.0.get());
        // SAFETY: it now holds some bits, and any bits are a valid `T`.
        unsafe { &*self.0.get().cast() }
    }

    /// Writes zeros in whole words, and reads nothing, as RAM with ECC needs after power-on.
    ///
    /// # Safety
    ///
    /// As for [`adopt`](Self::adopt).
    pub unsafe fn clear(&self) -> *mut T {
        arch::adopt(self.0.get());
        // SAFETY: the caller's.
        let words = unsafe {
            core::slice::from_raw_parts(self.0.get().cast::<AtomicU32>(), size_of::<T>() / 4)
        };
        words.iter().for_each(|word| word.store(0, Relaxed));
        self.0.get().cast()
    }
}

/// Defines `__rings()`, which finds the `__Rings`.
#[doc(hidden)]
#[macro_export]
macro_rules! __memory {
    () => {
        const __IS_STATIC: bool = true;
        static __RINGS: __Rings = [const { $crate::__private::Storage::zeroed() }; __CORES];

        #[inline(always)]
        fn __rings() -> ::core::option::Option<&'static __Rings> {
            ::core::option::Option::Some(&__RINGS)
        }
    };
    (no_init) => {
        $crate::__memory!(no_init ".uninit.tracecore");
    };
    (no_init $section:literal) => {
        const __IS_STATIC: bool = false;
        // Mach-O would refuse the name, even with tracing off.
        #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = $section))]
        static __RETAINED: $crate::__private::Retained<__Rings> = $crate::__private::Retained::new();
        /// Null until `start` has cleared the memory. Before that, the memory holds an earlier boot's trace, or
        /// junk.
        static __RINGS: ::core::sync::atomic::AtomicPtr<__Rings> =
            ::core::sync::atomic::AtomicPtr::new(::core::ptr::null_mut());

        #[inline(always)]
        fn __rings() -> ::core::option::Option<&'static __Rings> {
            // SAFETY: it is null, or the static above once that is cleared.
            unsafe { __RINGS.load(::core::sync::atomic::Ordering::Acquire).as_ref() }
        }
    };
    (handed_over) => {
        const __IS_STATIC: bool = false;
        static __RINGS: ::core::sync::atomic::AtomicPtr<__Rings> =
            ::core::sync::atomic::AtomicPtr::new(::core::ptr::null_mut());
        $crate::__c_boot_functions!();

        #[inline(always)]
        fn __rings() -> ::core::option::Option<&'static __Rings> {
            // SAFETY: only unsafe functions in `boot` set it, and their callers guarantee that the memory holds
            // rings.
            unsafe { __RINGS.load(::core::sync::atomic::Ordering::Relaxed).as_ref() }
        }

        #[unsafe(no_mangle)]
        fn tracecore_recorder_macro_must_say_memory_handed_over(memory: ::core::option::Option<*mut u8>) -> usize {
            memory.inspect(|memory| __RINGS.store(memory.cast(), ::core::sync::atomic::Ordering::Relaxed));
            // The 8 bytes after the rings hold the word that `bind::sharing` describes.
            ::core::mem::size_of::<__Rings>() + 8
        }
    };
    ($($other:tt)+) => {
        ::core::compile_error!(
            "tracecore: `memory` is `no_init`, `no_init(\".section\")` or `handed_over`, or is left out"
        );
        // So that no other error follows.
        $crate::__memory!();
    };
}

#[cfg(not(feature = "c-api"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __c_boot_functions {
    () => {};
}

/// The methods of `Recorder` that go with `__memory!`.
#[doc(hidden)]
#[macro_export]
macro_rules! __memory_methods {
    (no_init) => {
        fn previous_ring(index: usize) -> ::core::option::Option<$crate::__private::Ring<'static>> {
            // SAFETY: rings are atomic integers throughout.
            unsafe { __RETAINED.adopt() }
                .get(index)
                .filter(|_| __rings().is_none())
                .map($crate::__private::Storage::ring)
        }

        fn clear_memory() {
            if __rings().is_none() {
                // SAFETY: as above.
                let rings = unsafe { __RETAINED.clear() };
                __RINGS.store(rings, ::core::sync::atomic::Ordering::Release);
            }
        }
    };
    (handed_over) => {
        #[inline(always)]
        fn shared_word() -> ::core::option::Option<&'static ::core::sync::atomic::AtomicU32> {
            let rings = __RINGS.load(::core::sync::atomic::Ordering::Relaxed);
            // SAFETY: `boot::size` includes this word, so whoever gave us the rings' memory gave us the word too.
            (!rings.is_null()).then(|| unsafe { &*rings.add(1).cast() })
        }
    };
    ($($other:ident)?) => {};
}
