//! Tells the kinds of Cortex-M from other 32-bit Arm, which stable Rust has no `cfg` for.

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
    println!("cargo::rerun-if-changed=build.rs");
}
