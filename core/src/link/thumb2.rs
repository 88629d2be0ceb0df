//! The short paths in Thumb-2 assembly, for one core and a clock that is one register.
//!
//! They do what `Ring::try_write` and `Ring::try_write_word` do, in two thirds of the
//! instructions. Any exception makes `strex` fail, so nothing has run since `ldrex` if it succeeds.
//! loom checks the Rust twins, and the example `nested-interrupts` preempts these at every step.

use crate::clock::epoch::Slicing;
use crate::clock::{Clock, Timer};
use crate::ring::header::Header;

/// The constants that the assembly needs.
#[allow(missing_docs)]
pub struct Plan {
    /// If not, each path only jumps to its Rust twin.
    pub applies: bool,
    pub register: usize,
    pub counts_down: bool,
    pub clock_bits: u32,
    pub slice_shift: u32,
    pub slice_bits: u32,
    pub index_bits: u32,
    pub slots_offset: usize,
}

impl Plan {
    /// The plan for a ring of `slots` that is `plain`: the only one, and dropping when it is full.
    pub const fn new<C: Clock>(clock: &C, plain: bool, slots: usize) -> Self {
        let timer = if C::IS_TIMER.is_some() {
            // SAFETY: only this crate can make that proof, and only for a `Timer` or its transparent wrapper.
            unsafe { *core::ptr::from_ref(clock).cast::<Timer>() }
        } else {
            Timer {
                register: 0,
                spec: crate::clock::ClockSpec::new("", crate::clock::Rate::hz(0)).bits(32),
            }
        };
        let slicing = Slicing::of(&timer.spec);
        Self {
            applies: C::IS_TIMER.is_some()
                && plain
                && timer.spec.period.is_power_of_two()
                && slicing.shift > 0,
            register: timer.register,
            counts_down: timer.spec.counts_down,
            clock_bits: timer.spec.period.trailing_zeros(),
            slice_shift: slicing.shift,
            slice_bits: slicing.slice_bits,
            index_bits: slots.trailing_zeros(),
            slots_offset: size_of::<Header>().next_multiple_of(8),
        }
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __bind_short_paths {
    ($recorder:ty, $rings:ident, $plain:expr, $slots:expr, $clock:expr) => {
        const _: () = {
            use $crate::__private::recorder::{self, Label, Prefix};
            const PLAN: $crate::__private::thumb2::Plan = $crate::__private::thumb2::Plan::new(&$clock, $plain, $slots);
            $crate::__one_slot!(site(tag: u32), 12, $recorder, $rings);
            $crate::__one_slot!(labelled(label: Label), 0, $recorder, $rings);
            $crate::__two_slots!(site_word(tag: u32, word: u32, prefix: Prefix), 12, $recorder, $rings);
            $crate::__two_slots!(labelled_word(label: Label, word: u32, prefix: Prefix), 0, $recorder, $rings);
        };
    };
}

/// `$shift` makes a label of r0.
#[doc(hidden)]
#[macro_export]
macro_rules! __one_slot {
    ($name:ident $arguments:tt, $shift:literal, $recorder:ty, $rings:ident) => {
        $crate::__short_path! {
            $name $arguments, $shift, $recorder, $rings, labelled_slowly,
            reserve: [16, "r1", "r2", "r3"],
            before: [],
            after: [
                "ubfx r3, r1, #4, #{index_bits}",
                "add r3, r12, r3, lsl #3",
                "ubfx r1, r1, #4 + {index_bits}, #6",
                "orr r0, r1, r0, lsl #{shift}",
                "orr r2, r1, r2, lsl #6",
                "strd r0, r2, [r3, #{slots}]",
                "bx lr",
                "9: lsls r0, #{shift}"
            ]
        }
    };
}

/// r1 holds the word and r2 its prefix.
#[doc(hidden)]
#[macro_export]
macro_rules! __two_slots {
    ($name:ident $arguments:tt, $shift:literal, $recorder:ty, $rings:ident) => {
        $crate::__short_path! {
            $name $arguments, $shift, $recorder, $rings, labelled_word_slowly,
            reserve: [32, "r4", "lr", "r3"],
            before: ["push {{r4, lr}}"],
            after: [
                // The payload's slot comes first here, since the new head numbers it.
                "ubfx r3, r4, #4, #{index_bits}",
                "add r12, r12, r3, lsl #3",
                "ubfx r4, r4, #4 + {index_bits}, #6",
                "orr r2, r2, r1, lsl #24",
                "orrs r2, r4",
                "bfi r1, r4, #0, #8",
                "strd r2, r1, [r12, #{slots}]",
                "cbz r3, 8f",
                "7: orr r0, r4, r0, lsl #{shift}",
                ".if {shift}", "orr r0, #64", ".endif", // a whole label says already that it has a payload
                "orr r4, r4, lr, lsl #6",
                "strd r0, r4, [r12, #{slots} - 8]",
                "pop {{r4, pc}}",
                // The record began in the last slot of the lap before.
                "8: add r12, #8 << {index_bits}",
                "subs r4, #1",
                "and r4, #63",
                "b 7b",
                "9: pop {{r4, lr}}",
                "lsls r0, #{shift}",
                "orr r0, #64"
            ]
        }
    };
}

/// Reserves `$size` positions. Then `after` finds the ring in r12, the new head in `$head` and
/// the count in `$count`. If it cannot, it jumps to the label 9 at the end of `after`.
#[doc(hidden)]
#[macro_export]
macro_rules! __short_path {
    (
        $name:ident($($argument:ident: $type:ty),*), $shift:literal, $recorder:ty, $rings:ident, $slowly:ident,
        reserve: [$size:literal, $head:literal, $count:literal, $spare:literal],
        before: [$($before:literal),*],
        after: [$($after:literal),*]
    ) => {
        #[unsafe(naked)]
        #[unsafe(export_name = concat!("tracecore_needs_exactly_one_recorder_macro__", stringify!($name)))]
        extern "C" fn $name($($argument: $type),*) {
            extern "C" fn twin($($argument: $type),*) {
                recorder::$name::<$recorder>($($argument),*)
            }
            ::core::arch::naked_asm!(
                ".if {applies}",
                $($before,)*
                "ldr r12, ={ring}",
                concat!("ldrex ", $head, ", [r12]"),
                concat!("ldrd ", $count, ", ", $spare, ", [r12, #4]"), // the limit and the epoch
                concat!("adds ", $head, ", #", $size),
                concat!("cmp ", $count, ", ", $head),
                "bmi 9f",
                concat!("ldr ", $count, ", ={register}"),
                concat!("ldr ", $count, ", [", $count, "]"),
                ".if {counts_down}",
                concat!("mvns ", $count, ", ", $count),
                ".endif",
                ".if {clock_bits} < 32",
                concat!("ubfx ", $count, ", ", $count, ", #0, #{clock_bits}"),
                ".endif",
                concat!("eor ", $spare, ", ", $spare, ", ", $count, ", lsr #{slice_shift}"),
                concat!("lsls ", $spare, ", #31 - {slice_bits}"),
                concat!("orrs ", $spare, ", ", $spare, ", ", $head, ", lsl #28"), // the head's flags
                "bne 9f",
                concat!("strex ", $spare, ", ", $head, ", [r12]"),
                concat!("cbnz ", $spare, ", 9f"),
                $($after,)*
                "b {slowly}",
                ".ltorg",
                ".else",
                "b {twin}",
                ".endif",
                applies = const PLAN.applies as u8,
                register = const PLAN.register,
                counts_down = const PLAN.counts_down as u8,
                clock_bits = const PLAN.clock_bits,
                slice_shift = const PLAN.slice_shift,
                slice_bits = const PLAN.slice_bits,
                index_bits = const PLAN.index_bits,
                slots = const PLAN.slots_offset,
                shift = const $shift,
                ring = sym $rings,
                slowly = sym recorder::$slowly,
                twin = sym twin,
            )
        }
    };
}
