//! Runs firmware that resets itself and expects its RAM to be as it left it.

use crate::board::{self, Board};
use crate::examples::Example;
use anyhow::Result;
use object::elf::{FileHeader32, FileHeader64};
use object::read::elf::FileHeader;
use object::{Endianness, Object, pod};
use std::fs;
use std::path::Path;

/// Leaves the serial port's bytes in `capture`, and beside it `ram.bin` as it was at the reset.
pub(crate) fn run(example: &Example, elf: &Path, capture: &Path) -> Result<()> {
    let (loadable, ram) = (elf.with_file_name("loadable.elf"), elf.with_file_name("ram.bin"));
    fs::write(&loadable, without_zero_fill(fs::read(elf)?)?)?;
    fs::write(&ram, [])?;

    // The runs are repeatable, so the first can end at the reset and the second go through it.
    let mut qemu = example.emulator(&loadable)?;
    let backend =
        format!("memory-backend-file,id=ram,size=16M,share=on,mem-path={}", ram.display());
    qemu.args(["-no-reboot", "-M", "memory-backend=ram", "-object", &backend]);
    if example.board != Board::MPS2 {
        qemu.args(["-m", "16M"]);
    }
    board::capture(qemu, capture)?;
    board::capture(example.emulator(&loadable)?, capture)?;
    Ok(fs::remove_file(loadable)?)
}

/// At each reset QEMU clears what an ELF's segments leave unfilled, as no hardware does.
fn without_zero_fill(mut elf: Vec<u8>) -> Result<Vec<u8>> {
    if object::File::parse(&*elf)?.is_64() {
        shrink_segments::<FileHeader64<_>>(&mut elf, |segment| segment.p_memsz = segment.p_filesz)?;
    } else {
        shrink_segments::<FileHeader32<_>>(&mut elf, |segment| segment.p_memsz = segment.p_filesz)?;
    }
    Ok(elf)
}

fn shrink_segments<Header: FileHeader<Endian = Endianness>>(
    elf: &mut [u8],
    shrink: fn(&mut Header::ProgramHeader),
) -> Result<()> {
    let header = *Header::parse(&*elf)?;
    let (offset, count) =
        (header.e_phoff(header.endian()?).into() as usize, header.e_phnum(header.endian()?));
    let (segments, _) = pod::slice_from_bytes_mut(&mut elf[offset..], count.into())
        .map_err(|()| anyhow::anyhow!("the ELF is cut short"))?;
    segments.iter_mut().for_each(shrink);
    Ok(())
}
