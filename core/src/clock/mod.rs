//! Sources of time: the `Clock` trait, and the counters that implement it. `docs/clocks.md` helps to choose one.
//!
//! The recorder reads its clock for every event, in any context, so a read must never block, fault or record. A
//! counter's period and direction must stay the same for the whole run, because its wraps are counted from them.

#[cfg(target_arch = "aarch64")]
pub mod aarch64;
#[cfg(cortex_m)]
pub mod cortex_m;
#[cfg(riscv)]
pub mod riscv;
#[cfg(target_arch = "x86_64")]
pub mod x86_64;

#[cfg(riscv)]
mod beneath_kernel;
pub(crate) mod cost;
mod device_tree;
#[cfg(feature = "embassy-time")]
mod embassy;
pub(crate) mod epoch;
pub(crate) mod internal;
mod paired;
mod rate;
mod scripted;
mod spec;
pub(crate) mod split;
#[cfg(any(cortex_m, test))]
mod systick_count;
mod timer;
#[cfg(riscv)]
mod under_sbi;

#[cfg(feature = "embassy-time")]
pub use embassy::EmbassyTime;
pub(crate) use internal::{Internal, IsTimer};
pub use paired::Paired;
pub use rate::Rate;
pub use scripted::Scripted;
pub use spec::ClockSpec;
pub use split::read_split;
pub use timer::Timer;
use tracecore_wire::metadata::ClockCheck;

/// A counter that the recorder stamps events with.
///
/// Mark the methods `#[inline]`: they become part of the recorder, and a constant
/// [`spec`](Self::spec) then costs nothing.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a clock",
    note = "give `clock:` one from `tracecore::clock`, such as `cortex_m::Dwt::new(168_000_000)`, or implement `Clock`"
)]
pub trait Clock {
    /// `Some` if the type's first field is a [`Timer`] and `read` returns that timer's count. The Cortex-M assembly
    /// then loads the timer's register directly, without calling `read`.
    #[doc(hidden)]
    const IS_TIMER: Option<IsTimer<Self>> = None;

    /// How the counter behaves. Its period and direction must never change.
    fn spec(&self) -> ClockSpec;

    /// The raw count, below the period.
    ///
    /// It is called in every context that records, never before [`start`](Self::start).
    /// It must not block, trap or record.
    fn read(&self) -> u64;

    /// Switches the counter on, if it needs that.
    fn start(&self) {}

    /// False if the counter is certainly standing still. Each heartbeat calls this, and reports a stopped clock to
    /// the host.
    fn is_running(&self) -> bool {
        true
    }

    /// Whether the clock has a [`reference`](Self::reference). Unlike that method, this reads no counter.
    #[doc(hidden)]
    #[inline(always)]
    fn is_paired(&self, _: Internal) -> bool {
        false
    }

    /// Whether the clock has a reference that wraps, so that the recorder must count its wraps. This reads no
    /// counter.
    #[doc(hidden)]
    #[inline(always)]
    fn has_narrow_reference(&self, _: Internal) -> bool {
        false
    }

    /// The present count, as if counting up, and the description of a [`Paired`] clock's reference counter. `None`
    /// for a clock that has no reference.
    #[doc(hidden)]
    #[inline(always)]
    fn reference(&self, _: Internal) -> Option<(u64, ClockSpec)> {
        None
    }

    /// Which counter stamps the events and why, as a constant of `ClockCheck`. It is `FIXED` except for a clock that
    /// chooses its counter at run time, which only `riscv::UnderSbi` does.
    #[doc(hidden)]
    #[inline(always)]
    fn choice(&self, _: Internal) -> u32 {
        ClockCheck::FIXED
    }

    /// Lets a clock that chooses its counter make the choice now. That needs the timebase (the rate of RISC-V's
    /// `time`), from `_timebase` or from the clock's constructor. With neither, the call does nothing.
    ///
    /// The clock calls `_then` once it has chosen, before anything on this core can record with the new counter.
    #[doc(hidden)]
    #[inline(always)]
    fn choose(&self, _: Internal, _timebase: Rate, _then: impl FnOnce()) {}

    /// Tells a clock that chooses its counter what the timebase is, without letting it change counters.
    #[doc(hidden)]
    #[inline(always)]
    fn set_timebase(&self, _: Internal, _timebase: Rate) {}
}

impl<C: Clock> Clock for &C {
    #[inline(always)]
    fn is_paired(&self, _: Internal) -> bool {
        (**self).is_paired(Internal)
    }

    #[inline(always)]
    fn has_narrow_reference(&self, _: Internal) -> bool {
        (**self).has_narrow_reference(Internal)
    }

    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        (**self).spec()
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        (**self).read()
    }

    #[inline(always)]
    fn start(&self) {
        (**self).start();
    }

    #[inline(always)]
    fn is_running(&self) -> bool {
        (**self).is_running()
    }

    #[inline(always)]
    fn reference(&self, _: Internal) -> Option<(u64, ClockSpec)> {
        (**self).reference(Internal)
    }

    #[inline(always)]
    fn choice(&self, _: Internal) -> u32 {
        (**self).choice(Internal)
    }

    #[inline(always)]
    fn choose(&self, _: Internal, timebase: Rate, then: impl FnOnce()) {
        (**self).choose(Internal, timebase, then);
    }

    #[inline(always)]
    fn set_timebase(&self, _: Internal, timebase: Rate) {
        (**self).set_timebase(Internal, timebase);
    }
}

/// The count of `clock`, as if it counted up.
#[inline(always)]
pub(crate) fn count_up(clock: &impl Clock) -> u64 {
    clock.spec().count_up(clock.read())
}

/// Whether `clock` advances within 16 reads. This suits only a cycle counter: a slower one could look stopped.
#[cfg(any(cortex_m_mainline, riscv))]
#[inline]
fn moves(clock: &impl Clock) -> bool {
    let first = clock.read();
    (0..16).any(|_| clock.read() != first)
}
