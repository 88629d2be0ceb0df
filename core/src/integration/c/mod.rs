//! The C API: the functions that `core/include/tracecore.h` declares.
//!
//! The header describes each function and what it asks of its caller, and the `SAFETY` comments here rely on that.
//! The signatures, structs and constants are written by hand on both sides, and must be kept the same.

use core::ffi::{CStr, c_char};

/// Exports each function to C under its own name, as an `unsafe extern "C" fn`.
macro_rules! export {
    ($($(#[$attribute:meta])* fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? $body
    )*};
}

pub mod boot;
mod kernel;
mod links;
mod run;
mod scheduler;
mod switches;
mod tracepoints;

/// The bytes of a C string, without the terminating zero. A null pointer gives no bytes.
///
/// # Safety
///
/// `string` is null, or points to a zero-terminated string that outlives the result.
unsafe fn text<'a>(string: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's.
    if string.is_null() { &[] } else { unsafe { CStr::from_ptr(string) }.to_bytes() }
}
