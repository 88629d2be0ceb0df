//! The tracepoint macros. `tracecore` exports them, and its front page has an example.
//!
//! Each macro declares a *site*, a static that stands for one tracepoint (`site.rs`), and expands to calls into
//! `tracecore` (`expand.rs`). A tracepoint that is compiled out must still type-check its values, and not evaluate
//! them.

mod expand;
mod instrument;
mod rtic;
mod site;
mod syntax;
mod wrapper;

use proc_macro::TokenStream;
use site::Kind;

/// Begins a span, and returns a guard that ends it when dropped.
///
/// ```text
/// let _span = span!("control");
/// let _span = span!("control", error, gain = pid.gain);
/// let _span = span!(domain: NET, "receive", length);
/// ```
///
/// The name is a string literal, with no `{}`. Spans of the same name share their statistics. Each value is an
/// `Argument`, and is evaluated only if the `Domain` is enabled.
///
/// # Context
///
/// Any. The begin and the end usually take 4 bytes of the ring each, and a begin with one value of up to 32 bits
/// takes at most 10. If the ring is full, the edge is dropped and counted, and the host reports the span as
/// incomplete.
#[proc_macro]
pub fn span(input: TokenStream) -> TokenStream {
    tracepoint(Kind::Span, input)
}

/// Records that something happened: `instant!("saturated", output)`.
///
/// It takes a domain and values as [`span!`] does.
///
/// # Context
///
/// Any. It costs what one edge of a span does. If the ring is full, it is dropped and counted.
#[proc_macro]
pub fn instant(input: TokenStream) -> TokenStream {
    tracepoint(Kind::Instant, input)
}

/// Records a number for the host to plot: `counter!("queue depth", queue.len())`.
///
/// The value is an integer or a float. It takes a domain as [`span!`] does.
///
/// # Context
///
/// Any. A value of up to 32 bits takes at most 10 bytes of the ring. If the ring is full, it is dropped and counted.
#[proc_macro]
pub fn counter(input: TokenStream) -> TokenStream {
    tracepoint(Kind::Counter, input)
}

/// Records that a handler begins, and returns a guard that records its end when dropped:
/// `let _interrupt = interrupt!("TIMER0");`.
///
/// Until then, time and spans on this core belong to the interrupt.
///
/// # Context
///
/// The first line of a handler. The entry and the exit usually take 4 bytes of the ring each, and a nested entry
/// takes 6. If the ring is full, the edge is dropped and counted.
#[proc_macro]
pub fn interrupt(input: TokenStream) -> TokenStream {
    tracepoint(Kind::Interrupt, input)
}

/// Puts a span round a function, plain or `async`.
///
/// ```text
/// #[instrument]                                  // named after the function
/// #[instrument(domain: DSP, "low pass", sample)] // as in span!, with every part optional
/// ```
///
/// No value may be labelled `name`, `level`, `target`, `parent` or `follows_from`, since `tracing`
/// has those as options.
///
/// The span of an `async fn` lasts from its first poll until it returns or is dropped. Its net
/// time counts only the polls.
///
/// # Context
///
/// As for [`span!`]. An `async fn` records two more events each time that it yields.
#[proc_macro_attribute]
pub fn instrument(attribute: TokenStream, function: TokenStream) -> TokenStream {
    or_error(|| instrument::wrap(syn::parse(attribute)?, syn::parse(function)?))
}

/// Records 32 empty events back to back, from which the host learns what an event costs.
///
/// The summary then estimates the tracer's share of the time, and warns of spans that it distorts.
///
/// # Context
///
/// Any, after `start` and while the ring has 256 bytes free. With a clock that ticks less than once
/// in eight events, it measures nothing.
#[proc_macro]
pub fn measure_overhead(input: TokenStream) -> TokenStream {
    let name = syn::LitStr::new("overhead probe", proc_macro2::Span::call_site());
    let tracepoint = syntax::Tracepoint { domain: None, name: Some(name), arguments: Vec::new() };
    or_error(|| {
        refuse_arguments(input, "write `measure_overhead!()`, with no arguments")?;
        let probe = expand::tracepoint(Kind::Probe, &tracepoint)?;
        Ok(quote::quote!(for _ in 0..32 { #probe }))
    })
}

/// The attribute that [`macro@trace_rtic`] puts on each software task. RTIC copies it to the function that it
/// generates for the task, so this runs after `#[rtic::app]` has checked that the task is an `async fn`.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn rtic_task(priority: TokenStream, function: TokenStream) -> TokenStream {
    or_error(|| rtic::trace_software_task(&syn::parse(priority)?, syn::parse(function)?))
}

/// Traces every task of an RTIC 2 application, by name and priority, with its wake-ups and its locks. It goes above `#[rtic::app]`.
///
/// A task that is declared in an `extern` block is left alone.
#[proc_macro_attribute]
pub fn trace_rtic(attribute: TokenStream, application: TokenStream) -> TokenStream {
    or_error(|| {
        refuse_arguments(attribute, "write `#[trace_rtic]`, with no arguments")?;
        rtic::trace(syn::parse(application)?)
    })
}

/// Wraps an `SpiBus` or an `SpiDevice`: `spi!("flash", device)`. It takes a domain as [`span!`] does.
#[proc_macro]
pub fn spi(input: TokenStream) -> TokenStream {
    or_error(|| wrapper::wrap(Kind::Bus, &["length"], &syn::parse(input)?))
}

/// Wraps an `I2c`: `i2c!("sensors", bus)`. It takes a domain as [`span!`] does.
#[proc_macro]
pub fn i2c(input: TokenStream) -> TokenStream {
    or_error(|| wrapper::wrap(Kind::Bus, &["length", "address"], &syn::parse(input)?))
}

/// Wraps a `DelayNs`: `delay!("settle", timer)`. It takes a domain as [`span!`] does.
#[proc_macro]
pub fn delay(input: TokenStream) -> TokenStream {
    or_error(|| wrapper::wrap(Kind::Span, &["ns"], &syn::parse(input)?))
}

fn tracepoint(kind: Kind, input: TokenStream) -> TokenStream {
    or_error(|| expand::tracepoint(kind, &syn::parse(input)?))
}

fn refuse_arguments(input: TokenStream, advice: &str) -> syn::Result<()> {
    let first = input.into_iter().next();
    first.map_or(Ok(()), |token| Err(syn::Error::new(token.span().into(), advice)))
}

fn or_error(expand: impl FnOnce() -> syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expand().unwrap_or_else(syn::Error::into_compile_error).into()
}
