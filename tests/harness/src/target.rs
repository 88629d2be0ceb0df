//! A scripted board. Each test's thread has its own, behind the one real recorder.

use crate::frames;
use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use tracecore::__private::{Internal, Recorder, Ring, Storage};
use tracecore::clock::{Clock, ClockSpec, Rate};
use tracecore::{Drain, Progress};

/// The rings and the clock.
pub struct Board {
    rings: Vec<Ring<'static>>,
    /// The same rings, as plain memory.
    words: Vec<&'static [AtomicU32]>,
    is_written_back: AtomicBool,
    script: Script,
    /// The ticks for which the clock has run.
    elapsed: AtomicU64,
    /// The ticks for which it has stood still.
    slept: AtomicU64,
    /// For each core, the part of `elapsed` that its own counter has missed.
    missed: Vec<AtomicU64>,
    is_running: AtomicBool,
    starts: AtomicU32,
}

thread_local! {
    static RUNNING: Cell<Option<&'static Board>> = const { Cell::new(None) };
    /// Atomic, since a test may change it between any two instructions.
    static CORE: AtomicUsize = const { AtomicUsize::new(0) };
}

impl Board {
    /// Makes this thread the board's core `core`.
    pub fn enter(&'static self, core: usize) {
        RUNNING.set(Some(self));
        CORE.with(|own| own.store(core, Relaxed));
    }
}

struct Scripted;

impl Clock for Scripted {
    fn spec(&self) -> ClockSpec {
        let script = &board().script;
        let spec =
            ClockSpec::new("scripted", Rate::hz(script.hz)).period(script.period.unwrap_or(0));
        (script.describe)(if script.counts_down { spec.counts_down() } else { spec })
    }

    fn read(&self) -> u64 {
        let (Board { script, elapsed, missed, .. }, core) = (board(), Self::running_core());
        let first = script.first.unwrap_or(script.period.unwrap_or(0).wrapping_sub(100));
        let missed = missed.get(core).map_or(0, |own| own.load(SeqCst));
        let counted = elapsed.fetch_add(script.step, SeqCst).wrapping_sub(missed);
        let ticks = first.wrapping_add((script.skew)(core, counted));
        let count = script.period.map_or(ticks, |period| ticks % period);
        if script.counts_down { script.period.unwrap_or(0).wrapping_sub(1) - count } else { count }
    }

    fn start(&self) {
        board().starts.fetch_add(1, SeqCst);
    }

    fn is_running(&self) -> bool {
        board().is_running.load(SeqCst)
    }

    fn is_paired(&self, _: Internal) -> bool {
        board().script.reference.is_some()
    }

    fn has_narrow_reference(&self, _: Internal) -> bool {
        board().script.reference.is_some_and(|(_, bits)| bits < 64)
    }

    fn reference(&self, _: Internal) -> Option<(u64, ClockSpec)> {
        let Board { script, elapsed, slept, .. } = board();
        let (hz, bits) = script.reference?;
        let ticks = u128::from(elapsed.load(SeqCst) + slept.load(SeqCst)) * u128::from(hz)
            / u128::from(script.hz);
        // It starts just short of its wrap.
        let count = (ticks + (1 << bits) - 100) % (1 << bits);
        Some((count as u64, ClockSpec::new("reference", Rate::hz(hz)).bits(bits)))
    }
}

impl Recorder for Scripted {
    const HAS_STATIC_RINGS: bool = true;

    fn clock() -> impl Clock {
        Self
    }

    fn ring(index: usize) -> Option<Ring<'static>> {
        RUNNING.get()?.rings.get(index).copied()
    }

    fn previous_ring(index: usize) -> Option<Ring<'static>> {
        Self::ring(index)
    }

    fn write_back() {
        board().is_written_back.store(true, SeqCst);
    }

    fn ring_count() -> usize {
        RUNNING.get().map_or(0, |board| board.rings.len())
    }

    fn running_core() -> usize {
        CORE.with(|core| core.load(Relaxed))
    }

    fn ring_of(core: usize) -> Option<Ring<'static>> {
        Self::ring(core)
    }
}

tracecore::__bind!(Scripted);
tracecore::__bind_short_paths!(Scripted);

fn board() -> &'static Board {
    RUNNING.get().expect("this thread has no board")
}

/// Moves the clock of this thread's board.
pub fn advance(ticks: u64) {
    board().elapsed.fetch_add(ticks, SeqCst);
}

/// Lets time pass while the clock stands still.
pub fn sleep(ticks: u64) {
    board().slept.fetch_add(ticks, SeqCst);
}

/// Takes the latest `ticks` that the clock was advanced off the counter of `core` alone, which stood still.
pub fn miss(core: usize, ticks: u64) {
    board().missed[core].fetch_add(ticks, SeqCst);
}

/// Makes the clock say that it has been switched off.
pub fn switch_clock_off() {
    board().is_running.store(false, SeqCst);
}

/// How often the clock has been told to start.
pub fn clock_starts() -> u32 {
    board().starts.load(SeqCst)
}

/// Whether the hook for caches has been called since this was last asked.
pub fn take_written_back() -> bool {
    board().is_written_back.swap(false, SeqCst)
}

/// Makes this thread another core of its board.
pub fn on_core(core: usize) {
    board().enter(core);
}

/// How to build a [`Target`].
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Script {
    pub hz: u64,
    pub period: Option<u64>,
    pub counts_down: bool,
    /// The ticks at the start; by default 100 short of the wrap.
    pub first: Option<u64>,
    /// What each reading adds to the clock.
    pub step: u64,
    pub cores: usize,
    /// 512, 4096 or 1 Mi.
    pub bytes: usize,
    pub overwrites: bool,
    /// Adds to the clock's description.
    pub describe: fn(ClockSpec) -> ClockSpec,
    /// What a core's counter has counted after so many true ticks.
    pub skew: fn(usize, u64) -> u64,
    /// The rate and the bits of a second clock to pair with, which never stops.
    pub reference: Option<(u64, u32)>,
}

/// One core, and a 32-bit clock with a tick a nanosecond.
pub const SCRIPT: Script = Script {
    hz: 1_000_000_000,
    period: Some(1 << 32),
    counts_down: false,
    first: None,
    step: 0,
    cores: 1,
    bytes: 4096,
    overwrites: false,
    describe: |spec| spec,
    skew: |_, ticks| ticks,
    reference: None,
};

impl Script {
    /// Gives this thread the board, and starts tracing.
    pub fn start(self) -> Target {
        let target = self.power_on();
        tracecore::start();
        target
    }

    /// Gives this thread the board.
    pub fn power_on(self) -> Target {
        let ring = |_| match (self.bytes, self.overwrites) {
            (512, false) => new_ring::<4, 84, false>(),
            (512, true) => new_ring::<4, 84, true>(),
            (4096, false) => new_ring::<8, 240, false>(),
            (4096, true) => new_ring::<8, 240, true>(),
            _ => new_ring::<2048, 240, false>(),
        };
        let (rings, words) = (0..self.cores).map(ring).unzip();
        let board = Box::leak(Box::new(Board {
            rings,
            words,
            is_written_back: false.into(),
            script: self,
            elapsed: 0.into(),
            slept: 0.into(),
            missed: (0..self.cores).map(|_| 0.into()).collect(),
            is_running: true.into(),
            starts: 0.into(),
        }));
        board.enter(0);
        Target {
            board,
            drain: Drain::take().expect("a new board has a drain"),
            sent: Vec::with_capacity(1 << 16),
        }
    }
}

fn new_ring<const PAGES: usize, const HALFWORDS: usize, const OVERWRITES: bool>()
-> (Ring<'static>, &'static [AtomicU32]) {
    // SAFETY: a `Storage` is atomic words, which may be zero. It is too large to build on the stack.
    unsafe {
        let storage = &*Box::leak(
            Box::<Storage<PAGES, HALFWORDS, 4, OVERWRITES>>::new_zeroed().assume_init(),
        );
        (
            storage.ring(),
            std::slice::from_raw_parts(
                std::ptr::from_ref(storage).cast(),
                size_of_val(storage) / 4,
            ),
        )
    }
}

/// A running board, and the far end of its link.
pub struct Target {
    /// For other threads to enter.
    pub board: &'static Board,
    /// The real drain.
    pub drain: Drain,
    /// What it has sent.
    pub sent: Vec<u8>,
}

impl Target {
    /// The rings as they lie in memory.
    pub fn image(&self) -> Vec<u8> {
        self.board
            .words
            .iter()
            .copied()
            .flatten()
            .flat_map(|word| word.load(SeqCst).to_le_bytes())
            .collect()
    }

    /// The inverse of [`image`](Self::image).
    pub fn load(&self, image: &[u8]) {
        let words = self.board.words.iter().copied().flatten();
        words
            .zip(image.as_chunks().0)
            .for_each(|(word, bytes)| word.store(u32::from_le_bytes(*bytes), SeqCst));
    }

    /// Sends the packets that are due.
    pub fn drain(&mut self) -> Progress {
        loop {
            let Ok(progress) = self.drain.send(&mut self.sent);
            if progress != Progress::Sent {
                return progress;
            }
        }
    }

    /// Sends what has been recorded, in packets of its own, and goes on. Returns the capture's length.
    pub fn send_all(&mut self) -> usize {
        let Ok(()) = self.drain.flush(&mut self.sent);
        self.sent.len()
    }

    /// Closes the run. The capture holds the names of all the tests' sites.
    pub fn flush_with_names(mut self) -> Vec<u8> {
        self.send_all();
        self.sent
    }

    /// Closes the run. The capture is short, and its names are in this test program's ELF.
    pub fn flush(self) -> Vec<u8> {
        frames::without_site_names(&self.flush_with_names())
    }
}
