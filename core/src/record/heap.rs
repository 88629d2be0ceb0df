//! Records heap allocations and frees. `docs/findings.md` says what the host makes of them.

use super::class::Class;
use super::context::record_message;
use core::alloc::{GlobalAlloc, Layout};
use tracecore_wire::message::{self, Block};

/// Records that `size` bytes at `address` were allocated. An address of 0 says that none could be.
///
/// `caller` is the address that the allocator returns to. With 0, the host names the innermost span.
#[inline]
pub fn allocated(address: usize, size: usize, caller: usize) {
    if Class::Heap.is_enabled() {
        let block = Block { address: address as u64, size: size as u64, caller: caller as u64 };
        record_message(message::ALLOCATE, &block);
    }
}

/// Records that the block at `address` is freed. Call it before the block is really freed, or another context could
/// record a new allocation at that address first.
#[inline]
pub fn freed(address: usize) {
    if Class::Heap.is_enabled() {
        record_message(message::FREE, &Block { address: address as u64, size: 0, caller: 0 });
    }
}

/// Records what the allocator `A` does.
///
/// ```
/// # use tracecore::clock::{Rate, Scripted};
/// # static CLOCK: Scripted = Scripted::new(Rate::hz(1));
/// # tracecore::recorder! { clock: &CLOCK, bytes: 512 }
/// #[global_allocator]
/// static HEAP: tracecore::heap::Traced<std::alloc::System> = tracecore::heap::Traced(std::alloc::System);
/// # fn main() {}
/// ```
#[derive(Debug, Default)]
pub struct Traced<A>(pub A);

// SAFETY: each call goes to `A` unchanged, and recording does not unwind.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Traced<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's.
        let block = unsafe { self.0.alloc(layout) };
        allocated(block.addr(), layout.size(), 0);
        block
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's.
        let block = unsafe { self.0.alloc_zeroed(layout) };
        allocated(block.addr(), layout.size(), 0);
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        freed(block.addr());
        // SAFETY: the caller's.
        unsafe { self.0.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        freed(old.addr());
        // SAFETY: the caller's.
        let new = unsafe { self.0.realloc(old, layout, size) };
        allocated(new.addr(), size, 0);
        // A failed `realloc` leaves the old block allocated, but its free has been recorded already.
        if new.is_null() {
            allocated(old.addr(), layout.size(), 0);
        }
        new
    }
}
