//! Implements `spi!`, `i2c!` and `delay!`. Each declares a site with the given name, and wraps the driver in a
//! `hal::Traced` that records every call at that site.

use crate::expand::is_compiled_out;
use crate::site::{self, Kind};
use crate::syntax::{Argument, Tracepoint};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Result};

pub(crate) fn wrap(kind: Kind, labels: &[&str], input: &Tracepoint) -> Result<TokenStream> {
    let (Some(name), [inner @ Argument { is_labelled: false, .. }]) =
        (&input.name, &input.arguments[..])
    else {
        return Err(Error::new(
            Span::call_site(),
            "give a name and what to wrap: `(\"flash\", bus)`",
        ));
    };
    let site = if is_compiled_out(kind, input) {
        quote!(::core::option::Option::None)
    } else {
        let site = site::declare(kind, name, &input.domain_name(), labels)?;
        quote!(::core::option::Option::Some(#site))
    };
    let (inner, domain) = (&inner.value, input.domain_reference());
    Ok(quote!(::tracecore::hal::Traced::new(#inner, #site, #domain, #name)))
}
