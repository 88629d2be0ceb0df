//! Names the linker scripts.

fn main() {
    println!("cargo::rustc-link-arg=-Tlinkall.x");
    println!("cargo::rustc-link-arg=-Ttracecore-esp.x");
}
