//! Tells Cortex-M from other 32-bit Arm, which stable Rust has no `cfg` for.

fn main() {
    let target = std::env::var("TARGET").unwrap_or_default();
    if ["thumbv6m", "thumbv7m", "thumbv7em", "thumbv8m"].iter().any(|m| target.starts_with(m)) {
        println!("cargo::rustc-cfg=cortex_m");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
