//! Spans whose names are known only at run time.

use crate::DEFAULT;
use crate::bind::calls;
use crate::ring::label::Label;
use tracecore_wire::message;

const MAX_NAME: usize = 64;

/// An open span, from [`named_span`]. Dropping it records the end.
#[must_use = "the span ends when this is dropped: write `let _span = named_span(..)`"]
pub struct NamedSpan<'a>(Option<&'a str>);

/// Begins a span of the default domain with up to 64 bytes of `name`, such as a system call's.
///
/// Both the begin and the end carry the name, so it costs several times what [`span!`](crate::span) does.
#[inline]
pub fn named_span(name: &str) -> NamedSpan<'_> {
    let name = Some(name).filter(|_| DEFAULT.is_enabled());
    name.inspect(|name| record_edge(message::NAMED_BEGIN, name.as_bytes()));
    NamedSpan(name)
}

impl Drop for NamedSpan<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.inspect(|name| record_edge(message::NAMED_END, name.as_bytes()));
    }
}

#[inline]
pub(crate) fn record_edge(kind: u32, name: &[u8]) {
    calls::write(Label::message(kind), name.get(..MAX_NAME).unwrap_or(name));
}
