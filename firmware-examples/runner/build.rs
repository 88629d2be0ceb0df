//! defmt and embedded-test each have a linker script of their own.

fn main() {
    // The macro of embedded-test asks for it.
    println!("cargo::rustc-check-cfg=cfg(rust_analyzer)");
    println!("cargo::rustc-link-arg=-Tdefmt.x");
    println!("cargo::rustc-link-arg-bin=tests=-Tembedded-test.x");
}
