//! The drain's inner loop in riscv64 assembly. The compiler's code took a third more instructions.
//!
//! It writes the bytes that [`Burst::copy`] does, and the example `every-record` holds it to them.

use super::Burst;
use crate::ring::slot::form;
use core::mem::offset_of;
use tracecore_wire::{class, code, edge, system_head};

const _: () = assert!(offset_of!(Burst, ids) == 0);

/// Writes the last byte of the head from `$head` and then the ticks.
/// The two bytes that most ticks have take no loop.
#[rustfmt::skip]
macro_rules! head_and_ticks {
    ($head:literal) => {
        concat!(
            "sb ", $head, ", 1(a1)\n",
            "mv a3, t5\n",
            "srliw t4, t1, 13\n",
            "srliw t1, t1, 6\n",
            "beqz t4, 2f\n",
            "1: ori t1, t1, 128\n",
            "sb t1, 2(a1)\n",
            "bltu t4, s0, 3f\n",
            "mv t1, t4\n",
            "srli t4, t4, 7\n",
            "addi a1, a1, 1\n",
            "j 1b\n",
            "2: mv t4, t1\n",
            "addi a1, a1, -1\n",
            "3: sb t4, 3(a1)\n",
            "addi a1, a1, 3"
        )
    };
}

/// Writes all but the last byte of the varint in `$value`, which it leaves there. As in the
/// rest, a1 points at the last byte that was written.
#[rustfmt::skip]
macro_rules! all_but_last {
    ($value:literal) => {
        concat!(
            "bltu ", $value, ", s0, 2f\n",
            "1: ori t4, ", $value, ", 128\n",
            "sb t4, 1(a1)\n",
            "addi a1, a1, 1\n",
            "srli ", $value, ", ", $value, ", 7\n",
            "bgeu ", $value, ", s0, 1b\n",
            "2:"
        )
    };
}

macro_rules! varint {
    ($value:literal) => {
        concat!(all_but_last!($value), "sb ", $value, ", 1(a1)\n", "addi a1, a1, 1")
    };
}

/// Goes on to the record that is `$size` bytes on, if the limit allows.
#[rustfmt::skip]
macro_rules! next {
    ($size:literal) => {
        concat!(
            "addi a2, a2, ", $size, "\n",
            "bltu a1, a5, 10b\n",
            "j 99f"
        )
    };
}

/// Leaves the second slot's number in t3, or stops if that slot is unfinished.
macro_rules! number {
    () => {
        "lw t3, 8(a2)
        lw t2, 12(a2)
        subw t3, t3, s3
        subw t2, t2, s3
        or t4, t2, t3
        andi t4, t4, 255
        bnez t4, 99f
        srliw t3, t3, 8
        slli t2, t2, 16
        or t3, t3, t2"
    };
}

/// # Safety
///
/// As for [`Burst::copy`].
#[unsafe(naked)]
#[rustfmt::skip]
pub(crate) unsafe extern "C" fn copy_burst(burst: &mut Burst) {
    core::arch::naked_asm!(
        // a0: the burst      a1: the last byte written  a2: the slot    a3: the previous stamp
        // a4: continuations  a5: the limit              a7: the lap     t6: the first site
        // t0: the label      t1: the time since         t5: the stamp   t2-t4: scratch
        // a6, s0-s3: constants
        "addi sp, sp, -32",
        "sd s0, 0(sp)", "sd s1, 8(sp)", "sd s2, 16(sp)", "sd s3, 24(sp)",
        "ld a1, {output}(a0)",
        "ld a2, {slot}(a0)",
        "lw a3, {previous}(a0)",
        "li a4, 0",
        "ld a5, {output_limit}(a0)",
        "lw a7, {lap}(a0)",
        "lw t6, {first_site}(a0)",
        "addi a1, a1, -1",
        "addi a5, a5, -1",
        "li s0, 128",
        "li s1, {id}",
        "li s2, {bare}",
        "addiw s3, a7, {more}",
        "li a6, {idle_begin}",
        "bgeu a1, a5, 99f",

        "10: lw t0, 0(a2)",
        "lw t5, 4(a2)",
        "subw t0, t0, a7",
        "subw t1, t5, a3",
        "andi t2, t1, 63",
        "bnez t2, 99f",
        "andi t2, t0, 255",
        "beq t2, s1, 50f",
        "beq t2, s2, 35f",
        "bnez t2, 30f",

        // A site with no number.
        "subw t0, t0, t6",
        "srliw t2, t0, 12",
        "andi t3, t2, {site}",
        "bnez t3, 25f",
        "21:",
        all_but_last!("t2"),
        "22:",
        head_and_ticks!("t2"),
        next!(8),

        // An instant or a handler.
        "25: andi t4, t2, 1",
        "andi t2, t2, -2",
        "li t3, {instant}",
        "beqz t4, 26f",
        "srli t0, t0, 8",
        "andi t0, t0, 15",
        "ori t3, t0, {handler}",
        "addi t0, t0, 1",
        "sw t0, {depth}(a0)",
        "26:",
        all_but_last!("t2"),
        "j 33f",

        // A record with no operand. The commonest are an exit to a task, and the start of idling.
        "35: srliw t2, t0, 8",
        "bgtu t2, a6, 37f",
        "beq t2, a6, 36f",
        "sw zero, {depth}(a0)",
        "j 22b",
        "36: sw t2, {idle}(a0)",
        "j 22b",
        "37: srli t3, t2, 7",
        "andi t4, t2, 127",
        "addi t4, t4, -{exit}",
        "bnez t4, 38f",
        "sw t3, {depth}(a0)",
        "38: addi t4, t2, -{idle_end}",
        "bnez t4, 21b",
        "sw zero, {idle}(a0)",
        "j 22b",

        "32: ori t2, t2, 128",
        "sb t2, 1(a1)",
        "addi a1, a1, 1",
        "mv t2, t3",
        "j 31f",
        "30: addi t2, t2, -{runs}",
        "beqz t2, 55f",
        "addi t2, t2, {runs} - {interrupt}",
        "bnez t2, 40f",
        // A numbered handler, with t3 others beneath it.
        "srli t2, t0, 12",
        "andi t2, t2, 15",
        "srli t3, t0, 8",
        "andi t3, t3, 15",
        "addi t4, t3, 1",
        "sw t4, {depth}(a0)",
        "bnez t3, 32b",
        "31: srliw t3, t0, 16",
        "33:",
        head_and_ticks!("t2"),
        varint!("t3"),
        next!(8),

        // A site with a number.
        "40: addi t2, t2, {interrupt} - {site_number}",
        "bnez t2, 99f",
        number!(),
        "subw t0, t0, t6",
        "srliw t2, t0, 12",
        "andi t4, t2, 3",
        "srli t0, t0, 6",
        "andi t0, t0, 60",
        "or t0, t0, t4",
        "andi t2, t2, -4",
        "addi t2, t2, {site}",
        all_but_last!("t2"),
        head_and_ticks!("t2"),
        "sb t0, 1(a1)",
        "addi a1, a1, 1",
        "j 53f",

        // An id, which goes to t3. t0 becomes the head, and t2 points at the latest id of its kind.
        "50:",
        number!(),
        "srli t2, t0, 11",
        "andi t2, t2, 8",
        "add t2, t2, a0",
        "srliw t0, t0, 8",
        "51: bgeu t0, s0, 56f",
        "52:",
        head_and_ticks!("t0"),
        "ld t0, 0(t2)",
        "sd t3, 0(t2)",
        "sub t3, t3, t0",
        "srai t0, t3, 63",
        "slli t3, t3, 1",
        "xor t3, t3, t0",
        "53:",
        varint!("t3"),
        "addi a4, a4, 1",
        next!(16),
        // A head of two bytes. A longer one and a wide id are left to the general code.
        "56: srli t4, t0, 14",
        "bnez t4, 99f",
        "ori t4, t0, 128",
        "sb t4, 1(a1)",
        "addi a1, a1, 1",
        "srli t0, t0, 7",
        "j 52b",
        // A switch or a poll. A switch with a detail is left too.
        "55: bltz t0, 99f",
        number!(),
        "mv t2, a0",
        "srliw t0, t0, 8",
        "addi t4, t0, -{switch}",
        "bnez t4, 57f",
        "sd t3, {task}(a0)",
        "sw zero, {idle}(a0)",
        "j 52b",
        "57: andi t4, t4, 127",
        "beqz t4, 99f",
        "srli t4, t0, 7",
        "addi t4, t4, 1",
        "sw t4, {depth}(a0)",
        "j 51b",

        "99: addi a1, a1, 1",
        "sd a1, {output}(a0)",
        "sd a2, {slot}(a0)",
        "sw a3, {previous}(a0)",
        "sw a4, {continuations}(a0)",
        "ld s0, 0(sp)", "ld s1, 8(sp)", "ld s2, 16(sp)", "ld s3, 24(sp)",
        "addi sp, sp, 32",
        "ret",

        output = const offset_of!(Burst, output),
        slot = const offset_of!(Burst, slot),
        previous = const offset_of!(Burst, previous),
        continuations = const offset_of!(Burst, continuations),
        output_limit = const offset_of!(Burst, output_limit),
        lap = const offset_of!(Burst, lap),
        first_site = const offset_of!(Burst, first_site),
        task = const offset_of!(Burst, task),
        depth = const offset_of!(Burst, depth),
        idle = const offset_of!(Burst, idle),
        more = const form::MORE,
        id = const form::ID,
        runs = const form::RUNS,
        bare = const form::BARE,
        interrupt = const form::INTERRUPT,
        site_number = const form::SITE_NUMBER,
        site = const class::SITE,
        handler = const class::HANDLER,
        instant = const edge::INSTANT,
        exit = const system_head(code::EXIT, 0),
        idle_begin = const system_head(code::IDLE_BEGIN, 0),
        idle_end = const system_head(code::IDLE_END, 0),
        switch = const system_head(code::TASK_SWITCH, 0),
    )
}
