//! Records nothing. Its size is taken from that of the others.
#![no_std]
#![no_main]

struct Empty;

impl peers::Peer for Empty {
    fn edge(_: u32) {}

    fn value(_: u32) {}

    fn finish(_: impl FnOnce(&[u8])) {}
}

peers::main!(Empty);
