//! The supervisor's clock, which chooses between `time` and `cycle`.
//!
//! Many RISC-V cores have no `time` register. Reading it traps, and the SBI firmware answers from `mtime`, which
//! takes hundreds of cycles. No register tells the supervisor that this happens, so the clock times some reads to
//! find out.

use super::cost::{self, ticks_for};
use super::riscv::{Cycle, Time};
use super::{Clock, ClockSpec, Internal, Rate};
use core::arch::asm;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use tracecore_wire::metadata::ClockCheck;

/// In `sstatus`, the bit that enables interrupts.
const SIE: usize = 1 << 1;

// A recorder's clock is a constant, so what it learns at run time lives in these statics. They are written before
// other harts record. `CHOICE` starts non-zero, which keeps it out of `.bss`: a boot loader may record before it has
// cleared that section. The two rates are in `.bss`, so they are used only after `CHOICE` has changed.
static CHOICE: AtomicU32 = AtomicU32::new(ClockCheck::NO_TIMEBASE);
static TIMEBASE: SharedRate = SharedRate::new();
static CYCLE_RATE: SharedRate = SharedRate::new();

/// The first choice in supervisor mode: it takes no trap for an event.
///
/// Where `time` is a register, this is [`Time`]. Where the SBI emulates it, this is [`Cycle`],
/// [paired](super::Paired) with `time`, at a rate that each hart measures for 1000 ticks of `time`.
/// If the SBI forbids `cycle` too, it stays on `time`, and the host warns of `slow_clock`. It finds
/// all this out when tracing starts or resumes, and the application's trap handler sees nothing.
///
/// As with any paired clock, each other hart calls [`start_core`](crate::start_core), and sleeps
/// inside [`idle`](crate::idle). The SBI must allow `cycle` on all harts or on none.
#[derive(Clone, Copy, Debug)]
pub struct UnderSbi(Rate);

impl UnderSbi {
    /// For supervisor mode. `timebase` is the rate of `time`.
    ///
    /// With [`Rate::UNKNOWN`] it stamps with `time` until it learns the timebase, from the previous boot stage or
    /// from [`set_rate`](crate::set_rate). Give the timebase before other harts start: once they have recorded, the
    /// clock can no longer change to `cycle`.
    pub const fn new(timebase: Rate) -> Self {
        Self(timebase)
    }
}

impl Clock for UnderSbi {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        match peek(&CHOICE) {
            ClockCheck::CYCLE => cycle(CYCLE_RATE.get()).spec(),
            ClockCheck::NO_TIMEBASE => time(self.0).spec(),
            _ => time(TIMEBASE.get()).spec(),
        }
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        if self.is_paired(Internal) { cycle(self.0).read() } else { time(self.0).read() }
    }

    #[inline]
    fn is_running(&self) -> bool {
        !self.is_paired(Internal) || cycle(self.0).is_running()
    }

    #[inline(always)]
    fn is_paired(&self, _: Internal) -> bool {
        CHOICE.load(Relaxed) == ClockCheck::CYCLE
    }

    #[inline(always)]
    fn reference(&self, _: Internal) -> Option<(u64, ClockSpec)> {
        let time = time(TIMEBASE.get());
        self.is_paired(Internal).then(|| (time.read(), time.spec()))
    }

    #[inline(always)]
    fn choice(&self, _: Internal) -> u32 {
        CHOICE.load(Relaxed)
    }

    fn set_timebase(&self, _: Internal, timebase: Rate) {
        TIMEBASE.set(timebase);
        if self.choice(Internal) == ClockCheck::NO_TIMEBASE {
            CHOICE.store(ClockCheck::LATE_TIMEBASE, Relaxed);
        }
    }

    fn choose(&self, _: Internal, timebase: Rate, then: impl FnOnce()) {
        let timebase = if timebase.is_known() { timebase } else { self.0 };
        if !timebase.is_known() {
            return;
        }
        TIMEBASE.set(timebase);
        let choice = examine(time(timebase));
        // `then` tells the rings about the new counter. Interrupts stay off from the store until it returns, or a
        // handler could stamp with the new counter and the host would read that stamp as the old counter's.
        let status: usize;
        // SAFETY: it only holds interrupts off.
        unsafe { asm!("csrrci {}, sstatus, {}", out(reg) status, const SIE, options(nostack)) };
        CHOICE.store(choice, Relaxed);
        then();
        // SAFETY: it puts back what was there.
        unsafe { asm!("csrs sstatus, {}", in(reg) status & SIE, options(nostack)) };
    }
}

#[inline(always)]
fn time(rate: Rate) -> Time {
    Time::below_machine_mode(rate)
}

#[inline(always)]
fn cycle(rate: Rate) -> Cycle {
    // SAFETY: this file reads `cycle` only after `may_read_cycle` has found that it does not trap.
    unsafe { Cycle::allowed(rate) }
}

/// Measures `time` and `cycle`, and returns the constant of `ClockCheck` that says which to use and why. If the
/// choice is `cycle`, it also sets [`CYCLE_RATE`].
fn examine(time: Time) -> u32 {
    // Take enough readings to last 32 ticks of `time`, or rounding would hide the difference between a trap and a
    // register. A timebase of 32 kHz needs far more of them than one of 24 MHz.
    let mut readings = ClockCheck::READINGS;
    while readings < 1 << 14 && cost::ticks_with_work(&time, readings) < 32 {
        readings *= 4;
    }
    let ticks = cost::ticks_alone(&time, readings);
    // Try twice: an interrupt that lengthened the run with work would make the readings' share look small.
    if !(0..2).any(|_| cost::is_most_of_an_event(&time, readings, ticks)) {
        return ClockCheck::TIME_IS_FAST;
    }
    if !may_read_cycle() {
        return ClockCheck::CYCLE_FORBIDDEN;
    }
    let cycle = cycle(Rate::UNKNOWN);
    if !cycle.is_running() {
        return ClockCheck::CYCLE_FROZEN;
    }
    // The SBI may emulate `cycle` as well. `ticks_for` reads `cycle` once a round, so an empty `work` times that
    // read alone. Use `cycle` only if it costs at most a quarter of what reading both counters does.
    let cycles_for = |work: fn()| ticks_for(&cycle, 8, work).min(ticks_for(&cycle, 8, work));
    if cycles_for(|| _ = self::time(Rate::UNKNOWN).read()) / 4 < cycles_for(|| ()) {
        return ClockCheck::CYCLE_IS_NO_FASTER;
    }
    let Some(rate) = Rate::measure(&cycle, &time, Rate::MEASURING_TICKS) else {
        return ClockCheck::CYCLE_FROZEN;
    };
    CYCLE_RATE.set(rate);
    ClockCheck::CYCLE
}

/// Whether the supervisor may read `cycle`. It cannot look that up in `mcounteren`, and the SBI has no call that
/// tells. So this tries the read, with `stvec` pointing just past it: a trap skips setting `is_allowed` to 1.
fn may_read_cycle() -> bool {
    let is_allowed: usize;
    // SAFETY: interrupts are off meanwhile, so only our own read can reach the label. A trap stays
    // in supervisor mode, and every register that it changes is put back.
    unsafe {
        asm!(
            "csrrci {status}, sstatus, {sie}",
            "csrr {pc}, sepc",
            "csrr {cause}, scause",
            "csrr {value}, stval",
            "lla {vector}, 2f",
            "csrrw {vector}, stvec, {vector}",
            "li {is_allowed}, 0",
            "csrr {count}, cycle",
            "li {is_allowed}, 1",
            ".balign 4",
            "2: csrw stvec, {vector}",
            "csrw sepc, {pc}",
            "csrw scause, {cause}",
            "csrw stval, {value}",
            "csrw sstatus, {status}",
            sie = const SIE,
            is_allowed = out(reg) is_allowed,
            status = out(reg) _,
            pc = out(reg) _,
            cause = out(reg) _,
            value = out(reg) _,
            vector = out(reg) _,
            count = out(reg) _,
            options(nostack),
        );
    }
    is_allowed != 0
}

/// A relaxed load that the compiler may remove if the value is unused. Each event calls the clock's `spec` but uses
/// only its constant parts. The compiler keeps even an unused atomic load, so every event would pay for loading the
/// rate.
#[inline(always)]
fn peek(word: &AtomicU32) -> u32 {
    let value;
    // SAFETY: `word` is valid and aligned, and `lw` is the instruction that a relaxed load compiles to.
    unsafe {
        asm!("lw {}, ({})", out(reg) value, in(reg) word.as_ptr(), options(pure, readonly, nostack))
    };
    value
}

/// A [`Rate`] as three 32-bit words, since RV32 has no wider atomics: the low and high halves of `ticks`, and
/// `seconds`.
struct SharedRate([AtomicU32; 3]);

impl SharedRate {
    const fn new() -> Self {
        Self([const { AtomicU32::new(0) }; 3])
    }

    #[inline(always)]
    fn get(&self) -> Rate {
        let [low, high, seconds] = &self.0;
        Rate { ticks: u64::from(peek(high)) << 32 | u64::from(peek(low)), seconds: peek(seconds) }
    }

    fn set(&self, rate: Rate) {
        let [low, high, seconds] = &self.0;
        low.store(rate.ticks as u32, Relaxed);
        high.store((rate.ticks >> 32) as u32, Relaxed);
        seconds.store(rate.seconds, Relaxed);
    }
}
