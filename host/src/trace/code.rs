//! The code of a position-independent program, by which to find where it has been loaded.

const PAGE: u64 = 4096;

pub(crate) struct Code {
    /// Each section, with the address that it was linked for.
    pub(crate) sections: Vec<(u64, Vec<u8>)>,
    /// Where the program counter is in the bytes of all registers, as a gdb stub sends them.
    pub(crate) pc_in_registers: std::ops::Range<usize>,
}

impl Code {
    /// By how much the program has moved, if `bytes` at `address` are in just one place of it. It moves by whole pages.
    pub(crate) fn offset_of(&self, address: u64, bytes: &[u8]) -> Option<u64> {
        let mut places = self.sections.iter().flat_map(|(start, code)| {
            let first = (address.wrapping_sub(*start) % PAGE) as usize;
            let offsets = (first..code.len()).step_by(PAGE as usize);
            // The bytes may run past the end of the section.
            let is_there = |&offset: &usize| {
                code[offset..].starts_with(bytes) || bytes.starts_with(&code[offset..])
            };
            offsets.filter(is_there).map(move |offset| start + offset as u64)
        });
        let linked_at = places.next().filter(|_| places.next().is_none())?;
        Some(address.wrapping_sub(linked_at))
    }
}
