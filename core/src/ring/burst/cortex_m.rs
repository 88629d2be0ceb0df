//! The drain's inner loop in Thumb-2 assembly. The compiler has too few registers for it, and its
//! code took over twice the instructions and three times the flash.
//!
//! It writes the bytes that [`Burst::copy`] does, and the example `every-record` holds it to them.

use super::Burst;
use crate::ring::slot::form;
use core::mem::offset_of;
use tracecore_wire::{class, code, edge, system_head};

const _: () = assert!(offset_of!(Burst, ids) == 0);
const _: () = assert!(offset_of!(Burst, first_site) == offset_of!(Burst, output) + 24);

/// Writes a varint whose lowest seven bits are in r12 and the rest in r7. The flags say whether
/// r7 is zero.
macro_rules! varint {
    () => {
        "beq 2f
        1: orr r12, #128
        strb r12, [r1], #1
        mov r12, r7
        lsrs r7, #7
        bne 1b
        2: strb r12, [r1], #1"
    };
}

/// Writes the ticks, and makes this record's stamp the previous one. It changes lr.
macro_rules! ticks {
    () => {
        "add r3, r6
        lsrs r6, #6
        cmp r6, #127
        bls 2f
        1: orr lr, r6, #128
        strb lr, [r1], #1
        lsrs r6, #7
        cmp r6, #127
        bhi 1b
        2: strb r6, [r1], #1"
    };
}

/// Leaves the second slot's id in r12, or stops if that slot is unfinished or its id is longer.
macro_rules! id {
    () => {
        "ldrd r12, r7, [r2], #8
        sub r12, r12, r10
        sub r7, r7, r10
        bic lr, r7, #0xFF00
        orrs lr, lr, r12, lsl #24
        bne 97b
        lsls r7, #16
        orr r12, r7, r12, lsr #8"
    };
}

/// # Safety
///
/// As for [`Burst::copy`], and its ids have 32 bits.
#[unsafe(naked)]
#[rustfmt::skip]
pub(crate) unsafe extern "C" fn copy_burst(burst: &mut Burst) {
    core::arch::naked_asm!(
        // r0: the burst      r1: the output      r2: the next slot   r3: the previous stamp
        // r4: continuations  r8: the limit       r10: the lap        r11: the first site
        // r5: the label      r6: the time since  r7, r12, lr: scratch
        "push {{r4-r8, r10, r11, lr}}",
        "add r1, r0, #{output}",
        "ldm r1, {{r1-r4, r8, r10, r11}}",
        // So that it cancels a continuation's form too. Every form is then one less, and a site's
        // borrows from its tag, which r11 puts back.
        "add r10, #{more}",
        "sub r11, #{more}",
        "b 23f",

        "10: ldrd r5, r6, [r2], #8",
        "sub r5, r5, r10",
        "subs r6, r6, r3",
        "orr r7, r5, r6",
        "lsls r7, #27",
        "bne 98f",
        "ubfx r7, r5, #5, #3",
        "tbb [pc, r7]",
        // MORE, INTERRUPT, BARE, ID, RUNS, SITE_NUMBER, LONG, SITE.
        "11: .byte (98f - 11b) / 2, (30f - 11b) / 2, (35f - 11b) / 2, (50f - 11b) / 2",
        ".byte (55f - 11b) / 2, (40f - 11b) / 2, (98f - 11b) / 2, (20f - 11b) / 2",

        // A record with no operand. The commonest are an exit to a task, and the start of idling.
        "35: lsr r12, r5, #8",
        "lsrs r7, r5, #15",
        "cmp r12, #{idle_begin}",
        "bhi 36f",
        "ite eq",
        "streq r12, [r0, #{idle}]",
        "strne r7, [r0, #{depth}]",
        "b 2f",
        "36: and lr, r12, #127",
        "cmp lr, #{exit}",
        "it eq",
        "streq r7, [r0, #{depth}]",
        "cmp lr, #{idle_end}",
        "it eq",
        "streq r7, [r0, #{idle}]",
        "b 21f",

        // A site with no number.
        "20: sub r5, r5, r11",
        "lsr r12, r5, #12",
        "lsls r7, r5, #19",
        "bcs 25f",
        "21: lsrs r7, r12, #7",
        varint!(),
        ticks!(),
        "23: cmp r1, r8",
        "blo 10b",
        "b 99f",
        "97: subs r2, #8",
        "98: subs r2, #8",
        "99: adds r0, #{output}",
        "stm r0, {{r1-r4}}",
        "pop {{r4-r8, r10, r11, pc}}",

        // An instant or a handler.
        "25: bic r12, #1",
        "lsrs r7, r5, #19",
        varint!(),
        "mov r12, #{instant}",
        "lsls r7, r5, #19",
        "bpl 34f",
        "ubfx lr, r5, #8, #4",
        "orr r12, lr, #{handler}",
        "b 33f",

        // A numbered handler, with lr others beneath it.
        "32: orr r12, #128",
        "strb r12, [r1], #1",
        "lsr lr, lr, #8",
        "mov r12, lr",
        "b 31f",
        "30: ubfx r12, r5, #12, #4",
        "ands lr, r5, #0xF00",
        "bne 32b",
        "31: strb r12, [r1], #1",
        "lsr r12, r5, #16",
        "33: add lr, #1",
        "str lr, [r0, #{depth}]",
        // The ticks, and then the operand in r12.
        "34:",
        ticks!(),
        "37: lsrs r7, r12, #7",
        "b 53f",

        // A site with a number.
        "40: sub r5, r5, r11",
        "ldrd r12, r7, [r2], #8",
        "sub r12, r12, r10",
        "sub r7, r7, r10",
        "orr lr, r7, r12",
        "tst lr, #255",
        "bne 97b",
        "adds r4, #1",
        "lsls r7, #16",
        "orr lr, r7, r12, lsr #8",
        "lsr r12, r5, #12",
        "bic r12, #1",
        "orr r12, #{site}",
        "lsrs r7, r5, #19",
        varint!(),
        "ubfx r7, r5, #12, #2",
        "lsrs r5, #8",
        "bfi r7, r5, #2, #4",
        "mov r12, lr",
        ticks!(),
        "strb r7, [r1], #1",
        "b 37b",

        // A switch or a poll. A switch with a detail is left to the general code.
        "55:",
        id!(),
        "lsrs r5, #8",
        "movs r7, #0",
        "cmp r5, #{switch}",
        "bne 57f",
        "str r12, [r0, #{task}]",
        "str r7, [r0, #{idle}]",
        "b 52f",
        "57: and lr, r5, #127",
        "cmp lr, #{switch}",
        "beq 97b",
        "cmp r5, #0x4000",
        "bhs 97b",
        "ubfx lr, r5, #7, #4",
        "add lr, #1",
        "str lr, [r0, #{depth}]",
        "b 51f",
        // A head of two bytes. A longer one and a wide id are left too.
        "56: cmp r5, #0x4000",
        "bhs 97b",
        "orr lr, r5, #128",
        "strb lr, [r1], #1",
        "lsrs r5, #7",
        "b 52f",
        // Any other id. r5 becomes the head, and r7 the index of the latest id of its kind.
        "50:",
        id!(),
        "ubfx r7, r5, #14, #1",
        "lsrs r5, #8",
        "51: cmp r5, #127",
        "bhi 56b",
        "52: strb r5, [r1], #1",
        "adds r4, #1",
        ticks!(),
        "ldr r5, [r0, r7, lsl #3]",
        "str r12, [r0, r7, lsl #3]",
        // The zigzag has 33 bits: the sign, and above it the difference or its complement.
        "subs r7, r12, r5",
        "sbcs r5, r5",
        "eors r7, r5",
        "rsb r12, r5, r7, lsl #1",
        "lsrs r7, #6",
        "53:",
        varint!(),
        "cmp r1, r8",
        "blo 10b",
        "b 99b",

        output = const offset_of!(Burst, output),
        task = const offset_of!(Burst, task),
        depth = const offset_of!(Burst, depth),
        idle = const offset_of!(Burst, idle),
        more = const form::MORE,
        site = const class::SITE,
        handler = const class::HANDLER,
        instant = const edge::INSTANT,
        exit = const system_head(code::EXIT, 0),
        idle_begin = const system_head(code::IDLE_BEGIN, 0),
        idle_end = const system_head(code::IDLE_END, 0),
        switch = const system_head(code::TASK_SWITCH, 0),
    )
}
