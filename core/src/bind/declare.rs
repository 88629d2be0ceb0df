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
/// | `cores` | how many cores record, or a list of their ids, such as `[1, 2, 4]`; 1 if left out |
/// | `core` | with several cores, a function that returns the running one's id as a `usize`. It must read the id afresh at each call, so its `asm!` is not `pure`: that is how a task that moves inside a tracepoint is noticed. The events of a core that is not listed are counted as lost |
/// | `bytes` | the size of each core's ring: a power of two from 512 to 32 Mi. A span takes 8 |
/// | `names` | how many run-time names each core keeps and repeats, at 40 bytes each. If left out, 16 in a flight recorder and else 0 |
/// | `mode` | `overwrite` for a [flight recorder](crate::post_mortem). If left out, a full ring drops new events |
/// | `memory` | `no_init` for rings that live through a reset, in the section `.uninit`; `no_init(".name")` for another section; `handed_over` for rings that [outlive this program](crate::boot). If left out, they are an ordinary static |
/// | `write_back` | a `fn(*const u8, usize)` that gets so many bytes out of any cache or write buffer. Freezing calls it |
#[macro_export]
macro_rules! recorder {
    (clock: $clock:expr, cores: [$($id:expr),+ $(,)?], $($rest:tt)*) => {
        $crate::__recorder! { $clock, [$($id),+].len(), ::core::option::Option::Some(&[$($id),+]), $($rest)* }
    };
    (clock: $clock:expr, cores: $cores:expr, $($rest:tt)*) => {
        $crate::__recorder! { $clock, $cores, ::core::option::Option::None, $($rest)* }
    };
    (clock: $clock:expr, $($rest:tt)*) => {
        $crate::__recorder! { $clock, 1, ::core::option::Option::None, $($rest)* }
    };
    ($($other:tt)*) => {
        $crate::__recorder! {}
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __recorder {
    (
        $clock:expr, $cores:expr, $ids:expr,
        $(core: $core:expr,)?
        bytes: $bytes:expr
        $(, names: $names:expr)?
        $(, mode: $mode:ident)?
        $(, memory: $memory:ident $(($section:literal))?)?
        $(, write_back: $write_back:expr)?
        $(,)?
    ) => {
        const _: () = {
            use $crate::__private as __tracecore;
            const __CORES: usize = $cores;
            const __IDS: ::core::option::Option<&[usize]> = $ids;
            const __HAS_CORE_FUNCTION: bool = $crate::__first!($({ ::core::stringify!($core); true },)? false);
            const __BYTES: usize = $bytes;
            const __NAMES: usize = $crate::__first!($($names,)? if __OVERWRITES { 16 } else { 0 });
            ::core::assert!(
                __BYTES.is_power_of_two() && __BYTES >= 512 && __BYTES <= 1 << 25,
                "tracecore: `bytes` must be a power of two from 512 to 33554432, such as 4096"
            );
            ::core::assert!(__CORES >= 1 && __CORES <= 4096, "tracecore: `cores` must be from 1 to 4096");
            ::core::assert!(
                __CORES == 1 || __HAS_CORE_FUNCTION,
                "tracecore: with several cores, add `core:` and a function that says which is running"
            );

            const __OVERWRITES: bool = $crate::__overwrites!($($mode)?);
            type __Rings = [$crate::__storage!(__BYTES, __NAMES, __OVERWRITES); __CORES];
            $crate::__memory!($($memory $($section)?)?);

            struct __Recorder;

            impl __tracecore::Recorder for __Recorder {
                const HAS_STATIC_RINGS: bool = __IS_STATIC;

                #[inline(always)]
                fn clock() -> impl $crate::clock::Clock {
                    const { $clock }
                }

                #[inline(always)]
                fn ring(index: usize) -> ::core::option::Option<__tracecore::Ring<'static>> {
                    __rings()?.get(index).map(__tracecore::Storage::ring)
                }

                #[inline(always)]
                fn ring_count() -> usize {
                    __CORES
                }

                #[inline(always)]
                fn running_core() -> usize {
                    $crate::__first!($(($core)(),)? Self::core_id(0) as usize)
                }

                #[inline(always)]
                fn ring_of(id: usize) -> ::core::option::Option<__tracecore::Ring<'static>> {
                    Self::ring(__IDS.map_or(::core::option::Option::Some(id), |ids| ids.iter().position(|&known| known == id))?)
                }

                $crate::__memory_methods!($($memory)?);

                $(fn write_back() {
                    let __write_back: fn(*const u8, usize) = $write_back;
                    if let ::core::option::Option::Some(__all) = __rings() {
                        __write_back(__all.as_ptr().cast(), ::core::mem::size_of::<__Rings>());
                    }
                })?

                #[inline(always)]
                fn core_id(index: usize) -> u32 {
                    __IDS.and_then(|ids| ids.get(index).copied()).unwrap_or(index) as u32
                }
            }

            $crate::__bind!(__Recorder);
            $crate::__bind_short_paths!(__Recorder, __RINGS, __IS_STATIC, __OVERWRITES, !__HAS_CORE_FUNCTION, __BYTES, $clock);
        };
    };
    ($($other:tt)*) => {
        ::core::compile_error!(
            "tracecore: write at least `recorder! { clock: CLOCK, bytes: 4096 }`. The keys come in \
             this order: clock, cores, core, bytes, names, mode, memory, write_back"
        );
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __overwrites {
    () => {
        false
    };
    (overwrite) => {
        true
    };
    ($other:tt) => {
        ::core::compile_error!("tracecore: write `mode: overwrite`, or leave `mode` out")
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __first {
    ($first:expr $(, $rest:expr)*) => {
        $first
    };
}

#[cfg(all(inert, not(feature = "off")))]
#[doc(hidden)]
#[macro_export]
macro_rules! __require_elf {
    () => {
        ::core::compile_error!(
            "tracecore records only on targets that use ELF, such as Linux and bare metal. \
             For this one, enable its feature `off`, or put a `#[cfg]` on this macro"
        );
    };
}

#[cfg(not(all(inert, not(feature = "off"))))]
#[doc(hidden)]
#[macro_export]
macro_rules! __require_elf {
    () => {};
}

/// Defines the symbols that `bind::calls` declares, except the short paths, which `__bind_short_paths!` defines.
/// Nothing refers to them when tracing is off, so the linker drops them and the rings.
#[doc(hidden)]
#[macro_export]
macro_rules! __bind {
    ($recorder:ty) => {
        $crate::__require_elf!();
        const _: () = {
            use $crate::__private::recorder::{self, Label};
            use $crate::__private::{Draft, Next, Recorder, Ring, starting, timeline};
            use $crate::clock::Rate;
            $crate::__export! {
                #[inline(never)]
                extern "C" fn enter_site(address: u32) = recorder::enter_site::<$recorder>;
                #[inline(never)]
                extern "Rust" fn make_way() -> bool = recorder::make_way::<$recorder>;
                #[inline(never)]
                extern "Rust" fn write_draft(draft: &Draft) -> bool = recorder::write::<$recorder>;
                #[inline(never)]
                extern "Rust" fn write_checkpoint(next: Next) -> bool = recorder::write_checkpoint::<$recorder>;
                #[inline(never)]
                extern "Rust" fn heartbeat() -> u64 = recorder::heartbeat::<$recorder>;
                extern "Rust" fn enter_firmware(label: Label, id: usize) = recorder::enter_firmware::<$recorder>;
                extern "Rust" fn count() -> u64 = recorder::count::<$recorder>;
                extern "Rust" fn vouch() = recorder::vouch::<$recorder>;
                extern "Rust" fn start(timebase: ::core::option::Option<Rate>, from_zero: bool) = starting::start::<$recorder>;
                extern "Rust" fn drain_was_taken() -> bool = starting::drain_was_taken::<$recorder>;
                extern "Rust" fn start_clock() -> ::core::option::Option<Rate> = starting::start_clock::<$recorder>;
                extern "Rust" fn give_rate(rate: Rate) -> ::core::option::Option<Rate> = timeline::give_rate::<$recorder>;
                extern "Rust" fn hand_off_clock() = timeline::hand_off_clock::<$recorder>;
                extern "Rust" fn resume_clock() -> bool = timeline::resume_clock::<$recorder>;
                extern "Rust" fn count_at_stamp(stamp: u64) -> u64 = timeline::count_at_stamp::<$recorder>;
                extern "Rust" fn pair_clocks() = recorder::pair_clocks::<$recorder>;
                extern "Rust" fn write_back() = <$recorder>::write_back;
                extern "Rust" fn previous_ring(index: usize) -> ::core::option::Option<Ring<'static>> = <$recorder>::previous_ring;
                extern "Rust" fn shared_word() -> ::core::option::Option<&'static ::core::sync::atomic::AtomicU32> = <$recorder>::shared_word;
                extern "Rust" fn ring_count() -> usize = <$recorder>::ring_count;
                extern "Rust" fn ring(index: usize) -> ::core::option::Option<Ring<'static>> = <$recorder>::ring;
                extern "Rust" fn current_ring() -> ::core::option::Option<Ring<'static>> = recorder::current_ring::<$recorder>;
            }
        };
    };
}

/// Defines the short paths in Rust. On Cortex-M, the assembly in `arch` takes the place of this macro.
#[cfg(not(all(cortex_m_mainline, not(masking))))]
#[doc(hidden)]
#[macro_export]
macro_rules! __bind_short_paths {
    ($recorder:ty $(, $($only_for_assembly:tt)*)?) => {
        const _: () = {
            use $crate::__private::recorder::{self, Label};
            $crate::__export! {
                #[inline(never)]
                extern "C" fn site(address: u32) = recorder::site::<$recorder>;
                #[inline(never)]
                extern "C" fn enter_numbered(number: u16, kind: Label) = recorder::enter_numbered::<$recorder>;
                #[inline(never)]
                extern "C" fn exit() = recorder::exit::<$recorder>;
                #[inline(never)]
                extern "C" fn switch(task: usize) = recorder::switch::<$recorder>;
                extern "C" fn site_number(address: u32, number: u32, kind: Label) = recorder::site_number::<$recorder>;
                extern "C" fn idle(is_idle: bool) = recorder::idle::<$recorder>;
                #[inline(never)]
                extern "C" fn labelled(label: Label) = recorder::labelled::<$recorder>;
                #[inline(never)]
                extern "C" fn labelled_id(label: Label, id: usize) = recorder::labelled_id::<$recorder>;
                #[inline(never)]
                extern "C" fn labelled_number(label: Label, number: usize) = recorder::labelled_number::<$recorder>;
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
        #[unsafe(export_name = ::core::concat!("tracecore_needs_exactly_one_recorder_macro__", ::core::stringify!($name)))]
        extern $abi fn $name($($argument: $type),*) $(-> $result)? {
            $body($($argument),*)
        }
    )+};
}
