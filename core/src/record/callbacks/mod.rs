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
//! Everything here may be called from any context, a callback included, and waits for nothing. A callback runs in
//! the span's context, inside the span. To prevent recursion, a span that begins in a callback is recorded but calls
//! no subscriber. The same goes for a span in an untraced handler that has preempted a callback, since the recorder
//! cannot tell that handler from the callback.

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

/// The application's code that is called as spans begin and end.
#[allow(unused_variables, reason = "the names document the defaults")]
pub trait Subscriber: Sync {
    /// A span has begun. The result is passed to [`exit`](Self::exit) for the same span, as `slot`.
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
    /// The span's name, as written in its tracepoint.
    pub name: &'static str,
    /// The span's domain. Compare it with [`core::ptr::eq`].
    pub domain: &'static Domain,
    /// An id for this run of the span, the same at enter and exit and for every subscriber. In the trace, the span's
    /// end has it as the value `correlation`.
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

    /// Ends the callbacks, also for spans that are open. A callback that is running in another context still
    /// finishes.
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

/// Makes the exit callbacks of a span, and returns its correlation id.
#[inline(never)]
pub(super) fn exit(entered: &Entered) -> u32 {
    TABLE.exit(entered, Owner::running().0)
}

/// Forgets that `owner`, which will never return, is inside a callback.
pub(super) fn release(Owner(owner): Owner) {
    TABLE.unmark(owner);
}
