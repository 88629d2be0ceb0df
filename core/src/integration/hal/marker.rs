//! A pin that follows a span.

use crate::Domain;
use crate::callbacks::{Call, Full, Phases, Subscriber, Subscription, subscribe};
use crate::port::{self, Section, Word};
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::sync::atomic::fence;
use embedded_hal::digital::OutputPin;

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
    section: Section,
    pin: UnsafeCell<MaybeUninit<P>>,
}

// SAFETY: `state` lets one context at a time use the pin.
unsafe impl<P: Send> Sync for Marker<P> {}

impl<P: OutputPin + Send> Marker<P> {
    /// For the spans called `span`.
    pub const fn new(span: &'static str) -> Self {
        let pin = UnsafeCell::new(MaybeUninit::uninit());
        Self { span, state: Word::new(EMPTY), section: Section::new(), pin }
    }

    /// Sets `pin` low, and subscribes to the spans' `domain`.
    ///
    /// # Errors
    ///
    /// If there is no room for the subscriber or the domain, or the marker was given a pin before.
    pub fn follow(
        &'static self,
        mut pin: P,
        domain: &'static Domain,
    ) -> Result<Subscription, Full> {
        if !self.take(EMPTY) {
            return Err(Full);
        }
        let _ = pin.set_low();
        // SAFETY: the swap gave this context the cell.
        unsafe { (*self.pin.get()).write(pin) };
        self.state.store(LOW, Release);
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
        let is_taken = port::swap_if(&self.section, &self.state, expected, TAKEN);
        fence(Acquire);
        is_taken
    }
}

/// Private, so that only the table can call it: a forged slot would share the pin.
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
