//! The short paths in Thumb-2 assembly, for one core and a clock that is one register.
//!
//! They do what `ring::short` does, in two thirds of the instructions. Any exception makes `strex`
//! fail, so nothing has run since `ldrex` if it succeeds. loom checks the Rust twins, and the
//! example `nested-interrupts` preempts these at every step.

use crate::clock::epoch::Slicing;
use crate::clock::{Clock, ClockSpec, Rate, Timer};
pub use crate::ring::layout;

/// What the assembly must know of the clock.
pub struct Plan {
    /// If not, each path only jumps to its Rust twin.
    pub applies: bool,
    /// The address of the count.
    pub register: usize,
    /// Whether the count must be inverted.
    pub counts_down: bool,
    /// The width of the count.
    pub clock_bits: u32,
    /// A count shifted right by this is its slice of time.
    pub slice_shift: u32,
    /// The width of a slice's number.
    pub slice_bits: u32,
}

impl Plan {
    /// The plan for a recorder with `clock`.
    pub const fn new<C: Clock>(clock: &C, has_one_core: bool) -> Self {
        let timer = if C::IS_TIMER.is_some() {
            // SAFETY: only this crate can make that proof, and only for a `Timer` or its transparent wrapper.
            unsafe { *core::ptr::from_ref(clock).cast::<Timer>() }
        } else {
            Timer { register: 0, spec: ClockSpec::new("", Rate::hz(0)).bits(32) }
        };
        let slicing = Slicing::of(&timer.spec);
        Self {
            applies: C::IS_TIMER.is_some()
                && has_one_core
                && timer.spec.period.is_power_of_two()
                && slicing.shift > 0,
            register: timer.register,
            counts_down: timer.spec.counts_down,
            clock_bits: timer.spec.period.trailing_zeros(),
            slice_shift: slicing.shift,
            slice_bits: slicing.slice_bits,
        }
    }
}

/// `$rings` is the ring, or without `$is_static` a pointer to it that may be null.
#[doc(hidden)]
#[macro_export]
macro_rules! __bind_short_paths {
    ($recorder:ty, $rings:ident, $is_static:expr, $overwrites:expr, $has_one_core:expr, $slots:expr, $clock:expr) => {
        // Outside the block, whose names could hide those that the clock's expression uses.
        const __PLAN: $crate::__private::short_paths::Plan =
            $crate::__private::short_paths::Plan::new(&$clock, $has_one_core);
        const _: () = {
            use $crate::__private::recorder::{self, Label};
            use $crate::__private::short_paths::layout;
            const __IS_INDIRECT: u8 = !$is_static as u8;
            const __IS_GUARDED: u8 = $overwrites as u8;
            const __INDEX_BITS: u32 = usize::trailing_zeros($slots);
            $crate::__one_slot!(site(tag: u32), 12, $recorder, $rings);
            $crate::__one_slot!(labelled(label: Label), 0, $recorder, $rings);
            $crate::__two_slots!(site_number(tag: u32, number: u32, kind: Label), 12, $recorder, $rings);
            $crate::__two_slots!(labelled_number(label: Label, number: usize), 0, $recorder, $rings);
            $crate::__change!(enter(label: Label), labelled, $recorder, $rings, [
                "ldrb r1, [r3, #{depth}]",
                "adds r2, r1, #1",
                "strb r2, [r3, #{depth}]",
                "usat r1, #4, r1",
                "orr r0, r0, r1, lsl #8"
            ]);
            $crate::__change!(exit(), labelled, $recorder, $rings, [
                "ldrb r1, [r3, #{depth}]",
                "cbz r1, 1f",
                "subs r1, #1",
                "strb r1, [r3, #{depth}]",
                "1: movw r0, #{exit}",
                "cbnz r1, 2f",
                "b {then}",
                "2: usat r1, #4, r1",
                "orr r0, r0, r1, lsl #15"
            ]);
            $crate::__change!(switch(task: usize), labelled_number, $recorder, $rings, [
                "movs r2, #0",
                "strb r2, [r3, #{idle}]",
                "strd r0, r2, [r3, #{task}]",
                "mov r1, r0",
                "movw r0, #{switch}"
            ]);
        };
    };
}

/// Notes a change of context in the ring at r3, and goes on to the short path `$then`.
#[doc(hidden)]
#[macro_export]
macro_rules! __change {
    ($name:ident($($argument:ident: $type:ty),*), $then:ident, $recorder:ty, $rings:ident, [$($line:literal),*]) => {
        #[unsafe(naked)]
        #[unsafe(export_name = ::core::concat!("tracecore_needs_exactly_one_recorder_macro__", ::core::stringify!($name)))]
        extern "C" fn $name($($argument: $type),*) {
            extern "C" fn twin($($argument: $type),*) {
                recorder::$name::<$recorder>($($argument),*)
            }
            ::core::arch::naked_asm!(
                "/* {depth} {idle} {task} {exit} {switch} */",
                ".if {applies} && !{indirect}",
                "ldr r3, ={ring}",
                $($line,)*
                "b {then}",
                ".ltorg",
                ".else",
                "b {twin}",
                ".endif",
                applies = const __PLAN.applies as u8,
                indirect = const __IS_INDIRECT,
                depth = const layout::DEPTH,
                idle = const layout::IDLE,
                task = const layout::TASK,
                exit = const layout::EXIT,
                switch = const layout::SWITCH,
                ring = sym $rings,
                then = sym $then,
                twin = sym twin,
            )
        }
    };
}

/// `$shift` makes a label of r0. The limit keeps the new head in the same lap as the slot.
#[doc(hidden)]
#[macro_export]
macro_rules! __one_slot {
    ($name:ident $arguments:tt, $shift:literal, $recorder:ty, $rings:ident) => {
        $crate::__short_path! {
            $name $arguments, $recorder, $rings, labelled_slowly,
            reserve: [8, "r1", "r1", "r2", "r3"],
            before: [],
            after: [
                ".if {guarded}",
                "push {{r4, lr}}",
                "lsrs r3, r1, #3 + {index_bits}",
                ::core::concat!("add r0, r3, r0, lsl #", $shift),
                "add r2, r3, r2, lsl #6",
                "ubfx r3, r1, #3, #{index_bits}",
                "add r3, r12, r3, lsl #3",
                $crate::__guarded!(count "lr", "r4"),
                $crate::__guarded!(store "r0", "r3", "- 8", "r1", "r4", 10),
                $crate::__guarded!(store "r2", "r3", "- 4", "r1", "r4", 11),
                "8: pop {{r4, pc}}",
                "5: b 7b",
                $crate::__guarded!(recheck "r1", "r4", 10),
                $crate::__guarded!(recheck "r1", "r4", 11),
                ".else",
                "ubfx r3, r1, #3, #{index_bits}",
                "add r3, r12, r3, lsl #3",
                "lsrs r1, #3 + {index_bits}",
                ::core::concat!("add r0, r1, r0, lsl #", $shift),
                "add r2, r1, r2, lsl #6",
                "strd r0, r2, [r3, #{slots} - 8]",
                "bx lr",
                ".endif",
                ::core::concat!("9: lsls r0, #", $shift)
            ]
        }
    };
}

/// r1 holds the number. With a `$shift`, r0 is a site's tag and r2 the rest of its label.
#[doc(hidden)]
#[macro_export]
macro_rules! __two_slots {
    ($name:ident $arguments:tt, $shift:literal, $recorder:ty, $rings:ident) => {
        $crate::__short_path! {
            $name $arguments, $recorder, $rings, labelled_number_slowly,
            reserve: [16, "r5", "r4", "r2", "r3"],
            before: [
                ::core::concat!(".if ", $shift),
                ::core::concat!("orr r0, r2, r0, lsl #", $shift),
                ".endif",
                "push {{r4, r5, r6, lr}}"
            ],
            after: [
                "ubfx r3, r5, #3, #{index_bits}",
                "add r3, r12, r3, lsl #3",
                "lsrs r5, #3 + {index_bits}",
                "add r0, r5",
                "add r2, r5, r2, lsl #6",
                "adds r5, #{more}",
                "lsrs r6, r1, #24",
                "add r6, r5, r6, lsl #8",
                "add r1, r5, r1, lsl #8",
                ".if {guarded}",
                $crate::__guarded!(count "lr", "r5"),
                $crate::__guarded!(store "r0", "r3", "+ 0", "r4", "r5", 10),
                $crate::__guarded!(store "r2", "r3", "+ 4", "r4", "r5", 11),
                $crate::__guarded!(store "r1", "r3", "+ 8", "r4", "r5", 12),
                $crate::__guarded!(store "r6", "r3", "+ 12", "r4", "r5", 13),
                "8: pop {{r4, r5, r6, pc}}",
                "5: b 7b",
                $crate::__guarded!(recheck "r4", "r5", 10),
                $crate::__guarded!(recheck "r4", "r5", 11),
                $crate::__guarded!(recheck "r4", "r5", 12),
                $crate::__guarded!(recheck "r4", "r5", 13),
                ".else",
                "strd r0, r2, [r3, #{slots}]",
                "strd r1, r6, [r3, #{slots} + 8]",
                "pop {{r4, r5, r6, pc}}",
                ".endif",
                "9: pop {{r4, r5, r6, lr}}"
            ]
        }
    };
}

/// The parts that only a flight recorder has, as in `ring::overwrite`. r12 is the ring.
#[doc(hidden)]
#[macro_export]
#[rustfmt::skip]
macro_rules! __guarded {
    (count $sum:literal, $status:literal) => {
        ::core::concat!(
            "7: ldrex ", $sum, ", [r12, #{recorded}]\n",
            "adds ", $sum, ", #1\n",
            "strex ", $status, ", ", $sum, ", [r12, #{recorded}]\n",
            "cbnz ", $status, ", 5f"
        )
    };
    // It stores at once if the head is still ours. If not, or if it is interrupted, it rechecks.
    (store $value:literal, $end:literal, $offset:literal, $head:literal, $spare:literal, $id:literal) => {
        ::core::concat!(
            $id, "1: ldrex ", $spare, ", [", $end, ", #{slots} ", $offset, "]\n",
            "ldr ", $spare, ", [r12]\n",
            "subs ", $spare, ", ", $spare, ", ", $head, "\n",
            "bne ", $id, "3f\n",
            $id, "2: strex ", $spare, ", ", $value, ", [", $end, ", #{slots} ", $offset, "]\n",
            "cbnz ", $spare, ", ", $id, "4f"
        )
    };
    // `$spare` is how far the head has moved. Near a lap, the rest of the record is left out.
    (recheck $head:literal, $spare:literal, $id:literal) => {
        ::core::concat!(
            $id, "3: adds ", $spare, ", #8\n",
            "ubfx ", $spare, ", ", $spare, ", #3 + {index_bits}, #28 - {index_bits}\n",
            "cmp ", $spare, ", #0\n",
            "beq ", $id, "2b\n",
            "b 8b\n",
            $id, "4: b ", $id, "1b"
        )
    };
}

/// Reserves `$size` bytes of slots. Then `after` finds the ring in r12, the heads in `$head` and
/// `$next`, and the count in `$count`. If it cannot, it jumps to the label 9 at the end of `after`.
#[doc(hidden)]
#[macro_export]
macro_rules! __short_path {
    (
        $name:ident($($argument:ident: $type:ty),*), $recorder:ty, $rings:ident, $slowly:ident,
        reserve: [$size:literal, $head:literal, $next:literal, $count:literal, $spare:literal],
        before: [$($before:expr),*],
        after: [$($after:expr),*]
    ) => {
        #[unsafe(naked)]
        #[unsafe(export_name = ::core::concat!("tracecore_needs_exactly_one_recorder_macro__", ::core::stringify!($name)))]
        extern "C" fn $name($($argument: $type),*) {
            extern "C" fn twin($($argument: $type),*) {
                recorder::$name::<$recorder>($($argument),*)
            }
            ::core::arch::naked_asm!(
                "/* {more} */",
                ".if {applies}",
                $($before,)*
                "ldr r12, ={ring}",
                ".if {indirect}",
                ::core::concat!("ldr ", $spare, ", [r12]"),
                ::core::concat!("movs r12, ", $spare),
                "beq 9f",
                ".endif",
                ::core::concat!("ldrex ", $head, ", [r12]"),
                ::core::concat!("ldrd ", $count, ", ", $spare, ", [r12, #{limit_and_epoch}]"),
                ::core::concat!("cmp ", $head, ", ", $count),
                "bhs 9f",
                ::core::concat!("ldr ", $count, ", ={register}"),
                ::core::concat!("ldr ", $count, ", [", $count, "]"),
                ".if {counts_down}",
                ::core::concat!("mvns ", $count, ", ", $count),
                ".endif",
                ".if {clock_bits} < 32",
                ::core::concat!("ubfx ", $count, ", ", $count, ", #0, #{clock_bits}"),
                ".endif",
                ::core::concat!("eor ", $spare, ", ", $spare, ", ", $count, ", lsr #{slice_shift}"),
                ::core::concat!("lsls ", $spare, ", #31 - {slice_bits}"),
                "bne 9f",
                ::core::concat!("adds ", $next, ", ", $head, ", #", $size),
                ::core::concat!("strex ", $spare, ", ", $next, ", [r12]"),
                ".if {guarded}",
                ::core::concat!("cbz ", $spare, ", 6f"),
                "b 9f",
                "6:",
                ".else",
                ::core::concat!("cbnz ", $spare, ", 9f"),
                ".endif",
                $($after,)*
                "b {slowly}",
                ".ltorg",
                ".else",
                "b {twin}",
                ".endif",
                applies = const __PLAN.applies as u8,
                register = const __PLAN.register,
                counts_down = const __PLAN.counts_down as u8,
                clock_bits = const __PLAN.clock_bits,
                slice_shift = const __PLAN.slice_shift,
                slice_bits = const __PLAN.slice_bits,
                indirect = const __IS_INDIRECT,
                guarded = const __IS_GUARDED,
                index_bits = const __INDEX_BITS,
                limit_and_epoch = const layout::LIMIT_AND_EPOCH,
                recorded = const layout::RECORDED,
                slots = const layout::SLOTS,
                more = const layout::MORE,
                ring = sym $rings,
                slowly = sym recorder::$slowly,
                twin = sym twin,
            )
        }
    };
}
