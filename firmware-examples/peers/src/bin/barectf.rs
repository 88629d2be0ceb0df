//! barectf, with the settings in `barectf.yaml`.
#![no_std]
#![no_main]

unsafe extern "C" {
    safe fn platform_start();
    safe fn platform_begin();
    safe fn platform_end();
    safe fn platform_value(value: u32);
    safe fn platform_finish(length: &mut u32) -> *const u8;
}

struct Barectf;

impl peers::Peer for Barectf {
    fn start() {
        platform_start();
    }

    /// An id is always a byte, so one span takes as many bytes as each of 32 would.
    fn edge(id: u32) {
        if id.is_multiple_of(2) { platform_begin() } else { platform_end() }
    }

    fn value(value: u32) {
        platform_value(value);
    }

    fn finish(send: impl FnOnce(&[u8])) {
        let mut length = 0;
        let trace = platform_finish(&mut length);
        // SAFETY: these are the closed packets, which nothing writes to again.
        send(unsafe { core::slice::from_raw_parts(trace, length as usize) });
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    peers::run::<Barectf>()
}
