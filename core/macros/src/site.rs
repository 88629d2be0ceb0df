//! Declares a *site*: one tracepoint's entry in the table that the linker gathers.
//!
//! The site's *text* is its kind, name, domain, labels, file and line, encoded with postcard. The target's table
//! holds only the CRC-32 of that text, and the host reads the text from the ELF or from the stream.

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use syn::{Error, LitStr, Result};

/// What a site is. The numbers must match the constants of `tracecore_wire::SiteText`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Span = 0,
    Instant = 1,
    Counter = 2,
    Interrupt = 3,
    Task = 4,
    Bus = 5,
    Probe = 6,
}

/// An expression that declares the site and refers to it.
pub(crate) fn declare(
    kind: Kind,
    name: &LitStr,
    domain: &str,
    labels: &[&str],
) -> Result<TokenStream> {
    let source = name.span().unwrap();
    // The host decodes this tuple as a `tracecore_wire::SiteText`, so it must have that type's fields in their
    // order.
    let fields =
        (kind as u8, name.value(), domain, labels.join("\n"), source.file(), source.line());
    let text = postcard::to_allocvec(&fields).map_err(|error| Error::new(name.span(), error))?;
    let hash = crc32fast::hash(&text);
    let listed = text.iter().map(u8::to_string).collect::<Vec<_>>().join(",");
    let text = Literal::byte_string(&text);
    Ok(quote!(::tracecore::__site!(#hash, #listed, #text)))
}
