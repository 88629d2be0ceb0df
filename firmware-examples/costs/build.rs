//! Lets the linker find the `memory.x` of a real board.

fn main() {
    if cfg!(feature = "board") {
        println!("cargo::rustc-link-search={}/board", env!("CARGO_MANIFEST_DIR"));
    }
    println!("cargo::rerun-if-changed=board/memory.x");
}
