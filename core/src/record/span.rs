//! The guards and functions that the tracepoint macros expand to.
//!
//! A *site* is one tracepoint in the source, and an *edge* is what happened there: a begin, an end, an instant or a
//! counter's value. Each `tag` here is a site's address plus the number of an edge, from `Site::tag`. A span records
//! its end only if it recorded its begin, and only once.

use super::argument::{Argument, Number, Payload};
use crate::bind::calls;
use crate::bind::sites::{self, Site};
use crate::ring::label::Label;
use core::future::poll_fn;
use core::pin::Pin;
use tracecore_wire::{Value, code, edge};

/// An open span, from [`span!`](crate::span). Dropping it records the end.
#[must_use = "the span ends when this is dropped: write `let _span = span!(..)`"]
pub struct Span {
    /// `None` if the span has ended, or was never recorded because its domain is off.
    site: Option<&'static Site>,
    #[cfg(feature = "callbacks")]
    pub(super) entered: Option<super::callbacks::Entered>,
}

impl Span {
    #[doc(hidden)]
    #[inline(always)]
    pub fn begun(site: Option<&'static Site>) -> Self {
        Self {
            site,
            #[cfg(feature = "callbacks")]
            entered: None,
        }
    }

    #[cfg(feature = "callbacks")]
    pub(super) fn is_recorded(&self) -> bool {
        self.site.is_some()
    }

    /// Ends the span now. `error` is a short description of a failure, such as "overrun", which the end then
    /// carries.
    #[inline(always)]
    pub(crate) fn end(&mut self, error: Option<&str>) {
        self.end_with(error.map(|error| Value::Error(error.as_bytes())));
    }

    #[inline(always)]
    fn end_with(&mut self, outcome: Option<Value>) {
        let Some(tag) = self.site.take().map(|site| site.tag(edge::END)) else { return };
        let correlation = core::cfg_select! {
            feature = "callbacks" => self.entered.as_ref().map(super::callbacks::exit),
            _ => None,
        };
        if outcome.is_none() && correlation.is_none() {
            return span_edge(tag);
        }
        span_edge_many(tag, |payload| {
            outcome.inspect(|&outcome| payload.push(outcome));
            correlation.inspect(|&id| payload.push(Value::Correlation(id)));
        });
    }
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        self.end(None);
    }
}

/// The span of an instrumented `async fn`. It lives in the future, so its address is its id.
pub struct AsyncSpan {
    pub(crate) span: Span,
    suspended: bool,
}

impl AsyncSpan {
    /// Takes over a span that has just begun.
    pub fn new(span: Span) -> Self {
        Self { span, suspended: false }
    }

    /// Runs `body`, and records each time that it yields and is polled again.
    pub fn drive<F: Future>(&mut self, mut body: Pin<&mut F>) -> impl Future<Output = F::Output> {
        poll_fn(move |context| {
            self.set_suspended(false);
            let progress = body.as_mut().poll(context);
            self.set_suspended(progress.is_pending());
            progress
        })
    }

    fn set_suspended(&mut self, suspended: bool) {
        let Some(site) = self.span.site.filter(|_| suspended != self.suspended) else { return };
        self.suspended = suspended;
        let id = core::ptr::from_mut(self).addr() as u64;
        let (edge, value) = if suspended {
            (edge::END, Value::Suspend(id))
        } else {
            (edge::BEGIN, Value::Resume(id))
        };
        record_many(site.tag(edge), |payload| payload.push(value));
    }
}

impl Drop for AsyncSpan {
    /// If the future is dropped while suspended, it has been cancelled. The span then resumes and ends at once,
    /// marked as dropped, so that the host does not count it as one that finished.
    fn drop(&mut self) {
        if self.suspended {
            self.set_suspended(false);
            self.span.end_with(Some(Value::Dropped));
        }
    }
}

// The next three record an edge of a span, which also carries any hardware counters.

/// An edge of a span with no value.
#[inline(always)]
pub fn span_edge(tag: u32) {
    if has_counters() { span_edge_many(tag, |_| ()) } else { record(tag) }
}

/// An edge of a span with one value.
#[inline(always)]
pub fn span_edge_one(tag: u32, argument: &(impl Argument + ?Sized)) {
    if has_counters() {
        span_edge_many(tag, |payload| argument.encode(payload))
    } else {
        record_one(tag, argument)
    }
}

/// An edge of a span with the values that `encode` adds.
#[inline(always)]
pub fn span_edge_many(tag: u32, encode: impl FnOnce(&mut Payload)) {
    record_many(tag, |payload| {
        #[cfg(feature = "counters")]
        super::counters::read_into(payload);
        encode(payload);
    });
}

#[inline(always)]
fn has_counters() -> bool {
    core::cfg_select! {
        feature = "counters" => super::counters::are_selected(),
        _ => false,
    }
}

/// Records an edge with no value.
#[inline(always)]
pub fn record(tag: u32) {
    calls::site(tag);
}

/// Records an edge with one value.
#[inline(always)]
pub fn record_one(tag: u32, argument: &(impl Argument + ?Sized)) {
    match argument.word() {
        Some((kind, bits)) => {
            calls::site_number(tag, bits, Label::without_subject(code::SITE, kind))
        }
        None => record_many(tag, |payload| argument.encode(payload)),
    }
}

/// Records a counter's value.
#[inline(always)]
pub fn record_number(tag: u32, number: &(impl Number + ?Sized)) {
    record_one(tag, number);
}

/// Records an edge with the values that `encode` adds.
///
/// Never inlined, so that the buffer is on the stack only while it is in use.
#[inline(never)]
pub fn record_many(tag: u32, encode: impl FnOnce(&mut Payload)) {
    let mut payload = Payload::new();
    encode(&mut payload);
    calls::write(Label::system(code::SITE_VALUES, 0).about(sites::tag(tag)), payload.bytes());
}
