//! The words in front of the slots. They hold no pointer, so a copy of RAM is enough to read a ring.

use super::Ring;
use super::counter::Counter;
use super::head::{CHANGED, Head};
use super::holes::MAX_HOLES;
use super::read::Cursor;
use super::words::Words;
use crate::arch::{Byte, Section, Word, swap_unwatched};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use tracecore_wire::metadata::Setup;

pub(super) const MAGIC: [u32; 2] = bytemuck::must_cast(*b"\xF7\xC1trRing");
/// Of a ring in memory. The stream has a version of its own.
pub(super) const VERSION: u32 = 2;

#[derive(Default)]
#[repr(C)]
pub(super) struct Header {
    /// A [`Head`]. Writers swap it.
    pub(super) head: Word,
    /// While the head's word is below this, the two slots from it are free and in one lap.
    /// The general path swaps it. Anyone may store 0, which stops the short paths.
    pub(super) limit: Word,
    /// See [`crate::clock::epoch`]. Writers swap it.
    pub(super) epoch: Word,
    /// Where the reader is. It stores this with Release, and the general path acquires it.
    pub(super) tail: Word,
    pub(super) section: Section,

    // What is running, for checkpoints. The core's own contexts write these, nesting as they do.
    pub(super) depth: Byte,
    pub(super) idle: Byte,
    pub(super) phase: Byte,
    /// In a flight recorder: 0, or one more than the events that may still be recorded.
    pub(super) events_left: Word,
    pub(super) task: Words<2>,

    /// Stored last, with Release, when the words below are ready.
    pub(super) magic: [Word; 2],
    pub(super) version: Word,
    /// A [`Shape`](super::Shape).
    pub(super) shape: Word,
    pub(super) core: Word,
    pub(super) run: Word,
    pub(super) setup: Words<{ size_of::<Setup>() / 4 }>,

    /// In a flight recorder: the events that have been given slots.
    pub(super) recorded: Counter,
    pub(super) dropped: Counter,
    /// Events that found the section open. Only handlers that masking does not stop add to it.
    pub(super) refused: Counter,
    /// What the low word of that was when the head was last told.
    pub(super) refusals_marked: Word,
    /// In the first ring: the events of cores that have none, and the id of the latest.
    pub(super) ringless: Counter,
    pub(super) ringless_core: Word,
    /// In the first ring: a [`Reader`].
    pub(super) reader: Word,
    /// What a paired clock's reference read when the run started.
    pub(super) reference_origin: Words<2>,
    /// As `epoch`, for the reference's ticks since then. Writers swap it.
    pub(super) reference_epoch: Word,

    // Only the reader writes these, before it stores the tail.
    pub(super) cursor: Words<{ size_of::<Cursor>() / 4 }>,
    pub(super) holes: [Word; MAX_HOLES],

    /// A `ClockCheck`, or 0. It is stored when the recorder starts, resumes or changes its counter.
    pub(super) clock_check: Word,
}

/// What assembly must know of a ring. The head is its first word.
#[cfg(all(cortex_m_mainline, not(masking)))]
pub mod layout {
    use super::Header;
    use crate::ring::slot::Label;
    use core::mem::offset_of;
    use tracecore_wire::{code, switch};

    const _: () = assert!(offset_of!(Header, head) == 0);
    const _: () = assert!(offset_of!(Header, epoch) == LIMIT_AND_EPOCH + 4);

    /// The offset of those two words.
    pub const LIMIT_AND_EPOCH: usize = offset_of!(Header, limit);
    /// The offset of the low word of a flight recorder's count.
    pub const RECORDED: usize = offset_of!(Header, recorded.low);
    /// The offset of the byte that counts handlers.
    pub const DEPTH: usize = offset_of!(Header, depth);
    /// The offset of the byte that says whether the core idles.
    pub const IDLE: usize = offset_of!(Header, idle);
    /// The offset of the running task's id.
    pub const TASK: usize = offset_of!(Header, task);
    /// The label of an exit, but for its depth.
    pub const EXIT: u32 = Label::bare(code::EXIT, 0).0;
    /// The label of a switch.
    pub const SWITCH: u32 = Label::id(code::TASK_SWITCH, switch::DEFERRED).0;
    /// The offset of the first slot.
    pub const SLOTS: usize = crate::ring::SLOTS_OFFSET;
    /// What marks a slot as the rest of a record.
    pub const MORE: u32 = crate::ring::slot::form::MORE;
}

/// Who reads a program's rings.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    /// A host may, through a probe.
    Nobody,
    Drain,
    /// One boot stage has let go of them, and the next has not taken them.
    NextStage,
}

impl Ring<'_> {
    /// Makes a zeroed ring ready. `epoch` has seen the clock.
    #[inline]
    pub(crate) fn initialise(self, core: u32, run: u32, epoch: u32, setup: &Setup) {
        let header = self.header();
        header.version.store(VERSION, Relaxed);
        header.shape.store(self.shape, Relaxed);
        header.core.store(core, Relaxed);
        header.run.store(run, Relaxed);
        header.setup.store(setup);
        header.epoch.store(epoch, Relaxed);
        // Zeroed slots read as lap 0, so the first lap is 1.
        let start = self.capacity();
        header.head.store(Head::at(start).with(CHANGED).0, Relaxed);
        header.cursor.0[0].store(start, Relaxed);
        header.tail.store(start, Relaxed);
        header.magic[1].store(MAGIC[1], Relaxed);
        header.magic[0].store(MAGIC[0], Release);
    }

    /// Makes a zeroed ring one more of the run that `first` is in.
    #[cfg(all(feature = "std", not(inert)))]
    pub(crate) fn initialise_like(self, first: Ring, core: u32) {
        self.initialise(core, first.run(), first.header().epoch.load(Relaxed), &first.setup());
        self.set_clock_check(first.clock_check());
    }

    #[inline(always)]
    pub(crate) fn is_ready(self) -> bool {
        self.header().magic[0].load(Acquire) == MAGIC[0]
    }

    /// Whether anything has been written to it. A ring begins at its second lap.
    pub(crate) fn has_recorded(self) -> bool {
        self.head() != self.capacity()
    }

    pub(crate) fn has_signature(self) -> bool {
        self.header().magic.each_ref().map(|word| word.load(Relaxed)) == MAGIC
    }

    /// Whether another program's ring, at this view's place, has this view's shape.
    pub(crate) fn has_our_layout(self) -> bool {
        self.has_signature()
            && self.header().version.load(Relaxed) == VERSION
            && self.header().shape.load(Relaxed) == self.shape
    }

    #[inline(always)]
    pub(crate) fn core(self) -> u32 {
        self.header().core.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn run(self) -> u32 {
        self.header().run.load(Relaxed)
    }

    pub(crate) fn is_read_by(self, reader: Reader) -> bool {
        self.header().reader.load(Relaxed) == reader as u32
    }

    pub(crate) fn set_reader(self, reader: Reader) {
        self.header().reader.store(reader as u32, Relaxed);
    }

    /// Gives the rings to the drain, unless someone has them.
    #[inline(always)]
    pub(crate) fn claim_for_drain(self) -> bool {
        // Any core may ask, and only the ring's own may open its section.
        swap_unwatched(&self.header().reader, Reader::Nobody as u32, Reader::Drain as u32)
    }

    /// Compare-and-swap. It fails only if the word differs.
    #[inline]
    pub(crate) fn swap_if(self, word: &Word, old: u32, new: u32) -> bool {
        self.header().section.swap_if(word, old, new)
    }

    /// Whether this is an NMI that has landed in the masked section of its own core's ring.
    #[inline(always)]
    pub(crate) fn is_inside_masked_section(self) -> bool {
        self.header().section.is_open()
    }

    #[inline(always)]
    pub(super) fn update(self, word: &Word, change: impl Fn(u32) -> u32) {
        loop {
            let old = word.load(Relaxed);
            if self.swap_if(word, old, change(old)) {
                return;
            }
        }
    }
}
