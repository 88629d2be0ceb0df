//! Links each stage for its own address. OpenSBI jumps to the first.

fn main() {
    println!("cargo::rustc-link-arg-bin=loader=--defsym=LOAD_ADDRESS=0x80200000");
    println!("cargo::rustc-link-arg-bin=kernel=--defsym=LOAD_ADDRESS=0x80400000");
}
