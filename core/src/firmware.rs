//! For riscv64 firmware that stays beneath a kernel, such as an SBI: its traps go on the kernel's timeline.
//! `docs/kernels.md` is the guide.
//!
//! The firmware is a [boot stage](crate::boot) that has handed off, and its clock is `clock::riscv::BeneathKernel`.
//! From then on it must record nothing but these traps: the host would look up the id of any other tracepoint in
//! the kernel's table of sites. It records only what the kernel has switched on, and is silent on a hart until the
//! kernel has started recording there.

use crate::bind::{calls, sharing};
use crate::record::class::Class;
use crate::record::context::record_id;
use crate::ring::label::Label;
use crate::ring::{Ring, switches};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use tracecore_wire::{Context, code, firmware};

const INTERRUPT: usize = 1 << (usize::BITS - 1);
const ILLEGAL_INSTRUCTION: usize = 2;
const SUPERVISOR_CALL: usize = 9;
/// A hart reports its emulated reads about 2^7 times a second, or sooner if it has another trap to record.
const REPORTS_A_SECOND_LOG2: u32 = 7;

/// A trap into machine mode.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Trap {
    /// `mcause`.
    pub cause: usize,
    /// `mtval`, which for an illegal instruction is that instruction.
    pub value: usize,
    /// The register `a7` of the code that trapped. In an SBI call it is the extension.
    pub a7: usize,
    /// Its `a6`, which is the function.
    pub a6: usize,
}

impl Trap {
    /// Whether the trap may be an emulated read of a counter, such as `rdtime`. The kernel's recorder causes one
    /// whenever it reads its clock. If we recorded each, we would fill the ring. We would also move the head in the
    /// middle of the kernel's record, whose swap would fail, and whose next try would trap again, for ever.
    #[inline(always)]
    fn may_read_counter(&self) -> bool {
        // These match a SYSTEM instruction whose CSR is a counter: 0xC00 to 0xC1F, or 0xC80 to 0xC9F.
        const COUNTER_AND_OPCODE: usize = 0xF600_007F;
        const READ_OF_COUNTER: usize = 0xC000_0073;
        // A core may leave `mtval` at 0, and the instruction could then be anything.
        let may_be_one = self.value & COUNTER_AND_OPCODE == READ_OF_COUNTER || self.value == 0;
        self.cause == ILLEGAL_INSTRUCTION && may_be_one
    }

    /// Whether this SBI call asks to stop the hart, to suspend it or to reset. Such a call may never come back
    /// through the trap's exit, and would then stay open on the timeline.
    #[inline(always)]
    fn leaves_the_kernel(&self) -> bool {
        const LEGACY_SHUTDOWN: usize = 8;
        const HART_STATE: usize = 0x48_534D;
        const SYSTEM_RESET: usize = 0x5352_5354;
        const SYSTEM_SUSPEND: usize = 0x5355_5350;
        matches!(
            (self.a7, self.a6),
            (HART_STATE, 1 | 3) | (LEGACY_SHUTDOWN | SYSTEM_RESET | SYSTEM_SUSPEND, _)
        )
    }
}

/// What [`Hart::enter`] has done, for [`Hart::exit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use = "give it to `exit`"]
#[repr(transparent)]
pub struct Entry(u32);

impl Entry {
    const LEFT_OUT: Self = Self(0);
    const RECORDED: Self = Self(1);
    const COUNTED: Self = Self(2);
}

/// What firmware keeps for one hart. Only that hart may use it.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Hart {
    /// How many emulated reads of a counter have not been reported yet, and how many ticks they took together.
    reads: AtomicU32,
    ticks: AtomicU32,
    /// The low bits of the clock's count when the first of those reads began, and when the latest did.
    first_began: AtomicU32,
    latest_began: AtomicU32,
}

impl Hart {
    /// For a static.
    pub const fn new() -> Self {
        Self {
            reads: AtomicU32::new(0),
            ticks: AtomicU32::new(0),
            first_began: AtomicU32::new(0),
            latest_began: AtomicU32::new(0),
        }
    }

    /// Call it first in each trap. It records the trap, or only counts an emulated read of a counter, such as `rdtime`.
    #[inline]
    pub fn enter(&self, trap: Trap) -> Entry {
        let Some(ring) = admitting_ring() else {
            self.forget_reads();
            return Entry::LEFT_OUT;
        };
        if trap.may_read_counter() {
            self.begin_read(ring);
            return Entry::COUNTED;
        }
        if self.reads.load(Relaxed) != 0 {
            self.report_reads();
        }
        let (kind, id) = match trap.cause {
            SUPERVISOR_CALL if trap.leaves_the_kernel() => return Entry::LEFT_OUT,
            SUPERVISOR_CALL => (firmware::SBI_CALL, trap.a7 as u32 as usize | trap.a6 << 32),
            cause if cause & INTERRUPT != 0 => (firmware::INTERRUPT, cause & !INTERRUPT),
            cause => (firmware::EXCEPTION, cause),
        };
        calls::enter_firmware(Label::system(code::FIRMWARE, kind << 4), id);
        Entry::RECORDED
    }

    /// Call it last in the trap.
    #[inline]
    pub fn exit(&self, entry: Entry) {
        if entry == Entry::RECORDED {
            calls::exit();
        } else if entry == Entry::COUNTED {
            let ticks = (calls::count() as u32).wrapping_sub(self.latest_began.load(Relaxed));
            self.ticks.store(self.ticks.load(Relaxed).saturating_add(ticks), Relaxed);
            self.reads.store(self.reads.load(Relaxed) + 1, Relaxed);
        }
    }

    #[inline(always)]
    fn begin_read(&self, ring: Ring) {
        let now = calls::count() as u32;
        let age = now.wrapping_sub(self.first_began.load(Relaxed));
        // Until the clock's rate is known, the ring gives 0 ticks. Without a floor, each read would then be
        // reported.
        let interval = ring.ticks_in_a_second_over(REPORTS_A_SECOND_LOG2).max(1 << 12);
        if self.reads.load(Relaxed) != 0 && age > interval {
            self.report_reads();
        }
        if self.reads.load(Relaxed) == 0 {
            self.first_began.store(now, Relaxed);
        }
        self.latest_began.store(now, Relaxed);
    }

    #[inline(never)]
    fn report_reads(&self) {
        let [reads, ticks] = [&self.reads, &self.ticks].map(|word| u64::from(word.load(Relaxed)));
        record_id(code::EMULATED_READS, 0, reads | ticks << 32);
        self.forget_reads();
    }

    #[inline(always)]
    fn forget_reads(&self) {
        self.reads.store(0, Relaxed);
        self.ticks.store(0, Relaxed);
    }
}

/// The running hart's ring, if the kernel wants firmware to record there now.
#[inline(always)]
fn admitting_ring() -> Option<Ring<'static>> {
    let word = sharing::shared_word().filter(|_| !Class::Firmware.is_compiled_out())?;
    let ring = calls::current_ring().filter(|ring| ring.admits_firmware())?;
    switches::follow(word);
    let class_off = 1 << (Context::CLASSES_OFF_SHIFT + Class::Firmware as u32);
    (word.load(Relaxed) & (class_off | switches::SHARED_ALL_OFF) == 0).then_some(ring)
}
