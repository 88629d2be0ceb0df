//! Reads an RTT buffer, as a debug probe would.

#[repr(C)]
struct ControlBlock {
    id: [u8; 16],
    channel_counts: [u32; 2],
    up: [Channel; 0],
}

#[repr(C)]
struct Channel {
    name: *const u8,
    buffer: *const u8,
    size: u32,
    written: u32,
    read: u32,
    flags: u32,
}

unsafe extern "C" {
    static mut _SEGGER_RTT: ControlBlock;
}

/// The bytes in up channel `number`, which has not wrapped.
///
/// # Safety
///
/// The channel is set up, and nothing writes to it from now on.
pub unsafe fn written(number: usize) -> &'static [u8] {
    // SAFETY: RTT fixes this layout, and the caller vouches for the channel.
    unsafe {
        let channel = (&raw const _SEGGER_RTT.up).cast::<Channel>().add(number).read_volatile();
        core::slice::from_raw_parts(channel.buffer, channel.written as usize)
    }
}
