//! A scripted board. Each test's thread has its own, behind the one real recorder.

use crate::frames;
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use tracecore::__private::{Recorder, Ring, Storage};
use tracecore::clock::{Clock, ClockSpec, Rate};
use tracecore::{Drain, Progress};

/// The rings and the clock.
pub struct Board {
    rings: Vec<Ring<'static>>,
    spec: ClockSpec,
    /// The counter's period, and whether it counts down. `None` stands for 2^64.
    counter: (Option<u64>, bool),
    elapsed: AtomicU64,
    /// What each reading adds to the clock.
    step: u64,
}

thread_local! {
    static RUNNING: Cell<Option<(&'static Board, usize)>> = const { Cell::new(None) };
}

impl Board {
    /// Makes this thread the board's core `core`.
    pub fn enter(&'static self, core: usize) {
        RUNNING.set(Some((self, core)));
    }
}

struct Scripted;

impl Clock for Scripted {
    fn spec(&self) -> ClockSpec {
        board().spec
    }

    fn read(&self) -> u64 {
        let (elapsed, (period, counts_down)) =
            (board().elapsed.fetch_add(board().step, SeqCst), board().counter);
        let count = period.map_or(elapsed, |period| elapsed % period);
        if counts_down { period.unwrap_or(0).wrapping_sub(1) - count } else { count }
    }
}

impl Recorder for Scripted {
    fn clock() -> impl Clock {
        Self
    }

    fn ring(index: usize) -> Option<Ring<'static>> {
        RUNNING.get()?.0.rings.get(index).copied()
    }

    fn current_ring() -> Option<Ring<'static>> {
        Self::ring(RUNNING.get()?.1)
    }
}

tracecore::__bind!(Scripted);
tracecore::__bind_short_paths!(Scripted);

fn board() -> &'static Board {
    RUNNING.get().expect("this thread has no board").0
}

/// Moves the clock of this thread's board.
pub fn advance(ticks: u64) {
    board().elapsed.fetch_add(ticks, SeqCst);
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
    /// Adds to the clock's description.
    pub describe: fn(ClockSpec) -> ClockSpec,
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
    describe: |spec| spec,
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
        let spec = ClockSpec::new("scripted", Rate::hz(self.hz)).period(self.period.unwrap_or(0));
        let ring = |_| match self.bytes {
            512 => new_ring::<64>(),
            4096 => new_ring::<512>(),
            _ => new_ring::<{ 1 << 17 }>(),
        };
        let board = Box::leak(Box::new(Board {
            rings: (0..self.cores).map(ring).collect(),
            spec: (self.describe)(if self.counts_down { spec.counts_down() } else { spec }),
            counter: (self.period, self.counts_down),
            elapsed: self.first.unwrap_or(self.period.unwrap_or(0).wrapping_sub(100)).into(),
            step: self.step,
        }));
        board.enter(0);
        Target {
            board,
            drain: Drain::take().expect("a new board has a drain"),
            sent: Vec::with_capacity(1 << 16),
        }
    }
}

fn new_ring<const SLOTS: usize>() -> Ring<'static> {
    // SAFETY: all zeros is a valid `Storage`. It is too large to build on the stack.
    Box::leak(unsafe { Box::<Storage<SLOTS, 4>>::new_zeroed().assume_init() }).ring()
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
    /// Sends the packets that are due.
    pub fn drain(&mut self) -> Progress {
        loop {
            let Ok(progress) = self.drain.send(&mut self.sent);
            if progress != Progress::Sent {
                return progress;
            }
        }
    }

    /// Closes the run. The capture holds the names of all the tests' sites.
    pub fn flush_with_names(mut self) -> Vec<u8> {
        let Ok(()) = self.drain.flush(&mut self.sent);
        self.sent
    }

    /// Closes the run. The capture is short, and its names are in this test program's ELF.
    pub fn flush(self) -> Vec<u8> {
        frames::without_site_names(&self.flush_with_names())
    }
}
