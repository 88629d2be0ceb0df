//! Finds an RTT up channel (target to host) by its name, and reads it.
//!
//! probe-rs has an RTT reader, but it cannot be used through a gdb stub, and on 64-bit targets it writes the 32-bit
//! read offset with a 64-bit store.

use super::{Memory, Plan};
use crate::error::{Result, fail};
use crate::trace::bytes::little_endian;
use std::ffi::CStr;

const ID_BYTES: u64 = 16;
/// The possible sizes of a pointer and of an integer in a control block, in bytes. On 64-bit targets, SEGGER's
/// library uses `(8, 4)` and `rtt-target` uses `(8, 8)`.
const LAYOUTS: [(u64, u64); 3] = [(4, 4), (8, 4), (8, 8)];
const MAX_CHANNELS: u64 = 255;
const MAX_BUFFER: u64 = 1 << 26;
/// The bits of a channel's flags that say what the firmware does when the channel is full.
const MODE: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Channel {
    block: u64,
    index: u64,
    layout: (u64, u64),
    name: u64,
    buffer: u64,
    size: u64,
}

fn number(memory: &mut impl Memory, address: u64, bytes: u64) -> Result<u64> {
    let mut number = [0; 8];
    memory.read(address, &mut number[..bytes as usize]).map(|()| u64::from_le_bytes(number))
}

fn has_signature(memory: &mut impl Memory, block: u64) -> Result<bool> {
    Ok(number(memory, block, 4)? == u64::from(u32::from_le_bytes(*b"SEGG")))
}

fn count_of_channels(memory: &mut impl Memory, block: u64) -> Result<u64> {
    Ok(Some(number(memory, block + ID_BYTES, 4)?)
        .filter(|&count| count <= MAX_CHANNELS)
        .unwrap_or(0))
}

fn descriptor(block: u64, index: u64, (pointer_bytes, number_bytes): (u64, u64)) -> u64 {
    block + ID_BYTES + 2 * number_bytes + index * (2 * pointer_bytes + 4 * number_bytes)
}

impl Channel {
    /// Finds the channel called `wanted` in the control blocks at `blocks`.
    ///
    /// A bootloader may have left a block behind, so a block that the ELF does not name is skipped if the ELF names
    /// any. A block may also be half initialised, so a channel counts only if its buffer can be read.
    pub(super) fn find(
        memory: &mut impl Memory,
        blocks: &[u64],
        wanted: &CStr,
        plan: &Plan,
    ) -> Result<Option<Self>> {
        let is_named =
            |block: &u64| plan.rtt_symbols.is_empty() || plan.rtt_symbols.contains(block);
        let mut found: Vec<Self> = Vec::new();
        for block in blocks.iter().copied().filter(is_named) {
            let count = count_of_channels(memory, block)?;
            let mut layouts =
                LAYOUTS.into_iter().flat_map(|layout| (0..count).map(move |index| (layout, index)));
            found.extend(layouts.find_map(|(layout, index)| {
                let (channel, ..) = Self::at(memory, block, index, layout).ok()??;
                let is_ours = channel.is_named(memory, wanted);
                let mut ends = [channel.buffer, channel.buffer + channel.size - 1].into_iter();
                (is_ours && ends.all(|end| number(memory, end, 1).is_ok())).then_some(channel)
            }));
        }
        // Some chips have their RAM at two addresses.
        found.dedup_by_key(|channel| channel.buffer);
        if found.len() > 1 {
            let places: Vec<_> =
                found.iter().map(|channel| format!("{:#x}", channel.block)).collect();
            fail!(
                "there are RTT control blocks at {}. Pass --elf, or narrow the search with ram=",
                places.join(" and ")
            );
        }
        Ok(found.pop())
    }

    /// Each up channel of the block that an ELF names, with its number.
    pub(super) fn all(memory: &mut impl Memory, block: u64) -> Result<Vec<(u64, Self)>> {
        if !has_signature(memory, block)? {
            return Ok(Vec::new());
        }
        let count = count_of_channels(memory, block)?;
        let of_layout = |layout| {
            let at = |index| Some((index, Self::at(memory, block, index, layout).ok()??.0));
            Some((0..count).filter_map(at).collect::<Vec<_>>()).filter(|all| !all.is_empty())
        };
        Ok(LAYOUTS.into_iter().find_map(of_layout).unwrap_or_default())
    }

    pub(super) fn is_named(&self, memory: &mut impl Memory, wanted: &CStr) -> bool {
        let mut name = vec![0; wanted.count_bytes() + 1];
        self.name != 0
            && memory.read(self.name, &mut name).is_ok()
            && name == wanted.to_bytes_with_nul()
    }

    /// Sets what the firmware does when the channel is full, and returns the previous mode.
    pub(super) fn replace_mode(&self, memory: &mut impl Memory, mode: u32) -> Result<u32> {
        let address = self.descriptor() + 2 * self.layout.0 + 3 * self.layout.1;
        let flags = number(memory, address, 4)? as u32;
        memory.write(address, &(flags & !MODE | mode).to_le_bytes())?;
        Ok(flags & MODE)
    }

    fn descriptor(&self) -> u64 {
        descriptor(self.block, self.index, self.layout)
    }

    /// Reads a channel's descriptor, with its write and read offsets. `None` if its size or offsets are impossible.
    fn at(
        memory: &mut impl Memory,
        block: u64,
        index: u64,
        layout @ (pointer_bytes, number_bytes): (u64, u64),
    ) -> Result<Option<(Self, u64, u64)>> {
        let mut bytes = vec![0; (2 * pointer_bytes + 3 * number_bytes) as usize];
        memory.read(descriptor(block, index, layout), &mut bytes)?;
        let mut rest = &bytes[..];
        let [name, buffer, size, write, read] =
            [pointer_bytes, pointer_bytes, number_bytes, number_bytes, number_bytes]
                .map(|length| little_endian(rest.split_off(..length as usize).unwrap_or_default()));
        let is_sound = (2..=MAX_BUFFER).contains(&size)
            && write < size
            && read < size
            && buffer.checked_add(size).is_some();
        Ok(is_sound.then_some((Self { block, index, layout, name, buffer, size }, write, read)))
    }

    /// Returns false if the channel is no longer there.
    pub(super) fn read(&self, memory: &mut impl Memory, bytes: &mut Vec<u8>) -> Result<bool> {
        let has_signature = has_signature(memory, self.block)?;
        let state = Self::at(memory, self.block, self.index, self.layout)?;
        let Some((_, write, read)) = state.filter(|(channel, ..)| has_signature && channel == self)
        else {
            return Ok(false);
        };
        if write != read {
            for part in if read < write { [read..write, 0..0] } else { [read..self.size, 0..write] }
            {
                let start = bytes.len();
                bytes.resize(start + (part.end - part.start) as usize, 0);
                memory
                    .read(self.buffer + part.start, &mut bytes[start..])
                    .inspect_err(|_| bytes.truncate(start))?;
            }
            memory.write(
                self.descriptor() + 2 * (self.layout.0 + self.layout.1),
                &(write as u32).to_le_bytes(),
            )?;
        }
        Ok(true)
    }
}
