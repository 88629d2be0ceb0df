//! Turns the recorder's object into the archive.

use anyhow::Result;
use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember};
use object::build::elf::{Builder, SectionData};
use object::elf;
use std::io::Cursor;

/// With `lacks_bss`, it serves a loader that records before it has cleared its `.bss`.
/// Nothing is loaded into the section `retained`.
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
        // LLVM's own, which go by the order of the symbols, or which no C linker needs.
        section.delete |= section.name.starts_with(b".llvm");
        // It would describe Rust's runtime, most of which the program's linker drops.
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
