//! What a fault or a panic was, and where in the source.

use super::addresses::Addresses;
use super::places::Place;
use super::records::cut_text;
use crate::trace::event::Fault;
use tracecore_wire::message::{Fault as FaultRecord, Panic};

/// The causes of a fault on a Cortex-M, each with its bit in the CFSR register.
const CORTEX_M_CAUSES: [(u32, &str); 18] = [
    (0, "execution from forbidden memory"),
    (1, "forbidden data access"),
    (3, "forbidden access while unstacking"),
    (4, "forbidden access while stacking"),
    (5, "forbidden access while saving floats"),
    (8, "bus error on an instruction"),
    (9, "bus error on data"),
    (10, "imprecise bus error, from an earlier instruction"),
    (11, "bus error while unstacking"),
    (12, "bus error while stacking"),
    (13, "bus error while saving floats"),
    (16, "undefined instruction"),
    (17, "invalid state"),
    (18, "invalid exception return"),
    (19, "no coprocessor"),
    (20, "stack overflow"),
    (24, "unaligned access"),
    (25, "division by zero"),
];

/// The bits of `mcause` that hold the code. A core with a CLIC has other fields above them.
const RISCV_CODE: u64 = 0xFFF;

/// RISC-V's exceptions, by `mcause`.
const RISCV_CAUSES: [&str; 16] = [
    "misaligned instruction",
    "instruction access fault",
    "illegal instruction",
    "breakpoint",
    "misaligned load",
    "load access fault",
    "misaligned store",
    "store access fault",
    "ecall from user mode",
    "ecall from supervisor mode",
    "exception 10",
    "ecall from machine mode",
    "instruction page fault",
    "load page fault",
    "exception 14",
    "store page fault",
];

pub(super) fn riscv_exception(cause: u64) -> String {
    let code = cause & RISCV_CODE;
    RISCV_CAUSES.get(code as usize).map_or_else(|| format!("exception {code}"), |&name| name.into())
}

pub(super) fn fault(payload: &[u8], addresses: &Addresses) -> Option<Fault> {
    let FaultRecord { architecture, cause, pc, address, anchor } =
        postcard::from_bytes(payload).ok()?;
    let cause = match architecture {
        FaultRecord::CORTEX_M => {
            let causes: Vec<_> = CORTEX_M_CAUSES
                .iter()
                .filter(|(bit, _)| cause >> bit & 1 == 1)
                .map(|(_, name)| *name)
                .collect();
            if causes.is_empty() { "HardFault".into() } else { causes.join(", ") }
        }
        FaultRecord::RISCV if cause >> 63 == 1 => format!("interrupt {}", cause & RISCV_CODE),
        FaultRecord::RISCV => riscv_exception(cause),
        _ => format!("fault {cause}"),
    };
    let Place { function, file, line } = addresses.place(pc, anchor);
    Some(Fault { cause, pc: Some(pc), address, function, file, line, ..Fault::default() })
}

pub(super) fn panic(payload: &[u8]) -> Option<Fault> {
    let (Panic { line }, text) = postcard::take_from_bytes(payload).ok()?;
    let text = cut_text(text);
    let (file, message) = text.split_once('\n')?;
    Some(Fault {
        cause: format!("panic: {message}"),
        file: Some(file.into()),
        line: Some(line),
        ..Fault::default()
    })
}
