//! Wrappers for `embedded-hal`, blocking and async. `docs/drivers.md` is the guide.
//!
//! Each call on a wrapper is a span with the wrapper's name. Results and errors pass through unchanged.

mod delay;
mod i2c;
#[cfg(feature = "callbacks")]
mod marker;
mod spi;

#[cfg(feature = "callbacks")]
pub use marker::{FollowError, Marker};
pub use tracecore_macros::{delay, i2c, spi};

use crate::bind::sites::Site;
use crate::record::span::{AsyncSpan, span_edge_many, span_edge_one};
use crate::{Argument, Domain, Span};
use core::pin::pin;
use tracecore_wire::edge;

/// A bus, a device or a delay, from [`spi!`], [`i2c!`] or [`delay!`]. It has the traits that `T` has.
pub struct Traced<T> {
    inner: T,
    /// `None` if it is compiled out.
    site: Option<&'static Site>,
    domain: &'static Domain,
    #[cfg(feature = "callbacks")]
    name: &'static str,
}

impl<T> Traced<T> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn new(
        inner: T,
        site: Option<&'static Site>,
        domain: &'static Domain,
        _name: &'static str,
    ) -> Self {
        Self {
            inner,
            site,
            domain,
            #[cfg(feature = "callbacks")]
            name: _name,
        }
    }

    /// What it wraps, for calls that are not to be traced.
    pub fn inner_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    /// Gives back what it wraps.
    pub fn into_inner(self) -> T {
        self.inner
    }

    /// Begins the span of one call. `amount` is a transfer's bytes or a delay's nanoseconds, and `address` is an I2C
    /// address.
    #[inline]
    fn begin(&self, amount: u64, address: Option<u16>) -> Span {
        let site = self.site.filter(|_| !cfg!(feature = "off") && self.domain.is_enabled());
        match (site.map(|site| site.tag(edge::BEGIN)), address) {
            (None, _) => {}
            (Some(tag), None) => span_edge_one(tag, &amount),
            (Some(tag), Some(address)) => span_edge_many(tag, |payload| {
                amount.encode(payload);
                address.encode(payload);
            }),
        }
        core::cfg_select! {
            feature = "callbacks" => Span::begun(site).calling_back(self.domain, self.name),
            _ => Span::begun(site),
        }
    }
}

/// Ends `span` and passes `result` on. If that is an error, the span's end carries the text that `describe` gives
/// for it.
fn finish<E>(
    mut span: Span,
    result: Result<(), E>,
    describe: fn(&E) -> &'static str,
) -> Result<(), E> {
    span.end(result.as_ref().err().map(describe));
    result
}

async fn finish_async<E>(
    span: Span,
    transaction: impl Future<Output = Result<(), E>>,
    describe: fn(&E) -> &'static str,
) -> Result<(), E> {
    let mut span = AsyncSpan::new(span);
    let result = span.drive(pin!(transaction)).await;
    span.span.end(result.as_ref().err().map(describe));
    result
}

/// Implements a trait of `embedded-hal` and its twin in `embedded-hal-async` for `Traced`. After each method's `=>`
/// come the `amount` and `address` for `Traced::begin`. The module that uses it must define `describe`.
macro_rules! forward {
    (
        $module:ident::$trait:ident<$parameter:ident: $bound:path>;
        $(fn $method:ident($($argument:ident: $type:ty),*) => $amount:expr, $address:expr;)+
    ) => {
        impl<$parameter: $bound + 'static, T: embedded_hal::$module::$trait<$parameter>>
            embedded_hal::$module::$trait<$parameter> for Traced<T>
        {$(
            fn $method(&mut self, $($argument: $type),*) -> Result<(), T::Error> {
                let span = self.begin($amount as u64, $address);
                super::finish(span, self.inner.$method($($argument),*), describe)
            }
        )+}

        impl<$parameter: $bound + 'static, T: embedded_hal_async::$module::$trait<$parameter>>
            embedded_hal_async::$module::$trait<$parameter> for Traced<T>
        {$(
            async fn $method(&mut self, $($argument: $type),*) -> Result<(), T::Error> {
                let span = self.begin($amount as u64, $address);
                super::finish_async(span, self.inner.$method($($argument),*), describe).await
            }
        )+}
    };
}
use forward;
