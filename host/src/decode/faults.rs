//! What a fault or a panic was, and where in the source.

use super::Elf;
use super::meaning::cut_text;
use crate::trace::event::Fault;
use addr2line::gimli;
use object::{Object, ObjectSection};
use tracecore::wire::FaultRecord;

/// The bits of a Cortex-M's CFSR.
const CORTEX_M_CAUSES: [(u32, &str); 17] = [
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
    (16, "undefined instruction"),
    (17, "invalid state"),
    (18, "invalid exception return"),
    (19, "no coprocessor"),
    (20, "stack overflow"),
    (24, "unaligned access"),
    (25, "division by zero"),
];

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

pub(super) fn fault(payload: &[u8], elf: Option<&Elf>) -> Option<Fault> {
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
        FaultRecord::RISCV if cause >> 63 == 1 => format!("interrupt {}", cause << 1 >> 1),
        FaultRecord::RISCV => RISCV_CAUSES
            .get(cause as usize)
            .map_or(format!("exception {cause}"), |&name| name.into()),
        _ => format!("fault {cause}"),
    };
    let mut fault = Fault { cause, pc: Some(pc), address, ..Fault::default() };
    elf.and_then(|elf| locate(&mut fault, &elf.contents, pc, anchor));
    Some(fault)
}

pub(super) fn panic(payload: &[u8]) -> Option<Fault> {
    let (line, text) = payload.split_first_chunk()?;
    let text = cut_text(text);
    let (file, message) = text.split_once('\n')?;
    Some(Fault {
        cause: format!("panic: {message}"),
        file: Some(file.into()),
        line: Some(u32::from_le_bytes(*line)),
        ..Fault::default()
    })
}

/// `anchor` is where the table of sites was at run time.
fn locate(fault: &mut Fault, elf: &[u8], pc: u64, anchor: u64) -> Option<()> {
    let file = object::File::parse(elf).ok()?;
    // A program is moved by whole pages. Any other difference means other code with the same tracepoints.
    let moved = file
        .section_by_name("tracecore_sites")
        .map_or(0, |sites| anchor.wrapping_sub(sites.address()));
    let pc = Some(pc.wrapping_sub(moved)).filter(|_| moved % 4096 == 0)?;

    let symbols = file.symbol_map();
    fault.function = symbols
        .containing(pc | 1)
        .or(symbols.containing(pc))
        .map(|symbol| addr2line::demangle_auto(symbol.name().into(), None).into());
    let section = |id: gimli::SectionId| {
        let bytes = file
            .section_by_name(id.name())
            .and_then(|section| section.data().ok())
            .unwrap_or_default();
        Ok::<_, gimli::Error>(gimli::EndianSlice::new(bytes, gimli::LittleEndian))
    };
    let debug = addr2line::Context::from_dwarf(gimli::Dwarf::load(section).ok()?).ok()?;
    let mut frames = debug.find_frames(pc).skip_all_loads().ok()?;
    // The innermost is often an inlined function of the standard library, which tells nobody much.
    while let Some(frame) = frames.next().ok()? {
        let (file, line) =
            frame.location.map_or((None, None), |location| (location.file, location.line));
        fault.function = frame
            .function
            .and_then(|function| Some(function.demangle().ok()?.into()))
            .or(fault.function.take());
        (fault.file, fault.line) = (file.map(|file| super::logs::short(file.as_ref())), line);
        if !file.is_some_and(|file| file.contains("/library/core/")) {
            break;
        }
    }
    Some(())
}
