//! A ring's header: the state that its writers and its reader share, which lies in front of the pages.
//!
//! It holds no pointer, so a copy of RAM is enough to read a ring. The host and the assembly find its fields by the
//! offsets in `tracecore_wire::ring`, so the order of the fields is part of the format.

use super::Ring;
use super::counter::Counter;
use super::opening::MOST_SPARED;
use super::words::Words;
use crate::arch::{Byte, Section, Word, swap_unwatched};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use tracecore_wire::metadata::Setup;
use tracecore_wire::ring::{NO_SLICE, Position, SIGNATURE, VERSION};

const MAGIC: [u32; 2] = bytemuck::must_cast(SIGNATURE);

#[derive(Default)]
#[repr(C, align(8))]
pub(super) struct Header {
    /// The position after the last reservation. Writers swap it.
    pub(super) head: Word,
    /// Counts the requests for a checkpoint. Anyone swaps it.
    pub(super) changes: Word,
    /// The clock's current era and its wraps so far: see [`crate::clock::epoch`]. Writers swap it.
    pub(super) epoch: Word,
    /// The reader's position. It stores this with Release, and the general path acquires it.
    pub(super) tail: Word,
    pub(super) section: Section,

    // What the core is running, for checkpoints: see `context.rs`. Only this core's tasks and handlers write these
    // fields, and a handler that interrupts an update of `depth` has restored it by the time it returns.
    pub(super) depth: Byte,
    pub(super) idle: Byte,
    pub(super) phase: Byte,
    /// A flight recorder's countdown to its freeze. It is 0 before any trigger, 1 once the ring is frozen, and
    /// otherwise one more than the number of events that may still be recorded.
    pub(super) events_left: Word,
    pub(super) task: Words<2>,

    /// Stored last, with Release, when the words below are ready.
    pub(super) magic: [Word; 2],
    pub(super) version: Word,
    pub(super) shape: Word,
    pub(super) core: Word,
    pub(super) run: Word,
    pub(super) setup: Words<{ size_of::<Setup>() / 4 }>,
    /// A `ClockCheck`, or 0. It is stored when the recorder starts, resumes or changes its counter.
    pub(super) clock_check: Word,

    /// The upper part of the pages' 32-bit `events_before`: how many multiples of 2^31 that count has passed. The
    /// writer that opens a page swaps it.
    pub(super) event_halves: Word,
    pub(super) dropped: Counter,
    /// Events that were dropped because they interrupted the masked section. Only handlers that masking does not
    /// stop, such as an NMI, add to it.
    pub(super) refused: Counter,
    /// In the first ring: how many events came from cores that have no ring, and the id of the latest such core.
    pub(super) ringless: Counter,
    pub(super) ringless_core: Word,

    /// In the first ring: a [`Reader`].
    pub(super) reader: Word,
    /// The number of the next packet. Only the reader writes it.
    pub(super) sequence: Word,
    /// The generation of the setup that the reader last sent. Anyone may store 0, to have the setup sent again.
    pub(super) described: Word,
    /// For how many of the drain's beats, of about 1/16 s each, the record at the tail has stayed unfinished.
    pub(super) stalled_beats: Byte,

    /// Whether the next checkpoint must report a gap: since the last one, an event has been dropped, or there was
    /// no room for the checkpoint that announces a pause.
    pub(super) has_dropped: Byte,
    /// Whether firmware beneath this program may record here. Only the ring's own core sets it.
    admits_firmware: Byte,
    /// What `changes` was at the last checkpoint. A preempted writer may store an older value when it resumes,
    /// which only costs an extra checkpoint.
    pub(super) changes_at_checkpoint: Word,
    /// The `end` of each page that later laps must skip, because it has an unfinished record: see `opening.rs`. The
    /// writer that opens a page swaps them.
    pub(super) spared: [Word; MOST_SPARED],
    /// What a paired clock's reference read when the run started.
    pub(super) reference_origin: Words<2>,
    /// As `epoch`, for the reference's ticks since then. Writers swap it.
    pub(super) reference_epoch: Word,
}

// The host and the assembly know a ring by the offsets in the wire crate.
#[cfg(not(loom))]
const _: () = {
    use super::page::Control;
    use core::mem::offset_of;
    use tracecore_wire::ring::{HEADER_BYTES, header, page};
    assert!(size_of::<Header>() == HEADER_BYTES && size_of::<Control>() == page::RECORDS);
    assert!(offset_of!(Header, head) == header::HEAD && offset_of!(Header, tail) == header::TAIL);
    assert!(offset_of!(Header, events_left) == header::EVENTS_LEFT);
    assert!(offset_of!(Header, magic) == header::SIGNATURE);
    assert!(offset_of!(Header, dropped) == header::DROPPED);
    assert!(offset_of!(Header, reader) == header::READER);
    assert!(offset_of!(Header, clock_check) == header::CLOCK_CHECK);
    assert!(offset_of!(Header, sequence) == header::SEQUENCE);
    assert!(offset_of!(Control, ids) == page::IDS);
};

/// The offset of the byte that counts handlers, for assembly.
#[cfg(all(cortex_m_mainline, not(masking)))]
pub const DEPTH: usize = core::mem::offset_of!(Header, depth);
/// The offset of the byte that says whether the core idles, for assembly.
#[cfg(all(cortex_m_mainline, not(masking)))]
pub const IDLE: usize = core::mem::offset_of!(Header, idle);
/// The offset of the running task's id, for assembly.
#[cfg(all(cortex_m_mainline, not(masking)))]
pub const TASK: usize = core::mem::offset_of!(Header, task);

/// Who reads a program's rings.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    /// Nobody on the target, so a host may read them through a debug probe.
    Nobody,
    Drain,
    /// One boot stage has let go of them, and the next has not taken them.
    NextStage,
}

impl Ring<'_> {
    /// Makes a zeroed ring ready. `epoch` is an epoch word that has been advanced to the clock's present count.
    #[inline]
    pub(crate) fn initialise(self, core: u32, run: u32, epoch: u32, setup: &Setup) {
        let header = self.header();
        header.version.store(VERSION, Relaxed);
        header.shape.store(self.shape.0, Relaxed);
        header.core.store(core, Relaxed);
        header.run.store(run, Relaxed);
        header.setup.store(setup);
        header.epoch.store(epoch, Relaxed);
        let start = Position::start_of(0, self.shape);
        let first_page = self.page(start).control();
        first_page.slice.store(NO_SLICE, Relaxed);
        first_page.commit.store(start.0, Release);
        header.head.store(start.0, Release);
        header.tail.store(start.0, Relaxed);
        header.magic[1].store(MAGIC[1], Relaxed);
        header.magic[0].store(MAGIC[0], Release);
    }

    /// Makes a zeroed ring ready, and joins it to the run of the ring `first`, whose setup and epoch it copies.
    #[cfg(all(feature = "std", not(inert)))]
    pub(crate) fn initialise_like(self, first: Ring, core: u32) {
        self.initialise(core, first.run(), first.header().epoch.load(Relaxed), &first.setup());
        self.set_clock_check(first.clock_check());
    }

    #[inline(always)]
    pub(crate) fn is_ready(self) -> bool {
        self.header().magic[0].load(Acquire) == MAGIC[0]
    }

    /// Whether anything has been written to it.
    pub(crate) fn has_recorded(self) -> bool {
        self.head() != Position::start_of(0, self.shape)
    }

    pub(crate) fn has_signature(self) -> bool {
        self.header().magic.each_ref().map(|word| word.load(Relaxed)) == MAGIC
    }

    /// Whether the ring that another boot or boot stage left in this memory has the version and the shape that this
    /// program expects.
    pub(crate) fn has_our_layout(self) -> bool {
        self.has_signature()
            && self.header().version.load(Relaxed) == VERSION
            && self.header().shape.load(Relaxed) == self.shape.0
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

    #[inline(always)]
    pub(crate) fn admits_firmware(self) -> bool {
        self.header().admits_firmware.load(Relaxed) != 0
    }

    #[inline(always)]
    pub(crate) fn set_admits_firmware(self, is_admitted: bool) {
        self.header().admits_firmware.store(is_admitted.into(), Release);
    }

    /// Marks the rings as read by the drain. Returns false if they already have a reader.
    #[inline(always)]
    pub(crate) fn claim_for_drain(self) -> bool {
        // Any core may call this, but only the ring's own core may open its masked section. So not `swap_if`.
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

    /// Replaces `word` with `change(word)` atomically, and tries again until that succeeds.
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
