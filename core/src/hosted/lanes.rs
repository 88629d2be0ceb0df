//! Gives each thread of a hosted program a *lane*: a ring of its own, which it claims at its first event.
//!
//! When a thread ends, a later thread can reuse its lane. Lanes are never freed, so a reference to one is `'static`.
//!
//! Lane 0 is the drain thread's, and also takes the events of a thread that has no lane: one that
//! is in the middle of claiming one, or is running its last destructors.

use super::clock::Chosen;
use super::memory::Memory;
use crate::bind::recorder::Recorder;
use crate::clock::Clock;
use crate::record::context::name_task;
use crate::ring::Ring;
use core::cell::Cell;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};
use std::boxed::Box;
use std::io;
use std::sync::{Mutex, OnceLock, PoisonError};
use tracecore_wire::remains::RING_STRIDE;

/// The most lanes that there can be. Threads that find none left share lane 0.
const MAX_LANES: usize = 16_384;

#[repr(C)]
struct Lane {
    storage: crate::__storage!(1 << 22, 0, false),
    /// Whether a thread owns this lane. The owner clears it with Release as it ends, and the next owner sets it with
    /// Acquire, and so sees the ring as it was left.
    is_taken: AtomicBool,
}

const _: () = assert!(size_of::<Lane>() <= RING_STRIDE);

/// The lanes, by number. `add` stores a lane's pointer before it raises `COUNT`, both with Release, so a reader that
/// acquires `COUNT` finds that many lanes ready.
static LANES: [AtomicPtr<Lane>; MAX_LANES] =
    [const { AtomicPtr::new(core::ptr::null_mut()) }; MAX_LANES];
static COUNT: AtomicUsize = AtomicUsize::new(0);
/// Where this process's lanes get their memory. The lock is held while a lane is added. It is behind a pointer so
/// that a forked child can abandon it: a thread that the child does not have may hold the lock.
static MEMORY: AtomicPtr<Mutex<Memory>> = AtomicPtr::new(core::ptr::null_mut());
/// Set in a forked child, until its first event.
static IS_NEW_CHILD: AtomicBool = AtomicBool::new(false);
/// What a forked child calls at its first event, to start a trace of its own.
static BEGIN_IN_CHILD: OnceLock<fn()> = OnceLock::new();

std::thread_local! {
    // The lane that this thread records to. It has no destructor, so it can still be read while the thread ends.
    static OWN: Cell<Option<&'static Lane>> = const { Cell::new(None) };
    static LEASE: Lease = const { Lease(Cell::new(None)) };
}

/// A thread's ownership of a lane. Dropping it, as the thread ends, frees the lane and sends the thread's remaining
/// events to lane 0.
struct Lease(Cell<Option<&'static Lane>>);

impl Drop for Lease {
    fn drop(&mut self) {
        OWN.set(lane(0));
        if let Some(own) = self.0.get() {
            set_thread(own.storage.ring(), 0);
            crate::bind::recorder::mark_time_in::<Hosted>(own.storage.ring());
            own.is_taken.store(false, Release);
        }
    }
}

/// The recorder of `trace_to_file!`.
pub struct Hosted;

impl Recorder for Hosted {
    const HAS_STATIC_RINGS: bool = false;

    fn clock() -> impl Clock {
        Chosen
    }

    fn ring(index: usize) -> Option<Ring<'static>> {
        lane(index).map(|lane| lane.storage.ring())
    }

    fn ring_count() -> usize {
        COUNT.load(Acquire)
    }

    /// Always 0: a lane belongs to a thread and not to a CPU, so it does not matter where the thread runs.
    #[inline(always)]
    fn running_core() -> usize {
        0
    }

    #[inline(always)]
    fn ring_of(_: usize) -> Option<Ring<'static>> {
        OWN.get().or_else(claim).map(|lane| lane.storage.ring())
    }
}

fn lane(index: usize) -> Option<&'static Lane> {
    // SAFETY: a lane is never freed.
    unsafe { LANES.get(index)?.load(Acquire).as_ref() }
}

/// Makes lane 0 of this process.
pub(super) fn begin(memory: Memory, initialise: impl FnOnce(Ring)) -> io::Result<()> {
    MEMORY.store(Box::leak(Box::new(Mutex::new(memory))), Release);
    add(|_, ring| initialise(ring)).map(drop)
}

fn with_memory<T>(work: impl FnOnce(&Memory) -> T) -> Option<T> {
    // SAFETY: it is never freed.
    let memory = unsafe { MEMORY.load(Acquire).as_ref() }?;
    Some(work(&memory.lock().unwrap_or_else(PoisonError::into_inner)))
}

pub(super) fn remove_file() {
    with_memory(Memory::remove_file);
}

/// Adds a lane, already marked as taken. `initialise` gets the lane's number and must set up its ring. Returns
/// `None` if there are `MAX_LANES` already, or tracing has not begun in this process.
fn add(initialise: impl FnOnce(u32, Ring)) -> io::Result<Option<&'static Lane>> {
    let add = |memory: &Memory| {
        let index = COUNT.load(Relaxed);
        let Some(place) = LANES.get(index) else { return Ok(None) };
        let start = memory.ring(index)?.cast::<Lane>();
        // SAFETY: all zeros is a valid `Lane`, and the memory is long enough and never unmapped.
        let lane = unsafe { start.as_ref() };
        lane.is_taken.store(true, Relaxed);
        initialise(index as u32, lane.storage.ring());
        place.store(start.as_ptr(), Release);
        COUNT.store(index + 1, Release);
        Ok(Some(lane))
    };
    with_memory(add).unwrap_or(Ok(None))
}

pub(super) fn when_forked_child_records(begin: fn()) {
    BEGIN_IN_CHILD.get_or_init(|| begin);
}

/// Makes a forked child forget the lanes, which are shared with its parent and must not be written to. The child has
/// only one thread, so nothing races with this.
pub(super) fn forget_all() {
    let count = COUNT.swap(0, Relaxed);
    // One more than `count`: at the fork, another thread may have stored a lane in `add` and not yet counted it.
    LANES.iter().take(count + 1).for_each(|lane| lane.store(core::ptr::null_mut(), Relaxed));
    MEMORY.store(core::ptr::null_mut(), Relaxed);
    OWN.set(None);
    let _ = LEASE.try_with(|lease| lease.0.set(None));
    IS_NEW_CHILD.store(true, Relaxed);
}

/// Makes the calling thread record to lane 0.
pub(super) fn share_the_first() {
    OWN.set(lane(0));
}

/// Finds a lane for the calling thread at its first event: a free one, a new one, or failing those lane 0.
#[cold]
fn claim() -> Option<&'static Lane> {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    if IS_NEW_CHILD.swap(false, Relaxed) {
        BEGIN_IN_CHILD.get()?();
        return OWN.get();
    }
    let first = lane(0)?;
    // Claiming allocates, and a traced allocator records. Such events go to lane 0 and so do not come back here.
    OWN.set(Some(first));
    let is_free = |lane: &&Lane| {
        // Pass over a ring that the drain is behind with: if it filled, the new thread's name would be dropped.
        let ring = lane.storage.ring();
        ring.backlog() < ring.pages() / 4 && !lane.is_taken.swap(true, Acquire)
    };
    let fresh = || add(|number, ring| ring.initialise_like(first.storage.ring(), number)).ok()?;
    let _ = LEASE.try_with(|lease| {
        let Some(own) = (1..).map_while(lane).find(is_free).or_else(fresh) else { return };
        let thread = u64::from(THREADS.fetch_add(1, Relaxed)) + 1;
        set_thread(own.storage.ring(), thread);
        lease.0.set(Some(own));
        OWN.set(Some(own));
        let current = std::thread::current();
        name_task(
            thread,
            &current.name().map_or_else(|| std::format!("thread {thread}"), Into::into),
        );
    });
    OWN.get()
}

/// Tells the host that `ring` now holds the events of `thread`, or of no thread if that is 0. It does so in a
/// checkpoint, because a task switch would add an event that the program never recorded.
fn set_thread(ring: Ring, thread: u64) {
    ring.set_task(thread);
    ring.request_checkpoint();
}
