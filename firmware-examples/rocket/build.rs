//! Links a program for supervisor mode at the address that OpenSBI jumps to.

fn main() {
    if cfg!(feature = "supervisor") {
        println!("cargo::rustc-link-arg-bins=--defsym=LOAD_ADDRESS=0x80200000");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
