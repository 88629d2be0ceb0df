//! Finds where a position-independent program has been loaded, by matching bytes of its memory against its code.

const PAGE: u64 = 4096;

pub(crate) struct Code {
    /// Each section, with the address that it was linked for.
    pub(crate) sections: Vec<(u64, Vec<u8>)>,
    /// Where the program counter is in the bytes of all registers, as a gdb stub sends them.
    pub(crate) pc_in_registers: std::ops::Range<usize>,
}

impl Code {
    /// Returns the load offset: the run-time address minus the address in the ELF.
    ///
    /// `bytes` were read from the running program at `address`. A loader moves a program by whole pages, so only
    /// places with the same offset in a page are compared. Returns `None` unless exactly one place matches.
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
