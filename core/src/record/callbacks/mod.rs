//! Runs the application's own code when spans begin and end.
//!
//! ```
//! # use tracecore::clock::{Rate, Scripted};
//! # static CLOCK: Scripted = Scripted::new(Rate::hz(1));
//! # tracecore::recorder! { clock: &CLOCK, bytes: 512 }
//! use tracecore::callbacks::{Call, Phases, Subscriber, subscribe};
//!
//! struct HeapWatch;
//!
//! impl Subscriber for HeapWatch {
//!     fn enter(&self, _: &Call) -> usize {
//!         heap_in_use()
//!     }
//!
//!     fn exit(&self, _: &Call, before: usize) {
//!         tracecore::counter!("heap growth", heap_in_use() as isize - before as isize);
//!     }
//! }
//!
//! # fn heap_in_use() -> usize { 0 }
//! # fn main() {
//! let mut subscription = subscribe(&HeapWatch).unwrap();
//! subscription.enable(&tracecore::DEFAULT, Phases::BOTH).unwrap();
//! # }
//! ```
//!
//! # Context
//!
//! Everything here may be called from any context, a callback included, and waits for nothing.
//! A callback runs in the span's context, inside the span. A span that begins in a callback is
//! recorded but calls nobody, and so is one in a handler that is not traced and preempts a callback.

#[cfg(all(test, loom))]
mod loom_tests;
mod table;

use super::domain::Domain;
use super::owner::Owner;
use super::span::Span;
use core::fmt;
use core::sync::atomic::Ordering::Relaxed;
pub(super) use table::Entered;
use table::Table;

/// How many subscriptions there can be at a time.
pub const MAX_SUBSCRIBERS: usize = 4;
/// How many domains can ever be enabled, over all subscriptions.
pub const MAX_DOMAINS: usize = 16;

#[cfg(not(loom))]
// SAFETY: every field is an atomic integer or an atomic pointer.
static TABLE: Table = unsafe { core::mem::zeroed() };
#[cfg(loom)]
loom::lazy_static! {
    static ref TABLE: Table = Table::default();
}

/// What is called back.
#[allow(unused_variables, reason = "the names document the defaults")]
pub trait Subscriber: Sync {
    /// A span has begun. The result is the slot that [`exit`](Self::exit) gets for the same span.
    fn enter(&self, call: &Call) -> usize {
        0
    }

    /// A span is about to end. `slot` is 0 if [`enter`](Self::enter) was not enabled.
    fn exit(&self, call: &Call, slot: usize) {}
}

/// The span that a callback is about.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call {
    /// As in the source.
    pub name: &'static str,
    /// Compare it with [`core::ptr::eq`].
    pub domain: &'static Domain,
    /// The same at enter and exit, and for every subscriber. The span's end has it as `correlation`.
    pub correlation: u32,
}

/// Which of a domain's callbacks are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Phases(u32);

#[allow(missing_docs, reason = "each names its methods of `Subscriber`")]
impl Phases {
    pub const NONE: Self = Self(0);
    pub const ENTER: Self = Self(1);
    pub const EXIT: Self = Self(2);
    pub const BOTH: Self = Self(3);
}

/// [`MAX_SUBSCRIBERS`] or [`MAX_DOMAINS`] has been reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Full;

impl fmt::Display for Full {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("there is no room for another subscriber or domain")
    }
}

impl core::error::Error for Full {}

/// Adds `subscriber`, with no domain enabled.
///
/// # Errors
///
/// If there are [`MAX_SUBSCRIBERS`] already.
pub fn subscribe<S: Subscriber>(subscriber: &'static S) -> Result<Subscription, Full> {
    TABLE.subscribe(subscriber).map(Subscription).ok_or(Full)
}

/// A subscriber's place. If this is dropped, the subscriber stays for good.
#[derive(Debug)]
pub struct Subscription(usize);

impl Subscription {
    /// Chooses the callbacks for the spans of `domain` that begin from now on.
    ///
    /// # Errors
    ///
    /// If [`MAX_DOMAINS`] others have been enabled before.
    pub fn enable(&mut self, domain: &'static Domain, phases: Phases) -> Result<(), Full> {
        TABLE.enable(self.0, domain, phases).ok_or(Full)
    }

    /// Ends the callbacks, also for spans that are open. One that is under way elsewhere still finishes.
    pub fn unsubscribe(self) {
        TABLE.unsubscribe(self.0);
    }
}

impl Span {
    #[doc(hidden)]
    #[inline(always)]
    pub fn calling_back(mut self, domain: &'static Domain, name: &'static str) -> Self {
        if domain.number.load(Relaxed) != 0 && self.is_recorded() {
            self.entered = enter(domain, name);
        }
        self
    }
}

#[inline(never)]
fn enter(domain: &'static Domain, name: &'static str) -> Option<Entered> {
    TABLE.enter(domain, name, Owner::running().0)
}

/// Returns the correlation id.
#[inline(never)]
pub(super) fn exit(entered: &Entered) -> u32 {
    TABLE.exit(entered, Owner::running().0)
}

/// Forgets that `owner`, which will never return, is inside a callback.
pub(super) fn release(Owner(owner): Owner) {
    TABLE.unmark(owner);
}
