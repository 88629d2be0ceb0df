//! Finds RISC-V's `timebase-frequency` in a flattened device tree. It never panics, whatever the bytes.

const MAGIC: u32 = 0xD00D_FEED;
const BEGIN_NODE: u32 = 1;
const END_NODE: u32 = 2;
const PROPERTY: u32 = 3;
const NOTHING: u32 = 4;

fn word(tree: &[u8], offset: usize) -> Option<u32> {
    tree.get(offset..)?.first_chunk().copied().map(u32::from_be_bytes)
}

fn string(tree: &[u8], offset: usize) -> Option<&[u8]> {
    tree.get(offset..)?.split(|&byte| byte == 0).next()
}

/// The length of the tree that begins with `header`.
pub(super) fn length(header: &[u8]) -> Option<usize> {
    word(header, 4).filter(|_| word(header, 0) == Some(MAGIC)).map(|length| length as usize)
}

/// The `timebase-frequency` of `/cpus`, or else of the first CPU that has its own. `None` if it is missing, 0 or
/// malformed.
pub(super) fn timebase_frequency(tree: &[u8]) -> Option<u64> {
    length(tree)?;
    // The header has the offset of the structure block at byte 8, and that of the strings block at byte 12.
    let (mut offset, strings) = (word(tree, 8)? as usize, word(tree, 12)? as usize);
    let (mut depth, mut in_cpus) = (0u32, false);
    loop {
        let token = word(tree, offset)?;
        offset += 4;
        match token {
            BEGIN_NODE => {
                let name = string(tree, offset)?;
                depth += 1;
                in_cpus = if depth == 2 { name == b"cpus" } else { in_cpus };
                offset += (name.len() + 1).next_multiple_of(4);
            }
            END_NODE => depth = depth.checked_sub(1)?,
            PROPERTY => {
                let value = tree.get(offset + 8..)?.get(..word(tree, offset)? as usize)?;
                let name = string(tree.get(strings..)?, word(tree, offset + 4)? as usize)?;
                if in_cpus && name == b"timebase-frequency" {
                    let hz = value.iter().fold(0, |hz, &byte| hz << 8 | u64::from(byte));
                    return Some(hz).filter(|&hz| hz != 0 && matches!(value.len(), 4 | 8));
                }
                offset += 8 + value.len().next_multiple_of(4);
            }
            NOTHING => {}
            _ => return None,
        }
    }
}
