//! OpenSBI starts its payload at this address.

fn main() {
    println!("cargo::rustc-link-arg=--defsym=LOAD_ADDRESS=0x80200000");
}
