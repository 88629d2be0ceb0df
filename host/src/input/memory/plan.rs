//! What to look for in a target's RAM, and where.

use super::Memory;
use crate::error::Result;
use crate::input::launch::Following;
use crate::input::{Target, Uri};
use crate::trace::awaits::Inspector;
use crate::trace::bytes::little_endian;
use crate::trace::code::Code;
use memchr::memmem;
use std::ops::Range;
use std::sync::Arc;

const RTT_SIGNATURE: &[u8] = b"SEGGER RTT\0";
const PIECE: u64 = 1 << 14;
const OVERLAP: u64 = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Via {
    Rtt,
    Ring,
}

pub(in crate::input) struct Plan {
    pub(super) via: Option<Via>,
    pub(in crate::input) ram: Vec<Range<u64>>,
    /// The small ranges in which the ELF's symbols place rings and RTT blocks. Most searches read only these.
    named: Vec<Range<u64>>,
    /// Where an ELF has the RTT control block.
    pub(super) rtt_symbols: Vec<u64>,
    pub(super) inspector: Option<Arc<dyn Inspector>>,
    pub(in crate::input) reset: bool,
    /// `Some` if the firmware has just been flashed, and is followed until it stops.
    pub(super) following: Option<Following>,
    pub(super) has_recorder: bool,
    /// `Some` until `locate` has found where a position-independent program was loaded. Until then, the addresses in
    /// this plan are link-time addresses, and must not be used.
    movable_code: Option<Arc<Code>>,
}

impl Plan {
    pub(in crate::input) fn new(uri: &Uri, target: &Target) -> Result<Self> {
        let via = uri.parameter("via", "rtt or via=ring", |text| match text {
            "rtt" => Some(Via::Rtt),
            "ring" => Some(Via::Ring),
            _ => None,
        })?;
        let address =
            |text: &str| u64::from_str_radix(&text.strip_prefix("0x")?.replace('_', ""), 16).ok();
        let range = |text: &str| {
            text.split_once("..").and_then(|(start, end)| Some(address(start)?..address(end)?))
        };
        let given = uri.parameter("ram", "0x20000000..0x20010000", |text| {
            // Leave room above the range, so that adding an offset to an address in it cannot overflow.
            range(text).filter(|range| !range.is_empty() && range.end <= u64::MAX - (1 << 32))
        })?;
        let blocks = target.rtt_blocks.iter().map(|&block| block..block.saturating_add(OVERLAP));
        let named = match (&given, &target.rings[..]) {
            (Some(_), _) | (_, []) => Vec::new(),
            (None, rings) => rings.iter().cloned().chain(blocks).collect(),
        };
        let is_given = given.is_some();
        Ok(Self {
            via,
            ram: given.map_or(target.ram.clone(), |range| vec![range]),
            named,
            rtt_symbols: target.rtt_blocks.clone(),
            inspector: target.inspector.clone(),
            reset: target.reset,
            following: target.launch.as_ref().map(|launch| launch.flags.following.clone()),
            has_recorder: target.launch.as_ref().is_none_or(|launch| launch.has_recorder),
            movable_code: target.movable_code.clone().filter(|_| !is_given && uri.driver == "gdb"),
        })
    }

    #[cfg(feature = "probe")]
    pub(in crate::input) fn fall_back_to(&mut self, ram: impl Iterator<Item = Range<u64>>) {
        if self.ram.is_empty() {
            self.ram = ram.collect();
        }
    }

    /// Adds a position-independent program's load offset to every address. Returns false if that offset is not known
    /// yet, because the program counter is not at a place that can be recognised in the program's code.
    pub(super) fn locate(&mut self, memory: &mut impl Memory) -> bool {
        let Some(code) = &self.movable_code else { return true };
        let mut find = || {
            let pc = little_endian(memory.registers()?.get(code.pc_in_registers.clone())?);
            let mut bytes = [0; 32];
            memory.read(pc, &mut bytes).ok()?;
            code.offset_of(pc, &bytes)
        };
        let Some(offset) = find() else { return false };
        for range in self.ram.iter_mut().chain(&mut self.named) {
            *range = range.start.wrapping_add(offset)..range.end.wrapping_add(offset);
        }
        self.rtt_symbols.iter_mut().for_each(|block| *block = block.wrapping_add(offset));
        self.inspector.take_if(|_| offset != 0);
        self.movable_code = None;
        true
    }

    /// Returns the addresses of two kinds of signature: those of RTT control blocks, and those of rings.
    ///
    /// It searches all of RAM if `everywhere` is set or there are no symbols, and otherwise only where the symbols
    /// point. A bank of RAM may be powered off, so failed reads are an error only if no read succeeds.
    pub(super) fn search(
        &self,
        memory: &mut impl Memory,
        everywhere: bool,
    ) -> Result<[Vec<u64>; 2]> {
        let (mut found, mut failure, mut has_read) = ([Vec::new(), Vec::new()], None, false);
        let ranges = if everywhere || self.named.is_empty() { &self.ram } else { &self.named };
        for (start, end) in ranges
            .iter()
            .flat_map(|range| range.clone().step_by(PIECE as usize).map(|start| (start, range.end)))
        {
            let mut bytes = vec![0; (end - start).min(PIECE + OVERLAP) as usize];
            match memory.read(start, &mut bytes) {
                Ok(()) => has_read = true,
                Err(error) => failure = Some(error),
            }
            for (found, signature) in
                found.iter_mut().zip([RTT_SIGNATURE, &tracecore_wire::ring::SIGNATURE])
            {
                let offsets = memmem::find_iter(&bytes, signature)
                    .map(|offset| offset as u64)
                    .filter(|&offset| offset < PIECE);
                found.extend(
                    offsets.map(|offset| start + offset).filter(|address| address % 4 == 0),
                );
            }
        }
        // The ranges of several ELFs may overlap.
        for found in &mut found {
            found.sort_unstable();
            found.dedup();
        }
        failure.filter(|_| !has_read).map_or(Ok(found), Err)
    }
}
