//! Sources of time. `docs/clocks.md` helps to choose one.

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
    /// Whether the type begins with a [`Timer`] and stamps with that, so that assembly can read it.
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

    /// False if the counter is certainly standing still. Each heartbeat asks, and the host is told.
    fn is_running(&self) -> bool {
        true
    }

    /// Whether it has a [`reference`](Self::reference), without reading that.
    #[doc(hidden)]
    #[inline(always)]
    fn is_paired(&self, _: Internal) -> bool {
        false
    }

    /// Whether it has a reference whose wraps must be counted, without reading that.
    #[doc(hidden)]
    #[inline(always)]
    fn has_narrow_reference(&self, _: Internal) -> bool {
        false
    }

    /// The count and the description of a [`Paired`] clock's reference.
    #[doc(hidden)]
    #[inline(always)]
    fn reference(&self, _: Internal) -> Option<(u64, ClockSpec)> {
        None
    }

    /// Which counter a clock that chooses one stamps with, as a constant of `ClockCheck`.
    #[doc(hidden)]
    #[inline(always)]
    fn choice(&self, _: Internal) -> u32 {
        ClockCheck::FIXED
    }

    /// Lets such a clock choose, if it has or is given the rate of its reference. It calls `then`
    /// before anything on this core can record with the new counter.
    #[doc(hidden)]
    #[inline(always)]
    fn choose(&self, _: Internal, _timebase: Rate, _then: impl FnOnce()) {}

    /// Gives such a clock that rate, and keeps it on the counter that it has.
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

/// Whether a cycle counter changes over a few reads.
#[cfg(any(cortex_m_mainline, riscv))]
#[inline]
fn moves(clock: &impl Clock) -> bool {
    let first = clock.read();
    (0..16).any(|_| clock.read() != first)
}
