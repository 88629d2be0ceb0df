//! Boots riscv64 Linux with one program as `init`, and `tracehost` beside it.

use crate::board::Board;
use crate::examples::{MESSAGES, build_and_copy};
use crate::setup;
use anyhow::Result;
use std::fs::{self, File};
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) fn emulator(init: &Path) -> Result<Command> {
    let board = Board::RISCV64_LINUX;
    let mut cargo = setup::cross_cargo("build", board.target)?;
    cargo.args([MESSAGES, "--package", "tracehost", "--no-default-features"]).envs([
        ("CARGO_PROFILE_DEV_STRIP", "true"),
        ("CARGO_PROFILE_DEV_DEBUG", "false"),
        ("CARGO_PROFILE_DEV_OPT_LEVEL", "0"),
    ]);
    let tracehost = build_and_copy(
        cargo.env("CARGO_TARGET_DIR", crate::paths::target().join("linux")),
        &init.with_file_name("tracehost"),
    )?;

    let named_init = init.with_file_name("init");
    fs::copy(init, &named_init)?;
    let archive = initrd(&[&named_init, &tracehost])?;

    let mut qemu = board.emulator(&setup::linux_image()?)?;
    qemu.args(["-no-reboot", "-append", "console=ttyS0 quiet panic=-1", "-initrd"]).arg(archive);
    Ok(qemu)
}

/// An archive of these programs, beside the first.
pub(crate) fn initrd(programs: &[&Path]) -> Result<PathBuf> {
    let entry = |path: &&Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        anyhow::Ok((cpio::NewcBuilder::new(&name).mode(0o100_755), Cursor::new(fs::read(path)?)))
    };
    let (entries, archive) = (
        programs.iter().map(entry).collect::<Result<Vec<_>>>()?,
        programs[0].with_file_name("initrd.cpio"),
    );
    cpio::write_cpio(entries.into_iter(), File::create(&archive)?)?;
    Ok(archive)
}
