//! Sets the `cfg`s that the crate selects its code by, and on bare metal adds a linker script that checks where the
//! table of sites is placed.
//!
//! - `cortex_m`, `cortex_m_mainline`, `armv8m_mainline`, `armv6m` and `riscv`: the target's family.
//! - `masking`: compare-and-swap is done by masking interrupts, since the target has none or the feature asks for that.
//! - `inert`: nothing is recorded, since the feature `off` is set or the target does not use ELF.
//! - `class_off = "name"`: `TRACECORE_CLASSES_OFF` compiles that class of event out.

const CLASSES: [&str; 11] = [
    "scheduler",
    "interrupts",
    "queues",
    "locks",
    "spinlocks",
    "heap",
    "samples",
    "traps",
    "interrupts_off",
    "callers",
    "firmware",
];

fn main() {
    let target = std::env::var("TARGET").unwrap_or_default();
    let is_one_of = |families: &[&str]| families.iter().any(|family| target.starts_with(family));
    if is_one_of(&["thumbv6m", "thumbv7m", "thumbv7em", "thumbv8m"]) {
        println!("cargo::rustc-cfg=cortex_m");
    }
    if is_one_of(&["thumbv7m", "thumbv7em", "thumbv8m.main"]) {
        println!("cargo::rustc-cfg=cortex_m_mainline");
    }
    if is_one_of(&["thumbv8m.main"]) {
        println!("cargo::rustc-cfg=armv8m_mainline");
    }
    if is_one_of(&["thumbv6m"]) {
        println!("cargo::rustc-cfg=armv6m");
    }
    if is_one_of(&["riscv"]) {
        println!("cargo::rustc-cfg=riscv");
    }
    let atomic_widths = std::env::var("CARGO_CFG_TARGET_HAS_ATOMIC").unwrap_or_default();
    if std::env::var_os("CARGO_FEATURE_MASKING").is_some() || !atomic_widths.contains("32") {
        println!("cargo::rustc-cfg=masking");
    }
    // The table of sites needs ELF's sections. Elsewhere a traced library builds, and is inert.
    let is_elf = !["-apple-", "-windows", "-cygwin", "-uefi", "-aix", "wasm"]
        .iter()
        .any(|part| target.contains(part));
    let is_off = std::env::var_os("CARGO_FEATURE_OFF").is_some();
    if is_off || !is_elf {
        println!("cargo::rustc-cfg=inert");
    }
    let is_bare_metal = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "none");
    if is_bare_metal {
        let package = std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default();
        println!("cargo::rustc-link-search={package}/link");
    }
    if is_bare_metal && !is_off {
        // A dependency cannot pass `-T` to the program's link, but it can name a library. A linker that finds text
        // in a "library" reads it as a script, in addition to the program's own.
        println!("cargo::rustc-link-lib=dylib:+verbatim=tracecore-check.x");
    }
    println!("cargo::rustc-check-cfg=cfg(armv8m_mainline, inert, masking)");
    println!("cargo::rerun-if-changed=build.rs");
    compile_out_classes();
}

fn compile_out_classes() {
    let listed = std::env::var("TRACECORE_CLASSES_OFF").unwrap_or_default().to_lowercase();
    for name in listed.split([',', ' ']).filter(|name| !name.is_empty()) {
        if CLASSES.contains(&name) {
            println!("cargo::rustc-cfg=class_off={name:?}");
        } else {
            let known = CLASSES.join(", ");
            println!("cargo::error=TRACECORE_CLASSES_OFF has {name:?}. The classes are {known}");
        }
    }
    println!("cargo::rustc-check-cfg=cfg(class_off, values(any()))");
    println!("cargo::rerun-if-env-changed=TRACECORE_CLASSES_OFF");
}
