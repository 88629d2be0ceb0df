//! The ring's real code under every interleaving and memory order that loom can produce.

use super::read::Cursor;
use super::slot::{Label, Prefix, STEP};
use super::{Ring, Storage};
use crate::clock::{Clock, ClockSpec, Rate};
use bytemuck::Zeroable;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use loom::sync::Arc;
use loom::sync::atomic::AtomicU32;
use loom::thread;
use std::vec::Vec;
use tracecore_wire::{Setup, code};

/// Each reading is later than the one before. With the flag set, another thread runs after the next.
struct Ticking(AtomicU32, AtomicBool);

impl Clock for Ticking {
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("ticking", Rate::hz(1))
    }

    fn read(&self) -> u64 {
        let count = self.0.fetch_add(1, SeqCst);
        if self.1.swap(false, Relaxed) {
            thread::yield_now();
        }
        count.into()
    }
}

struct World<const SLOTS: usize> {
    storage: Storage<SLOTS, 0>,
    clock: Ticking,
}

impl<const SLOTS: usize> World<SLOTS> {
    /// A ring whose positions are one slot short of wrapping.
    fn new() -> Arc<Self> {
        let world =
            Self { storage: Storage::zeroed(), clock: Ticking(AtomicU32::new(0), false.into()) };
        let ring = world.storage.ring();
        ring.initialise(0, 0, 0, &Setup::default());
        let start = 0u32.wrapping_sub(STEP);
        for age in 1..=SLOTS as u32 {
            let position = start.wrapping_sub(age * STEP);
            ring.slot(position).0.iter().for_each(|word| word.store(ring.lap(position), Relaxed));
        }
        ring.header().head.store(start, Relaxed);
        ring.release(&Cursor { tail: start, ..ring.cursor() });
        Arc::new(world)
    }

    /// As the recorder does: the short path, and then the general one.
    fn record(&self, id: u8) {
        let (ring, label) = (self.storage.ring(), Label::site(u32::from(id) << 2).with_payload());
        if !ring.try_write_word(&self.clock, label, Prefix::new(5, id), u32::from_le_bytes([id; 4]))
        {
            ring.write(&self.clock, label, &[id; 5]);
        }
    }
}

/// Takes the finished records at the tail, and returns each event's id and stamp.
fn read(ring: Ring) -> Vec<(u8, u32)> {
    let mut events = Vec::new();
    let mut tail = ring.tail();
    while let Some((label, stamp)) = ring.read_slot(tail) {
        let mut payload = [0; 5];
        let Some(next) = ring.read_payload(tail, &mut payload) else { break };
        if label != Label::system(code::CHECKPOINT) {
            let id = (label.operand() >> 2) as u8;
            assert_eq!(payload, [id; 5], "a record is torn");
            events.push((id, stamp));
        }
        tail = next;
        ring.release(&Cursor { tail, ..Zeroable::zeroed() });
    }
    events
}

fn check<const SLOTS: usize>(scripts: [&'static [u8]; 2], preemptions: usize) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || {
        let world = World::<SLOTS>::new();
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
    check::<8>([&[1], &[2]], 3);
}

#[test]
fn two_writers_on_the_short_path_keep_time_order() {
    loom::model(|| {
        let world = World::<16>::new();
        // The first record brings a checkpoint, so it never takes the short path.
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
    check::<4>([&[1, 2], &[3]], 2);
}

/// loom never lets a load pass a later store, so the slots alone could not show a missing order.
#[test]
fn a_writer_gets_room_only_after_the_reader_is_done_with_it() {
    static HAS_WRITTEN: AtomicBool = AtomicBool::new(false);
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(|| {
        let (world, is_done) = (World::<16>::new(), Arc::new(loom::cell::Cell::new(false)));
        let ring = world.storage.ring();
        while ring.dropped() == 0 {
            world.record(1);
        }
        let reader = {
            let (world, is_done) = (world.clone(), is_done.clone());
            thread::spawn(move || {
                is_done.set(true);
                let ring = world.storage.ring();
                ring.release(&Cursor { tail: ring.head() & !(STEP - 1), ..Zeroable::zeroed() });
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
