//! defmt keeps its strings by a linker script of its own.

fn main() {
    println!("cargo::rustc-link-arg=-Tdefmt.x");
}
