//! Names the linker script, which finds `memory.x` in the project that these programs vary.

fn main() {
    println!("cargo::rustc-link-search={}/../nrf52840", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=../nrf52840/memory.x");
    println!("cargo::rustc-link-arg=-Tlink.x");
}
