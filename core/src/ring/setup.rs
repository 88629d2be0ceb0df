//! The ring's copy of the latest [`Setup`], which tells the host how to read the ring's ticks and sites.
//!
//! The setup's `generation` field doubles as a sequence lock: it has the bit `CHANGING` while the other fields are
//! being written. A reader never waits for that, and the host ignores a setup that has the bit.

use super::Ring;
use crate::arch::{Word, swap_unwatched};
use core::mem::{MaybeUninit, offset_of};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::fence;
use tracecore_wire::metadata::{ClockCheck, Setup};

/// In the generation, while the rest of the setup is being written.
const CHANGING: u32 = 1 << 31;

impl<'a> Ring<'a> {
    #[inline(always)]
    pub(crate) fn setup(self) -> Setup {
        *self.load_setup(&mut MaybeUninit::uninit())
    }

    /// Copies the setup to `place`. If it is being changed meanwhile, the copy's generation has the bit `CHANGING`.
    #[inline(always)]
    pub(crate) fn load_setup(self, place: &mut MaybeUninit<Setup>) -> &Setup {
        let generation = self.setup_word(offset_of!(Setup, generation));
        let before = generation.load(Acquire);
        let setup = self.header().setup.load_into(place);
        fence(Acquire);
        if generation.load(Relaxed) != before {
            setup.generation = CHANGING;
        }
        setup
    }

    /// Changes the setup, and requests a checkpoint, which marks where the new generation begins. Only one context
    /// at a time may do this.
    pub(crate) fn change_setup(self, change: impl FnOnce(&mut Setup)) {
        self.complete_setup(change);
        self.request_checkpoint();
    }

    /// Changes the setup with no checkpoint. This is for filling in what has been true since the generation began,
    /// such as a rate that was unknown. The ring's core may go on recording meanwhile.
    pub(crate) fn complete_setup(self, change: impl FnOnce(&mut Setup)) {
        let generation = self.setup_word(offset_of!(Setup, generation));
        let mut setup = self.setup();
        let marked = setup.generation | CHANGING;
        change(&mut setup);
        generation.store(marked, Relaxed);
        fence(Release);
        self.header().setup.store(&Setup { generation: marked, ..setup });
        generation.store(setup.generation & !CHANGING, Release);
        self.describe_again();
    }

    #[inline(always)]
    pub(super) fn generation(self) -> u32 {
        self.setup_word(offset_of!(Setup, generation)).load(Relaxed) & !CHANGING
    }

    /// Sets `flag` in the setup's flags, with no new generation.
    #[inline(always)]
    pub(crate) fn raise_flag(self, flag: u16) {
        let flags = self.setup_word(offset_of!(Setup, flags));
        // A plain store could undo a change of the setup. If the swap fails, the next heartbeat tries again.
        let old = flags.load(Relaxed);
        if old & u32::from(flag) == 0 {
            swap_unwatched(flags, old, old | u32::from(flag));
        }
    }

    /// Roughly how many ticks the clock counts in 1/2^`shift` of a second; 0 while its rate is unknown. It shifts
    /// in place of dividing by `rate_seconds`, so the result may be up to twice too large.
    #[inline(always)]
    pub(crate) fn ticks_in_a_second_over(self, shift: u32) -> u32 {
        let word = |offset: usize| self.setup_word(offset).load(Relaxed);
        let (ticks, seconds) = (offset_of!(Setup, rate_ticks), offset_of!(Setup, rate_seconds));
        let mut ticks = if word(ticks + 4) == 0 { word(ticks) } else { u32::MAX };
        let mut seconds = word(seconds);
        while seconds > 1 {
            core::hint::cold_path();
            ticks /= 2;
            seconds /= 2;
        }
        ticks >> shift
    }

    #[inline(always)]
    pub(super) fn is_hosted(self) -> bool {
        self.setup_word(offset_of!(Setup, flags)).load(Relaxed) as u16 & Setup::HOSTED != 0
    }

    /// Whether the reader has sent the latest setup.
    #[inline(always)]
    pub(crate) fn is_described(self) -> bool {
        self.header().described.load(Relaxed) == self.generation()
    }

    /// Notes that the reader has sent the setup of this `generation`.
    #[inline(always)]
    pub(crate) fn note_described(self, generation: u32) {
        // A setup that was caught in mid-change counts as sent. If its writer was killed, `CHANGING` stays set, and
        // the drain would send nothing but that setup for ever. A writer that does finish calls `describe_again`.
        self.header().described.store(generation & !CHANGING, Relaxed);
    }

    /// Makes the reader send the setup before its next records.
    #[inline(always)]
    pub(crate) fn describe_again(self) {
        self.note_described(0);
    }

    #[inline(always)]
    pub(crate) fn clock_check(self) -> ClockCheck {
        ClockCheck(self.header().clock_check.load(Relaxed))
    }

    #[inline(always)]
    pub(crate) fn set_clock_check(self, check: ClockCheck) {
        self.header().clock_check.store(check.0, Relaxed);
    }

    #[inline(always)]
    fn setup_word(self, offset: usize) -> &'a Word {
        &self.header().setup.0[offset / 4]
    }
}
