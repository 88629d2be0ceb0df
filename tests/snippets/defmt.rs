//! thumbv7em-none-eabi
#![no_std]

// Apart, since a program has only one RTT control block.
pub fn beside_defmt() {
    // docs/capture.md: set_defmt_channel
}
