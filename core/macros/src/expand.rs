//! Generates the code of `span!`, `instant!`, `counter!` and `interrupt!`.
//!
//! Each expansion is built round an expression of type `Option<&Site>`, which is `None` if the tracepoint is
//! switched off or compiled out. The values are evaluated only if the event is recorded.

use crate::site::{self, Kind};
use crate::syntax::Tracepoint;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Error, Expr, Result};

pub(crate) fn tracepoint(kind: Kind, tracepoint: &Tracepoint) -> Result<TokenStream> {
    let complain = |message| Err(Error::new(Span::call_site(), message));
    let values: Vec<_> = tracepoint.arguments.iter().map(|argument| &argument.value).collect();
    let Some(name) = &tracepoint.name else {
        return complain("a tracepoint begins with its name, as a string literal: `\"control\"`");
    };
    if kind == Kind::Counter && values.len() != 1 {
        return complain("a counter takes one value: `counter!(\"queue depth\", queue.len())`");
    }
    if kind == Kind::Interrupt && (!values.is_empty() || tracepoint.domain.is_some()) {
        return complain("an interrupt takes only its name: `interrupt!(\"TIMER0\")`");
    }

    let domain = tracepoint.domain_reference();
    let labels: Vec<_> = match kind {
        Kind::Counter => vec!["value"],
        _ => tracepoint.arguments.iter().map(|argument| argument.label.as_str()).collect(),
    };
    let declare = || site::declare(kind, name, &tracepoint.domain_name(), &labels);
    let enabled = quote!(::tracecore::Domain::is_enabled(#domain));
    let site = if is_compiled_out(kind, tracepoint) {
        // The call is never run, but keeps the values type-checked and their variables used.
        let check = record(kind, quote!(0), &values);
        quote_spanned!(Span::mixed_site()=> { if false && #enabled { #check } ::core::option::Option::None })
    } else if kind == Kind::Interrupt {
        let site = declare()?;
        quote!(::core::option::Option::Some(#site))
    } else {
        let site = declare()?;
        let edge = match kind {
            Kind::Instant | Kind::Probe => quote!(INSTANT),
            Kind::Counter => quote!(COUNTER),
            _ => quote!(BEGIN),
        };
        let record = record(
            kind,
            quote_spanned!(Span::mixed_site()=> site.tag(::tracecore::__private::edge::#edge)),
            &values,
        );
        quote_spanned!(Span::mixed_site()=> if #enabled {
            let site = #site;
            #record
            ::core::option::Option::Some(site)
        } else {
            ::core::option::Option::None
        })
    };
    Ok(match kind {
        Kind::Span if cfg!(feature = "callbacks") && !is_compiled_out(kind, tracepoint) => {
            quote!(::tracecore::Span::begun(#site).calling_back(#domain, #name))
        }
        Kind::Span => quote!(::tracecore::Span::begun(#site)),
        Kind::Interrupt => quote!(::tracecore::Interrupt::enter(#site)),
        _ => {
            quote!({ let _: ::core::option::Option<&::tracecore::__private::Site> = #site; })
        }
    })
}

pub(crate) fn is_compiled_out(kind: Kind, tracepoint: &Tracepoint) -> bool {
    // `option_env!` reads the variable when this crate is built. Cargo tracks that, so a change rebuilds this crate
    // and every crate that uses it. Cargo would not notice a variable that was read as the macro runs.
    let listed = option_env!("TRACECORE_DOMAINS_OFF").unwrap_or_default();
    let is_listed =
        listed.split(',').any(|name| name.trim().eq_ignore_ascii_case(&tracepoint.domain_name()));
    cfg!(feature = "off") || (kind != Kind::Interrupt && is_listed)
}

fn record(kind: Kind, tag: TokenStream, values: &[&Expr]) -> TokenStream {
    let stem = if kind == Kind::Span { "span_edge" } else { "record" };
    let [none, one, many] = ["", "_one", "_many"].map(|ending| format_ident!("{stem}{ending}"));
    match values {
        [] => quote!(::tracecore::__private::#none(#tag);),
        [value] if kind == Kind::Counter => {
            quote!(::tracecore::__private::record_number(#tag, &(#value));)
        }
        [value] => quote!(::tracecore::__private::#one(#tag, &(#value));),
        _ => {
            // The values are evaluated outside the closure, so that a `?` or an `.await` in one applies to the
            // caller's function.
            let indices = (0..values.len()).map(syn::Index::from);
            quote_spanned!(Span::mixed_site()=> match (#(&(#values),)*) {
                values => ::tracecore::__private::#many(#tag, |payload| {
                    #(::tracecore::Argument::encode(values.#indices, payload);)*
                }),
            })
        }
    }
}
