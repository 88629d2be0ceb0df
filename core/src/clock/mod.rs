//! Sources of time. `docs/clocks.md` helps to choose one.

pub(crate) mod epoch;
mod scripted;
mod spec;
mod timer;

pub use scripted::Scripted;
pub use spec::{ClockSpec, Rate};
pub use timer::Timer;

/// A counter that the recorder stamps events with.
///
/// Mark the methods `#[inline]`: they become part of the recorder, and a constant
/// [`spec`](Self::spec) then costs nothing.
pub trait Clock {
    /// Whether the type is a [`Timer`] and nothing else, so that assembly can read it.
    #[doc(hidden)]
    const IS_TIMER: bool = false;

    /// How the counter behaves. Its period and direction must never change.
    fn spec(&self) -> ClockSpec;

    /// The raw count, below the period.
    ///
    /// It is called in every context that records, never before [`start`](Self::start).
    /// It must not block, trap or record.
    fn read(&self) -> u64;

    /// Switches the counter on, if it needs that.
    fn start(&self) {}
}

impl<C: Clock + ?Sized> Clock for &C {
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
}

/// The count of `clock`, as if it counted up.
#[inline(always)]
pub(crate) fn count_up(clock: &impl Clock) -> u64 {
    let spec = clock.spec();
    if spec.counts_down { spec.last_count().wrapping_sub(clock.read()) } else { clock.read() }
}
