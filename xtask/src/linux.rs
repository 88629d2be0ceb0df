//! Boots riscv64 Linux with one program as `init`, and `tracehost` beside it.

use crate::board::Board;
use crate::examples::{MESSAGES, build_and_copy};
use crate::setup;
use anyhow::Result;
use std::fs::{self, File};
use std::io::Cursor;
use std::path::Path;
use std::process::Command;

pub(crate) fn emulator(init: &Path) -> Result<Command> {
    let board = Board::RISCV64_LINUX;
    let mut cargo = setup::cross_cargo("build", board.target)?;
    cargo
        .args([MESSAGES, "--package", "tracehost", "--no-default-features"])
        .env("CARGO_PROFILE_DEV_STRIP", "true");
    let tracehost = build_and_copy(
        cargo.env("CARGO_TARGET_DIR", crate::paths::target().join("linux")),
        &init.with_file_name("tracehost"),
    )?;

    let archive = init.with_file_name("initrd.cpio");
    let entry = |name, path| {
        anyhow::Ok((cpio::NewcBuilder::new(name).mode(0o100_755), Cursor::new(fs::read(path)?)))
    };
    cpio::write_cpio(
        [entry("init", init)?, entry("tracehost", &tracehost)?].into_iter(),
        File::create(&archive)?,
    )?;

    let mut qemu = board.emulator(&setup::linux_image()?)?;
    qemu.args(["-no-reboot", "-append", "console=ttyS0 quiet panic=-1", "-initrd"]).arg(archive);
    Ok(qemu)
}
