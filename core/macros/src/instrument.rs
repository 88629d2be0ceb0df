//! Implements `#[instrument]`, which rewrites a function's body to run inside a span.

use crate::expand;
use crate::site::Kind;
use crate::syntax::{Argument, Tracepoint};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, ItemFn, LitStr, Result, ReturnType};

pub(crate) fn wrap(mut tracepoint: Tracepoint, mut function: ItemFn) -> Result<TokenStream> {
    if let Some(argument) = tracepoint.arguments.iter().find(|argument| is_option(argument)) {
        let advice = "this takes a name and the values to record, and no options: \
                      `#[instrument(\"low pass\", sample, gain = self.gain)]`";
        return Err(Error::new_spanned(&argument.value, advice));
    }
    let name = &function.sig.ident;
    tracepoint.name.get_or_insert_with(|| LitStr::new(&name.to_string(), name.span()));
    let span = expand::tracepoint(Kind::Span, &tracepoint)?;
    let statements = &function.block.stmts;

    let body = if expand::is_compiled_out(Kind::Span, &tracepoint) {
        quote!({ let _ = #span; #(#statements)* })
    } else if function.sig.asyncness.is_none() {
        quote_spanned!(Span::mixed_site()=> { let _span = #span; #(#statements)* })
    } else {
        let output = output_hint(&function.sig.output);
        quote_spanned!(Span::mixed_site()=> {
            let mut span = ::tracecore::__private::AsyncSpan::new(#span);
            let body = ::core::pin::pin!(async move { #output #(#statements)* });
            span.drive(body).await
        })
    };
    *function.block = syn::parse2(body)?;
    Ok(function.into_token_stream())
}

/// Whether the argument looks like an option of `tracing::instrument`, such as `level = "debug"` or `skip(self)`.
/// Those are refused with advice, since they would otherwise be taken for values to record.
fn is_option(Argument { label, is_labelled, .. }: &Argument) -> bool {
    if *is_labelled {
        return ["name", "level", "target", "parent", "follows_from"].contains(&label.as_str());
    }
    label == "skip_all"
        || ["skip(", "fields(", "err(", "ret("].iter().any(|option| label.starts_with(option))
}

/// A `return` that never runs, to put first in the `async` block. Such a block has no declared type, and without
/// this hint a `?` or a coercion in the body would fail to infer the function's return type.
fn output_hint(output: &ReturnType) -> TokenStream {
    match output {
        ReturnType::Type(_, output) if !mentions_impl(output.to_token_stream()) => quote! {
            if let ::core::option::Option::Some(__output) = ::core::option::Option::None::<#output> {
                return __output;
            }
        },
        _ => TokenStream::new(),
    }
}

/// Whether a type contains `impl` or `!`. Neither can be written in `None::<T>`, so such a type gets no hint.
fn mentions_impl(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(word) => word == "impl",
        TokenTree::Punct(mark) => mark.as_char() == '!',
        TokenTree::Group(group) => mentions_impl(group.stream()),
        TokenTree::Literal(_) => false,
    })
}
