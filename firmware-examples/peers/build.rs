//! Compiles the peers that are written in C. `cargo xtask bench` fetches them and says where they
//! are. Without that, the package can be checked but those programs do not link.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=c");
    println!("cargo::rustc-link-arg-bin=defmt=-Tdefmt.x");
    if let Some(generated) = folder("PEERS_BARECTF") {
        compiler()
            .include(generated)
            .file("c/barectf-platform.c")
            .flag("-Wno-unused-function")
            .compile("barectf");
    }
    if let Some(library) = folder("PEERS_SYSTEMVIEW") {
        let segger = library.join("SEGGER");
        let mut build = compiler();
        build.includes([&segger, &library.join("Config")]).file("c/systemview.c");
        if cfg!(feature = "mps2") {
            build.file(segger.join("SEGGER_RTT_ASM_ARMv7M.S"));
        }
        build.compile("systemview");
    }
}

fn folder(variable: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={variable}");
    let folder = PathBuf::from(env::var_os(variable)?);
    println!("cargo::rerun-if-changed={}", folder.display());
    Some(folder)
}

/// It optimises as the profile says: for speed, or for size.
fn compiler() -> cc::Build {
    let mut build = cc::Build::new();
    build.include("c").define("NDEBUG", None).flag("-fomit-frame-pointer");
    if cfg!(feature = "rocket") {
        build.compiler("riscv64-unknown-elf-gcc").flag("--specs=picolibc.specs");
        build.flag("-mabi=lp64d").flag("-mcmodel=medany").flag("-mtune=rocket");
    } else {
        build.flag("-mcpu=cortex-m4");
    }
    build
}
