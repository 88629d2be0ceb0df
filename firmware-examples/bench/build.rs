//! Compiles the subjects that are written in C.

fn main() {
    println!("cargo::rerun-if-changed=c");
    println!("cargo::rerun-if-changed=../../core/include");
    if cfg!(feature = "c") {
        let mut build = cc::Build::new();
        build.file("c/tracecore.c").include("../../core/include").opt_level(2).compile("subject");
    }
}
