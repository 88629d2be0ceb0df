//! Rewrites each task of an RTIC application to record when it runs.

use crate::site::{self, Kind};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::{Attribute, Error, Item, ItemFn, ItemMod, LitStr, Meta, Result};

pub(crate) fn trace(mut application: ItemMod) -> Result<TokenStream> {
    if !application.attrs.iter().any(|attribute| is_called(attribute, "app")) {
        return Err(Error::new(Span::call_site(), "put this attribute just above `#[rtic::app]`"));
    }
    for item in application.content.iter_mut().flat_map(|(_, items)| items) {
        match item {
            Item::Fn(function) if !cfg!(feature = "off") => trace_task(function)?,
            _ => {}
        }
    }
    Ok(application.into_token_stream())
}

fn trace_task(function: &mut ItemFn) -> Result<()> {
    let Some(task) = function.attrs.iter().find(|attribute| is_called(attribute, "task")) else {
        return Ok(());
    };
    let is_software = function.sig.asyncness.is_some();
    let (kind, default) = if is_software { (Kind::Task, "0") } else { (Kind::Interrupt, "1") };
    let name = LitStr::new(&function.sig.ident.to_string(), function.sig.ident.span());
    let site = site::declare(kind, &name, "default", &[&priority(task).unwrap_or(default.into())])?;
    let statements = &function.block.stmts;
    *function.block = syn::parse2(if is_software {
        quote_spanned!(Span::mixed_site()=> {
            let body = ::core::pin::pin!(async move { #(#statements)* });
            ::tracecore::__private::poll_as_task(#site, body).await
        })
    } else {
        quote_spanned!(Span::mixed_site()=> {
            let _task = ::tracecore::Interrupt::enter(::core::option::Option::Some(#site));
            #(#statements)*
        })
    })?;
    Ok(())
}

fn is_called(attribute: &Attribute, name: &str) -> bool {
    attribute.path().segments.last().is_some_and(|segment| segment.ident == name)
}

/// What follows `priority =`.
fn priority(task: &Attribute) -> Option<String> {
    let Meta::List(arguments) = &task.meta else { return None };
    let is_key = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "priority");
    let value = arguments.tokens.clone().into_iter().skip_while(|token| !is_key(token)).nth(2)?;
    let number = syn::parse2::<syn::LitInt>(value.into());
    Some(number.map_or(String::new(), |number| number.base10_digits().into()))
}
