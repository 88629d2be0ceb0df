//! The ring's real code under each interleaving and memory order that loom finds with a few preemptions.

use super::head::Head;
use super::read::{Cursor, Record};
use super::slot::{Label, STEP};
use super::{OwnClock, Ring, Storage};
use crate::clock::{ClockSpec, Rate};
use bytemuck::Zeroable;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use loom::sync::Arc;
use loom::sync::atomic::AtomicU32;
use loom::thread;
use std::vec::Vec;
use tracecore_wire::metadata::Setup;
use tracecore_wire::values;

/// Each reading is later than the one before. With the flag set, another thread runs after the next.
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
}

struct World<const SLOTS: usize, const OVERWRITES: bool = false> {
    storage: Storage<SLOTS, 0, OVERWRITES>,
    clock: Ticking,
}

impl<const SLOTS: usize, const OVERWRITES: bool> World<SLOTS, OVERWRITES> {
    /// A ring whose positions will wrap after so many slots.
    fn new(slots_left: u32) -> Arc<Self> {
        let world =
            Self { storage: Storage::zeroed(), clock: Ticking(AtomicU32::new(0), false.into()) };
        let ring = world.storage.ring();
        ring.initialise(0, 0, 0, &Setup::default());
        let start = 0u32.wrapping_sub(slots_left * STEP);
        for age in 1..=SLOTS as u32 {
            let position = start.wrapping_sub(age * STEP);
            ring.slot(position).0.iter().for_each(|word| word.store(ring.lap(position), Relaxed));
        }
        ring.header().head.store(Head::at(start).0, Relaxed);
        ring.release(&Cursor { tail: start, ..ring.cursor() });
        Arc::new(world)
    }

    /// As the recorder does: the short path, and then the general one.
    fn record(&self, id: u8) {
        let (ring, label) = (self.storage.ring(), label(id));
        if !ring.try_write_number(&self.clock, label, number(id)) {
            ring.write(&self.clock, label, &number(id).to_le_bytes()[..6]);
        }
    }
}

fn label(id: u8) -> Label {
    Label::number(values::UNSIGNED).at_site(u32::from(id) << 2)
}

/// Both words of its slot differ from those of any other record.
fn number(id: u8) -> u64 {
    u32::from_le_bytes([id; 4]).into()
}

/// The id and the stamp of `record`, if it is an event.
fn event(record: &Record) -> Option<(u8, u32)> {
    if record.label == Label::CHECKPOINT || record.label == Label::PADDING {
        return None;
    }
    let id = (record.label.0 >> 14) as u8;
    assert_eq!((record.label, record.id()), (label(id), number(id)), "a record is torn");
    Some((id, record.stamp))
}

/// Takes the finished records at the tail.
fn read(ring: Ring) -> Vec<(u8, u32)> {
    let (mut events, mut record) = (Vec::new(), Record::new());
    while ring.read_record(ring.tail(), &mut record) {
        events.extend(event(&record));
        ring.release(&Cursor { tail: record.next, ..Zeroable::zeroed() });
    }
    events
}

fn check<const SLOTS: usize>(scripts: [&'static [u8]; 2]) {
    let mut model = loom::model::Builder::new();
    // A third preemption makes the search too long for CI. `LOOM_MAX_PREEMPTIONS` asks for it.
    model.preemption_bound.get_or_insert(2);
    model.check(move || {
        let world = World::<SLOTS>::new(1);
        let writers = scripts.map(|script| {
            let world = world.clone();
            thread::spawn(move || script.iter().for_each(|&id| world.record(id)))
        });
        let reader = {
            let world = world.clone();
            thread::spawn(move || read(world.storage.ring()))
        };
        writers.into_iter().for_each(|writer| writer.join().unwrap());
        let ring = world.storage.ring();
        let events = [reader.join().unwrap(), read(ring)].concat();

        assert_eq!(ring.tail(), ring.head(), "a reserved slot was never filled");
        assert_eq!(
            events.len() + ring.dropped() as usize,
            scripts.concat().len(),
            "an event is unaccounted for"
        );
        assert!(events.is_sorted_by(|a, b| a.1 < b.1), "ring order is not time order: {events:?}");
        for script in scripts {
            let own: Vec<_> =
                events.iter().map(|event| event.0).filter(|id| script.contains(id)).collect();
            assert!(
                own.is_sorted_by(|a, b| a < b),
                "a writer's events are repeated or out of order"
            );
        }
    });
}

#[test]
fn two_writers_and_a_reader_with_room() {
    check::<16>([&[1], &[2]]);
}

/// Whatever is whole in a flight recorder is in its place, and the newest record is whole.
#[test]
fn a_writer_that_is_lapped_spoils_nothing_in_a_flight_recorder() {
    static WAS_LAPPED: AtomicBool = AtomicBool::new(false);
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(1);
    model.max_branches = 100_000;
    model.check(|| {
        let world = World::<32, true>::new(32);
        world.record(1);
        let slow = {
            let world = world.clone();
            thread::spawn(move || world.record(2))
        };
        (3..12).for_each(|id| world.record(id));
        slow.join().unwrap();

        let (ring, mut record) = (world.storage.ring(), Record::new());
        let positions = (0..32).map(|slot| ring.head().wrapping_sub((32 - slot) * STEP));
        let mut events = Vec::new();
        let mut next = None;
        for position in positions {
            let is_whole = ring.read_record(position, &mut record);
            assert!(is_whole || next != Some(position), "a newer record was spoilt");
            if is_whole {
                events.extend(event(&record));
                next = Some(record.next);
            }
        }
        assert_eq!((next, ring.recorded()), (Some(ring.head()), 11));
        assert!(events.is_sorted_by(|a, b| a.1 < b.1) && events.iter().any(|own| own.0 == 11));
        WAS_LAPPED.fetch_or(events.iter().all(|own| own.0 != 2), Relaxed);
    });
    assert!(WAS_LAPPED.load(Relaxed));
}

#[test]
fn two_writers_on_the_short_path_keep_time_order() {
    loom::model(|| {
        let world = World::<16>::new(16);
        // The first record sets the limit, so it never takes the short path.
        world.record(1);
        let other = {
            let world = world.clone();
            thread::spawn(move || world.record(2))
        };
        // Left to itself, loom tries no switch between a reading and the load of the head.
        world.clock.1.store(true, Relaxed);
        world.record(3);
        other.join().unwrap();
        let events = read(world.storage.ring());
        assert!(events.len() == 3 && events.is_sorted_by(|a, b| a.1 < b.1), "{events:?}");
    });
}

#[test]
fn two_writers_and_a_reader_on_a_ring_that_fills_and_is_reused() {
    check::<4>([&[1, 2], &[3]]);
}

/// loom never lets a load pass a later store, so the slots alone could not show a missing order.
#[test]
fn a_writer_gets_room_only_after_the_reader_is_done_with_it() {
    static HAS_WRITTEN: AtomicBool = AtomicBool::new(false);
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(|| {
        let (world, is_done) = (World::<16>::new(16), Arc::new(loom::cell::Cell::new(false)));
        let ring = world.storage.ring();
        while ring.dropped() == 0 {
            world.record(1);
        }
        let reader = {
            let (world, is_done) = (world.clone(), is_done.clone());
            thread::spawn(move || {
                is_done.set(true);
                let ring = world.storage.ring();
                ring.release(&Cursor { tail: ring.head(), ..Zeroable::zeroed() });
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
