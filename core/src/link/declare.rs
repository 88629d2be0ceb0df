//! The macros that declare the recorder.

/// Declares the application's one recorder: its clock and its static rings.
///
/// ```
/// # use tracecore::clock::{Rate, Scripted};
/// # static CLOCK: Scripted = Scripted::new(Rate::hz(1));
/// # fn running_core() -> usize { 0 }
/// tracecore::recorder! { clock: &CLOCK, cores: 2, core: running_core, bytes: 4096, names: 8 }
/// # fn main() {}
/// ```
///
/// The keys come in this order:
///
/// | Key | Meaning |
/// |---|---|
/// | `clock` | a constant expression for a [`Clock`](crate::clock::Clock) |
/// | `cores` | how many cores record; 1 if left out |
/// | `core` | with several cores, a function that returns the index of the running one |
/// | `bytes` | the size of each core's ring: a power of two from 512 to 32 Mi. A span takes 16 |
/// | `names` | how many run-time names each core keeps and repeats, at 40 bytes each; 0 if left out |
#[macro_export]
macro_rules! recorder {
    (
        clock: $clock:expr,
        $(cores: $cores:expr,)?
        $(core: $core:expr,)?
        bytes: $bytes:expr
        $(, names: $names:expr)? $(,)?
    ) => {
        const _: () = {
            use $crate::__private as __tracecore;
            const __CORES: usize = $crate::__first!($($cores,)? 1);
            const __BYTES: usize = $bytes;
            const __NAMES: usize = $crate::__first!($($names,)? 0);
            assert!(
                __BYTES.is_power_of_two() && __BYTES >= 512 && __BYTES <= 1 << 25,
                "tracecore: `bytes` must be a power of two from 512 to 33554432, such as 4096"
            );
            assert!(__CORES >= 1, "tracecore: `cores` must be at least 1");
            assert!(
                __CORES == 1 || $crate::__first!($({ stringify!($core); true },)? false),
                "tracecore: with several cores, add `core:` and a function that says which is running"
            );

            static __RINGS: [__tracecore::Storage<{ __BYTES / 8 }, __NAMES>; __CORES] =
                [const { __tracecore::Storage::zeroed() }; __CORES];

            struct __Recorder;

            impl __tracecore::Recorder for __Recorder {
                #[inline(always)]
                fn clock() -> impl $crate::clock::Clock {
                    const { $clock }
                }

                #[inline(always)]
                fn ring(index: usize) -> Option<__tracecore::Ring<'static>> {
                    __RINGS.get(index).map(__tracecore::Storage::ring)
                }

                #[inline(always)]
                fn current_ring() -> Option<__tracecore::Ring<'static>> {
                    Self::ring($crate::__first!($(($core)(),)? 0))
                }
            }

            $crate::__bind!(__Recorder);
            $crate::__bind_short_paths!(__Recorder, __RINGS, __CORES == 1, __BYTES / 8, $clock);
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __first {
    ($first:expr $(, $rest:expr)*) => {
        $first
    };
}

/// Defines the symbols that `link::calls` declares, but for the short paths. Nothing refers to
/// them when tracing is off, so the linker drops them and the rings.
#[doc(hidden)]
#[macro_export]
macro_rules! __bind {
    ($recorder:ty) => {
        const _: () = {
            use $crate::__private::recorder::{self, Label};
            use $crate::__private::{Recorder, Ring};
            $crate::__export! {
                #[inline(never)]
                extern "Rust" fn write(label: Label, payload: &[u8]) -> bool = recorder::write::<$recorder>;
                #[inline(never)]
                extern "Rust" fn heartbeat() -> u64 = recorder::heartbeat::<$recorder>;
                extern "Rust" fn start() = recorder::start::<$recorder>;
                extern "Rust" fn ring(index: usize) -> Option<Ring<'static>> = <$recorder>::ring;
                extern "Rust" fn current_ring() -> Option<Ring<'static>> = <$recorder>::current_ring;
            }
        };
    };
}

/// Defines the short paths in Rust. On Cortex-M, `link::thumb2` takes the place of this macro.
#[cfg(not(all(cortex_m_mainline, not(feature = "masking"))))]
#[doc(hidden)]
#[macro_export]
macro_rules! __bind_short_paths {
    ($recorder:ty $(, $($only_for_assembly:tt)*)?) => {
        const _: () = {
            use $crate::__private::recorder::{self, Label, Prefix};
            $crate::__export! {
                #[inline(never)]
                extern "C" fn site(tag: u32) = recorder::site::<$recorder>;
                #[inline(never)]
                extern "C" fn site_word(tag: u32, word: u32, prefix: Prefix) = recorder::site_word::<$recorder>;
                #[inline(never)]
                extern "C" fn labelled(label: Label) = recorder::labelled::<$recorder>;
                #[inline(never)]
                extern "C" fn labelled_word(label: Label, word: u32, prefix: Prefix) = recorder::labelled_word::<$recorder>;
            }
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($(
        $(#[$attribute:meta])*
        extern $abi:literal fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $body:expr;
    )+) => {$(
        $(#[$attribute])*
        #[unsafe(export_name = concat!("tracecore_recorder_macro_must_define_", stringify!($name)))]
        extern $abi fn $name($($argument: $type),*) $(-> $result)? {
            $body($($argument),*)
        }
    )+};
}
