//! The least that a recorder can do: a clock read and two stores, with no check, commit or filter.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tracecore::clock::Clock;

const SLOTS: usize = 16 << 10;

/// One static, so that one address reaches both fields.
#[repr(C)]
struct Floor {
    count: AtomicUsize,
    slots: [[AtomicUsize; 2]; SLOTS],
}

#[used]
static RING: Floor = Floor {
    count: AtomicUsize::new(0),
    slots: [const { [const { AtomicUsize::new(0) }; 2] }; SLOTS],
};

impl peers::Peer for Floor {
    #[inline(always)]
    fn edge(id: u32) {
        Self::value(id);
    }

    #[inline(always)]
    fn value(value: u32) {
        let count = RING.count.load(Relaxed);
        let [time, word] = &RING.slots[count % SLOTS];
        time.store(mps2::CLOCK.read() as usize, Relaxed);
        word.store(value as usize, Relaxed);
        RING.count.store(count.wrapping_add(1), Relaxed);
    }

    fn finish(send: impl FnOnce(&[u8])) {
        let slots = &RING.slots[..RING.count.load(Relaxed)];
        // SAFETY: the slots have no padding, and nothing records while they are sent.
        send(unsafe { core::slice::from_raw_parts(slots.as_ptr().cast(), size_of_val(slots)) });
    }
}

peers::main!(Floor);
