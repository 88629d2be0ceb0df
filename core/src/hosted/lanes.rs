//! A ring for each thread. A thread that ends leaves its ring to the next.
//!
//! Lane 0 is the drain thread's, and also takes the events of a thread that has no lane: one that
//! is in the middle of claiming one, or is running its last destructors.

use super::clock::Chosen;
use crate::bind::recorder::Recorder;
use crate::clock::Clock;
use crate::record::context::name_task;
use crate::ring::{Ring, Storage};
use core::cell::Cell;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};
use std::boxed::Box;
use std::sync::{Mutex, PoisonError};

/// More threads than this at once share lane 0.
const MAX_LANES: usize = 16_384;

struct Lane {
    /// Its thread clears it with Release as it ends; the next acquires it.
    is_taken: AtomicBool,
    storage: Storage<{ 1 << 19 }, 0>,
}

/// `add` stores each with Release, and then `COUNT`.
static LANES: [AtomicPtr<Lane>; MAX_LANES] =
    [const { AtomicPtr::new(core::ptr::null_mut()) }; MAX_LANES];
static COUNT: AtomicUsize = AtomicUsize::new(0);

std::thread_local! {
    static OWN: Cell<Option<&'static Lane>> = const { Cell::new(None) };
    static LEASE: Lease = const { Lease(Cell::new(None)) };
}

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

    /// A thread keeps its lane wherever it runs.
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

/// Adds a lane that is taken. `initialise` gets its number, and readies its ring.
pub(super) fn add(initialise: impl FnOnce(u32, Ring)) -> Option<usize> {
    static ADDING: Mutex<()> = Mutex::new(());
    let _adding = ADDING.lock().unwrap_or_else(PoisonError::into_inner);
    let index = COUNT.load(Relaxed);
    let place = LANES.get(index)?;
    // SAFETY: all zeros is a valid `Lane`. Pages that it never touches take no memory.
    let lane = Box::leak(unsafe { Box::<Lane>::new_zeroed().assume_init() });
    lane.is_taken.store(true, Relaxed);
    initialise(index as u32, lane.storage.ring());
    place.store(lane, Release);
    COUNT.store(index + 1, Release);
    Some(index)
}

/// Makes the calling thread record to lane 0.
pub(super) fn share_the_first() {
    OWN.set(lane(0));
}

#[cold]
fn claim() -> Option<&'static Lane> {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    let first = lane(0)?;
    OWN.set(Some(first));
    let is_free = |lane: &&Lane| {
        // A ring that is backed up might drop the new thread's name.
        let ring = lane.storage.ring();
        ring.backlog() < ring.capacity() / 4 && !lane.is_taken.swap(true, Acquire)
    };
    let fresh = || lane(add(|number, ring| ring.initialise_like(first.storage.ring(), number))?);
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

/// By a checkpoint and not by an event, so that the count of events is the program's own.
fn set_thread(ring: Ring, thread: u64) {
    ring.set_task(thread);
    ring.resynchronise();
}
