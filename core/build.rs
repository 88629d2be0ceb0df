//! Sets the `cfg`s that stable Rust lacks: the kinds of Cortex-M, whether a swap masks, and
//! whether anything can be recorded.

fn main() {
    let target = std::env::var("TARGET").unwrap_or_default();
    let is_one_of = |families: &[&str]| families.iter().any(|family| target.starts_with(family));
    if is_one_of(&["thumbv6m", "thumbv7m", "thumbv7em", "thumbv8m"]) {
        println!("cargo::rustc-cfg=cortex_m");
    }
    if is_one_of(&["thumbv7m", "thumbv7em", "thumbv8m.main"]) {
        println!("cargo::rustc-cfg=cortex_m_mainline");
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
    println!("cargo::rustc-check-cfg=cfg(inert, masking)");
    println!("cargo::rerun-if-changed=build.rs");
}
