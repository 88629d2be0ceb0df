//! Links the program for the address that OpenSBI jumps to.

fn main() {
    println!("cargo::rustc-link-arg=--defsym=LOAD_ADDRESS=0x80200000");
}
