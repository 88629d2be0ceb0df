//! The short paths in Thumb-2 assembly, for one core and a clock that is one register.
//!
//! They do what `ring::short` does, in two thirds of the instructions, and must write the same bytes. Each has a
//! *twin*: the Rust function of the same name in `bind::recorder`, to which it leaves the cases that it does not
//! handle.
//!
//! A path loads the head with `ldrex`, makes its checks, reads the clock, and reserves with `strex`. Any exception
//! makes `strex` fail, so if it succeeds, nothing else has run since `ldrex`. loom checks the Rust twins, and the
//! example `nested-interrupts` preempts these paths at every instruction.
//!
//! The registers are:
//!
//! ```text
//! r0  the label      r1  the operand     r2  the count     r3  the new head     r4  the old head
//! r5  the slice, and later the page's sum                  r12 the ring         lr  the clock's address
//! r6  the page, less the size of the ring's header         r7  scratch
//! ```

use crate::clock::epoch::Slicing;
use crate::clock::{Clock, ClockSpec, IsTimer, Rate, Timer};
pub use crate::ring::header::{DEPTH, IDLE, TASK};
pub use tracecore_wire::ring::{HEADER_BYTES, page};
pub use tracecore_wire::{code, label};

/// What the assembly must know of the clock and the ring.
pub struct Plan {
    /// Whether the assembly can serve this recorder. If not, each path only jumps to its Rust twin.
    pub applies: bool,
    /// Whether the clock has no reference. Only then are a handler's entry and a task switch in assembly too. With
    /// a paired clock they must record a clock pair if they wake the core, which only the Rust twins do.
    pub is_unpaired: bool,
    /// The address of the timer's count register.
    pub register: usize,
    /// Whether the count must be inverted.
    pub counts_down: bool,
    /// How many bits the count has.
    pub clock_bits: u32,
    /// A count shifted right by this is its slice of time.
    pub slice_shift: u32,
    /// How many low bits of the head are the index of its page.
    pub index_bits: u32,
    /// An index shifted left by this is the page's offset.
    pub page_shift: u32,
}

impl Plan {
    /// The plan for a recorder with `clock` and rings of `bytes`.
    pub const fn new<C: Clock>(clock: &C, has_one_core: bool, bytes: usize) -> Self {
        let timer = if C::IS_TIMER.is_some() {
            // SAFETY: only this crate can set `IS_TIMER`, and it does so only for types that begin with a `Timer`.
            unsafe { *core::ptr::from_ref(clock).cast::<Timer>() }
        } else {
            Timer { register: 0, spec: ClockSpec::new("", Rate::hz(0)).bits(32) }
        };
        let slice_shift = Slicing::of(&timer.spec).slice_shift;
        let page_bytes = page::RECORDS + 2 * crate::ring::halfwords_in_a_page(bytes);
        Self {
            applies: C::IS_TIMER.is_some()
                && has_one_core
                && timer.spec.period.is_power_of_two()
                && slice_shift > 0
                && page_bytes.is_power_of_two(),
            is_unpaired: matches!(C::IS_TIMER, Some(IsTimer { is_paired: false, .. })),
            register: timer.register,
            counts_down: timer.spec.counts_down,
            clock_bits: timer.spec.period.trailing_zeros(),
            slice_shift,
            index_bits: crate::ring::pages_in(bytes).ilog2(),
            page_shift: page_bytes.ilog2(),
        }
    }
}

/// Defines the short paths' symbols in assembly, for `recorder!`.
///
/// `$rings` is the static that holds the ring. If `$is_static` is false, it holds a pointer to the ring instead,
/// which may be null.
///
/// In each path, the lines in brackets handle the common case of the call: they put the record's label in r0 and
/// any operand in r1, and update what the header says is running. In any other case they jump to the assembly label
/// 6, which calls the Rust twin with the original arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! __bind_short_paths {
    ($recorder:ty, $rings:ident, $is_static:expr, $overwrites:expr, $has_one_core:expr, $bytes:expr, $clock:expr) => {
        // This is outside the block below, whose imports could shadow names that `$clock` uses.
        const __PLAN: $crate::__private::thumb2::Plan =
            $crate::__private::thumb2::Plan::new(&$clock, $has_one_core, $bytes);
        const _: () = {
            use $crate::__private::recorder::{self, Label};
            const __HAS_SUM: u8 = $overwrites as u8;
            const __IS_INDIRECT: u8 = !$is_static as u8;
            $crate::__short_path! {
                labelled(label: Label) if true, twin: false, else labelled_slowly, $recorder, $rings,
                [],
                $crate::__record!(bare)
            }
            $crate::__short_path! {
                labelled_id(label: Label, id: usize) if true, twin: false, else labelled_id_slowly, $recorder, $rings,
                [],
                // Bit 15 of the label, `OF_OBJECT`, chooses between the page's two latest ids.
                "ubfx r7, r0, #15, #1",
                "add r7, r6, r7, lsl #3",
                $crate::__record!(id "r7")
            }
            $crate::__short_path! {
                labelled_number(label: Label, number: usize) if true, twin: false, else labelled_number_slowly, $recorder, $rings,
                [],
                $crate::__record!(number)
            }
            $crate::__short_path! {
                site(address: u32) if true, twin: true, else labelled_slowly, $recorder, $rings,
                [
                    "ldr r1, =__start_tracecore_sites",
                    "subs r0, r0, r1",
                    "cmp r0, #{first_with_code}",
                    "bhs 5f"
                ],
                $crate::__record!(bare),
                "5: add r0, r1",
                "b 6f"
            }
            $crate::__short_path! {
                site_number(address: u32, number: u32, kind: Label) if true, twin: !$is_static, else labelled_number_slowly, $recorder, $rings,
                [
                    "ldr r3, =__start_tracecore_sites",
                    "subs r0, r0, r3",
                    "orr r0, r2, r0, ror #16"
                ],
                $crate::__record!(number)
            }
            $crate::__short_path! {
                enter_numbered(number: u16, kind: Label) if __PLAN.is_unpaired, twin: true, else labelled_slowly, $recorder, $rings,
                [
                    "ldrb r3, [r12, #{depth}]",
                    "orrs r3, r3, r0, lsr #8",
                    "bne 6f",
                    "movs r3, #1",
                    "strb r3, [r12, #{depth}]",
                    "add r0, r1"
                ],
                $crate::__record!(bare)
            }
            $crate::__short_path! {
                exit() if true, twin: true, else labelled_slowly, $recorder, $rings,
                [
                    "ldrb r0, [r12, #{depth}]",
                    "subs r0, #1",
                    "cmp r0, #15",
                    "bhi 6f",
                    "strb r0, [r12, #{depth}]",
                    "add r0, #{exit}"
                ],
                $crate::__record!(bare)
            }
            $crate::__short_path! {
                idle(is_idle: bool) if true, twin: !$is_static, else labelled_slowly, $recorder, $rings,
                [
                    "strb r0, [r12, #{idle}]",
                    "rsb r0, r0, #{idle_end} >> 10",
                    "lsls r0, #10"
                ],
                $crate::__record!(bare)
            }
            $crate::__short_path! {
                switch(task: usize) if __PLAN.is_unpaired, twin: true, else labelled_id_slowly, $recorder, $rings,
                [
                    "movs r3, #0",
                    "strb r3, [r12, #{idle}]",
                    "strd r0, r3, [r12, #{task}]",
                    "mov r1, r0",
                    "mov r0, #{switch}"
                ],
                $crate::__record!(id "r6")
            }
        };
    };
}

/// Works out the record's size and so the new head, and goes on to write the record.
///
/// One subtraction from the head both takes the room and counts the event:
///
/// ```text
/// head:  | halfwords of room 8 | events 7 | page number 17 |
/// ```
///
/// In units of 2^17, a halfword of room is 128 and an event is 1. So an event of two halfwords subtracts
/// 2 * 128 - 1 = 255, one of three 383, and one of four 511. The subtraction borrows if there is no room.
#[doc(hidden)]
#[macro_export]
#[rustfmt::skip]
macro_rules! __record {
    (bare) => {
        ::core::concat!("subs r3, r4, #255 << 17\n", $crate::__reserve_and_commit!())
    };
    // The page's latest id of the record's kind is at `$latest + ids`. The record holds no halfword of the new id
    // if the two are equal, one if only their low halves differ (label 1), and else both (label 2).
    (id $latest:literal) => {
        ::core::concat!(
            "ldr r3, [", $latest, ", #{ids}]
            eors r3, r1
            bne 1f\n",
            $crate::__record!(bare),
            "1: lsrs r3, #16
            bne 2f
            movw r3, #383
            subs r3, r4, r3, lsl #17\n",
            $crate::__reserve_and_commit!(
                ::core::concat!("str r1, [", $latest, ", #{ids}]"),
                $crate::__put!("r1", 4),
                "add r0, #0x100"
            ),
            "2: movw r3, #511
            subs r3, r4, r3, lsl #17\n",
            $crate::__reserve_and_commit!(
                ::core::concat!("str r1, [", $latest, ", #{ids}]"),
                $crate::__put!("r1", 4),
                "lsrs r1, #16",
                $crate::__put!("r1", 6),
                "add r0, #0x200"
            )
        )
    };
    // The label, the stamp and the subject take three halfwords, and the number up to two more. r7 is the number's
    // upper half.
    (number) => {
        ::core::concat!(
            "movw r3, #383
            cbz r1, 1f
            adds r3, #128
            lsrs r7, r1, #16
            beq 1f
            adds r3, #128
            1: subs r3, r4, r3, lsl #17\n",
            $crate::__reserve_and_commit!(
                "lsr r12, r0, #16",
                $crate::__put!("r12", 4),
                "cbz r1, 2f",
                $crate::__put!("r1", 6),
                "add r0, #0x100",
                "cbz r7, 2f",
                $crate::__put!("r7", 8),
                "add r0, #0x100",
                "2:"
            )
        )
    };
}

/// Stores the low half of `$register` at the byte `$offset` in the record, and adds it to any checksum in r5.
#[doc(hidden)]
#[macro_export]
macro_rules! __put {
    ($register:literal, $offset:literal) => {
        ::core::concat!(
            "strh ",
            $register,
            ", [r4, #{end} + ",
            $offset,
            "]\n",
            ".if {has_sum}\n",
            "add r5, ",
            $register,
            "\n",
            ".endif\n"
        )
    };
}

/// The end of every path: it reads the clock, checks the slice, reserves, stores the record, commits and returns.
/// It jumps to label 9 if there is no room, the slice is another, or `strex` fails.
///
/// It must directly follow the subtraction that gives the new head, since it tests the carry flag of that.
/// `$operand` is the lines that store what comes after the stamp, and add the operand's width to the label.
#[doc(hidden)]
#[macro_export]
macro_rules! __reserve_and_commit {
    ($($operand:expr),*) => {
        ::core::concat!(
            "bcc 9f
            ldr r2, [lr]
            .if {counts_down}
            mvns r2, r2
            .endif
            .if {clock_bits} < 32
            ubfx r2, r2, #0, #{clock_bits}
            .endif
            cmp r5, r2, lsr #{slice_shift}
            bne 9f
            strex r5, r3, [r12]
            cbnz r5, 8f
            lsrs r4, #24
            sub r4, r6, r4, lsl #1
            .if {has_sum}
            ldrh r5, [r6, #{sum}]
            .endif\n",
            $($operand, "\n",)*
            $crate::__put!("r0", 0),
            $crate::__put!("r2", 2),
            ".if {has_sum}
            strh r5, [r6, #{sum}]
            .endif
            str r3, [r6, #{commit}]
            pop {{r4-r7, pc}}
            8: b 9f\n"
        )
    };
}

/// Defines one short path. It runs the `$first` lines, finds the head and its page, and goes on to the `$rest`
/// unless that page has an unfinished record.
///
/// There are two ways out if it cannot write the record. Label 6 is for before the record's label is made, and
/// calls the Rust twin with the original arguments. Label 9 is for afterwards, and calls `$slowly` with the label
/// and the operand. `$needs_twin` is false if nothing jumps to 6, or if the arguments already are a label and an
/// operand.
#[doc(hidden)]
#[macro_export]
macro_rules! __short_path {
    (
        $name:ident($($argument:ident: $type:ty),*) if $applies:expr, twin: $needs_twin:expr, else $slowly:ident, $recorder:ty, $rings:ident,
        [$($first:literal),*],
        $($rest:expr),*
    ) => {
        #[unsafe(naked)]
        #[unsafe(export_name = ::core::concat!("tracecore_needs_exactly_one_recorder_macro__", ::core::stringify!($name)))]
        extern "C" fn $name($($argument: $type),*) {
            use $crate::__private::thumb2::{DEPTH, HEADER_BYTES, IDLE, TASK, code, label, page};
            extern "C" fn twin($($argument: $type),*) {
                recorder::$name::<$recorder>($($argument),*)
            }
            ::core::arch::naked_asm!(
                "/* {ids} {depth} {idle} {task} {exit} {idle_end} {switch} {first_with_code} */",
                ".if {applies}",
                "push {{r4-r7, lr}}",
                "ldrd r12, lr, 7f",
                ".if {indirect}",
                "ldr r3, [r12]",
                "movs r12, r3",
                "beq 6f",
                ".endif",
                $($first,)*
                "ldrex r3, [r12]",
                "ubfx r6, r3, #0, #{index_bits}",
                "add r6, r12, r6, lsl #{page_shift}",
                "ldrd r4, r5, [r6, #{commit}]",
                "cmp r4, r3",
                "bne 9f",
                $($rest,)*
                // Without `needs_twin`, label 6 falls through to 9, and the linker can drop the twin.
                "6:",
                ".if {needs_twin}",
                "pop {{r4-r7, lr}}",
                "b {twin}",
                ".endif",
                "9: pop {{r4-r7, lr}}",
                "b {slowly}",
                ".balign 4",
                "7: .word {ring}, {register}",
                ".ltorg",
                ".else",
                "b {twin}",
                ".endif",
                applies = const (__PLAN.applies && $applies) as u8,
                needs_twin = const ($needs_twin) as u8,
                register = const __PLAN.register,
                counts_down = const __PLAN.counts_down as u8,
                clock_bits = const __PLAN.clock_bits,
                slice_shift = const __PLAN.slice_shift,
                index_bits = const __PLAN.index_bits,
                page_shift = const __PLAN.page_shift,
                has_sum = const __HAS_SUM,
                sum = const HEADER_BYTES + page::SUM,
                indirect = const __IS_INDIRECT,
                commit = const HEADER_BYTES + page::COMMIT,
                ids = const HEADER_BYTES + page::IDS,
                end = const HEADER_BYTES + (1 << __PLAN.page_shift),
                depth = const DEPTH,
                idle = const IDLE,
                task = const TASK,
                exit = const label::with_code(code::EXIT, 0),
                idle_end = const label::with_code(code::IDLE_END, 0),
                switch = const label::with_code(code::TASK_SWITCH, 0),
                first_with_code = const label::FIRST_WITH_CODE,
                ring = sym $rings,
                slowly = sym recorder::$slowly,
                twin = sym twin,
            )
        }
    };
}
