//! Turns the recorder's one object file into the archive that a C program links.
//!
//! Every symbol but `tracecore_*` is made local. Otherwise Rust's `memcpy` and floating-point routines would replace
//! the program's own.

use anyhow::Result;
use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember};
use object::build::elf::{Builder, SectionData};
use object::elf;
use std::io::Cursor;

/// Returns the bytes of an archive that holds `object`.
///
/// With `lacks_bss`, zeroed statics move from `.bss` to `.data`, for a boot loader that records before it has
/// cleared its `.bss`. The section named `retained` loses its contents (it becomes `NOBITS`), so that loading the
/// program does not overwrite the rings that the previous boot left there.
pub fn of(object: &[u8], lacks_bss: bool, retained: &str) -> Result<Vec<u8>> {
    let mut builder = Builder::read(object)?;
    for symbol in &mut builder.symbols {
        let is_defined = symbol.section.is_some() || symbol.st_shndx != elf::SHN_UNDEF;
        if is_defined && !symbol.name.starts_with(b"tracecore_") {
            symbol.set_st_info(elf::STB_LOCAL, symbol.st_type());
        }
    }
    for section in &mut builder.sections {
        if let (true, &SectionData::UninitializedData(bytes)) = (lacks_bss, &section.data) {
            section.name = [b".data", section.name.as_slice()].concat().into();
            section.sh_type = elf::SHT_PROGBITS;
            section.data = SectionData::Data(vec![0; bytes as usize].into());
        }
        if let (true, SectionData::Data(bytes)) =
            (section.name.as_slice() == retained.as_bytes(), &section.data)
        {
            section.sh_type = elf::SHT_NOBITS;
            section.data = SectionData::UninitializedData(bytes.len() as u64);
        }
        // Drop LLVM's own sections. Some refer to symbols by index, which making symbols local changes, and no C
        // linker needs the rest.
        section.delete |= section.name.starts_with(b".llvm");
        // Drop the debug information. It would describe Rust's runtime, most of which the program's linker discards.
        section.delete |= [&b".debug"[..], b".rel.debug", b".rela.debug"]
            .iter()
            .any(|own| section.name.starts_with(own));
    }
    let mut object = Vec::new();
    builder.write(&mut object)?;

    let member = NewArchiveMember::new(object, &DEFAULT_OBJECT_READER, "tracecore.o".into());
    let mut archive = Cursor::new(Vec::new());
    ar_archive_writer::write_archive_to_stream(
        &mut archive,
        &[member],
        ArchiveKind::Gnu,
        false,
        None,
    )?;
    Ok(archive.into_inner())
}
