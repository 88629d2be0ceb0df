//! The C functions that hand the rings from one boot stage to the next.
//!
//! They are in a macro that `recorder!` expands only for `memory: handed_over`. They call a symbol that only such a
//! recorder defines, so exporting them always would break the link of every other program.

use crate::boot::{self, ResumeError};
use crate::clock::Rate;
use crate::record::run::set_first_rate;
use core::ffi::c_int;

#[doc(hidden)]
#[macro_export]
macro_rules! __c_boot_functions {
    () => {
        const _: () = {
            #[unsafe(no_mangle)]
            extern "C" fn tracecore_boot_size() -> usize {
                $crate::boot::size()
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn tracecore_boot_begin(memory: *mut u8, hz: u64) {
                // SAFETY: the header asks the same of the caller.
                unsafe { $crate::__private::c_boot::begin(memory, hz) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn tracecore_boot_resume(memory: *mut u8) -> ::core::ffi::c_int {
                // SAFETY: as above.
                unsafe { $crate::__private::c_boot::resume(memory) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn tracecore_boot_relocate(memory: *mut u8) {
                // SAFETY: as above.
                unsafe { $crate::boot::relocate(memory) }
            }

            #[unsafe(no_mangle)]
            extern "C" fn tracecore_boot_hand_off() {
                $crate::boot::hand_off()
            }
        };
    };
}

/// # Safety
///
/// As for [`boot::begin`].
#[inline]
pub unsafe fn begin(memory: *mut u8, hz: u64) {
    // SAFETY: the caller's.
    unsafe { boot::begin_with(memory, Some(Rate::hz(hz))) };
    set_first_rate(Rate::hz(hz));
}

/// # Safety
///
/// As for [`boot::resume`].
#[inline]
pub unsafe fn resume(memory: *mut u8) -> c_int {
    // SAFETY: the caller's.
    match unsafe { boot::resume(memory) } {
        Ok(()) => 0,
        Err(ResumeError::NotHandedOff) => 1,
        Err(ResumeError::OtherLayout) => 2,
        Err(ResumeError::OtherClock) => 3,
    }
}
