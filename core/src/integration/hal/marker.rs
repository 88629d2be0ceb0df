//! Drives a GPIO pin high while a span is open, so that a logic analyser can show the span beside other signals.
//!
//! The pin is in a static and spans run in any context, so a state word lets only one context at a time use it.

use crate::Domain;
use crate::arch::{self, Word};
use crate::callbacks::{Call, Full, Phases, Subscriber, Subscription, subscribe};
use core::cell::UnsafeCell;
use core::fmt;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::sync::atomic::fence;
use embedded_hal::digital::OutputPin;

// The values of `Marker::state`: there is no pin yet; the pin is low and free; one context has the pin to itself.
const EMPTY: u32 = 0;
const LOW: u32 = 1;
const TAKEN: u32 = 2;

/// Holds a pin high while a span is open, for a logic analyser. Keep it in a static.
///
/// Of spans that overlap, the pin follows the first. Errors of the pin are ignored.
pub struct Marker<P> {
    span: &'static str,
    /// Whoever swaps it to `TAKEN` has the pin to itself, until it stores `LOW` with Release.
    state: Word,
    pin: UnsafeCell<MaybeUninit<P>>,
}

// SAFETY: `state` lets one context at a time use the pin.
unsafe impl<P: Send> Sync for Marker<P> {}

impl<P: OutputPin + Send> Marker<P> {
    /// For the spans called `span`.
    pub const fn new(span: &'static str) -> Self {
        let pin = UnsafeCell::new(MaybeUninit::uninit());
        Self { span, state: Word::new(EMPTY), pin }
    }

    /// Sets `pin` low, and subscribes to the spans' `domain`.
    ///
    /// # Errors
    ///
    /// If there is no room for the subscriber or the domain, or the marker has a pin already.
    /// Nothing has changed then, and the error gives `pin` back.
    pub fn follow(
        &'static self,
        mut pin: P,
        domain: &'static Domain,
    ) -> Result<Subscription, FollowError<P>> {
        if !self.take(EMPTY) {
            return Err(FollowError::HasPin(pin));
        }
        let Ok(subscription) = self.subscribe(domain) else {
            self.state.store(EMPTY, Release);
            return Err(FollowError::Full(pin));
        };
        let _ = pin.set_low();
        // SAFETY: the swap gave this context the cell.
        unsafe { (*self.pin.get()).write(pin) };
        self.state.store(LOW, Release);
        Ok(subscription)
    }

    fn subscribe(&'static self, domain: &'static Domain) -> Result<Subscription, Full> {
        // SAFETY: a `Follower` is a `Marker` by another name.
        let mut subscription =
            subscribe(unsafe { &*core::ptr::from_ref(self).cast::<Follower<P>>() })?;
        match subscription.enable(domain, Phases::BOTH) {
            Ok(()) => Ok(subscription),
            Err(full) => {
                subscription.unsubscribe();
                Err(full)
            }
        }
    }

    fn take(&self, expected: u32) -> bool {
        let is_taken = arch::swap_unwatched(&self.state, expected, TAKEN);
        fence(Acquire);
        is_taken
    }
}

/// Why [`Marker::follow`] failed, with the pin that it was given.
#[non_exhaustive]
pub enum FollowError<P> {
    /// There is no room for the subscriber or the domain.
    Full(P),
    /// The marker was given a pin before.
    HasPin(P),
}

impl<P> FollowError<P> {
    /// The pin, for another try.
    pub fn into_pin(self) -> P {
        let (Self::Full(pin) | Self::HasPin(pin)) = self;
        pin
    }
}

/// Few pins are `Debug`, and `unwrap` needs this.
impl<P> fmt::Debug for FollowError<P> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Full(_) => "Full(..)",
            Self::HasPin(_) => "HasPin(..)",
        })
    }
}

impl<P> fmt::Display for FollowError<P> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Full(_) => Full.fmt(formatter),
            Self::HasPin(_) => formatter.write_str("the marker has a pin already"),
        }
    }
}

impl<P> core::error::Error for FollowError<P> {}

/// The marker as a subscriber. It is private so that only the table of callbacks can call it: an application that
/// called `exit` with a slot of its own making could use the pin while a span has it.
#[repr(transparent)]
struct Follower<P>(Marker<P>);

impl<P: OutputPin + Send> Subscriber for Follower<P> {
    fn enter(&self, call: &Call) -> usize {
        let raises = call.name == self.0.span && self.0.take(LOW);
        if raises {
            // SAFETY: the state was `LOW`, so there is a pin, and the swap gave it to this span.
            let _ = unsafe { (*self.0.pin.get()).assume_init_mut() }.set_high();
        }
        raises.into()
    }

    fn exit(&self, _: &Call, raised: usize) {
        if raised != 0 {
            // SAFETY: this span has had the pin since its enter.
            let _ = unsafe { (*self.0.pin.get()).assume_init_mut() }.set_low();
            self.0.state.store(LOW, Release);
        }
    }
}
