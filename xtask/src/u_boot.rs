//! Builds U-Boot with the C library, and boots it between OpenSBI and Linux.

use crate::examples::Example;
use crate::setup::{self, u_boot};
use crate::{c, linux, paths, process};
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// U-Boot has soft floats, moves itself, and records before it has a `.bss`.
const TARGET: &str = "riscv64imac-unknown-none-elf";
const LIBRARY: [(&str, &str); 4] =
    [("CLOCK", "time"), ("BYTES", "16384"), ("MEMORY", "handed_over"), ("PIC", "1")];

pub(crate) fn build(destination: &Path) -> Result<PathBuf> {
    let _lock = setup::lock("u-boot")?;
    let (tree, sources) = (u_boot::tree()?, paths::firmware().join("riscv64-u-boot"));
    for file in ["trace.c", "slow_sensor.c"] {
        fs::copy(sources.join(file), tree.join(u_boot::BOARD).join(file))?;
    }
    c::build_library(TARGET, &LIBRARY, &tree.join("libtracecore_c.a"))?;
    process::output(u_boot::make(&tree)?.arg("u-boot"))?;
    destination.parent().map(fs::create_dir_all).transpose()?;
    fs::copy(tree.join("u-boot"), destination)?;
    let mut compile = Command::new("riscv64-linux-gnu-gcc");
    process::output(
        compile
            .arg("-static")
            .arg(sources.join("init.c"))
            .arg("-o")
            .arg(destination.with_file_name("init")),
    )?;
    Ok(destination.into())
}

pub(crate) fn emulator(example: &Example, elf: &Path) -> Result<Command> {
    let [in_u_boot, in_linux] = example.delays_ms;
    let mut qemu = example.board.emulator(elf)?;
    qemu.args([
        "-device",
        &format!("loader,addr=0x84000000,force-raw=on,file={}", setup::linux_image()?.display()),
    ]);
    qemu.args(["-device", &format!("loader,addr=0x83200000,data={in_u_boot},data-len=4")]);
    qemu.args(["-no-reboot", "-append"]);
    qemu.arg(format!(
        "console=ttyS0 initcall_debug ignore_loglevel panic=-1 sensor_delay_ms={in_linux}"
    ));
    qemu.arg("-initrd").arg(linux::initrd(&[&elf.with_file_name("init")])?);
    Ok(qemu)
}
