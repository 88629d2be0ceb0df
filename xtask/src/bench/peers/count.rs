//! Counts the events in each peer's trace, to prove that it recorded them all.

use super::sources;
use crate::process;
use crate::setup::{self, Tool};
use anyhow::{Context, Result, bail};
use object::{Object, ObjectSymbol};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Takes a trace and the program that wrote it.
pub(super) type Count = fn(&[u8], &Path) -> Result<usize>;

/// The slots that hold a time.
pub(super) fn floor(trace: &[u8], _: &Path) -> Result<usize> {
    Ok(trace.as_chunks::<8>().0.iter().filter(|slot| slot[..4] != [0; 4]).count())
}

/// A packet is an id, a payload and a time. From id 24 on, the payload starts with its length.
pub(super) fn systemview(trace: &[u8], _: &Path) -> Result<usize> {
    const INTERRUPT_ENTER: usize = 2;
    const INTERRUPT_EXIT: usize = 3;
    const TASK_START: usize = 4;
    const TASK_READY: usize = 6;
    const TASK_BLOCKS: usize = 7;
    const IDLE: usize = 17;
    const TRACE_START: usize = 10;
    const SYSTEM_TIME: usize = 12;
    const FIRST_USER_ID: usize = 32;
    let mut rest = trace.strip_prefix(&[0; 10]).context("the trace has no sync bytes")?;
    let mut events = 0;
    while !rest.is_empty() {
        let id = varint(&mut rest)?;
        match id {
            TRACE_START | INTERRUPT_EXIT | IDLE => {}
            SYSTEM_TIME | INTERRUPT_ENTER | TASK_START | TASK_READY => _ = varint(&mut rest)?,
            TASK_BLOCKS => _ = (varint(&mut rest)?, varint(&mut rest)?),
            24.. => {
                let length = varint(&mut rest)?;
                take(&mut rest, length)?;
            }
            _ => bail!("SystemView sent packet {id}, where 1 is an overflow"),
        }
        varint(&mut rest)?;
        events += usize::from(id >= FIRST_USER_ID || matches!(id, ..TRACE_START | IDLE));
    }
    Ok(events)
}

/// babeltrace2 prints a line for each event.
pub(super) fn barectf(trace: &[u8], _: &Path) -> Result<usize> {
    setup::require(&[Tool::BABELTRACE])?;
    let folder = tempfile::tempdir()?;
    fs::copy(sources::barectf_output().join("metadata"), folder.path().join("metadata"))?;
    fs::write(folder.path().join("stream"), trace)?;
    Ok(process::output(Command::new("babeltrace2").arg(folder.path()))?.lines().count())
}

/// A frame is an id, a time and perhaps a value. The id is the address of a symbol that says which.
pub(super) fn defmt(mut trace: &[u8], elf: &Path) -> Result<usize> {
    let contents = fs::read(elf)?;
    let lengths: BTreeMap<_, _> = object::File::parse(&*contents)?
        .symbols()
        .filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?)))
        .filter(|(_, name)| name.contains("\"defmt_info\""))
        .map(|(id, name)| (id, if name.contains("{=u32}") { 8 } else { 4 }))
        .collect();
    let mut events = 0;
    while !trace.is_empty() {
        let id = u16::from_le_bytes(take(&mut trace, 2)?.try_into()?);
        take(&mut trace, *lengths.get(&id.into()).context("a frame has an unknown id")?)?;
        events += 1;
    }
    Ok(events)
}

fn varint(rest: &mut &[u8]) -> Result<usize> {
    let length = rest.iter().take_while(|&&byte| byte >= 0x80).count() + 1;
    Ok(take(rest, length)?.iter().rfold(0, |high, byte| high << 7 | usize::from(byte & 0x7F)))
}

fn take<'a>(rest: &mut &'a [u8], length: usize) -> Result<&'a [u8]> {
    rest.split_off(..length).context("the trace ends inside an event")
}
