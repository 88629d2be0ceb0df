//! The functions of `core/include/tracecore.h`, which describes each and what it asks of its caller.

use core::ffi::{CStr, c_char};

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

/// Null stands for no text.
///
/// # Safety
///
/// Otherwise it is a string, which outlives the result.
unsafe fn text<'a>(string: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's.
    if string.is_null() { &[] } else { unsafe { CStr::from_ptr(string) }.to_bytes() }
}
