//! The words in front of the slots. They hold no pointer, so a copy of RAM is enough to read a ring.

use super::Ring;
use super::slot::{STEP, size_with_payload};
use super::words::Words;
use crate::port::{self, Byte, Section, Word};
use crate::wire::{Context, Setup, VERSION};
use bytemuck::{Pod, Zeroable};
use core::mem::offset_of;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::fence;

pub(crate) const MAGIC: [u32; 2] = bytemuck::must_cast(*b"\xF7\xC1trRing");

/// In the head: an event was dropped, and no checkpoint tells of it yet.
pub(super) const LOST: u32 = 1;
/// In the head: the next record must bring a full checkpoint.
pub(super) const RESYNC: u32 = 2;
/// In the head: a checkpoint has told of a pause.
pub(super) const PAUSED: u32 = 4;
pub(super) const FLAGS: u32 = STEP - 1;

/// The firmware has a drain.
pub(crate) const DRAINED: u32 = 1;
/// One boot stage has let go of the rings, and the next has not taken them.
pub(crate) const HANDED_OFF: u32 = 2;

/// Fits a phase's bits in a byte.
const PHASE_SHIFT: u32 = 4;

/// In the setup's generation, while the rest of it is being written.
const CHANGING: u32 = 1 << 31;

#[derive(Default)]
#[repr(C)]
pub(crate) struct Header {
    // The assembly in `link::thumb2` relies on the order of the first three.
    /// The next position to reserve, plus flags. Writers swap it.
    pub(super) head: Word,
    /// How far writers may go. The reader stores it with Release; writers `acquire` it.
    pub(crate) limit: Word,
    /// See [`crate::clock::epoch`]. Writers swap it.
    pub(super) epoch: Word,
    /// Writers swap it.
    pub(super) dropped: Word,
    /// Events that found the section open. Written only by handlers that masking does not stop.
    pub(super) refused: Word,
    pub(super) section: Section,

    // What is running, for checkpoints. The core's own contexts write these, nesting as they do.
    pub(crate) depth: Byte,
    pub(crate) idle: Byte,
    /// See [`Ring::phase`]. The core's schedule writes it.
    phase: Byte,
    pub(crate) task: Words<2>,

    /// Stored last, with Release, when the words below are ready.
    pub(crate) magic: [Word; 2],
    pub(crate) version: Word,
    /// A [`Shape`].
    pub(crate) shape: Word,
    pub(crate) core: Word,
    pub(crate) run: Word,
    /// A [`Setup`].
    setup: Words<{ size_of::<Setup>() / 4 }>,

    /// 0, [`DRAINED`] or [`HANDED_OFF`]. Only the first ring's is used.
    pub(crate) reader: Word,
    /// In a flight recorder: how many events have been given slots. Writers swap it, low word first.
    pub(super) recorded: [Word; 2],
    /// In a flight recorder: 0, or one more than the events that may still be recorded.
    pub(crate) events_left: Word,
    /// What a paired clock's reference read when the run started.
    pub(crate) reference_origin: Words<2>,
    /// A [`Cursor`](super::read::Cursor). Only the reader writes it.
    pub(crate) cursor: Words<12>,
}

/// The sizes of a ring.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Shape {
    pub(crate) slots_log2: u8,
    pub(crate) overwrites: u8,
    pub(crate) names: u16,
}

/// What a reader needs to start at a record. A new slice of time brings only `ticks`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(crate) struct Checkpoint {
    pub(crate) ticks: u64,
    pub(crate) task: u64,
    pub(crate) dropped: u32,
    pub(crate) generation: u32,
    /// [`Context`] bits, with the low 20 bits of the first site's address at the top.
    pub(crate) context: u32,
}

impl Ring<'_> {
    /// Makes a zeroed ring ready. `epoch` has seen the clock.
    #[inline]
    pub(crate) fn initialise(self, core: u32, run: u32, epoch: u32, setup: &Setup) {
        let header = self.header;
        header.version.store(VERSION.into(), Relaxed);
        header.shape.store(self.shape(), Relaxed);
        header.core.store(core, Relaxed);
        header.run.store(run, Relaxed);
        header.setup.store(setup);
        header.epoch.store(epoch, Relaxed);
        // Zeroed slots read as lap 0, so the first lap is 1.
        header.head.store(self.capacity() | RESYNC, Relaxed);
        header.cursor.0[0].store(self.capacity(), Relaxed);
        header.limit.store(self.capacity() + self.usable(), Release);
        header.magic[1].store(MAGIC[1], Relaxed);
        header.magic[0].store(MAGIC[0], Release);
    }

    /// Makes a zeroed ring one more of the run that `first` is in.
    #[cfg(feature = "std")]
    pub(crate) fn initialise_like(self, first: Ring, core: u32) {
        let (run, epoch) = (first.header.run.load(Relaxed), first.header.epoch.load(Relaxed));
        self.initialise(core, run, epoch, &first.setup());
    }

    pub(crate) fn has_signature(self) -> bool {
        self.header.magic.each_ref().map(|word| word.load(Relaxed)) == MAGIC
    }

    /// Whether another program's ring, at this view's place, has this view's shape.
    pub(crate) fn has_our_layout(self) -> bool {
        self.has_signature()
            && self.header.version.load(Relaxed) == VERSION.into()
            && self.header.shape.load(Relaxed) == self.shape()
    }

    #[inline(always)]
    fn shape(self) -> u32 {
        bytemuck::must_cast(Shape {
            slots_log2: self.slots.len().trailing_zeros() as u8,
            overwrites: self.overwrites.into(),
            names: self.names.len() as u16,
        })
    }

    #[inline(always)]
    pub(crate) fn is_ready(self) -> bool {
        self.header.magic[0].load(Acquire) == MAGIC[0]
    }

    #[inline(always)]
    pub(crate) fn setup(self) -> Setup {
        let mut setup = Setup::zeroed();
        self.load_setup(&mut setup);
        setup
    }

    /// If it is being changed, its generation is one that no packet has.
    #[inline(always)]
    pub(crate) fn load_setup(self, setup: &mut Setup) {
        let generation = &self.header.setup.0[0];
        let before = port::acquire(generation);
        self.header.setup.load_into(setup);
        fence(Acquire);
        if generation.load(Relaxed) != before {
            setup.generation = CHANGING;
        }
    }

    /// One context at a time may do this.
    pub(crate) fn change_setup(self, change: impl FnOnce(&mut Setup)) {
        let (generation, mut setup) = (&self.header.setup.0[0], self.setup());
        let marked = setup.generation | CHANGING;
        change(&mut setup);
        generation.store(marked, Relaxed);
        fence(Release);
        self.header.setup.store(&Setup { generation: marked, ..setup });
        generation.store(setup.generation & !CHANGING, Release);
        self.resynchronise();
    }

    /// Makes the next record bring a full checkpoint.
    pub(crate) fn resynchronise(self) {
        self.set_flag(RESYNC);
    }

    /// Whatever was interrupted will never go on, and the record must be readable without it.
    pub(crate) fn prepare_for_last_words(self) {
        self.header.section.open.store(0, Relaxed);
        self.header.phase.store(0, Relaxed);
        let gap = if self.is_frozen() { LOST } else { 0 };
        self.update(&self.header.head, |head| head | RESYNC | gap);
    }

    /// Whether last words of `length` bytes fit.
    pub(crate) fn has_room_for(self, length: usize) -> bool {
        let size = size_with_payload(size_of::<Checkpoint>()) + size_with_payload(length);
        self.overwrites
            || self.head().wrapping_sub(self.tail()).saturating_add(size) <= self.capacity()
    }

    pub(crate) fn flag_clock_as_stopped(self) {
        let flags = &self.header.setup.0[offset_of!(Setup, flags) / 4];
        flags.store(flags.load(Relaxed) | u32::from(Setup::STOPPED), Relaxed);
    }

    /// A second's ticks over 2^`shift`, to within a factor of two and with no division.
    #[inline(always)]
    pub(crate) fn ticks_in_a_second_over(self, shift: u32) -> u32 {
        let word = |offset: usize| self.header.setup.0[offset / 4].load(Relaxed);
        let (ticks, seconds) = (offset_of!(Setup, rate_ticks), offset_of!(Setup, rate_seconds));
        let ticks = if word(ticks + 4) == 0 { word(ticks) } else { u32::MAX };
        ticks >> shift >> (word(seconds) | 1).ilog2()
    }

    #[inline(always)]
    pub(crate) fn dropped(self) -> u32 {
        self.header.dropped.load(Relaxed).wrapping_add(self.refused())
    }

    /// 0, [`Context::PAUSED`] or [`Context::WARMING_UP`].
    #[inline(always)]
    pub(crate) fn phase(self) -> u32 {
        u32::from(self.header.phase.load(Relaxed)) << PHASE_SHIFT
    }

    pub(crate) fn set_phase(self, phase: u32) {
        self.header.phase.store((phase >> PHASE_SHIFT) as u8, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn is_paused(self) -> bool {
        self.phase() == Context::PAUSED
    }

    #[inline(always)]
    pub(crate) fn has_unreported_loss(self) -> bool {
        self.header.head.load(Relaxed) & LOST != 0
    }

    #[inline(always)]
    pub(super) fn checkpoint(self, ticks: u64, after_gap: bool) -> Checkpoint {
        let header = self.header;
        Checkpoint {
            ticks,
            task: header.task.load(),
            dropped: self.dropped(),
            generation: header.setup.0[0].load(Relaxed) & !CHANGING,
            context: header.setup.0[offset_of!(Setup, anchor) / 4].load(Relaxed) << 12
                | Context::KNOWN
                | u32::from(header.depth.load(Relaxed)).min(Context::DEPTH)
                | u32::from(header.idle.load(Relaxed))
                | self.phase()
                | if after_gap { Context::AFTER_GAP } else { 0 },
        }
    }
}
