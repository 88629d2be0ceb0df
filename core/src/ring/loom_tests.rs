//! The ring's real code under each interleaving and memory order that loom finds with a few preemptions.
//!
//! They run twice: with compare-and-swap, and with the feature `masking`.

use super::label::Label;
use super::read::Unread;
use super::{Draft, Next, Outcome, OwnClock, Ring, Storage};
use crate::clock::{ClockSpec, Rate};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use loom::sync::Arc;
use loom::sync::atomic::AtomicU32;
use loom::thread;
use std::vec::Vec;
use tracecore_wire::metadata::Setup;
use tracecore_wire::ring::Position;
use tracecore_wire::{Body, Record, Values, code, edge, values};

/// Models the masking of interrupts as a re-entrant lock. Unlike real masking, it lets the other threads run until
/// they want the lock themselves. So a thread can find another's section open, as an NMI would.
#[cfg(masking)]
mod masking {
    use core::cell::RefCell;
    use loom::sync::{Mutex, MutexGuard};
    use std::vec::Vec;

    loom::lazy_static! { pub(super) static ref LOCK: Mutex<()> = Mutex::new(()); }
    loom::thread_local! { static HELD: RefCell<Vec<Option<MutexGuard<'static, ()>>>> = RefCell::new(Vec::new()); }

    struct Masking;
    critical_section::set_impl!(Masking);

    // SAFETY: the lock shuts out every other section.
    unsafe impl critical_section::Impl for Masking {
        unsafe fn acquire() {
            let guard = HELD.with(|held| held.borrow().is_empty()).then(|| LOCK.lock().unwrap());
            HELD.with(|held| held.borrow_mut().push(guard));
        }

        unsafe fn release((): ()) {
            drop(HELD.with(|held| held.borrow_mut().pop()));
        }
    }
}

/// A clock whose every reading is later than the one before. If the flag is set, the next reading yields to another
/// thread before it returns.
struct Ticking(AtomicU32, AtomicBool);

impl OwnClock for Ticking {
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("ticking", Rate::hz(1))
    }

    fn count(&self) -> Option<u64> {
        let count = self.0.fetch_add(1, SeqCst);
        if self.1.swap(false, Relaxed) {
            thread::yield_now();
        }
        Some(count.into())
    }

    fn has_other_cores(&self) -> bool {
        true
    }
}

/// A ring and its clock. To size the pages: an event takes five halfwords in these tests, and a checkpoint three.
struct World<const PAGES: usize, const HALFWORDS: usize, const OVERWRITES: bool = false> {
    storage: Storage<PAGES, HALFWORDS, 0, OVERWRITES>,
    clock: Ticking,
}

impl<const PAGES: usize, const HALFWORDS: usize, const OVERWRITES: bool>
    World<PAGES, HALFWORDS, OVERWRITES>
{
    fn new() -> Arc<Self> {
        #[cfg(masking)]
        drop(masking::LOCK.lock());
        let world =
            Self { storage: Storage::zeroed(), clock: Ticking(AtomicU32::new(0), false.into()) };
        world.storage.ring().initialise(0, 0, 0, &Setup { generation: 1, ..Setup::default() });
        Arc::new(world)
    }

    /// As the recorder does: the short path, and then the general one.
    fn record(&self, id: u8) {
        let ring = self.storage.ring();
        let label = Label::without_subject(code::SITE, values::UNSIGNED).about(u32::from(id) << 2);
        if !ring.try_write_number(&self.clock, label, number(id)) {
            let draft = Draft::with_operand(label, number(id).into());
            let mut outcome = Outcome::Again;
            while outcome == Outcome::Again {
                outcome = ring.write(&self.clock, &draft);
            }
            while matches!(outcome, Outcome::NeedsCheckpoint | Outcome::Again) {
                outcome = ring.write_checkpoint(&self.clock, Next::Record(&draft));
            }
        }
    }

    /// Starts a thread that records `ids`.
    fn spawn(world: &Arc<Self>, ids: &'static [u8]) -> thread::JoinHandle<()> {
        let world = world.clone();
        thread::spawn(move || ids.iter().for_each(|&id| world.record(id)))
    }
}

/// The number that the event `id` carries. Both its halfwords differ from any other event's, so a torn record
/// shows.
fn number(id: u8) -> u32 {
    u32::from_le_bytes([id; 4])
}

/// What a reader has taken from a ring.
#[derive(Debug, Default)]
struct Taken {
    /// Each event's id and stamp.
    events: Vec<(u8, u16)>,
    abandoned: u32,
}

impl Taken {
    /// Takes the whole records at the tail. With `gives_up`, it abandons an unfinished record that has later pages
    /// waiting behind it.
    fn read(&mut self, ring: Ring, gives_up: bool) {
        loop {
            let (Unread { committed, reserved }, tail) = (ring.advance_to_unread(), ring.tail());
            if committed != tail {
                self.parse(ring, tail, committed);
                ring.release(committed);
            } else if gives_up && reserved.room() < tail.room() && ring.backlog() != 0 {
                self.abandoned += reserved.events() - tail.events();
                ring.release(reserved);
            } else {
                return;
            }
        }
    }

    fn parse(&mut self, ring: Ring, from: Position, to: Position) {
        let first = ring.page(from).halfword_at(from);
        // SAFETY: they lie in the page.
        let halfword = |index| unsafe { (*first.add(index)).load(Relaxed) };
        let bytes: Vec<_> =
            (0..from.room() - to.room()).map(halfword).flat_map(u16::to_le_bytes).collect();
        let (mut rest, before) = (&bytes[..], self.events.len());
        while !rest.is_empty() {
            let (record, after) =
                postcard::take_from_bytes::<Record>(rest).expect("a record is torn");
            rest = after;
            let Body::Site { site, edge: edge::BEGIN, values } = record.body else {
                assert!(!record.body.is_event(), "a record is torn");
                continue;
            };
            let whole = Values::Number { kind: values::UNSIGNED, bits: number(site as u8).into() };
            assert_eq!(values, whole, "a record is torn");
            self.events.push((site as u8, record.stamp));
        }
        assert_eq!((self.events.len() - before) as u32, to.events() - from.events());
    }

    fn assert_in_time_order(&self) {
        assert!(
            self.events.is_sorted_by(|a, b| a.1 < b.1),
            "ring order is not time order: {self:?}"
        );
    }

    fn has(&self, id: u8) -> bool {
        self.events.iter().any(|event| event.0 == id)
    }
}

/// Runs `test` under loom with up to so many `preemptions`. More would take too long for CI, but the environment
/// variable `LOOM_MAX_PREEMPTIONS` overrides the limit.
fn explore(preemptions: usize, test: impl Fn() + Sync + Send + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions);
    model.max_branches = 100_000;
    model.check(test);
}

fn two_writers_and_a_reader<const PAGES: usize, const HALFWORDS: usize>(
    scripts: [&'static [u8]; 2],
) {
    explore(2, move || {
        let world = World::<PAGES, HALFWORDS>::new();
        world.record(9);
        let writers = scripts.map(|script| World::spawn(&world, script));
        let (ring, mut taken) = (world.storage.ring(), Taken::default());
        taken.read(ring, false);
        writers.into_iter().for_each(|writer| writer.join().unwrap());
        taken.read(ring, false);

        assert_eq!(ring.tail(), ring.head(), "a reservation was never committed");
        let attempted = 1 + scripts.concat().len();
        assert_eq!(
            taken.events.len() + ring.dropped() as usize,
            attempted,
            "an event is unaccounted for"
        );
        assert_eq!(ring.events_before_tail(), taken.events.len() as u64);
        taken.assert_in_time_order();
    });
}

#[test]
fn two_writers_and_a_reader_with_room() {
    two_writers_and_a_reader::<4, 24>([&[1], &[2]]);
}

#[test]
fn two_writers_and_a_reader_on_a_ring_that_fills_and_is_reused() {
    two_writers_and_a_reader::<2, 12>([&[1], &[2]]);
}

#[test]
fn two_writers_on_the_short_path_keep_time_order() {
    explore(3, || {
        let world = World::<4, 24>::new();
        // The first record brings the checkpoint, so it never takes the short path.
        world.record(1);
        let other = World::spawn(&world, &[2]);
        // Left to itself, loom tries no switch between a reading and the swap of the head.
        world.clock.1.store(true, Relaxed);
        world.record(3);
        other.join().unwrap();
        let (ring, mut taken) = (world.storage.ring(), Taken::default());
        taken.read(ring, false);
        assert_eq!(taken.events.len() as u64 + ring.dropped(), 3);
        taken.assert_in_time_order();
    });
}

#[test]
fn a_writer_that_is_parked_for_a_lap_costs_only_its_own_event() {
    static WAS_ABANDONED: AtomicBool = AtomicBool::new(false);
    // The one preemption parks this thread, and the other then runs to its end.
    explore(1, || {
        let world = World::<4, 12>::new();
        let others = {
            let world = world.clone();
            thread::spawn(move || {
                let mut taken = Taken::default();
                for id in 2..8 {
                    world.record(id);
                    taken.read(world.storage.ring(), true);
                }
                taken
            })
        };
        world.record(1);
        let (ring, mut taken) = (world.storage.ring(), others.join().unwrap());
        taken.read(ring, false);
        assert_eq!(taken.events.len() as u64 + u64::from(taken.abandoned) + ring.dropped(), 7);
        // On the masking port, a thread that finds the section open counts its event as dropped.
        assert!(
            (2..8).all(|id| taken.has(id)) || (cfg!(masking) && ring.dropped() > 0),
            "{taken:?}"
        );
        taken.assert_in_time_order();
        WAS_ABANDONED.fetch_or(taken.abandoned == 1, Relaxed);
    });
    assert!(WAS_ABANDONED.load(Relaxed));
}

#[test]
fn a_writer_that_is_lapped_spoils_nothing_in_a_flight_recorder() {
    static WAS_LAPPED: AtomicBool = AtomicBool::new(false);
    explore(1, || {
        let world = World::<4, 12, true>::new();
        let others = World::spawn(&world, &[2, 3, 4, 5, 6, 7]);
        world.record(1);
        others.join().unwrap();

        let (ring, mut taken) = (world.storage.ring(), Taken::default());
        ring.rewind();
        ring.advance_to_unread();
        let overwritten = ring.events_before_tail();
        taken.read(ring, false);
        assert_eq!(taken.events.len() as u64 + overwritten + ring.dropped(), 7);
        assert!(taken.has(7) || (cfg!(masking) && ring.dropped() > 0), "{taken:?}");
        taken.assert_in_time_order();
        WAS_LAPPED.fetch_or(!taken.has(1) && ring.head().page() > 6, Relaxed);
    });
    assert!(WAS_LAPPED.load(Relaxed));
}

#[test]
fn a_checkpoint_that_is_requested_while_a_writer_commits_is_not_forgotten() {
    explore(3, || {
        let world = World::<4, 40>::new();
        let ring = world.storage.ring();
        let writer = World::spawn(&world, &[1]);
        ring.set_task(5);
        ring.request_checkpoint();
        writer.join().unwrap();
        world.record(2);
        let first = ring.page(ring.tail());
        assert_eq!(first.latest_id(Label::system(code::TASK_READY, 0)).load(Relaxed), 5);
    });
}

/// loom never lets a load pass a later store, so the reader would get intact records even if the tail lacked its
/// Release and Acquire. This test uses a `Cell` instead, since loom fails on unordered accesses to one.
#[test]
fn a_writer_gets_room_only_after_the_reader_is_done_with_it() {
    static HAS_WRITTEN: AtomicBool = AtomicBool::new(false);
    explore(2, || {
        let (world, is_done) = (World::<2, 12>::new(), Arc::new(loom::cell::Cell::new(false)));
        let ring = world.storage.ring();
        while ring.dropped() == 0 {
            world.record(1);
        }
        let reader = {
            let (world, is_done) = (world.clone(), is_done.clone());
            thread::spawn(move || {
                is_done.set(true);
                world.storage.ring().release(world.storage.ring().head());
            })
        };
        world.record(2);
        if ring.dropped() == 1 {
            // loom fails if this is not ordered after the reader's write.
            HAS_WRITTEN.store(is_done.get(), Relaxed);
        }
        reader.join().unwrap();
    });
    assert!(HAS_WRITTEN.load(Relaxed));
}
